"""Loads the compiled library, and keeps it safe across a fork and at exit."""

import atexit
import functools
import importlib
import os
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC.
_loading = threading.Lock()


def _mappings_if_forked() -> str:
    """The files that this process has mapped, if it is a forked child, and otherwise nothing."""
    flags = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[6])
    return Path("/proc/self/maps").read_text() if flags & _FORKED_WITHOUT_EXEC else ""


def _keep_to_one_thread(module: Any) -> None:
    """OpenMP may count on threads that only the parent has, and would wait for them for ever."""
    if module.threads() > 1 and threading.current_thread() is threading.main_thread():
        module.use_one_thread()
        warnings.warn(
            "rangeholder uses one thread in this forked process, because another package may have "
            "started OpenMP before the fork. Call rangeholder once before forking, or use "
            "multiprocessing's 'spawn' or 'forkserver' method.",
            RuntimeWarning,
            stacklevel=2,
        )


class _AfterExitHandlers:
    """Calls a function after all exit handlers, which may still wait for threads that use us.

    Python lets go of its handlers once it has run them all.
    """

    def __init__(self, function: Callable[[], None]) -> None:
        self._function = function
        self._exiting = False

    def __call__(self) -> None:
        self._exiting = True

    def __del__(self) -> None:
        if self._exiting:
            self._function()


@functools.cache
def _load() -> Any:
    inherited = _mappings_if_forked()
    module = importlib.import_module("rangeholder._core")

    def in_child() -> None:
        module.after_fork()
        if not module.survives_fork:
            _keep_to_one_thread(module)

    os.register_at_fork(
        before=module.before_fork, after_in_parent=module.after_fork, after_in_child=in_child
    )
    atexit.register(_AfterExitHandlers(module.before_exit))
    if os.path.realpath(module.openmp_library) in inherited:
        _keep_to_one_thread(module)
    return module


@functools.cache
def core() -> Any:
    """The compiled module.

    It is loaded at the first call. PyTorch has usually been imported by then, and the two then
    share one pool of threads instead of competing for the cores.
    """
    with _loading:
        return _load()


@functools.cache
def kernels(dtype: str) -> Any:
    """The compiled calls for one scalar type."""
    return getattr(core(), dtype)


def info() -> dict[str, Any]:
    """Describe the library that this process has loaded.

    Returns
    -------
    dict
        ``blas`` names the BLAS, ``threads`` is the number that a call would use now, and ``cuda``
        says whether arrays on a GPU can be used.

    Examples
    --------
    >>> sorted(rh.info())
    ['blas', 'cuda', 'threads']
    """
    return {"blas": core().blas(), "threads": core().threads(), "cuda": core().has_cuda}
