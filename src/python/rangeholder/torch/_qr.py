"""The differentiable QR that grows by columns."""

from collections.abc import Iterator
from typing import NoReturn

import torch
from torch import Tensor

from rangeholder._qr import Gauge, checked_range, is_positive
from rangeholder.torch import _derivatives

_TYPES = (torch.float32, torch.float64, torch.complex64, torch.complex128)


def _as_columns(name: str, tensor: Tensor, like: Tensor | None = None) -> Tensor:
    if not isinstance(tensor, Tensor) or tensor.dtype not in _TYPES:
        raise TypeError(f"{name} must be a tensor of float32, float64, complex64 or complex128")
    if like is not None and (tensor.dtype != like.dtype or tensor.device != like.device):
        raise TypeError(f"{name} must be {like.dtype} and on {like.device}, as the rest is")
    if tensor.dim() not in (1, 2):
        raise ValueError(f"{name} must have one or two dimensions, but has {tensor.dim()}")
    return tensor if tensor.dim() == 2 else tensor[:, None]


class HouseholderQr:
    """``A = Q @ R`` for a matrix that grows by columns. `qr` and `from_factors` make one.

    It never changes, and it unpacks as ``Q, R``. Its methods have first derivatives in reverse and
    forward mode, and work under ``torch.compile``. A derivative needs the first min(m, n) columns
    to be independent, and raises ``numpy.linalg.LinAlgError`` if they are not. `gauge` is as for
    `rangeholder.HouseholderQr`.
    """

    def __init__(self, state: tuple[Tensor, Tensor, Tensor]) -> None:
        self._state = state

    @property
    def shape(self) -> torch.Size:
        """The shape of the matrix so far."""
        return self._state[0].shape

    def append_columns(self, block: Tensor) -> "HouseholderQr":
        """Return the factorisation of ``[A, block]``. The old columns are not factored again."""
        block = _as_columns("block", block, self._state[0])
        return HouseholderQr(_derivatives.append(*self._state, block))

    def factors(
        self, start: int = 0, end: int | None = None, gauge: Gauge = "raw"
    ) -> tuple[Tensor, Tensor]:
        """Return ``Q[:, start:end]`` and R. Their derivatives cost half of what two calls' do."""
        start, end = checked_range(start, end, self._state[1].shape[0])
        q, r = _derivatives.factors(*self._state, start, end, is_positive(gauge))
        return q, r

    def q_columns(self, start: int = 0, end: int | None = None, gauge: Gauge = "raw") -> Tensor:
        """Return ``Q[:, start:end]``, and form no other column."""
        return self.factors(start, end, gauge)[0]

    def r(self, gauge: Gauge = "raw") -> Tensor:
        """Return R, which is min(m, n) x n."""
        return self.factors(0, 0, gauge)[1]

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.factors())

    def __reduce__(self) -> NoReturn:
        # The layout of T depends on the device, so it could not be moved to another.
        raise TypeError("a HouseholderQr cannot be pickled; save Q and R, and use from_factors")

    def __repr__(self) -> str:
        rows, cols = self.shape
        return f"<HouseholderQr of a {rows} x {cols} matrix, {self._state[0].dtype}>"


def qr(A: Tensor) -> HouseholderQr:
    """Factor a matrix, or a vector as one column.

    Examples
    --------
    >>> import torch
    >>> from rangeholder.torch import qr
    >>> b = torch.tensor([0.0, 5.0, 4.0], requires_grad=True)
    >>> state = qr(torch.tensor([3.0, 4.0, 0.0])).append_columns(b)
    >>> distance = state.r(gauge="positive_diagonal")[1, 1]  # From b to the first column's line.
    >>> distance.backward()
    >>> b.grad
    tensor([-0.4800,  0.3600,  0.8000])
    """
    return HouseholderQr(_derivatives.factor(_as_columns("A", A)))


def from_factors(Q: Tensor, R: Tensor) -> HouseholderQr:
    """Factor ``Q @ R`` without forming it, for any Q and an upper trapezoidal R.

    Examples
    --------
    >>> import torch
    >>> from rangeholder.torch import from_factors
    >>> from_factors(*torch.linalg.qr(torch.eye(5, 2)))
    <HouseholderQr of a 5 x 2 matrix, torch.float32>
    """
    return HouseholderQr(_derivatives.from_factors(_as_columns("Q", Q), _as_columns("R", R, Q)))
