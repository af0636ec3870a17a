"""Times the whole command on large text files beside pandas and SciPy, and checks pca.

    python perf_tests/file_readers.py COMMAND FOLDER

`./dev bench files` runs it. FOLDER receives files of about 500 MB each. A peer is timed only for
its call, with the file already cached. The command is timed from its start to its exit: at rank 0,
which only loads the matrix, and at rank 1. Each time is the least of several rounds, because the
first touch of fresh memory can be very slow on a virtual machine.
"""

import argparse
import gzip
import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import mmread, mmwrite
from scipy.sparse import coo_array, issparse
from sklearn.decomposition import PCA

ROUNDS = 5
FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
GENERATOR = np.random.default_rng(0)


def write_doubles(file: Path) -> None:
    pd.DataFrame(100 + GENERATOR.standard_normal((270_000, 100))).add_prefix("x").to_csv(file)


def write_short_numbers(file: Path) -> None:
    np.savetxt(file, 10 + GENERATOR.standard_normal((3_850_000, 20)), fmt="%.3f", delimiter=",")


def write_array(file: Path) -> None:
    mmwrite(file, GENERATOR.standard_normal((24_000, 1000)))


def write_coordinates(file: Path, order: str) -> None:
    size, entries = 100_000, 15_500_000
    positions = GENERATOR.integers(size, size=(2, entries))
    a = coo_array((GENERATOR.standard_normal(entries), tuple(positions)), shape=(size, size))
    mmwrite(file, a if order == "coo" else a.asformat(order))


def read_table(file: Path) -> Any:  # noqa: ANN401
    return (
        pd.read_csv(file, index_col=0) if "index" in file.name else pd.read_csv(file, header=None)
    )


FILES: dict[str, Callable[[Path], None]] = {
    "doubles_with_index.csv": write_doubles,
    "short_numbers.csv": write_short_numbers,
    "array.mtx": write_array,
    "by_columns.mtx": lambda file: write_coordinates(file, "csc"),
    "by_rows.mtx": lambda file: write_coordinates(file, "csr"),
    "shuffled.mtx": lambda file: write_coordinates(file, "coo"),
}


def run(*arguments: object) -> tuple[dict[str, Any], float, int]:
    """Returns what the command reports, its seconds and its peak memory in bytes."""
    start = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *map(str, arguments), "--json"],
        capture_output=True,
        check=True,
    )
    seconds = time.perf_counter() - start
    return json.loads(done.stdout), seconds, 1024 * int(done.stderr.split()[-1])


def compare_reading(command: Path, file: Path, out: Path) -> None:
    peer = read_table if file.suffix == ".csv" else mmread
    theirs, compressed = [], []
    ours: dict[int, list[float]] = {0: [], 1: []}
    peaks = {}
    for _ in range(ROUNDS):
        start = time.perf_counter()
        a = peer(file)
        theirs.append(time.perf_counter() - start)
        a = a.tocsr() if issparse(a) else a
        compressed.append(time.perf_counter() - start)
        for rank, times in ours.items():
            _report, seconds, peaks[rank] = run(command, "qb", file, "--rank", rank)
            times.append(seconds)

    size = 12 * a.nnz + 8 * a.shape[0] if issparse(a) else 8 * a.size
    line = f"{file.name:24} {file.stat().st_size / 1e6:.0f} MB  peer {min(theirs):.2f} s"
    if issparse(a):
        line += f" ({min(compressed):.2f} s with tocsr)"
    for rank, times in ours.items():
        line += f"  rank {rank}: of_peer {min(times) / min(theirs):.2f}"
        line += f" memory {peaks[rank] / size:.2f}"
    print(line, flush=True)

    run(command, "qb", file, "--rank", 1, "--out", out)
    q, b = np.load(out / "Q.npy"), np.load(out / "B.npy")
    expected = (a if issparse(a) else np.asarray(a)).T @ q
    if np.linalg.norm(b.T - expected) > 1e-10 * np.linalg.norm(expected):
        sys.exit(f"FAILED: the command and its peer read {file.name} differently")


def compare_pca(command: Path, folder: Path) -> None:
    pixels = np.frombuffer(gzip.decompress(FASHION.read_bytes()), np.uint8, offset=16)
    x = pixels.reshape(-1, 784)
    np.save(folder / "fashion.npy", x)
    peer = PCA(0.95, svd_solver="full").fit(x.astype(np.float64))
    model, new = folder / "model", folder / "new"
    _report, seconds, _peak = run(
        command, "pca", folder / "fashion.npy", "--variance", 0.95, "--out", model
    )
    run(command, "transform", model, folder / "fashion.npy", "--out", new)
    ratios = np.load(model / "explained_variance_ratio.npy")
    both = min(len(ratios), peer.n_components_)
    off = np.max(np.abs(ratios[:both] / peer.explained_variance_ratio_[:both] - 1))
    scores = np.load(model / "scores.npy")
    repeated = np.max(np.abs(np.load(new / "scores.npy") - scores))
    theirs = peer.transform(x)[:, :both]
    apart = np.linalg.norm(scores[:, :both] - theirs) / np.linalg.norm(theirs)
    print(
        f"pca of Fashion-MNIST {seconds:.2f} s  components {len(ratios)} to {peer.n_components_}"
        f"  ratios {off:.1e}  scores {apart:.1e}  transform {repeated:.1e}"
    )
    if abs(len(ratios) / peer.n_components_ - 1) > 0.02 or off > 0.01 or repeated > 0:
        sys.exit("FAILED: pca differs from scikit-learn, or transform from pca")


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the command on large text files.")
    parser.add_argument("command", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, write in FILES.items():
        file = arguments.folder / name
        if not file.exists():
            write(file.with_name("new" + file.suffix))
            file.with_name("new" + file.suffix).rename(file)
        compare_reading(arguments.command, file, arguments.folder / "out")
    compare_pca(arguments.command, arguments.folder)


if __name__ == "__main__":
    main()
