"""Draws the plots in docs/ from the output of `./dev bench` or `./dev train`. It needs Matplotlib.

./dev bench | tee bench.txt && python perf_tests/plot.py bench bench.txt
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parent.parent / "docs"
Table = dict[str, dict[str, float]]


def read_table(path: Path) -> Table:
    """The counters of each benchmark that ran on two threads."""
    rows = [line.split() for line in path.read_text().splitlines()]
    return {
        row[1]: dict(zip(row[3::2], map(float, row[4::2]), strict=True))
        for row in rows
        if row[:1] == ["2"]
    }


def plot_floors(table: Table) -> None:
    cases = ["square", "thin", "tall", "tight", "fashion", "small"]
    _, axes = plt.subplots(figsize=(7, 3), layout="constrained")
    for place, arm in enumerate(["qb", "randQB_EI", "published"]):
        floors = [table.get(f"{case}/{arm}", {}).get("floors", 0) for case in cases]
        axes.bar([i + 0.27 * (place - 1) for i in range(len(cases))], floors, 0.27, label=arm)
    axes.set_xticks(range(len(cases)), cases)
    axes.set_ylabel("time in floors (less is better)")
    axes.legend()
    plt.savefig(DOCS / "floors.png", dpi=90)


def plot_stability(table: Table) -> None:
    ranks = [int(name.split("/")[1]) for name in table if name.startswith("stability/")]
    panels = {
        "loss of orthogonality": ["orth_ours", "orth_bcgs2", "orth_bcgs"],
        "Frobenius error": ["residual_F", "reported", "subtracted"],
    }
    _, pair = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
    for axes, (title, counters) in zip(pair, panels.items(), strict=True):
        for counter, style in zip(counters, ["o-", "x--", "+:"], strict=True):
            values = [table[f"stability/{rank}"][counter] for rank in ranks]
            axes.semilogy(ranks, values, style, label=counter)
        axes.set(title=title, xlabel="rank")
        axes.legend()
    plt.savefig(DOCS / "stability.png", dpi=90)


def plot_ranks(path: Path) -> None:
    refresh_interval = 200
    _, axes = plt.subplots(figsize=(7, 2.6), layout="constrained")
    for line in path.read_text().splitlines():
        if line.startswith("ranks of "):
            layer, numbers = line.removeprefix("ranks of ").split(":")
            ranks = [int(number) for number in numbers.split()]
            edges = range(0, (len(ranks) + 1) * refresh_interval, refresh_interval)
            axes.stairs(ranks, edges, baseline=None, label=layer)
    axes.axhline(64, color="grey", linestyle=":", label="GaLore's")
    axes.set(xlabel="step", ylabel="rank", ylim=(0, None))
    axes.legend(loc="lower right")
    plt.savefig(DOCS / "ranks.png", dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description="Draws the plots in docs/.")
    parser.add_argument("task", choices=["bench", "train"])
    parser.add_argument("output", type=Path, help="what ./dev printed for that task")
    arguments = parser.parse_args()
    if arguments.task == "train":
        plot_ranks(arguments.output)
    else:
        table = read_table(arguments.output)
        plot_floors(table)
        plot_stability(table)


if __name__ == "__main__":
    main()
