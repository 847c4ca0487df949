"""The bootstrap interval of a metric."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

import numpy as np

from fastml._inputs.binary import in_safe_range
from fastml._inputs.parameters import CONFIDENCE, RANDOM_STATE, integer
from fastml._inputs.slices import read_groups
from fastml._inputs.vectors import read_weights
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import thread_count, threads
from fastml._runtime.types import Array, Container, Data
from fastml._runtime.warn import silenced, warn_undefined
from fastml.metrics._bootstrap.limits import confidence_limits
from fastml.metrics._bootstrap.resampling import resample
from fastml.metrics._bootstrap.statistics import Job, plan_for
from fastml.metrics._registry import find, lookup

_N_RESAMPLES = integer(2, 10**8)


@dataclass(frozen=True)
class BootstrapResult:
    """What :func:`bootstrap` found. For a metric that gives an array, the first three are arrays too."""

    estimate: Any
    """The metric on the rows as they are."""
    low: Any
    """The lower limit of the interval; NaN where the resamples can't show the uncertainty."""
    high: Any
    """Its upper limit."""
    samples: Array = field(repr=False)
    """The metric on each resample; NaN where it is undefined."""
    reason: str | None = None
    """Why the limits, or some of them, are NaN."""


def bootstrap(
    metric: str | Callable[..., Any],
    y_true: Data,
    y_score: Data,
    *,
    n_resamples: int = 1000,
    sample_weight: Data = None,
    groups: Data = None,
    random_state: Any = None,
    confidence: float = 0.95,
    **options: Any,
) -> BootstrapResult:
    """The bootstrap interval of a metric.

    It is the percentile interval, widened where few rows, groups or errors would make that too short.
    Where resampling can't show the uncertainty, as when every resample is perfect, the limits are NaN.

    The rows are read and ranked once, and each resample is a count of draws for every row. The same
    seed draws the same rows whatever the metric, scores or thread count, so the `samples` of two
    calls are paired and may be subtracted.

    Parameters
    ----------
    metric : function or str
        One of our metrics that gives a number or a table, or its name, such as ``"f1_macro"``. Any
        other function that gives numbers is simply called on each resample.
    y_true, y_score : array-like
        The metric's first two arguments: labels, and scores or predicted labels.
    n_resamples : int, default=1000
        How many resamples to draw.
    sample_weight : array-like of shape (n_samples,), optional
        Sampling weights. Rows are drawn evenly and keep their weights.
    groups : array-like of shape (n_samples,), optional
        Marks rows that belong together; whole groups are drawn.
    random_state : int, RandomState or Generator, optional
        The seed.
    confidence : float, default=0.95
        The level of the interval.
    **options
        Passed to the metric, such as ``average="macro"``.

    Returns
    -------
    BootstrapResult
        A resample on which the metric is undefined is NaN, and is left out with a warning.

    References
    ----------
    Efron and Tibshirani (1993). An Introduction to the Bootstrap, chapter 13.

    Hesterberg (2015). What teachers should know about the bootstrap. The American Statistician 69.

    Examples
    --------
    >>> from fastml.metrics import bootstrap, roc_auc_score
    >>> result = bootstrap(roc_auc_score, [0, 1, 0, 1] * 50, [0.1, 0.3, 0.6, 0.9] * 50, random_state=0)
    >>> result.estimate, round(result.low, 1), round(result.high, 1)
    (0.75, 0.7, 0.8)
    """
    _N_RESAMPLES.check(n_resamples, "n_resamples", "bootstrap")
    RANDOM_STATE.check(random_state, "random_state", "bootstrap")
    CONFIDENCE.check(confidence, "confidence", "bootstrap")
    if isinstance(metric, partial) and not metric.args:
        options, metric = metric.keywords | options, metric.func
    record = find(metric) or (None if callable(metric) else lookup(metric, "bootstrap"))
    function: Any = metric
    if record is not None:
        undefined = {"zero_division": np.nan} if record.takes("zero_division") else {}
        function, options = record.function, {**undefined, **record.options, **options}

    weighting = {} if sample_weight is None else {"sample_weight": sample_weight}
    estimate = _as_numbers(function(y_true, y_score, **weighting, **options), options)
    n_rows = np.shape(cast(Container, y_true))[0]
    weights = in_safe_range(read_weights(sample_weight, n_rows), rescale=False)
    units = np.arange(n_rows) if groups is None else np.array(read_groups(groups, n_rows), np.int64).clip(0)
    refuse_oversize(
        48 * n_resamples * estimate.size, f"{n_resamples:,} resamples of {estimate.size:,} values"
    )

    job, n_units = Job(function, y_true, y_score, weights, options, estimate, units), int(units.max()) + 1
    # A user's own function need not be safe to call from two threads.
    with silenced(), threads(thread_count() if record else 1), np.errstate(all="ignore"):
        plan = plan_for(record, job)
        samples = resample(plan.statistic, n_units, int(n_resamples), _seed(random_state))
        if record is not None:  # the function may give 0 for what is undefined, as scikit-learn's does
            strict = plan.statistic(np.ones((n_units, 1), np.uint8))[0]
            estimate = np.where(np.isclose(strict, estimate, atol=0), estimate, strict)
        low, high, reason = confidence_limits(job._replace(estimate=estimate), plan, samples, confidence)
    if reason and np.isnan(low).all():
        warn_undefined(f"The bootstrap gives no interval. {reason}")
    elif n_undefined := np.isnan(samples[:, ~np.isnan(low)]).any(axis=1).sum():
        warn_undefined(
            f"The metric is undefined on {n_undefined} of {len(samples)} resamples, which lack a class; "
            "the interval leaves them out."
        )
    if record is not None and record.negated:
        estimate, low, high, samples = -estimate, -high, -low, -samples
    if estimate.ndim:
        return BootstrapResult(estimate, low, high, samples, reason)
    return BootstrapResult(float(estimate), float(low), float(high), samples, reason)


def _as_numbers(answer: Any, options: dict[str, Any]) -> Array:
    is_curve = isinstance(answer, tuple) and len(answer) in (3, 5) and all(np.ndim(part) for part in answer)
    depends_on_rows = options.get("samplewise") or (is_curve and options.get("thresholds") is None)
    if depends_on_rows or isinstance(answer, str | dict):
        raise ValueError(
            "bootstrap needs a metric that gives a number, or a table whose shape doesn't depend on the rows."
        )
    return np.array(answer, np.float64)


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState):  # which `default_rng` takes only from NumPy 2.2
        return int(random_state.randint(2**64, dtype=np.uint64)) >> 1
    return int(np.random.default_rng(random_state).integers(2**63))
