"""The calls that take a whole matrix."""

from typing import TYPE_CHECKING, Any, TypeVar

from rangeholder._arrays import Array, columns
from rangeholder._library import kernels
from rangeholder._matrices import matrix
from rangeholder._requests import Norm, Options, Target, request, target
from rangeholder._results import Eigh, Interpolative, Qb, Result, Svd, warn_if_missed

if TYPE_CHECKING:
    from typing_extensions import Unpack

Form = TypeVar("Form", bound=Result)


def _factor(form: type[Form], a: Any, wanted: Target, center: bool, options: Options) -> Form:
    call = form.__name__.lower()
    asked = request(call, options)
    source, shape, dtype, kind = matrix(a, center=center, hermitian=form is Eigh)
    summary, mean, *factors = getattr(kernels(dtype), call)(
        kind.place, source, wanted.compiled(), asked.options, bool(center)
    )
    norm = [factors.pop()] if form in (Svd, Eigh) else []
    if form is Eigh:
        factors = [factors[1], factors[0]]
    result = form(*summary, shape, kind.wrap(mean), *map(kind.wrap, factors), *norm)  # type: ignore[call-arg]
    warn_if_missed(result, wanted, dtype, stacklevel=3)
    return result


def svd(
    A: Any,
    *,
    tol: float | None = None,
    abs_tol: float | None = None,
    rank: int | None = None,
    explained_variance: float | None = None,
    norm: Norm = "frobenius",
    center: bool = False,
    **options: "Unpack[Options]",
) -> Svd:
    """Find a truncated SVD that meets a target, at nearly the smallest rank possible.

    Give exactly one of `tol`, `abs_tol`, `rank` and `explained_variance`.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator
        It is never changed. A NumPy array or a tensor of float32, float64, complex64 or complex128
        is not copied. Integers become float64, and half precision becomes float32. If a
        ``LinearOperator`` has a method ``frobenius_norm()``, the rank can be lower.
    tol : float, optional
        The largest error, relative to the norm of `A`.
    abs_tol : float, optional
        The largest absolute error.
    rank : int, optional
        A fixed rank. The result then has at most ``min(A.shape)`` columns.
    explained_variance : float, optional
        The least share of the squared Frobenius norm to keep, such as 0.95.
    norm : {"frobenius", "spectral"}
        The norm of `tol` or `abs_tol`.
    center : bool
        Whether to subtract each column's mean first. The centred matrix is never formed.

    Other Parameters
    ----------------
    max_rank : int, optional
        Stop at this rank, even if the target is not met.
    seed : int
        The seed of the random samples. It is 0 by default, so results repeat.
    method : {"automatic", "direct", "gram", "krylov", "sampling", "deflating"}
        How to find the factors. It affects the time and the rank, but never the error's truth.
    power_iterations : int, optional
        How often to multiply the samples by the adjoint and by `A` again.
    residual_tol : float, optional
        Go on until each triplet's residual is at most this times the largest value.
    memory_limit : int, optional
        The most bytes for the result and the work. The default is four fifths of what is free.
    progress : callable, optional
        It is called as ``progress(rank, error)`` after each block, with a running estimate of the
        error. If it returns False, the call stops and returns what it has.

    Returns
    -------
    Svd
        It unpacks as ``U, S, Vh``. The arrays are of the same kind as `A`, and on its device. They
        carry no gradients.

    Raises
    ------
    ValueError
        If `A` has a NaN or an infinity, or an argument is wrong.

    Warns
    -----
    ToleranceWarning
        If rounding or a lack of memory keeps the target from being met.

    Examples
    --------
    >>> A = 1 / (1 + np.add.outer(np.arange(300), np.arange(200)))
    >>> f = rh.svd(A, tol=1e-3)
    >>> f
    <Svd of a 300 x 200 matrix: rank 6, error = 0.0005, converged; factors U, S, Vh>
    >>> U, S, Vh = f
    >>> print(f"{np.linalg.norm(A - (U * S) @ Vh) / np.linalg.norm(A):.5f}")
    0.00050
    """
    return _factor(Svd, A, target(tol, abs_tol, rank, explained_variance, norm), center, options)


