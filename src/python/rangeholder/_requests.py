"""Checks the keywords that say what is wanted, and turns them into the library's types."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypedDict

from rangeholder._library import core

Norm = Literal["frobenius", "spectral"]
Method = Literal["automatic", "direct", "gram", "krylov", "sampling", "deflating"]
Progress = Callable[[int, float], bool | None]

NO_LIMIT = 2**63 - 1


class Options(TypedDict, total=False):
    """The keywords that every factorisation takes. `rangeholder.svd` describes them."""

    max_rank: int | None
    seed: int
    method: Method
    power_iterations: int | None
    residual_tol: float | None
    memory_limit: int | None
    progress: Progress | None


def count(name: str, value: Any, most: int = NO_LIMIT) -> int:
    """A whole number that is not negative."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, but is {value!r}") from None
    if not 0 <= number <= most:
        raise ValueError(f"{name} must be from 0 to {most}, but is {number}")
    return number


def limit(name: str, value: Any) -> int:
    return NO_LIMIT if value is None else count(name, value)


def choice(name: str, value: Any, enum: Any) -> Any:
    try:
        return enum[value]
    except KeyError:
        names = ", ".join(map(repr, enum.__members__))
        raise ValueError(f"{name} must be one of {names}, but is {value!r}") from None


class Target(NamedTuple):
    keyword: str
    value: float
    spectral: bool = False

    def compiled(self) -> Any:
        make = getattr(core().Target, self.keyword)
        if self.keyword in ("tol", "abs_tol"):
            return make(self.value, self.spectral)
        return make(self.value)


def target(
    tol: float | None,
    abs_tol: float | None,
    rank: int | None,
    explained_variance: float | None = None,
    norm: Norm = "frobenius",
) -> Target:
    given = {"tol": tol, "abs_tol": abs_tol, "rank": rank, "explained_variance": explained_variance}
    named = [(keyword, value) for keyword, value in given.items() if value is not None]
    if len(named) != 1:
        raise TypeError("give exactly one of tol, abs_tol, rank and explained_variance")
    keyword, value = named[0]
    if norm not in ("frobenius", "spectral"):
        raise ValueError(f"norm must be 'frobenius' or 'spectral', but is {norm!r}")
    if norm == "spectral" and keyword not in ("tol", "abs_tol"):
        raise ValueError("the spectral norm needs tol or abs_tol")
    if keyword == "rank":
        return Target(keyword, count(keyword, value))
    if math.isnan(value) or value < 0:
        raise ValueError(f"{keyword} must be zero or more, but is {value}")
    return Target(keyword, float(value), norm == "spectral")


class Request(NamedTuple):
    options: Any
    on_block: Any  # The compiled options only borrow it.


@functools.cache
def _default_request() -> Request:
    return request("", {"seed": 0})


def request(call: str, given: Options) -> Request:
    if not given:
        return _default_request()
    if unknown := given.keys() - Options.__optional_keys__:
        raise TypeError(f"{call}() got an unexpected keyword argument {unknown.pop()!r}")
    progress = given.get("progress")
    powers, memory = given.get("power_iterations"), given.get("memory_limit")
    residual = given.get("residual_tol")

    def on_block(rank: int, error: float) -> bool:
        assert progress is not None
        answer = progress(rank, error)
        return answer is None or bool(answer)

    options = core().Options.make(
        limit("max_rank", given.get("max_rank")),
        count("seed", given.get("seed", 0), 2**64 - 1),
        choice("method", given.get("method", "automatic"), core().Method),
        None if powers is None else count("power_iterations", powers, 2**31 - 1),
        None if residual is None else float(residual),
        None if memory is None else count("memory_limit", memory),
        None if progress is None else on_block,
    )
    return Request(options, on_block)
