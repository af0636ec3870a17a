"""Low-rank approximation to a tolerance that is truly met.

Give it a matrix and a tolerance. It returns a low-rank form and its error.

>>> import numpy as np
>>> import rangeholder as rh
>>> x = np.linspace(0, 1, 500)
>>> f = rh.svd(np.exp(-np.subtract.outer(x, x) ** 2), tol=1e-6)
>>> f.rank, f.converged
(5, True)

``rangeholder.sklearn`` has estimators for scikit-learn, and ``rangeholder.torch`` has a
differentiable QR and an optimizer for PyTorch.
"""

from rangeholder._factorizations import deim, eigh, interpolative, qb, svd
from rangeholder._library import info
from rangeholder._qr import HouseholderQr
from rangeholder._results import Eigh, Interpolative, Qb, Result, Svd, ToleranceWarning
from rangeholder._streaming import StreamingSvd, pod

__version__ = "0.2.0"
__all__ = [
    "Eigh",
    "HouseholderQr",
    "Interpolative",
    "Qb",
    "Result",
    "StreamingSvd",
    "Svd",
    "ToleranceWarning",
    "deim",
    "eigh",
    "info",
    "interpolative",
    "pod",
    "qb",
    "svd",
]
