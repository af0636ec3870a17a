"""A differentiable QR that grows by columns, and low-rank Adam, for PyTorch."""

from rangeholder.torch._adam import LowRankAdam
from rangeholder.torch._qr import HouseholderQr, from_factors, qr

__all__ = ["HouseholderQr", "LowRankAdam", "from_factors", "qr"]
