"""The registry of cases that every benchmark draws on."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np


def close(ours: Any, theirs: Any) -> None:
    """The default comparison of two answers: equal numbers, or equal sequences of them."""
    if isinstance(ours, tuple | list):
        for mine, other in zip(ours, theirs, strict=True):
            close(mine, other)
    else:
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)


@dataclass
class Contest:
    """One job on ready data. Peers import their library when called, so that asv runs without them."""

    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    # Raises unless the two answers agree. None when the peer is a yardstick, such as one sort.
    agree: Callable[[Any, Any], None] | None = close
    # Peers whose answers are checked although they run another algorithm.
    yardsticks: tuple[str, ...] = ()


@dataclass
class Case:
    name: str
    build: Callable[..., Contest]
    rows: int
    goal: float  # the least acceptable ratio of the fastest peer's time to ours
    survey: bool  # a cell of the wide survey of inputs, as opposed to a headline job


_CASES: dict[str, Case] = {}


def case(name: str, *, rows: int, goal: float = 2, survey: bool = False, **options: Any) -> Callable:
    """Register `build(rows, **options)`. Stack it to register several sizes or kinds of input."""

    def register(build: Callable[..., Contest]) -> Callable[..., Contest]:
        label = f"{name}, {rows:,} row{'s' * (rows > 1)}"
        assert label not in _CASES, label
        _CASES[label] = Case(label, partial(build, **options), rows, goal, survey)
        return build

    return register


def all_cases() -> dict[str, Case]:
    package = importlib.import_module(".cases", __package__)
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f".{module.name}", package.__name__)
    return _CASES
