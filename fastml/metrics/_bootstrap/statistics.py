"""Each kind of metric as a statistic of bootstrap draws. The rows are read and ranked once."""

from collections.abc import Callable, Iterable
from copy import copy
from itertools import permutations, product
from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.columns import read_column
from fastml._inputs.labels import encode_column
from fastml._inputs.score_matrices import ScoreMatrix
from fastml._inputs.targets import Counted, IndicatorPair, check_counted_coding, read_targets
from fastml._primitives.counting.confusion import Confusion
from fastml._primitives.counting.factorize import count_codes, factorize, factorize_pairs
from fastml._primitives.ranking.scored_rows import Rows
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.types import Array, Data
from fastml.metrics import _areas as areas
from fastml.metrics._bootstrap.resampling import RankedUnits, Statistic, sum_by_code
from fastml.metrics._registry import Metric


class Job(NamedTuple):
    """A call of a metric that has succeeded, and the unit that each of its rows belongs to."""

    function: Callable[..., Any]
    y_true: Data
    y_score: Data
    weights: Array | None
    options: dict[str, Any]
    estimate: Any
    units: Array

    def row_weights(self) -> Array:
        return np.ones(len(self.units)) if self.weights is None else self.weights


class Plan(NamedTuple):
    """How to resample a metric, and what the resamples can't know."""

    statistic: Statistic
    # The metric if this many more rows had turned out in each of some ways. No resample has a kind of
    # row that the sample lacks, but an interval must allow for it.
    imagine: Callable[[float], list[Any]] | None = None
    by_class: bool = True  # a rare class counts for much more than its share of the rows


def plan_for(metric: Metric | None, job: Job) -> Plan:
    if metric is not None and metric.of_counts:
        return _counted(metric, job)
    if metric is not None and metric.of_rows:
        terms = metric.bound(job.options)(job.y_true, job.y_score)
        return _mean_of(job, terms, normalize=job.options.get("normalize", True))
    if job.function in (areas.roc_auc_score, areas.average_precision_score):
        return _area(job)
    return Plan(_called_on_rows(job, ValueError if metric else ()))


def _called_on_rows(job: Job, undefined: Any) -> Statistic:
    from fastml._inputs.rows import take_rows  # slow to import

    def score(drawn: Array) -> Any:
        rows = np.arange(len(job.units)).repeat(drawn[job.units])
        weighting = {} if job.weights is None else {"sample_weight": job.weights[rows]}
        try:
            return job.function(
                take_rows(job.y_true, rows), take_rows(job.y_score, rows), **weighting, **job.options
            )
        except undefined:
            return np.nan

    return lambda draws: np.array([score(drawn) for drawn in draws.T], np.float64)


def _mean_of(job: Job, terms: Array, *, normalize: bool = True) -> Plan:
    weights, codes = np.where(np.isnan(terms), 0, job.row_weights()), np.zeros(len(terms), np.int64)
    weighted = np.where(weights == 0, 0, weights * terms)

    def statistic(draws: Array) -> Array:
        total = sum_by_code(draws, job.units, codes, 1, weighted)[0]
        return total / sum_by_code(draws, job.units, codes, 1, weights)[0] if normalize else total

    def imagine(n_rows: float) -> list[Any]:
        added = n_rows * (weights @ weights) / weights.sum()
        ends = np.array([0, max(np.nanmax(terms), 1)])
        return list((weighted.sum() + added * ends) / (weights.sum() + added if normalize else 1))

    return Plan(statistic, imagine, by_class=terms.dtype != bool)


def _area(job: Job) -> Plan:
    precision = job.function is areas.average_precision_score
    read: Any = areas.read_precision_problem if precision else areas.read_roc_problem
    problem = read(job.y_true, job.y_score, sample_weight=job.weights, **job.options)
    average, max_fpr = job.options.get("average", "macro"), job.options.get("max_fpr")
    max_fpr = None if max_fpr == 1 else max_fpr

    rows: Iterable[Rows]
    if isinstance(problem, Rows):
        rows, units, average = [problem], job.units, "macro"
    elif job.options.get("multi_class") == "ovo" and problem.truth.ndim == 1:
        return Plan(_one_vs_one(problem, job.units, average))
    elif average == "samples":
        return _mean_of(job, areas.row_precisions(problem) if precision else areas.row_aucs(problem, max_fpr))
    elif average == "micro":
        rows, units = [problem.pooled()], job.units.repeat(problem.scores.shape[1])
    else:
        rows, units = map(problem.column, range(problem.scores.shape[1])), job.units
    rankings = [RankedUnits.of(each, units) for each in rows]
    parts = [ranking.area(precision=precision, max_fpr=max_fpr) for ranking in rankings]

    def averaged(values: Array, positives: Array) -> Array:
        """Over the classes that have rows, along the last axis."""
        if average is None:
            return values
        if values.shape[-1] == 1:
            return values[..., 0]
        shares = np.where(np.isnan(values), 0, positives if average == "weighted" else 1)
        return (np.nan_to_num(values) * shares).sum(axis=-1) / shares.sum(axis=-1)

    def imagine(n_rows: float) -> list[Any]:
        """More rows of a rarer class, ranked by chance, which takes about half as many ranked last."""
        values, positives = np.array([part(np.ones((units.max() + 1, 1), np.uint8))[0] for part in parts]).T
        sizes = np.array([ranking.rarer_size(precision) for ranking in rankings])
        kept = sizes / (sizes + n_rows / 2)
        if average is not None:  # one class is unlucky, not all at once
            kept = np.where(np.arange(len(kept)) == np.fmin(kept, 1).argmin(), kept, 1)
        return [averaged(values * kept, positives)]

    return Plan(
        lambda draws: averaged(*np.array([part(draws) for part in parts]).T), imagine, average != "micro"
    )


