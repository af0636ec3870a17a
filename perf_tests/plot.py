"""Draws the plots in docs/. It needs Matplotlib, and for the guides the Python package too.

python perf_tests/plot.py peers FILE        from the output of `./dev bench peers`
python perf_tests/plot.py stability FILE    from that of `./dev bench --benchmark_filter=^stability`
python perf_tests/plot.py guides            from the guides' own programs
"""

import argparse
import re
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

DOCS = Path(__file__).parent.parent / "docs"
DPI = 90
# Each case and peer of peers.py, and how the plot names them.
REAL_WORK = {
    (
        "pca/fashion/fit_transform",
        "covariance_eigh",
    ): "PCA of Fashion-MNIST\nscikit-learn's covariance solver",
    ("pca/1000000x50/fit_transform", "covariance_eigh"): "PCA of a table, 1,000,000 x 50\nthe same",
    ("weights/gpt2_mlp", "gram"): "A layer of GPT-2\nGram matrix in NumPy, unchecked",
    ("weights/gpt2_tokens", "gram"): "GPT-2's token embedding\nthe same",
    ("slow/tf_idf", "propack"): "Sparse text, rank 100\nSciPy's PROPACK",
    ("slow/power_law", "randomized_svd"): "Slow decay, rank 80\nscikit-learn's randomized SVD",
    ("sampling/8192x8192/svd", "svd_lowrank"): "Fast decay, 8192 x 8192\nPyTorch's svd_lowrank",
    ("kernel/4000/eigh", "eigsh"): "A kernel matrix\nSciPy's eigsh",
    ("stream/100000x2000", "inc_hapod"): "Streamed POD\npyMOR's inc_hapod",
}


def plot_peers(path: Path) -> None:
    rows = [line.split() for line in path.read_text().splitlines() if " of_peer " in line]
    ratios = {(row[0], row[7]): float(row[4]) for row in rows}
    _, axes = plt.subplots(figsize=(7.5, 4.6), layout="constrained")
    bars = axes.barh(list(REAL_WORK.values()), [ratios[case] for case in REAL_WORK], height=0.6)
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.axvline(1, color="grey", linestyle=":")
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel("rangeholder's time over the peer's (less is better)")
    plt.savefig(DOCS / "peers.png", dpi=DPI)


def plot_stability(path: Path) -> None:
    rows = [line.split() for line in path.read_text().splitlines() if " stability/" in line]
    table = {
        int(row[1].split("/")[1]): dict(zip(row[3::2], map(float, row[4::2]), strict=True))
        for row in rows
    }
    panels = {
        "loss of orthogonality": {"orth_ours": "ours", "orth_bcgs2": "BCGS2", "orth_bcgs": "BCGS"},
        "Frobenius error": {"residual_F": "true", "reported": "ours", "subtracted": "subtracted"},
    }
    _, pair = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
    for axes, (title, counters) in zip(pair, panels.items(), strict=True):
        for (counter, label), style in zip(counters.items(), ["o-", "x--", "+:"], strict=True):
            axes.semilogy(list(table), [row[counter] for row in table.values()], style, label=label)
        axes.set(title=title, xlabel="rank")
        axes.legend()
    plt.savefig(DOCS / "stability.png", dpi=DPI)


def first_program(guide: str) -> dict[str, Any]:
    """Runs a guide's first block, and returns its variables."""
    names: dict[str, Any] = {}
    exec(re.findall("```python\n(.*?)```", (DOCS / "guides" / guide).read_text(), re.S)[0], names)
    return names


def plot_pca() -> None:
    run = first_program("pca.md")
    total = np.cumsum(run["PCA"]().fit(run["X"]).explained_variance_ratio_)
    _, (left, right) = plt.subplots(1, 2, figsize=(8, 2.6), layout="constrained")
    left.plot(range(1, len(total) + 1), total)
    left.axhline(0.95, color="grey", linestyle=":")
    left.axvline(run["pca"].n_components_, color="grey", linestyle=":")
    left.set(xlabel="components", ylabel="share of the variance")
    rows = [np.hstack(list(run[name][:5].reshape(5, 8, 8))) for name in ("X", "restored")]
    right.imshow(np.vstack(rows), cmap="gray_r", vmin=0, vmax=16)
    right.set(xticks=[], yticks=[4, 12], yticklabels=["original", "restored"])
    plt.savefig(DOCS / "guides/pca.png", dpi=DPI)


def plot_pod() -> None:
    run = first_program("pod.md")
    _, (left, right) = plt.subplots(1, 2, figsize=(8, 2.6), layout="constrained")
    for t in np.linspace(0, 1, 5):
        left.plot(run["x"], run["state"](t))
    right.plot(run["x"], run["modes"].U[:, :3])
    left.set(title="snapshots", xlabel="x")
    right.set(title="the first three modes", xlabel="x")
    plt.savefig(DOCS / "guides/pod.png", dpi=DPI)


def plot_compression() -> None:
    run = first_program("compression.md")
    tolerances = 10.0 ** -np.arange(1, 13)
    _, axes = plt.subplots(figsize=(5, 2.6), layout="constrained")
    for call in ("eigh", "interpolative"):
        ranks = [getattr(run["rh"], call)(run["K"], tol=tol).rank for tol in tolerances]
        axes.semilogx(tolerances, ranks, "o-", label=call)
    axes.invert_xaxis()
    axes.set(xlabel="tolerance", ylabel="rank, of 2000", ylim=(0, None))
    axes.legend()
    plt.savefig(DOCS / "guides/compression.png", dpi=DPI)


def main() -> None:
    parser = argparse.ArgumentParser(description="Draws the plots in docs/.")
    parser.add_argument("task", choices=["peers", "stability", "guides"])
    parser.add_argument("output", type=Path, nargs="?", help="what ./dev printed for that task")
    arguments = parser.parse_args()
    if arguments.task == "guides":
        plot_pca()
        plot_pod()
        plot_compression()
    else:
        (plot_peers if arguments.task == "peers" else plot_stability)(arguments.output)


if __name__ == "__main__":
    main()
