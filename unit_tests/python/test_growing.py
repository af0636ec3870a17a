"""StreamingSvd and HouseholderQr."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from conftest import SCALARS, assert_orthonormal, assert_svd_meets, decaying, gaussian
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import rangeholder as rh

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("dtype", SCALARS)
@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
def test_a_stream_meets_its_tolerance_and_resumes_with_the_same_bits(kind, dtype):
    a = decaying(200, 150, dtype) + 3
    stream = rh.StreamingSvd(tol=1e-2, center=True)
    stream.append(kind(a[:, 0]))
    stream.append(kind(a[:, 1:90]))
    with pytest.raises(ValueError, match="NaN"):
        stream.append(np.full(200, np.nan))
    resumed = pickle.loads(pickle.dumps(stream))
    for each in (stream, resumed):
        each.append(kind(a[:, 90:]))
    f = stream.svd()
    assert stream.shape == f.shape == (200, 150) and type(f.U) is type(kind(a))
    assert_svd_meets(f, a - np.asarray(f.mean)[:, None], 1e-2)
    assert np.array_equal(resumed.svd().U, f.U)


@pytest.mark.parametrize("form", [np.diag, np.array, sp.csr_array, aslinearoperator])
def test_modes_are_orthonormal_in_the_inner_product(form):
    a = decaying(80, 100)
    m = np.diag(np.linspace(1, 5, 80))
    if form is not np.diag:
        m += 0.3 * (np.eye(80, k=1) + np.eye(80, k=-1))
    given = form(m) if form is aslinearoperator else form(m).copy()
    stream = rh.StreamingSvd(tol=1e-4, inner_product=given)
    once = rh.pod(a, given, tol=1e-4)
    if form is not aslinearoperator:
        given *= 0  # The stream has its own copy.
    stream.append(a)
    root = np.linalg.cholesky(m).T
    for u, s, vh in (once, stream.svd()):
        assert_orthonormal(root @ u)
        assert np.linalg.norm(root @ (a - (u * s) @ vh)) <= 1e-4 * np.linalg.norm(root @ a)


def test_wide_integers_are_refused_where_they_would_be_centred():
    for times in (2**60 + np.eye(3, dtype=int), 2**60 + torch.eye(3, dtype=torch.int64)):
        with pytest.raises(ValueError, match="more digits"):
            rh.StreamingSvd(rank=1, center=True).append(times)


def test_a_stream_refuses_a_call_from_its_own_inner_product():
    meddle = []

    def product(x):
        if meddle:
            stream.svd()
        return x

    stream = rh.StreamingSvd(rank=2, inner_product=LinearOperator((5, 5), product, dtype=float))
    stream.append(np.eye(5))
    meddle.append(True)
    with pytest.raises(RuntimeError, match="middle of another call"):
        stream.svd()
    meddle.clear()
    assert np.allclose(stream.svd().S, 1)


def test_a_stream_that_was_saved_in_format_1_goes_on():
    a = 1 / (1 + np.add.outer(np.arange(12), np.arange(60)))
    stream = pickle.loads((SAVED / "stream_format_1.pickle").read_bytes())
    stream.append(a[:, 40:])
    f = stream.svd()
    assert_svd_meets(f, a - f.mean[:, None], 1e-6)
    with pytest.raises(ValueError, match="upgrade"):
        stream.__setstate__({"format": 2})


@pytest.mark.parametrize("dtype", SCALARS)
@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
def test_a_qr_grows_past_square_and_solves(kind, dtype):
    a = gaussian(np.random.default_rng(0), (20, 30), dtype)
    close = {"atol": 1e3 * np.finfo(dtype).eps}
    qr = rh.HouseholderQr(kind(a[:, :0]))
    qr.reserve(10)
    qr.append_columns(kind(a[:, 0]))
    qr.append_columns(kind(a[:, 1:8]))
    early = copy.copy(qr)
    qr.append_columns(kind(a[:, 8:]))
    q, r = map(np.asarray, qr)
    assert_orthonormal(q)
    assert np.allclose(q @ r, a, **close) and not np.tril(r, -1).any()
    assert np.allclose(qr.q_columns(2, 5), q[:, 2:5], **close)
    assert np.allclose(qr.apply_full_qh(kind(a)), r, **close)
    assert np.allclose(qr.apply_full_q(kind(r[:, 3])), a[:, 3], **close)
    assert (np.diag(qr.r("positive_diagonal")).real > 0).all()

    solution = np.linalg.lstsq(a[:, :8], a[:, 9], rcond=None)[0]
    qr.truncate(8)
    for each in (early, qr, rh.HouseholderQr.from_factors(*early)):
        x = each.solve(kind(a[:, 9]))
        assert type(x) is type(kind(a)) and np.allclose(x, solution, **close)


def test_a_qr_refuses_what_does_not_fit_and_stays_as_it_was():
    qr = rh.HouseholderQr(np.ones((4, 2)))
    for block, error in ((np.ones(3), ValueError), (np.ones(4) * 1j, TypeError)):
        with pytest.raises(error):
            qr.append_columns(block)
    for method in (qr.apply_full_q, qr.apply_full_qh, qr.solve):
        for length in (3, 5):
            with pytest.raises(ValueError, match="must be 4 x 1"):
                method(np.ones(length))
    with pytest.raises(ValueError, match="start"):
        qr.q_columns(1, 3)
    with pytest.raises(np.linalg.LinAlgError):
        qr.solve(np.ones(4))
    assert qr.shape == (4, 2)
