"""Student's t, and the degrees of freedom of a variance that is itself an estimate."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from fastml._runtime.types import Array
from fastml.metrics._inference.elementwise import Numbers, Pair, fmax, fmin, maximum, minimum, total, where

_LEAST_DEGREES = 0.25  # a lone unit says nothing of the variance, and gets an interval that spans nearly all
_KNOTS = 1 << 14
_normal_quantile = NormalDist().inv_cdf


def critical_value(confidence: float, degrees: Numbers = None) -> Numbers:
    """The two-sided quantile of Student's distribution or, without degrees of freedom, of the normal."""
    tail = (1 + confidence) / 2
    if degrees is None or (degrees.min(initial=np.inf) if degrees.ndim else degrees) == np.inf:
        return _normal_quantile(tail)
    from scipy.special import stdtrit

    degrees = fmax(degrees, _LEAST_DEGREES)
    if degrees.size <= _KNOTS // 4:
        return stdtrit(degrees, tail)
    # Each takes microseconds. Its logarithm is nearly linear in 1 / degrees, and is off by 1e-8 this way.
    (logs, slopes), place = _log_quantiles(tail), _KNOTS * _LEAST_DEGREES / degrees
    knot = minimum(place.astype(np.intp), _KNOTS - 1)
    return np.exp(logs[knot] + (place - knot) * slopes[knot])


@lru_cache(4)
def _log_quantiles(tail: float) -> tuple[Array, Array]:
    from scipy.special import stdtrit

    logs = np.log(stdtrit(1 / np.linspace(1e-12, 1 / _LEAST_DEGREES, _KNOTS + 1), tail))
    return logs, np.diff(logs)


def upper_tail(statistic: Numbers, degrees: Numbers) -> Numbers:
    from scipy.special import stdtr

    return stdtr(fmax(degrees, _LEAST_DEGREES), -statistic)


def satterthwaite(variances: Pair, sizes: Pair) -> Numbers:
    """The degrees of freedom of the sum of strata's variances, each from its own number of units."""
    both = total(variances)
    degrees = 1 / total((variance / both) ** 2 / (size - 1) for variance, size in zip(variances, sizes))
    return where(degrees > 0, degrees, minimum(*sizes) - 1)


def from_kurtosis(squares: Numbers, fourths: Numbers, size: Numbers) -> Numbers:
    """The degrees of freedom of a sum of squares: fewer than the units, if a few make up most of it."""
    return fmin(2 / maximum(fourths / squares**2 - 1 / size, 0), size - 1)
