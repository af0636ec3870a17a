"""What a user would call instead of rangeholder. A peer is told the rank wherever it needs one."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg
import torch
from pymor.algorithms.hapod import inc_hapod
from pymor.algorithms.pod import pod
from pymor.core.logger import set_log_levels
from pymor.operators.numpy import NumpyMatrixOperator
from pymor.vectorarrays.numpy import NumpyVectorSpace
from scipy.linalg import interpolative
from scipy.linalg.blas import dsymv
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.utils.extmath import randomized_svd

Array = np.ndarray[Any, Any]
Call = Callable[[], Any]

set_log_levels({"pymor": "ERROR"})


def by_gram(a: Array, rank: int) -> tuple[Array, Array]:
    """The Gram matrix, its eigenvectors and one product."""
    vectors = np.linalg.eigh(a.T @ a)[1][:, -rank:]
    return a @ vectors, vectors.T


def by_torch(a: Array, width: int, iterations: int) -> tuple[Array, Array]:
    torch.manual_seed(0)
    u, s, v = torch.svd_lowrank(torch.from_numpy(a), q=width, niter=iterations)
    return u.numpy(), s.numpy()[:, None] * v.numpy().T


def by_sklearn(a: Array, width: int, iterations: int) -> tuple[Array, Array]:
    normalizer = "LU" if iterations else "none"
    u, s, vh = randomized_svd(
        a,
        width,
        n_oversamples=0,
        n_iter=iterations,
        power_iteration_normalizer=normalizer,
        flip_sign=False,
        random_state=0,
    )
    return u, s[:, None] * vh


def by_eigsh(a: Array, rank: int, residual: float) -> tuple[Array, Array]:
    """A dense matrix goes through BLAS's symmetric product."""
    operator = LinearOperator(a.shape, lambda x: dsymv(1.0, a.T, x), dtype=a.dtype)
    values, vectors = eigsh(operator, rank, tol=residual, rng=0)
    return vectors, values[:, None] * vectors.T


def by_interp_decomp(a: Array, rank: int) -> tuple[Array, Array]:
    order, rest = interpolative.interp_decomp(a, rank, rng=np.random.default_rng(0))
    return a[:, order[:rank]], interpolative.reconstruct_interp_matrix(order, rest)


def by_hapod(a: Array, norm: float, tolerance: float, chunk: int) -> Array:
    """It is told the norm and the number of snapshots, and returns no right vectors."""
    n = a.shape[1]
    chunks = (NumpyVectorSpace.from_numpy(a[:, j : j + chunk]) for j in range(0, n, chunk))
    modes: Array = inc_hapod(n // chunk, chunks, tolerance * norm / np.sqrt(n), 0.9)[0].to_numpy()
    return modes


def by_pymor_pod(a: Array, mass: Any, rank: int) -> Any:
    return pod(NumpyVectorSpace.from_numpy(a), product=NumpyMatrixOperator(mass), modes=rank)


def by_pivoted_qr(modes: Array) -> Any:
    return scipy.linalg.qr(modes.T, mode="r", pivoting=True, check_finite=False)[1]


def by_gram_schmidt(a: Array, width: int) -> Array:
    """Grows an explicit Q by block Gram-Schmidt, twice over, which is what users write."""
    q = np.empty(a.shape, order="F")
    for j in range(0, a.shape[1], width):
        block = a[:, j : j + width]
        for _ in range(2):
            block = block - q[:, :j] @ (q[:, :j].T @ block)
        q[:, j : j + width] = np.linalg.qr(block)[0]
    return q
