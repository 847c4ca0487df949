"""Arithmetic that is written once for an array of runs and for a lone run.

A lone run's values are NumPy scalars, whose operators take a tenth of the time of a one-element array's.
These are the functions that NumPy would turn them into arrays for.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import add, mul
from typing import Any

import numpy as np

type Numbers = Any  # an array with a value for each run, or a lone run's `np.float64`
type Pair = tuple[Numbers, Numbers]


def where(condition: Any, a: Numbers, b: Numbers) -> Numbers:
    return np.where(condition, a, b) if type(condition) is np.ndarray else np.float64(a if condition else b)


def _choice(
    ufunc: np.ufunc, is_first: Callable[[float, float], bool]
) -> Callable[[Numbers, Numbers], Numbers]:
    def choose(a: Numbers, b: Numbers) -> Numbers:
        if type(a) is np.ndarray or type(b) is np.ndarray:
            return ufunc(a, b)
        chosen = a if is_first(a, b) else b
        return chosen if type(chosen) is np.float64 else np.float64(chosen)

    return choose


maximum = _choice(np.maximum, lambda a, b: a >= b or a != a)
minimum = _choice(np.minimum, lambda a, b: a <= b or a != a)
fmax = _choice(np.fmax, lambda a, b: a >= b or b != b)
fmin = _choice(np.fmin, lambda a, b: a <= b or b != b)


def clip(values: Numbers, low: Numbers, high: Numbers) -> Numbers:
    return minimum(maximum(values, low), high)


def unless_nan(values: Numbers, default: Numbers) -> Numbers:
    return where(values == values, values, default)


def total(terms: Iterable[Numbers]) -> Numbers:
    return reduce(add, terms)


def dot(a: Iterable[Numbers], b: Iterable[Numbers]) -> Numbers:
    return reduce(add, map(mul, a, b))
