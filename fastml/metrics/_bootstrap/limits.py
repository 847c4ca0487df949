"""From resamples to confidence limits, or to the reason why they give none.

The percentile interval is too short whenever the metric rests on few rows. So it is widened to take in
a score interval, which follows the skew as Wilson's does, and the metric under a few imagined rows.
"""

from contextlib import suppress
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.labels import factorize_column, read_labels
from fastml._runtime.types import Array, Data
from fastml.metrics._bootstrap.resampling import effective_size
from fastml.metrics._bootstrap.statistics import Job, Plan

# The fewest effective units that get limits, with and without imagined rows. The coverage under the first
# is simulated in benchmarks/coverage_bootstrap.py; the second is a rule of thumb.
_FEWEST_UNITS = 5
_FEWEST_UNAIDED = 20
_MOST_UNDEFINED = 0.025  # more could fill a whole tail of the interval


class Limits(NamedTuple):
    low: Array
    high: Array
    reason: str | None


def confidence_limits(job: Job, plan: Plan, samples: Array, confidence: float) -> Limits:
    """Call it with NumPy's warnings off."""
    from scipy.special import stdtrit

    flat, estimate = samples.reshape(len(samples), -1), job.estimate.ravel()
    n_units, where = _effective_units(job, plan.by_class)
    fewest = _FEWEST_UNITS if plan.imagine else _FEWEST_UNAIDED
    defined = np.count_nonzero(~np.isnan(flat), axis=0)
    lowest, highest = np.fmin.reduce(flat), np.fmax.reduce(flat)
    often_undefined = defined < (1 - _MOST_UNDEFINED) * len(flat)
    too_few = np.full(len(estimate), n_units < fewest - 1e-9)
    constant = highest - lowest <= 1e-12 * abs(estimate)
    reasons = {
        "The metric is undefined on these rows.": np.isnan(estimate),
        f"The metric is undefined on over {_MOST_UNDEFINED:.1%} of resamples, "
        "which lack a class.": often_undefined,
        f"The metric rests on {n_units:.3g} independent rows or groups{where}, allowing for weights; "
        f"resampling needs {fewest}.": too_few,
        "Every resample gives the same value, so they don't show how other rows might differ.": constant,
    }
    known = ~np.any(list(reasons.values()), axis=0)
    limits = np.full((2, len(estimate)), np.nan)
    if known.any():
        tail = (1 + confidence) / 2
        critical = stdtrit(min(n_units, len(flat)) - 1, tail) * np.sqrt(n_units / (n_units - 1))
        candidates = np.full((4, len(estimate)), np.nan)
        method: Any = "nearest" if np.isinf(flat).any() else "linear"
        quantile = np.quantile if defined.min() == len(flat) else np.nanquantile
        candidates[:2, known] = quantile(flat[:, known], [1 - tail, tail], axis=0, method=method)
        candidates[2:, known] = _score_limits(estimate[known], flat[:, known], defined[known], critical)
        # Nothing says what range a metric has, but one that no resample takes past 0 or 1 ends there.
        floor = np.where(lowest >= -1, np.floor(np.minimum(lowest, 0)), -np.inf)
        candidates = candidates.clip(floor, np.where(highest <= 1, 1, np.inf))
        imagined = plan.imagine(NormalDist().inv_cdf(tail) ** 2) if plan.imagine else []
        candidates = np.vstack([candidates, *map(np.ravel, imagined)])[:, known]
        limits[:, known] = np.fmin.reduce(candidates), np.fmax.reduce(candidates)
    low, high = limits.reshape(2, *samples.shape[1:])
    return Limits(low, high, next((reason for reason, applies in reasons.items() if applies.any()), None))


def _score_limits(estimate: Array, samples: Array, defined: Array, critical: float) -> Array:
    """The values within `critical` of their own standard errors from the estimate.

    The variance is taken to change with the value as it does under exponential tilting, by the third
    cumulant over the second. For a binomial share that gives nearly Wilson's interval.
    """
    deviations = np.where(np.isnan(samples), 0, samples - np.nansum(samples, axis=0) / defined)
    variance = (squares := deviations**2).sum(axis=0) / defined
    shift = critical**2 / 2 * (squares * deviations).sum(axis=0) / defined / variance
    return estimate + shift + np.array([[-1], [1]]) * np.sqrt(critical**2 * variance + shift**2)


def _effective_units(job: Job, by_class: bool) -> tuple[float, str]:
    """Kish's number of units: in all or, where the labels are of two classes, in the rarer."""
    weights = job.row_weights()
    overall = effective_size(np.bincount(job.units, weights))
    if not by_class or (codes := _two_classes(job.y_true)) is None:
        return overall, ""
    sizes = [effective_size(np.bincount(job.units, weights * (codes == code))) for code in (0, 1)]
    return np.fmin.reduce([overall, *sizes]), " of the rarer class"


def _two_classes(y_true: Data) -> Array | None:
    """Each row's code, if that is what `y_true` holds. A user's own metric may take anything."""
    with suppress(TypeError, ValueError):
        classes, codes = factorize_column(read_labels(y_true, "y_true"))
        return codes if len(classes) == 2 else None
    return None