def qb(
    A: Any,
    *,
    tol: float | None = None,
    abs_tol: float | None = None,
    rank: int | None = None,
    explained_variance: float | None = None,
    norm: Norm = "frobenius",
    center: bool = False,
    **options: "Unpack[Options]",
) -> Qb:
    """Find ``A ~ Q @ B``, where Q has orthonormal columns.

    It takes the arguments of `svd`. It is faster on a large matrix, but its rank is higher, above
    all where the singular values fall slowly.

    Returns
    -------
    Qb
        It unpacks as ``Q, B``.

    Examples
    --------
    >>> A = 1 / (1 + np.add.outer(np.arange(300), np.arange(200)))
    >>> Q, B = rh.qb(A, tol=1e-6)
    >>> bool(np.linalg.norm(A - Q @ B) <= 1e-6 * np.linalg.norm(A))
    True
    """
    return _factor(Qb, A, target(tol, abs_tol, rank, explained_variance, norm), center, options)


def eigh(
    A: Any,
    *,
    tol: float | None = None,
    abs_tol: float | None = None,
    rank: int | None = None,
    explained_variance: float | None = None,
    norm: Norm = "frobenius",
    **options: "Unpack[Options]",
) -> Eigh:
    """Find the eigenpairs of largest modulus of a symmetric or Hermitian matrix.

    It takes the arguments of `svd`, except `center`. The matrix may be indefinite, and both of its
    triangles must be there. A ``LinearOperator`` needs only ``matvec``.

    Returns
    -------
    Eigh
        It unpacks as ``values, vectors``.

    Examples
    --------
    >>> values, vectors = rh.eigh(np.diag([1e-9, 2.0, -3.0]), tol=1e-6)
    >>> values.round(6)
    array([-3.,  2.])
    """
    return _factor(Eigh, A, target(tol, abs_tol, rank, explained_variance, norm), False, options)


def interpolative(
    A: Any,
    *,
    tol: float | None = None,
    abs_tol: float | None = None,
    rank: int | None = None,
    explained_variance: float | None = None,
    center: bool = False,
    **options: "Unpack[Options]",
) -> Interpolative:
    """Write a matrix in terms of a few of its own columns.

    It takes the arguments of `svd`, except `norm`, `method` and `power_iterations`. To choose rows,
    pass ``A.T``.

    Returns
    -------
    Interpolative
        It unpacks as ``columns, coefficients``.

    Examples
    --------
    >>> A = 1 / (1 + np.add.outer(np.arange(300), np.arange(200)))
    >>> columns, coefficients = rh.interpolative(A, tol=1e-8)
    >>> bool(np.linalg.norm(A - A[:, columns] @ coefficients) <= 1e-8 * np.linalg.norm(A))
    True
    """
    wanted = target(tol, abs_tol, rank, explained_variance)
    return _factor(Interpolative, A, wanted, center, options)


def deim(U: Any) -> Array:
    """Choose one interpolation point for each mode, by a pivoted QR factorisation (Q-DEIM).

    Parameters
    ----------
    U : array of shape (m, r)
        The modes, such as those of `pod`.

    Returns
    -------
    integer array of shape (r,)
        Rows at which `U` is well conditioned. Any ``f`` near its span is then close to
        ``U @ solve(U[rows], f[rows])``.

    Raises
    ------
    numpy.linalg.LinAlgError
        If the columns are dependent.

    Examples
    --------
    >>> rh.deim([[0.0, 1.0], [0.1, 0.1], [2.0, 0.0]])
    array([2, 0])
    """
    data, _shape, dtype, kind = columns(U, "U")
    return kind.wrap(kernels(dtype).deim(kind.place, data))
