"""Times every feature through Python, beside scikit-learn, SciPy, PyTorch and pyMOR.

    python perf_tests/peers.py DATA CALL_TIME [PREFIX]

`./dev bench peers` runs it. DATA is the folder of real_data.py, CALL_TIME is the program built from
call_time.cpp, and PREFIX chooses the groups of cases whose names start with it.

A figure is the median ratio of rounds in which the peer runs and then we do, each after a pause
in which the other's idle threads stop spinning. `at_once` is the same with no pause. Our error is
recomputed, and the run fails if it misses the tolerance.
"""

import argparse
import gzip
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peer_calls as peers
import scipy.sparse as sp
import torch
from peer_calls import Array, Call
from scipy.io import mmread
from scipy.sparse.linalg import svds
from sklearn import decomposition
from sklearn.utils.extmath import randomized_svd

import rangeholder as rh
import rangeholder.sklearn
import rangeholder.torch

FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
PAUSE = 0.2  # OpenBLAS's and OpenMP's idle threads spin for about half of this many seconds.
SHORTEST_TIMING = 0.05  # A quicker call is repeated for this many seconds.
GENERATOR = np.random.default_rng(0)


def seconds(call: Call, pause: float) -> float:
    time.sleep(pause)
    start, calls = time.perf_counter(), 0
    while calls == 0 or time.perf_counter() - start < SHORTEST_TIMING:
        call()
        calls += 1
    return (time.perf_counter() - start) / calls


def compare(case: str, ours: Call, peer_name: str, peer: Call, note: str = "") -> None:
    first = seconds(peer, 0)
    at_once = seconds(ours, 0)
    rounds = [(seconds(peer, PAUSE), seconds(ours, PAUSE)) for _ in range(5 if first < 1 else 2)]
    theirs, own = (statistics.median(times) for times in zip(*rounds, strict=True))
    ratio = statistics.median(mine / other for other, mine in rounds)
    print(
        f"{case:26} {1e3 * own:9.3f} ms  of_peer {ratio:.2f}  at_once {at_once / theirs:.2f}"
        f"  {peer_name}  {note}",
        flush=True,
    )


def error_of(a: Array, left: Array, right: Array) -> float:
    starts = range(0, len(a), 4096)
    parts = [np.linalg.norm(a[i : i + 4096] - left[i : i + 4096] @ right) for i in starts]
    return float(np.linalg.norm(parts) / np.linalg.norm(a))


def checked(a: Array, left: Array, right: Array, tolerance: float) -> str:
    error = error_of(a, left, right)
    if not error <= tolerance:
        sys.exit(f"FAILED: the error is {error}, over {tolerance}")
    return f"rank {left.shape[1]}"


def check_values(values: Array, truth: Array, allowed: float) -> str:
    off = np.max(np.abs(values / truth[: len(values)] - 1))
    if not off <= allowed:
        sys.exit(f"FAILED: a value is off by {off}")
    return f"rank {len(values)}, values {off:.0e}"


def first_accurate(a: Array, calls: Iterable[Call], tolerance: float) -> Call:
    """The peer's cheapest setting that meets the tolerance. The search is not timed."""
    return next(call for call in calls if error_of(a, *call()) <= tolerance)


def with_values(m: int, n: int, values: Array) -> Array:
    u, v = (np.linalg.qr(GENERATOR.standard_normal((size, len(values))))[0] for size in (m, n))
    return (u * values) @ v.T  # type: ignore[no-any-return]


def geometric(m: int, n: int, rank: int) -> Array:
    """The tolerance 1e-6 needs this rank."""
    return with_values(m, n, 1e-6 ** (np.arange(min(3 * rank, m, n)) / rank))


def kernel(n: int) -> Array:
    points = GENERATOR.random((n, 2))
    return np.exp(-20 * sum(np.subtract.outer(x, x) ** 2 for x in points.T))  # type: ignore[no-any-return]


def pca_cases(_data: Path) -> None:
    pixels = np.frombuffer(gzip.decompress(FASHION.read_bytes()), np.uint8, offset=16)
    tables: dict[str, Call] = {"fashion": lambda: pixels.reshape(-1, 784).astype(np.float64)}
    for m, n in ((10**5, 200), (10**6, 50), (10**7, 10), (500, 20)):
        tables[f"{m}x{n}"] = partial(
            lambda m, n: 10 + with_values(m, n, 1e3 / np.arange(1, n + 1)), m, n
        )
    for name, make in tables.items():
        x = make()
        ours = rangeholder.sklearn.PCA(0.95)
        peer = decomposition.PCA(0.95, svd_solver="covariance_eigh")
        note = check_values(ours.fit(x).singular_values_[:-1], peer.fit(x).singular_values_, 0.01)
        for method in ("fit_transform", "fit", "transform"):
            mine, other = (partial(getattr(model, method), x) for model in (ours, peer))
            compare(f"pca/{name}/{method}", mine, "covariance_eigh", other, note)


