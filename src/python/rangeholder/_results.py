"""What the factorisations return."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from rangeholder._arrays import Array, Kind
from rangeholder._requests import Method, Target


class ToleranceWarning(RuntimeWarning):
    """The target was missed. The result is the best that was found, and its error is true."""


@dataclass(repr=False, eq=False)
class Result:
    """The members that every low-rank form has. A result also unpacks into its factors.

    Attributes
    ----------
    status : str
        ``"converged"`` if the target is met. Otherwise it says why not: ``"max_rank"``,
        ``"rounding_limit"``, ``"memory_limit"``, or ``"stopped"`` by the progress function.
    error : float
        The error in the target's norm. It is relative, unless the target was ``abs_tol``.
    error_kind : str
        ``"measured"`` if ``error`` is within 5% of the true error, or else ``"bound"``.
    method : str
        The method that found the factors.
    needed_rank, needed_memory : int
        After ``"memory_limit"``, about the rank and the bytes that the target needs.
    shape : tuple of int
        The shape of the matrix.
    mean : array or None
        What was subtracted before factoring, if the matrix was centred.
    """

    status: Literal["converged", "max_rank", "rounding_limit", "memory_limit", "stopped"]
    error: float
    error_kind: Literal["measured", "bound"]
    method: Method
    needed_rank: int
    needed_memory: int
    shape: tuple[int, ...]
    mean: Array | None

    _factors: ClassVar[tuple[str, ...]]
    _counted: ClassVar[str]  # The factor whose length is the rank.

    @property
    def rank(self) -> int:
        """The rank of the factors."""
        return len(getattr(self, self._counted))

    @property
    def converged(self) -> bool:
        """Whether the true error of these factors meets the target."""
        return self.status == "converged"

    def __iter__(self) -> Iterator[Array]:
        return (getattr(self, name) for name in self._factors)

    def __repr__(self) -> str:
        relation = "<=" if self.error_kind == "bound" else "="
        return (
            f"<{type(self).__name__} of a {self.shape[0]} x {self.shape[1]} matrix: "
            f"rank {self.rank}, error {relation} {self.error:.2g}, {self.status}; "
            f"factors {', '.join(self._factors)}>"
        )


@dataclass(repr=False, eq=False)
class Svd(Result):
    """``A ~ (U * S) @ Vh``. It unpacks as ``U, S, Vh``, and has the members of `Result`.

    Attributes
    ----------
    U : array of shape (m, rank)
        Orthonormal columns. In each, the entry of largest modulus is real and positive.
    S : array of shape (rank,)
        The singular values, in descending order.
    Vh : array of shape (rank, n)
        Orthonormal rows.
    norm : float
        The Frobenius norm of the matrix, so that ``(S / norm) ** 2`` is each component's share.
    """

    U: Array
    S: Array
    Vh: Array
    norm: float
    _factors = ("U", "S", "Vh")
    _counted = "S"


@dataclass(repr=False, eq=False)
class Qb(Result):
    """``A ~ Q @ B``. It unpacks as ``Q, B``, and has the members of `Result`.

    Attributes
    ----------
    Q : array of shape (m, rank)
        Orthonormal columns.
    B : array of shape (rank, n)
        The coordinates of the matrix's columns in that basis.
    """

    Q: Array
    B: Array
    _factors = ("Q", "B")
    _counted = "B"


@dataclass(repr=False, eq=False)
class Eigh(Result):
    """``A ~ (vectors * values) @ vectors.conj().T``. It has the members of `Result`.

    It unpacks as ``values, vectors``, in the order that NumPy's ``eigh`` has.

    Attributes
    ----------
    values : array of shape (rank,)
        The eigenvalues, in descending order of modulus.
    vectors : array of shape (n, rank)
        Orthonormal columns.
    norm : float
        The Frobenius norm of the matrix.
    """

    values: Array
    vectors: Array
    norm: float
    _factors = ("values", "vectors")
    _counted = "values"


@dataclass(repr=False, eq=False)
class Interpolative(Result):
    """``A ~ A[:, columns] @ coefficients``. It unpacks so, and has the members of `Result`.

    Attributes
    ----------
    columns : integer array of shape (rank,)
        The columns that were chosen.
    coefficients : array of shape (rank, n)
        It has the identity in those columns, and no entry of modulus over 2.
    """

    columns: Array
    coefficients: Array
    _factors = ("columns", "coefficients")
    _counted = "columns"


def svd_from(raw: tuple[Any, ...], shape: tuple[int, ...], kind: Kind) -> Svd:
    summary, mean, u, s, vh, norm = raw
    wrap = kind.wrap
    return Svd(*summary, shape, wrap(mean), wrap(u), wrap(s), wrap(vh), norm)  # type: ignore[call-arg]


def warn_if_missed(result: Result, target: Target, dtype: str, stacklevel: int) -> None:
    """A limit on the rank, like a stop, is the user's own wish, and gives no warning."""
    if result.status == "rounding_limit":
        wider = "convert the matrix to double precision, or " * (dtype in ("float32", "complex64"))
        cause = f"the rounding of {dtype} is too large; {wider}loosen the tolerance"
    elif result.status == "memory_limit":
        cause = (
            f"memory ran short; it needs a rank of about {result.needed_rank} and about "
            f"{result.needed_memory / 2**20:.0f} MiB"
        )
    else:
        return
    warnings.warn(
        f"{target.keyword}={target.value:g} was missed, with an error of {result.error:.2g} at "
        f"rank {result.rank}: {cause}",
        ToleranceWarning,
        stacklevel=stacklevel + 1,
    )
