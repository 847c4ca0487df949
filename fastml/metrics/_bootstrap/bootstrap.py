"""The bootstrap interval of a metric."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from fastml._inputs.binary import in_safe_range
from fastml._inputs.parameters import CALLABLE, RANDOM_STATE, instance, integer, one_of, real
from fastml._inputs.slices import read_groups
from fastml._inputs.vectors import read_weights
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import thread_count, threads
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import silenced, warn_undefined
from fastml.metrics._bootstrap.resampling import Statistic, resample
from fastml.metrics._bootstrap.statistics import STATISTICS, Job

_BY_NAME = {
    name: metric
    for metric in STATISTICS
    for name in (metric.__name__.removesuffix("_score"), metric.__name__)
}
_METRIC = CALLABLE | one_of(*_BY_NAME)
_N_RESAMPLES = integer(2, 10**8)
_SEED = RANDOM_STATE | instance("a Generator", np.random.Generator)


@dataclass(frozen=True)
class BootstrapResult:
    """What :func:`bootstrap` found. For a metric that gives an array, the first three are arrays too."""

    estimate: Any
    """The metric on the rows as they are."""
    low: Any
    """The lower limit of the percentile interval."""
    high: Any
    """Its upper limit."""
    samples: Array = field(repr=False)
    """The metric on each resample."""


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
    """The percentile bootstrap interval of a metric.

    The rows are read and ranked once, and each resample is a count of draws for every row. The same
    seed draws the same rows whatever the metric, scores or thread count, so the `samples` of two
    calls are paired and may be subtracted.

    Parameters
    ----------
    metric : function or str
        One of our metrics that gives a number or a table, or its name, such as ``"roc_auc"``. Any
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

    Examples
    --------
    >>> from fastml.metrics import bootstrap, roc_auc_score
    >>> result = bootstrap(roc_auc_score, [0, 1, 0, 1] * 50, [0.1, 0.3, 0.6, 0.9] * 50, random_state=0)
    >>> result.estimate, round(result.low, 1), round(result.high, 1)
    (0.75, 0.7, 0.8)
    """
    _METRIC.check(metric, "metric", "bootstrap")
    _N_RESAMPLES.check(n_resamples, "n_resamples", "bootstrap")
    _SEED.check(random_state, "random_state", "bootstrap")
    real(0, 1, "neither").check(confidence, "confidence", "bootstrap")
    function = _BY_NAME[metric] if isinstance(metric, str) else metric
    if isinstance(function, partial) and not function.args:
        options = function.keywords | options
        function = function.func
    if (bare := inspect.unwrap(function, stop=STATISTICS.__contains__)) in STATISTICS:
        function = bare

    weighting = {} if sample_weight is None else {"sample_weight": sample_weight}
    estimate = _as_numbers(function(y_true, y_score, **weighting, **options), options)
    n_rows = np.shape(y_true)[0]
    weights = in_safe_range(read_weights(sample_weight, n_rows), rescale=False)
    units = np.arange(n_rows) if groups is None else np.asarray(read_groups(groups, n_rows), np.int64)
    refuse_oversize(
        16 * n_resamples * estimate.size, f"{n_resamples:,} resamples of {estimate.size:,} values"
    )

    job = Job(function, y_true, y_score, weights, options, estimate, units)
    seed = int(np.random.default_rng(random_state).integers(2**63))
    # A user's own function need not be safe to call from two threads.
    with silenced(), threads(thread_count() if function in STATISTICS else 1):
        statistic = STATISTICS.get(function, _called_on_rows)(job)
        samples = resample(statistic, int(units.max()) + 1, int(n_resamples), seed)
    low, high = _percentiles(samples, confidence)
    if estimate.ndim:
        return BootstrapResult(estimate, low, high, samples)
    return BootstrapResult(float(estimate), float(low), float(high), samples)


def _as_numbers(answer: Any, options: dict[str, Any]) -> Array:
    varies = isinstance(answer, tuple) and len(answer) in (3, 5) and all(np.ndim(part) for part in answer)
    if (
        isinstance(answer, str | dict)
        or options.get("samplewise")
        or (varies and options.get("thresholds") is None)
    ):
        raise ValueError(
            "bootstrap needs a metric that gives a number, or a table whose shape doesn't depend on the rows."
        )
    return np.array(answer, np.float64)


def _called_on_rows(job: Job) -> Statistic:
    from fastml._inputs.rows import take_rows  # slow to import

    def score(drawn: Array) -> Any:
        rows = np.arange(len(job.units)).repeat(drawn[job.units])
        weighting = {} if job.weights is None else {"sample_weight": job.weights[rows]}
        return job.metric(
            take_rows(job.y_true, rows), take_rows(job.y_score, rows), **weighting, **job.options
        )

    return lambda draws: np.array([score(drawn) for drawn in draws.T], np.float64)


def _percentiles(samples: Array, confidence: float) -> Array:
    flat, tails = samples.reshape(len(samples), -1), [(1 - confidence) / 2, (1 + confidence) / 2]
    undefined = np.isnan(flat)
    known = ~undefined.all(axis=0)
    if n_undefined := np.count_nonzero(undefined[:, known].any(axis=1)):
        warn_undefined(
            f"The metric is undefined on {n_undefined} of {len(samples)} resamples, which lack a class; "
            "the interval leaves them out."
        )
    limits = np.full((2, flat.shape[1]), np.nan)
    if known.any():
        method: Any = "linear" if not np.isinf(flat).any() else "nearest"
        limits[:, known] = np.nanquantile(flat[:, known], tails, axis=0, method=method)
    return limits.reshape(2, *samples.shape[1:])
