"""The examples in the docstrings."""

import doctest
import importlib
import pkgutil

import numpy as np

import rangeholder as rh


def test_docstrings():
    names = [found.name for found in pkgutil.walk_packages(rh.__path__, "rangeholder.")]
    modules = [rh, *(importlib.import_module(name) for name in names if "_core" not in name)]
    results = [doctest.testmod(module, extraglobs={"np": np, "rh": rh}) for module in modules]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 50
