import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from conftest import SCALARS, assert_meets, assert_orthonormal, assert_svd_meets, decaying
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import rangeholder as rh

KINDS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "misaligned": lambda a: np.frombuffer(b"\0" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
    "csr": sp.csr_array,
    "csc": sp.csc_matrix,
    "coo": sp.coo_array,
    "operator": aslinearoperator,
    "tensor": torch.from_numpy,
    "conjugated": lambda a: torch.from_numpy(a.conj()).conj(),
}


@pytest.mark.parametrize("dtype", SCALARS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_factorisation_meets_its_tolerance(kind, dtype):
    a, tol = decaying(150, 110, dtype), 1e-3
    given = KINDS[kind](a.copy())
    f = rh.svd(given, tol=tol)
    assert_svd_meets(f, a, tol)
    is_tensor = isinstance(given, torch.Tensor)
    assert all(isinstance(x, torch.Tensor if is_tensor else np.ndarray) for x in f)
    assert np.asarray(f.U).dtype == dtype and f.rank <= 23

    q, b = f = rh.qb(given, tol=tol)
    assert_meets(f, a, q, b, tol)
    assert_orthonormal(q)
    columns, coefficients = f = rh.interpolative(given, tol=tol)
    assert_meets(f, a, a[:, np.asarray(columns)], coefficients, tol)
    assert_svd_meets(rh.pod(given, tol=tol), a, tol)

    f = rh.svd(given, tol=tol, center=True)
    assert np.allclose(f.mean, a.mean(axis=0), atol=1e-6)
    assert_svd_meets(f, a - np.asarray(f.mean), tol)

    h = a[:110] + a[:110].conj().T
    f = rh.eigh(KINDS[kind](h), tol=tol)
    values, vectors = map(np.asarray, f)
    assert_meets(f, h, vectors * values, vectors.conj().T, tol)
    if isinstance(given, np.ndarray):
        assert np.array_equal(given, a)


@pytest.mark.parametrize("order", "CF")
def test_a_read_only_array_in_either_order_is_not_copied(order):
    a = np.array(decaying(2000, 300), order=order)
    a.flags.writeable = False
    rh.svd(np.eye(2), rank=1)
    tracemalloc.start()
    for call in (rh.svd, rh.qb, rh.interpolative, rh.pod):
        call(a, rank=3)
    rh.svd(torch.empty(2000, 300).normal_(), rank=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < a.nbytes / 20


def test_a_tensor_can_still_be_resized_afterwards():
    tensor = torch.eye(3)
    rh.svd(tensor, rank=1)
    assert tensor.resize_(30, 30).shape == (30, 30)


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize(
    ("convert", "dtype"),
    [
        (np.ndarray.tolist, np.float64),
        (lambda a: a.astype(np.uint8), np.float64),
        (lambda a: a.astype(object), np.float64),
        (lambda a: a.astype(np.float16), np.float32),
        (lambda a: torch.tensor(a, dtype=torch.bfloat16, requires_grad=True), np.float32),
        (pd.DataFrame, np.float64),
        (lambda a: pd.DataFrame(a).convert_dtypes(), np.float64),
        (np.ma.masked_invalid, np.float64),
        (lambda a: sp.csr_matrix(a).todense(), np.float64),
        (lambda a: sp.lil_array(a.astype(int)), np.float64),
        (OnlyDlpack, np.float64),
    ],
)
def test_other_input_is_converted_as_numpy_would(convert, dtype):
    a = np.arange(12.0).reshape(4, 3) ** 2
    f = rh.svd(convert(a), rank=3)
    assert np.asarray(f.S).dtype == dtype
    assert np.allclose(f.S, np.linalg.svd(a)[1], rtol=1e-4)


def test_sparse_input_with_repeats_and_wide_indices_is_summed_and_left_alone():
    a = sp.csr_array(([1.0, 2.0, 4.0, 3.0], [1, 0, 1, 2], [0, 3, 4]), shape=(2, 3))
    for indices in (a.indices.astype(np.int32), a.indices.astype(np.int64)):
        a.indices = indices
        assert_svd_meets(rh.svd(a, tol=1e-9), [[2, 5, 0], [0, 0, 3]], 1e-9)
        assert a.data.tolist() == [1, 2, 4, 3]


def test_targets_and_options():
    a = decaying(200, 120)
    assert rh.svd(a, rank=7).rank == 7
    f = rh.svd(100 * a, abs_tol=0.5)
    assert 0.2 < np.linalg.norm(100 * a - (f.U * f.S) @ f.Vh) <= 0.5
    f = rh.svd(a, explained_variance=0.99)
    assert np.sum((f.S[:-1] / f.norm) ** 2) < 0.99 <= np.sum((f.S / f.norm) ** 2)
    q, b = f = rh.qb(a, tol=1e-3, norm="spectral")
    assert np.linalg.norm(a - q @ b, 2) <= f.error <= 1e-3
    assert rh.svd(a, rank=5, method="krylov").method == "krylov"
    u, s, vh = rh.svd(a, rank=5, method="sampling", residual_tol=1e-11)
    assert np.abs(a @ vh.T - u * s).max() < 1e-11
    bases = [rh.qb(a, rank=5, seed=seed).Q for seed in (1, 1, 2)]
    assert np.array_equal(bases[0], bases[1]) and not np.array_equal(bases[0], bases[2])
    assert rh.svd(np.zeros((0, 3)), tol=0.1).Vh.shape == (0, 3)
    assert rh.svd(np.broadcast_to(np.arange(3.0), (5, 3)), tol=1e-9).rank == 1


def test_a_missed_tolerance_warns_unless_the_user_set_the_limit():
    a = decaying(200, 120, ratio=0.95)
    assert rh.svd(a, tol=1e-6, max_rank=3).status == "max_rank"
    with pytest.warns(rh.ToleranceWarning, match="double precision") as caught:
        assert not rh.svd(a.astype(np.float32), tol=1e-9).converged
    assert caught[0].filename == __file__
    with pytest.warns(rh.ToleranceWarning, match="memory"):
        assert rh.svd(sp.eye_array(50000), tol=0.1, memory_limit=10**8).needed_rank > 40000


def test_progress_is_reported_and_can_stop_the_call_or_make_another():
    a, seen = decaying(900, 700, ratio=0.95), []

    def follow(rank, error):
        seen.append((rank, error, rh.svd(np.eye(3), rank=2).rank))

    assert rh.qb(a, tol=1e-4, progress=follow).converged
    assert len(seen) > 1 and seen[0][0] < seen[-1][0] and seen[0][1] > seen[-1][1]
    assert rh.qb(a, tol=1e-4, progress=lambda rank, error: False).status == "stopped"
    with pytest.raises(ZeroDivisionError):
        rh.qb(a, tol=1e-4, progress=lambda rank, error: 1 / 0)


def test_an_operator_may_raise_or_keep_its_argument():
    a, kept = decaying(300, 200), []

    def spoil(x):
        product = a @ x
        x[:] = np.nan
        kept.append(x)
        return product

    def fail(x):
        raise KeyError("from the operator")

    for call in (rh.svd, rh.qb, rh.interpolative):
        with pytest.raises(KeyError, match="from the operator"):
            call(LinearOperator(a.shape, a.dot, rmatvec=fail, dtype=float), tol=1e-3)
    with pytest.raises(TypeError, match="rmatvec"):
        rh.svd(LinearOperator(a.shape, a.dot, dtype=float), tol=1e-3)
    operator = LinearOperator(a.shape, a.dot, a.T.dot, matmat=spoil, dtype=float)
    operator.frobenius_norm = lambda: np.linalg.norm(a)
    assert_svd_meets(rh.svd(operator, tol=1e-6), a, 1e-6)
    assert kept and all(np.isnan(x).all() for x in kept)
    assert rh.eigh(LinearOperator((300, 300), (a @ a.T).dot, dtype=float), rank=2).converged


@pytest.mark.parametrize(
    ("a", "keywords", "error", "message"),
    [
        (np.eye(2), {}, TypeError, "exactly one"),
        (np.eye(2), {"tol": 0.1, "rank": 1}, TypeError, "exactly one"),
        (np.eye(2), {"tol": -1}, ValueError, "tol must be"),
        (np.eye(2), {"rank": 1.5}, TypeError, "whole number"),
        (np.eye(2), {"explained_variance": 95}, ValueError, "from 0 to 1"),
        (np.eye(2), {"rank": 1, "norm": "spectral"}, ValueError, "needs tol"),
        (np.eye(2), {"rank": 1, "method": "guess"}, ValueError, "one of 'automatic'"),
        (np.eye(2), {"rank": 1, "maxrank": 1}, TypeError, "'maxrank'"),
        (np.ones(2), {"rank": 1}, ValueError, "two dimensions"),
        (np.diag([1, np.nan]), {"rank": 1}, ValueError, "NaN"),
        (np.ma.masked_equal(np.eye(2), 0), {"rank": 1}, ValueError, "masked"),
        ([["a"]], {"rank": 1}, TypeError, "cannot be factored"),
        (np.eye(2, dtype=np.longdouble), {"rank": 1}, TypeError, "cannot be factored"),
        (torch.eye(2).to_sparse(), {"rank": 1}, TypeError, "SciPy"),
        (np.eye(2, dtype=int) + 2**60, {"rank": 1, "center": True}, ValueError, "more digits"),
    ],
)
def test_wrong_input_names_the_cause(a, keywords, error, message):
    with pytest.raises(error, match=message):
        rh.svd(a, **keywords)


def test_singular_and_huge_problems_have_errors_of_their_own():
    with pytest.raises(np.linalg.LinAlgError):
        rh.deim(np.ones((4, 2)))
    with pytest.raises(MemoryError):
        rh.HouseholderQr(np.ones((2, 1))[:, :0].reshape(2**30, 0)).reserve(2**22)


def test_a_result_is_plain_data():
    f = rh.svd(decaying(30, 20), rank=2)
    again = pickle.loads(pickle.dumps(f))
    assert np.array_equal(again.U, f.U) and repr(again) == repr(f)
