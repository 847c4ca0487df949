"""Each of our metrics as a statistic of bootstrap draws. The rows are read and ranked once."""

from collections.abc import Callable
from copy import copy
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.columns import read_column
from fastml._inputs.labels import encode_column
from fastml._inputs.score_matrices import ScoreMatrix
from fastml._inputs.targets import IndicatorPair, read_targets
from fastml._primitives.counting.confusion import Confusion
from fastml._primitives.counting.factorize import factorize
from fastml._primitives.ranking.scored_rows import Rows
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.types import Array, Data
from fastml.metrics import _agreement as agreement
from fastml.metrics import _areas as areas
from fastml.metrics import _precision_recall as rates
from fastml.metrics._bootstrap.resampling import RankedUnits, Statistic, sum_by_code
from fastml.metrics._losses import losses


class Job(NamedTuple):
    """A call of a metric that has succeeded, and the unit that each of its rows belongs to."""

    metric: Callable[..., Any]
    y_true: Data
    y_score: Data
    weights: Array | None
    options: dict[str, Any]
    estimate: Any
    units: Array

    def row_weights(self) -> Array:
        return np.ones(len(self.units)) if self.weights is None else self.weights


def _mean_of(job: Job, values: Array, *, normalize: bool = True) -> Statistic:
    weights, codes = job.row_weights(), np.zeros(len(values), np.int64)
    weighted = np.where(weights == 0, 0, weights * values)

    def statistic(draws: Array) -> Array:
        total: Array = sum_by_code(draws, job.units, codes, 1, weighted)[0]
        return total / sum_by_code(draws, job.units, codes, 1, weights)[0] if normalize else total

    return statistic


def _loss(job: Job) -> Statistic:
    options = dict(job.options)
    normalize = options.pop("normalize", True)
    return _mean_of(
        job, losses.row_losses(job.metric, job.y_true, job.y_score, **options), normalize=normalize
    )


def _area(job: Job) -> Statistic:
    precision = job.metric is areas.average_precision_score
    read: Any = areas.read_precision_problem if precision else areas.read_roc_problem
    problem = read(job.y_true, job.y_score, sample_weight=job.weights, **job.options)
    average, max_fpr = job.options.get("average", "macro"), job.options.get("max_fpr")
    max_fpr = None if max_fpr == 1 else max_fpr

    def area_of(rows: Rows, units: Array) -> Statistic:
        return RankedUnits.of(rows, units).area(precision=precision, max_fpr=max_fpr)

    if isinstance(problem, Rows):
        parts, average = [area_of(problem, job.units)], "macro"
    elif job.options.get("multi_class") == "ovo" and problem.truth.ndim == 1:
        return _one_vs_one(problem, job.units, average)
    elif average == "samples":
        each = np.nan_to_num(areas.row_precisions(problem)) if precision else areas.row_aucs(problem, max_fpr)
        return _mean_of(job, each)
    elif average == "micro":
        parts = [area_of(problem.cells(), job.units.repeat(problem.scores.shape[1]))]
    else:
        parts = [area_of(problem.column(j), job.units) for j in range(problem.scores.shape[1])]

    def statistic(draws: Array) -> Array:
        values, positives = np.array([part(draws) for part in parts]).T
        values = np.nan_to_num(values) if precision and len(parts) > 1 else values
        if average != "weighted":
            return np.asarray(values if average is None else values.mean(axis=1))
        return np.array([areas.averaged(*lane, average) for lane in zip(values, positives)])

    return statistic


def _one_vs_one(matrix: ScoreMatrix, units: Array, average: str | None) -> Statistic:
    classes, codes = factorize(matrix.truth)
    refuse_oversize(40 * len(classes) * len(codes), f"Resampling every pair of {len(classes):,} classes")
    ranked = [RankedUnits.of(matrix.column(j), units) for j in classes.tolist()]
    pairs = {
        (a, b): ranked[a].among((codes == a) | (codes == b)).area(precision=False)
        for a, b in permutations(range(len(classes)), 2)
    }

    def statistic(draws: Array) -> Array:
        table = np.zeros((draws.shape[1], len(classes), len(classes)))
        sizes = np.zeros((draws.shape[1], len(classes)))
        for (a, b), pair in pairs.items():
            table[:, a, b], sizes[:, a] = pair(draws).T
        return np.array(
            [
                areas.pairs_averaged(own[drawn][:, drawn], size[drawn], average)
                if drawn.sum() > 1
                else np.nan
                for own, size, drawn in zip(table, sizes, sizes > 0)
            ]
        )

    return statistic


def _counted(job: Job) -> Statistic:
    targets, weights = read_targets(job.y_true, job.y_score, None), job.row_weights()
    undefined = np.full(np.shape(job.estimate), np.nan)

    def score(counted: Any) -> Any:
        try:
            return job.metric(counted, None, **job.options)
        except ValueError:  # it took all the rows, so this resample lacks the weight or labels it needs
            return undefined

    if isinstance(targets, IndicatorPair):

        def reweighted(drawn: Array) -> IndicatorPair:
            own = copy(targets)
            own.weights = weights * drawn[job.units]
            return own

        return lambda draws: np.array([score(reweighted(drawn)) for drawn in draws.T], np.float64)

    labels = targets.confusion().labels
    truth, guess = (encode_column(read_column(side, "y"), labels) for side in (job.y_true, job.y_score))
    cells, codes = factorize(truth.astype(np.int64) * len(labels) + guess)
    codes = codes.astype(np.int64)
    # A class that is not drawn is left out of a mean, but keeps its place in a table or on a scale.
    keep_all = np.ndim(job.estimate) or job.metric is agreement.cohen_kappa_score

    def confusion(sums: Array) -> Confusion:
        table = np.zeros((len(labels), len(labels)))
        table.flat[cells] = sums
        if keep_all or sums.all() or not sums.any():
            return Confusion(labels, table)
        drawn = table.any(axis=0) | table.any(axis=1)
        return Confusion(labels[drawn], table[drawn][:, drawn])

    def statistic(draws: Array) -> Array:
        lanes = sum_by_code(draws, job.units, codes, len(cells), weights).T
        return np.array([score(confusion(sums)) for sums in lanes], np.float64)

    return statistic


STATISTICS: dict[Callable[..., Any], Callable[[Job], Statistic]] = {
    areas.roc_auc_score: _area,
    areas.average_precision_score: _area,
    losses.log_loss: _loss,
    losses.brier_score_loss: _loss,
    agreement.accuracy_score: _counted,
    agreement.balanced_accuracy_score: _counted,
    agreement.cohen_kappa_score: _counted,
    agreement.confusion_matrix: _counted,
    agreement.matthews_corrcoef: _counted,
    agreement.multilabel_confusion_matrix: _counted,
    agreement.zero_one_loss: _counted,
    rates.f1_score: _counted,
    rates.fbeta_score: _counted,
    rates.precision_recall_fscore_support: _counted,
    rates.precision_score: _counted,
    rates.recall_score: _counted,
    rates.specificity_score: _counted,
}
