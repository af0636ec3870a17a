"""Times pyMOR and SciPy beside StreamingSvd, eigh and interpolative.

    python perf_tests/python_peers.py BENCHMARKS FILE [PREFIX]

`./dev bench peers` runs it. For each case whose name starts with PREFIX, it runs the program
BENCHMARKS, which saves its matrix to FILE, and then times the peer on that matrix. A peer tries
several settings, and gets the fastest that reaches the accuracy.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pymor.algorithms.hapod import inc_hapod
from pymor.core.logger import set_log_levels
from pymor.vectorarrays.numpy import NumpyVectorSpace
from scipy.linalg import interpolative
from scipy.linalg.blas import dsymv
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, eigsh

Array = np.ndarray[Any, np.dtype[np.float64]]
Figures = dict[str, float]
Attempt = tuple[str, float, int, float]  # The setting, the seconds, the rank and the error.
Peer = Callable[[Array, Figures, float], Iterator[Attempt]]


def timed(call: Callable[..., Any], *arguments: object, **named: object) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call(*arguments, **named)
    return time.perf_counter() - start, result


def error_of(a: Array, left: Array, right: Array) -> float:
    step = 200
    parts = [
        np.linalg.norm(a[:, j : j + step] - left @ right[:, j : j + step])
        for j in range(0, a.shape[1], step)
    ]
    return float(np.linalg.norm(parts) / np.linalg.norm(a))


def by_hapod(a: Array, _: Figures, tolerance: float) -> Iterator[Attempt]:
    """It is told the norm and the number of snapshots, and returns no right vectors."""
    n = a.shape[1]
    mean_error = tolerance * np.linalg.norm(a) / np.sqrt(n)
    for chunk in (100, 200, 400, 1000):
        chunks = (NumpyVectorSpace.from_numpy(a[:, j : j + chunk]) for j in range(0, n, chunk))
        seconds, (modes, _values, _count) = timed(inc_hapod, n // chunk, chunks, mean_error, 0.9)
        u = modes.to_numpy()
        yield f"chunk {chunk}", seconds, u.shape[1], error_of(a, u, u.T @ a)


def by_eigsh(a: Array, ours: Figures, _: float) -> Iterator[Attempt]:
    """It is told the rank. A dense matrix goes through BLAS's symmetric product."""
    is_graph = a.shape[1] == 2
    if is_graph:
        operator = csr_array((np.ones(len(a)), tuple(a.T.astype(np.int32))))
    else:
        operator = LinearOperator(a.shape, lambda x: dsymv(1.0, a, x), dtype=a.dtype)
    for residual in (1e-1, 1e-2, 1e-3):
        seconds, (values, u) = timed(eigsh, operator, int(ours["rank"]), tol=residual, rng=0)
        if is_graph:
            error = float(np.sqrt(1 - np.sum(values**2) / len(a)))
        else:
            error = error_of(a, u * values, u.T)
        yield f"tol {residual}", seconds, len(values), error


def by_interp_decomp(a: Array, ours: Figures, _: float) -> Iterator[Attempt]:
    """It is told our rank, and a tenth more."""
    for rank in (int(ours["rank"]), int(1.1 * ours["rank"])):
        for is_random in (True, False) if a.size <= 2**24 else (True,):
            seconds, (order, rest) = timed(interpolative.interp_decomp, a, rank, rand=is_random)
            x = interpolative.reconstruct_interp_matrix(order, rest)
            yield f"rand {is_random}", seconds, rank, error_of(a, a[:, order[:rank]], x)


# A tolerance of 0 stands for a fixed rank.
CASES: dict[str, tuple[Peer, float]] = {
    "stream/geometric": (by_hapod, 1e-6),
    "stream/pulse": (by_hapod, 1e-6),
    "stream/power_law": (by_hapod, 0.076),
    "eigh/gaussian": (by_eigsh, 1e-6),
    "eigh/exponential": (by_eigsh, 1e-2),
    "eigh/indefinite": (by_eigsh, 1e-4),
    "eigh/tight": (by_eigsh, 1e-12),
    "eigh/small": (by_eigsh, 1e-6),
    "eigh/graph": (by_eigsh, 0),
    "id/thin": (by_interp_decomp, 1e-6),
    "id/tall": (by_interp_decomp, 1e-6),
    "id/tight": (by_interp_decomp, 1e-12),
    "id/small": (by_interp_decomp, 1e-6),
    "id/exponential": (by_interp_decomp, 1e-2),
}


def run_ours(benchmarks: Path, name: str, file: Path) -> Figures:
    bound = {"OMP_PROC_BIND": "spread", "OMP_PLACES": "threads", "RANGEHOLDER_BENCH_SAVE": file}
    output = subprocess.check_output(
        [str(benchmarks), f"--benchmark_filter=^{name}/"],
        env=os.environ | {key: str(value) for key, value in bound.items()},
        text=True,
    )
    line = output.splitlines()[-1]
    print(line, flush=True)
    words = line.split()
    counters = zip(words[3::2], map(float, words[4::2]), strict=False)
    return dict(counters) | {"seconds": float(words[2]) / 1e3}


def compare(benchmarks: Path, name: str, file: Path) -> None:
    peer, tolerance = CASES[name]
    ours = run_ours(benchmarks, name, file)
    a = np.load(file)
    file.unlink()
    attempts = list(peer(a, ours, tolerance))
    # Our error is printed to four digits.
    accurate = [x for x in attempts if x[3] <= max(tolerance, 1.0001 * ours["error"])]
    setting, seconds, rank, error = min(accurate or attempts, key=lambda x: x[1])
    verdict = "" if accurate else ", but no setting reached the accuracy"
    print(
        f"{'':9}of_peer {ours['seconds'] / seconds:.3f}: {peer.__name__} with {setting} took "
        f"{1e3 * seconds:.0f} ms to rank {rank}, error {error:.4g}{verdict}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Times pyMOR and SciPy beside rangeholder.")
    parser.add_argument("benchmarks", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("prefix", nargs="?", default="")
    arguments = parser.parse_args()
    set_log_levels({"pymor": "ERROR"})
    names = [name for name in CASES if name.startswith(arguments.prefix)]
    if not names:
        sys.exit(f"No case starts with {arguments.prefix}")
    for name in names:
        compare(arguments.benchmarks, name, arguments.file)


if __name__ == "__main__":
    main()