def batch_cases(_data: Path) -> None:
    def fed(model: Any, batches: list[Array]) -> Any:
        for batch in batches:
            model.partial_fit(batch)
        return model

    for m, n, k in ((40000, 500, 50), (2000, 40, 5)):
        batches = np.split(10 + with_values(m, n, 1e3 / np.arange(1, n + 1)), 20)
        truth = decomposition.PCA(k, svd_solver="full").fit(np.vstack(batches)).singular_values_
        note = check_values(fed(rangeholder.sklearn.PCA(k), batches).singular_values_, truth, 0.01)
        mine, other = (
            partial(lambda make, k, batches: fed(make(k), batches), make, k, batches)
            for make in (rangeholder.sklearn.PCA, decomposition.IncrementalPCA)
        )
        compare(f"batches/{m}x{n}", mine, "IncrementalPCA", other, note)


def weight_cases(data: Path) -> None:
    for file in sorted((data / "weights").iterdir()):
        a = np.load(file)
        u, s, vh = rh.svd(a, tol=0.3)
        note = checked(a, u * s, vh, 0.3)
        ours = partial(rh.svd, a, tol=0.3)
        compare(f"weights/{file.stem}", ours, "gram", partial(peers.by_gram, a, len(s)), note)


def small_cases(_data: Path) -> None:
    for n in (10, 30, 100, 300, 1000):
        a = with_values(n, n, 1 / np.arange(1, n + 1))
        note = check_values(rh.svd(a, rank=n // 2).S, 1 / np.arange(1, n + 1), 1e-3)
        peer = partial(np.linalg.svd, a, full_matrices=False)
        compare(f"small/{n}", partial(rh.svd, a, rank=n // 2), "gesdd", peer, note)


def slow_cases(data: Path) -> None:
    values = np.arange(1, 3501) ** -0.5
    a = with_values(5000, 3500, values)
    ours = partial(rh.svd, a, rank=80)
    note = check_values(ours().S, values, 1e-3)
    compare("slow/power_law", ours, "randomized_svd", partial(randomized_svd, a, 80), note)

    text = mmread(data / "tf_idf.mtx").tocsr()
    ours = partial(rh.svd, text, rank=100)
    note = check_values(ours().S, np.sort(svds(text, 100, rng=0)[1])[::-1], 1e-3)
    for solver in ("arpack", "propack"):
        compare("slow/tf_idf", ours, solver, partial(svds, text, 100, solver=solver, rng=0), note)
    mine, other = (
        partial(module.TruncatedSVD(100, random_state=0).fit_transform, text)
        for module in (rangeholder.sklearn, decomposition)
    )
    compare("slow/tf_idf/estimator", mine, "TruncatedSVD", other)


def sampling_cases(_data: Path) -> None:
    for m, n, k in ((8192, 8192, 256), (65536, 1024, 128), (1000, 1000, 50)):
        a = geometric(m, n, k)
        note = checked(a, *rh.qb(a, tol=1e-6), 1e-6)  # type: ignore[call-arg]
        for name, peer in (("svd_lowrank", peers.by_torch), ("randomized_svd", peers.by_sklearn)):
            widths = range(k + k // 9, 2 * k, k // 25)
            call = first_accurate(a, (partial(peer, a, width, 0) for width in widths), 1e-6)
            compare(f"sampling/{m}x{n}/svd", partial(rh.svd, a, tol=1e-6), name, call)
        compare(f"sampling/{m}x{n}/qb", partial(rh.qb, a, tol=1e-6), name, call, note)


def kernel_cases(_data: Path) -> None:
    for n in (4000, 500):
        a = kernel(n)
        values, vectors = rh.eigh(a, tol=1e-6)
        note = checked(a, vectors * values, vectors.T, 1e-6)
        calls = (partial(peers.by_eigsh, a, len(values), tol) for tol in (1e-1, 1e-2, 1e-3, 0))
        compare(
            f"kernel/{n}/eigh",
            partial(rh.eigh, a, tol=1e-6),
            "eigsh",
            first_accurate(a, calls, 1e-6),
            note,
        )

        columns, x = rh.interpolative(a, tol=1e-6)
        note = checked(a, a[:, columns], x, 1e-6)
        peer = partial(peers.by_interp_decomp, a, len(columns))
        compare(
            f"kernel/{n}/interpolative",
            partial(rh.interpolative, a, tol=1e-6),
            "interp_decomp",
            peer,
            note,
        )


def stream_cases(_data: Path) -> None:
    def streamed(a: Array) -> rh.Svd:
        stream = rh.StreamingSvd(tol=1e-6)
        for j in range(0, a.shape[1], 100):
            stream.append(a[:, j : j + 100])
        return stream.svd()

    for m, n, k in ((100000, 2000, 100), (2000, 400, 20)):
        a = np.asfortranarray(geometric(m, n, k))
        u, s, vh = streamed(a)
        note = checked(a, u * s, vh, 1e-6)
        norm = float(np.linalg.norm(a))
        calls = [partial(peers.by_hapod, a, norm, 1e-6, chunk) for chunk in (100, 200, 400)]
        best = min(calls, key=lambda call: seconds(call, PAUSE))
        compare(f"stream/{m}x{n}", partial(streamed, a), "inc_hapod", best, note)

        mass = sp.diags_array([1.0, 4.0, 1.0], offsets=[-1, 0, 1], shape=(m, m), format="csr")
        ours = partial(rh.pod, a, mass, tol=1e-6)
        compare(f"stream/{m}x{n}/pod", ours, "pymor.pod", partial(peers.by_pymor_pod, a, mass, k))
        compare(
            f"stream/{m}x{n}/deim", partial(rh.deim, u), "geqp3", partial(peers.by_pivoted_qr, u)
        )


def qr_cases(_data: Path) -> None:
    def grown(a: Array, width: int) -> Array:
        qr = rh.HouseholderQr(a[:, :0])
        for j in range(0, a.shape[1], width):
            qr.append_columns(a[:, j : j + width])
        return qr.r()  # type: ignore[no-any-return]

    def gradient(factor: Callable[[Any], Any], x: Any) -> Any:
        q, r = factor(x)
        return torch.autograd.grad(q[0].sum() + r.sum(), x)

    for m, n, width in ((50000, 256, 16), (200, 30, 3)):
        a = np.asfortranarray(GENERATOR.standard_normal((m, n)))
        note = check_values(
            np.abs(np.diag(grown(a, width))), np.abs(np.diag(np.linalg.qr(a, "r"))), 1e-10
        )
        peer = partial(peers.by_gram_schmidt, a, width)
        compare(f"qr/{m}x{n}/append", partial(grown, a, width), "gram_schmidt", peer, note)
        x = torch.from_numpy(a).requires_grad_()
        mine, other = (partial(gradient, f, x) for f in (rangeholder.torch.qr, torch.linalg.qr))
        compare(f"qr/{m}x{n}/gradient", mine, "torch.linalg.qr", other)


def adam_cases(_data: Path) -> None:
    for m, n, k in ((4096, 1024, 64), (64, 64, 8)):
        weights = torch.zeros(m, n)
        weights.grad = torch.randn(m, n)
        ours = rangeholder.torch.LowRankAdam([weights], rank=k)
        ours.step()
        compare(f"adam/{m}x{n}", ours.step, "AdamW", torch.optim.AdamW([weights]).step, f"rank {k}")


def overhead_cases(program: Path) -> None:
    def median_seconds(call: Call, calls: int) -> float:
        times = []
        for _ in range(calls):
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    for n, k, calls in ((4, 2, 5000), (100, 5, 500), (2000, 10, 20)):
        call = partial(rh.svd, 1 / (1 + np.add.outer(np.arange(n), np.arange(n))), rank=k)
        arguments = [str(x) for x in (program, n, k, calls, "--kokkos-disable-warnings")]
        rounds = [
            (float(subprocess.check_output(arguments)), median_seconds(call, calls))
            for _ in range(5)
        ]
        cpp, python = (1e6 * min(times) for times in zip(*rounds, strict=True))
        print(f"{f'overhead/{n}':26} {python:9.1f} us  from_cpp {cpp:.1f} us", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Times peers beside rangeholder.")
    parser.add_argument("data", type=Path)
    parser.add_argument("call_time", type=Path)
    parser.add_argument("prefix", nargs="?", default="")
    arguments = parser.parse_args()
    groups: dict[str, Callable[[Path], None]] = {
        "overhead": lambda _data: overhead_cases(arguments.call_time),
        "pca": pca_cases,
        "batches": batch_cases,
        "weights": weight_cases,
        "small": small_cases,
        "slow": slow_cases,
        "sampling": sampling_cases,
        "kernel": kernel_cases,
        "stream": stream_cases,
        "qr": qr_cases,
        "adam": adam_cases,
    }
    chosen = [name for name in groups if name.startswith(tuple(arguments.prefix.split(",")))]
    if not chosen:
        sys.exit(f"PREFIX must start one of: {', '.join(groups)}")
    for name in chosen:
        groups[name](arguments.data)


if __name__ == "__main__":
    main()
