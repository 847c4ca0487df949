"""Student's t, and the degrees of freedom of a variance that is itself an estimate."""

from functools import lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np

from fastml._runtime.types import Array

_LEAST_DEGREES = 0.25  # a lone unit says nothing of the variance, and gets an interval that spans nearly all
_KNOTS = 1 << 14


def critical_value(confidence: float, degrees: Any = None) -> Any:
    """The two-sided quantile of Student's distribution or, without degrees of freedom, of the normal."""
    tail = (1 + confidence) / 2
    if degrees is None or np.all(degrees == np.inf):
        return NormalDist().inv_cdf(tail)
    from scipy.special import stdtrit

    degrees = np.fmax(degrees, _LEAST_DEGREES)
    if degrees.size <= _KNOTS // 4:
        return stdtrit(degrees, tail)
    # Each takes microseconds. Its logarithm is nearly linear in 1 / degrees, and is off by 1e-8 this way.
    logs, place = _log_quantiles(tail), _KNOTS * _LEAST_DEGREES / degrees
    knot = np.minimum(place.astype(np.intp), _KNOTS - 1)
    return np.exp(logs[knot] + (place - knot) * np.diff(logs)[knot])


@lru_cache(4)
def _log_quantiles(tail: float) -> Array:
    from scipy.special import stdtrit

    return np.log(stdtrit(1 / np.linspace(1e-12, 1 / _LEAST_DEGREES, _KNOTS + 1), tail))


def upper_tail(statistic: Array, degrees: Array) -> Array:
    from scipy.special import stdtr

    return stdtr(np.fmax(degrees, _LEAST_DEGREES), -statistic)


def satterthwaite(variances: Array, sizes: Array) -> Array:
    """The degrees of freedom of the sum of strata's variances, each from its own number of units."""
    shares = variances / variances.sum(axis=-1, keepdims=True)
    degrees = 1 / (shares**2 / (sizes - 1)).sum(axis=-1)
    return np.where(degrees > 0, degrees, sizes.min(axis=-1) - 1)


def from_kurtosis(squares: Array, fourths: Array, size: Array) -> Array:
    """The degrees of freedom of a sum of squares: fewer than the units, if a few make up most of it."""
    return np.fmin(2 / np.maximum(fourths / squares**2 - 1 / size, 0), size - 1)
