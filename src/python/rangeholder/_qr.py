"""The QR factorisation that grows by columns."""

from collections.abc import Iterator
from typing import Any, Literal

from rangeholder._arrays import Array, Kind, columns
from rangeholder._library import kernels
from rangeholder._requests import count

Gauge = Literal["raw", "positive_diagonal"]


def is_positive(gauge: Gauge) -> bool:
    if gauge not in ("raw", "positive_diagonal"):
        raise ValueError(f"gauge must be 'raw' or 'positive_diagonal', but is {gauge!r}")
    return gauge == "positive_diagonal"


def checked_range(start: int, end: int | None, size: int) -> tuple[int, int]:
    last = size if end is None else end
    if not 0 <= start <= last <= size:
        raise ValueError(
            f"start = {start} and end = {end}, but 0 <= start <= end <= {size} must hold"
        )
    return start, last


class HouseholderQr:
    """``A = Q @ R`` for a matrix that grows by columns, with Q kept as Householder reflectors.

    Q is orthonormal to rounding whatever the rank of the matrix. For m rows and n columns, it has
    k = min(m, n) columns. The object unpacks as ``Q, R``.

    Where a method takes a `gauge`, ``"positive_diagonal"`` makes R's diagonal real and not
    negative, which makes the factors unique at full rank. ``"raw"`` leaves the signs as they come.

    Parameters
    ----------
    A : array of shape (m, n) or (m,)
        The first columns, of which there may be none. They fix the scalar type and the device.

    Examples
    --------
    >>> qr = rh.HouseholderQr([3.0, 4.0, 0.0])
    >>> qr.append_columns([0.0, 5.0, 4.0])
    >>> qr.r(gauge="positive_diagonal").round(6) + 0
    array([[5., 4.],
           [0., 5.]])
    >>> qr.solve([3.0, 9.0, 4.0]).round(6)
    array([1., 1.])
    """

    def __init__(self, A: Any) -> None:
        data, _shape, self._dtype, self._kind = columns(A, "A")
        self._qr = kernels(self._dtype).Qr.factor(self._kind.place, data)

    @classmethod
    def _around(cls, qr: Any, dtype: str, kind: Kind) -> "HouseholderQr":
        made = cls.__new__(cls)
        made._qr, made._dtype, made._kind = qr, dtype, kind
        return made

    @classmethod
    def from_factors(cls, Q: Any, R: Any) -> "HouseholderQr":
        """Factor ``Q @ R`` without forming it, for any Q and an upper trapezoidal R."""
        left, _shape, dtype, kind = columns(Q, "Q")
        right = columns(R, "R", dtype, kind).data
        return cls._around(kernels(dtype).Qr.from_factors(kind.place, left, right), dtype, kind)

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the matrix so far."""
        return self._qr.rows, self._qr.cols

    def append_columns(self, block: Any) -> None:
        """Make this the factorisation of ``[A, block]``. If that raises, nothing has changed."""
        self._qr.append(self._kind.place, columns(block, "block", self._dtype, self._kind).data)

    def truncate(self, cols: int) -> None:
        """Go back to the first `cols` columns."""
        self._qr.truncate(self._kind.place, count("cols", cols))

    def reserve(self, cols: int) -> None:
        """Make room for `cols` columns in all, so that appends up to them allocate nothing."""
        self._qr.reserve(self._kind.place, count("cols", cols))

    def copy(self) -> "HouseholderQr":
        """Return a copy that shares nothing with this one."""
        return self._around(self._qr.clone(self._kind.place), self._dtype, self._kind)

    def q_columns(self, start: int = 0, end: int | None = None, gauge: Gauge = "raw") -> Array:
        """Return ``Q[:, start:end]``, and form no other column."""
        start, end = checked_range(start, end, min(self.shape))
        q = self._kind.empty(self._qr.rows, end - start, self._dtype)
        self._qr.q_columns(self._kind.place, start, end, q, is_positive(gauge))
        return self._kind.wrap(q)

    def r_columns(self, start: int = 0, end: int | None = None, gauge: Gauge = "raw") -> Array:
        """Return ``R[:, start:end]``."""
        start, end = checked_range(start, end, self._qr.cols)
        r = self._kind.empty(min(self.shape), end - start, self._dtype)
        self._qr.r_columns(self._kind.place, start, end, r, is_positive(gauge))
        return self._kind.wrap(r)

    def r(self, gauge: Gauge = "raw") -> Array:
        """Return all of R, which is k x n."""
        return self.r_columns(gauge=gauge)

    def _transformed(self, method: Any, name: str, given: Any, rows: int, *more: bool) -> Array:
        data, shape, _dtype, _kind = columns(given, name, self._dtype, self._kind)
        result = self._kind.empty(rows, shape[1] if len(shape) == 2 else 1, self._dtype)
        method(self._kind.place, data, result, *more)
        return self._kind.wrap(result) if len(shape) == 2 else self._kind.wrap(result)[:, 0]

    def apply_full_q(self, C: Any, gauge: Gauge = "raw") -> Array:
        """Return ``Q @ C`` for the full m x m Q, without forming it."""
        return self._transformed(self._qr.apply, "C", C, self._qr.rows, False, is_positive(gauge))

    def apply_full_qh(self, C: Any, gauge: Gauge = "raw") -> Array:
        """Return ``Q.conj().T @ C`` for the full m x m Q, without forming it."""
        return self._transformed(self._qr.apply, "C", C, self._qr.rows, True, is_positive(gauge))

    def solve(self, rhs: Any) -> Array:
        """Return the X that minimises the norm of ``A @ X - rhs``, for m >= n.

        Raises
        ------
        numpy.linalg.LinAlgError
            If the columns are dependent to working precision.
        """
        return self._transformed(self._qr.solve, "rhs", rhs, self._qr.cols)

    def __iter__(self) -> Iterator[Array]:
        return iter((self.q_columns(), self.r()))

    def __copy__(self) -> "HouseholderQr":
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> "HouseholderQr":
        return self.copy()

    def __reduce__(self) -> Any:
        raise TypeError("a HouseholderQr cannot be pickled; save Q and R, and use from_factors")

    def __repr__(self) -> str:
        return f"<HouseholderQr of a {self._qr.rows} x {self._qr.cols} matrix, {self._dtype}>"