def _one_vs_one(matrix: ScoreMatrix, units: Array, average: str | None) -> Statistic:
    classes, codes = factorize(matrix.truth)
    refuse_oversize(40 * len(classes) * len(codes), f"Resampling every pair of {len(classes):,} classes")
    ranked = [RankedUnits.of(matrix.column(j), units) for j in classes.tolist()]
    pairs = {
        (a, b): ranked[a].among((codes == a) | (codes == b)).area(precision=False)
        for a, b in permutations(range(len(classes)), 2)
    }

    def mean(aucs: Array, sizes: Array) -> float:
        if np.count_nonzero(drawn := sizes > 0) < 2:
            return np.nan
        return areas.pairs_averaged(aucs[drawn][:, drawn], sizes[drawn], average)

    def statistic(draws: Array) -> Array:
        table = np.zeros((draws.shape[1], len(classes), len(classes)))
        sizes = np.zeros((draws.shape[1], len(classes)))
        for (a, b), pair in pairs.items():
            table[:, a, b], sizes[:, a] = pair(draws).T
        return np.array(list(map(mean, table, sizes)))

    return statistic


def _counted(metric: Metric, job: Job) -> Plan:
    targets, weights = read_targets(job.y_true, job.y_score, None), job.row_weights()
    of_counts = metric.bound(job.options, undefined_is_nan=True)
    undefined = np.full(job.estimate.shape, np.nan)

    def score(counted: Any) -> Any:
        try:
            return of_counts(counted)
        except ValueError:  # it took all the rows, so this resample lacks the weight or labels it needs
            return undefined

    if isinstance(targets, IndicatorPair):

        def reweighted(drawn: Array) -> IndicatorPair:
            pair = copy(targets)
            pair.weights = weights * drawn[job.units]
            return pair

        return Plan(lambda draws: np.array([score(reweighted(drawn)) for drawn in draws.T], np.float64))

    check_counted_coding(whole := targets.confusion(), job.options.get("labels"), refuse=True)
    labels, scales = whole.labels, targets.scales
    truth, guess = (encode_column(read_column(side, "y"), labels) for side in (job.y_true, job.y_score))
    *cells, codes = factorize_pairs(truth, guess, len(labels))
    if codes.min() < 0:
        raise RuntimeError("The labels changed while they were being read.")
    # A class that is not drawn is left out of a mean, but keeps its place in a table or on a scale.
    keep_all = job.estimate.ndim or metric.name == "cohen_kappa"
    # One class alone says nothing of a balance between two.
    is_macro = metric.name == "balanced_accuracy" or job.options.get("average") == "macro"
    balances = is_macro and len(labels) == 2

    def table_of(sums: Array) -> Array:
        table = np.zeros((len(labels), len(labels)))
        table[*cells] = sums
        return table

    def score_sums(sums: Array) -> Any:
        table = table_of(sums)
        if keep_all or sums.all() or not sums.any():
            return score(Counted(Confusion(labels, table), scales))
        if balances and not table.any(axis=1).all() and whole.table.any(axis=1).all():
            return undefined
        drawn = table.any(axis=0) | table.any(axis=1)
        return score(Counted(Confusion(labels[drawn], table[drawn][:, drawn]), scales))

    def statistic(draws: Array) -> Array:
        lanes = sum_by_code(draws, job.units, codes, len(cells[0]), weights).T
        return np.array([score_sums(sums) for sums in lanes], np.float64)

    def imagine(n_rows: float) -> list[Any]:
        """Rows in each cell of the rarest class and the one whose rows weigh most, or else the largest."""
        table = table_of(count_codes(codes, len(cells[0]), weights))
        totals = table.sum(axis=1)
        typical = np.nan_to_num(count_codes(truth, len(labels), weights**2) / totals)
        order = np.argsort(np.where(totals > 0, totals, np.inf))[: np.count_nonzero(totals)]
        values = []
        for cell in product({order[0], order[-1], typical.argmax()}, repeat=2):
            more = table.copy()
            more[cell] += n_rows * typical[cell[0]]
            values.append(score(Counted(Confusion(labels, more), scales)))
        return values

    # A rate's own skew shows how few rows it rests on, but that of a correlation does not.
    return Plan(statistic, imagine, by_class=metric.name in ("matthews_corrcoef", "cohen_kappa"))
