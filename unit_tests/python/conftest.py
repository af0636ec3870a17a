import numpy as np
import pytest

SCALARS = [np.float32, np.float64, np.complex64, np.complex128]


def gaussian(generator, shape, dtype=np.float64):
    x = generator.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        x = x + 1j * generator.standard_normal(shape)
    return x.astype(dtype)


def decaying(m, n, dtype=np.float64, ratio=0.7, seed=0):
    """A matrix whose singular values are the powers of the ratio."""
    generator, k = np.random.default_rng(seed), min(m, n)
    wide = np.result_type(dtype, np.float64)
    u, v = (np.linalg.qr(gaussian(generator, (size, k), wide))[0] for size in (m, n))
    return ((u * ratio ** np.arange(k)) @ v.conj().T).astype(dtype)


def relative_error(a, left, right):
    a, left, right = (np.asarray(x).astype(np.complex128) for x in (a, left, right))
    return np.linalg.norm(a - left @ right) / np.linalg.norm(a)


def assert_orthonormal(q):
    q = np.asarray(q)
    assert np.abs(q.conj().T @ q - np.eye(q.shape[1])).max() < 100 * np.finfo(q.dtype).eps


def assert_meets(f, a, left, right, tol):
    """The promise: the true error meets the tolerance, and the reported one is true."""
    error = relative_error(a, left, right)
    assert f.converged and error <= tol
    if f.error_kind == "measured":
        rounding = 20 * float(np.finfo(np.asarray(right).dtype).eps)
        assert f.error == pytest.approx(error, rel=0.05, abs=rounding)
    else:
        assert error <= f.error


def assert_svd_meets(f, a, tol):
    u, s, vh = map(np.asarray, f)
    assert_meets(f, a, u * s, vh, tol)
    assert_orthonormal(u)
