"""Runs the code in the manual, and compares what it prints with what the manual shows.

A page's Python blocks make one program. A text block that follows one is its output. In a console
block, the lines that start with $ are run, and the others are their output.
"""

import contextlib
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import rangeholder

ROOT = Path(__file__).parents[2]
BUILD = Path(rangeholder.__file__).parents[2]
BLOCK = re.compile(r"```(\w+)\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)
NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]\d+)?")
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))
    if re.search("```(python|console)", page.read_text())
]


def assert_shows(printed, shown):
    """Ranks and errors move a little from one BLAS to another. Three dots stand for any number."""
    assert len(printed.splitlines()) == len(shown.splitlines()), printed
    for line, expected in zip(printed.splitlines(), shown.splitlines(), strict=True):
        if expected.endswith("  ..."):
            assert line.startswith(expected[:-3])
            continue
        assert NUMBER.sub("0", line).split() == NUMBER.sub("0", expected).split(), printed
        numbers = ([float(x) for x in NUMBER.findall(text)] for text in (line, expected))
        assert next(numbers) == pytest.approx(next(numbers), rel=0.1), printed


def run_console(block):
    path = os.pathsep.join([str(BUILD / "bin"), str(Path(sys.executable).parent), os.defpath])
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        line, _, shown = step.partition("\n")
        if line.startswith("cat "):  # It shows a file that the reader is taken to have.
            Path(line.removeprefix("cat ")).write_text(shown)
            continue
        environment = os.environ | {"PATH": path, "OMP_PROC_BIND": "false"}
        printed = subprocess.check_output(
            line, shell=True, env=environment, text=True, stderr=subprocess.STDOUT
        )
        assert_shows(printed, shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code, shown in BLOCK.findall(page.read_text()):
        if language == "console":
            run_console(code)
        elif language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(code, names)
            assert_shows(printed.getvalue(), shown)
