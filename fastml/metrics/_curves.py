"""Curves and thresholds of a two-class score."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.binary import positive_label, read_classes, read_thresholds, read_vector, weights_for
from fastml._inputs.parameters import BOOLEAN, NONE, real
from fastml._inputs.vectors import shown
from fastml._primitives.ranking.curves import best_cut, cheapest_in, trace
from fastml._primitives.ranking.ranking import Ranking
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.summary import Costs
from fastml._primitives.ranking.thresholds import count_at_thresholds
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn, warn_undefined

_COST_LIMIT = 1e120  # on the smaller cost, so that the least total can't overflow


def _read_rows(
    y_true: Data, y_score: Data, pos_label: Any, sample_weight: Data, *, strict: bool = False
) -> Rows:
    """As in scikit-learn, unless `strict`: any `pos_label` stands against the rest, at any weights."""
    classes, scores = read_classes(y_true), read_vector(y_score)
    weights = weights_for(classes, scores, sample_weight, negative_ok=not strict)
    if pos_label is None or strict:
        pos_label = positive_label(classes.levels, pos_label)
    return classes.rows(pos_label, scores, weights)


def roc_curve(
    y_true: Data,
    y_score: Data,
    *,
    pos_label: Any = None,
    sample_weight: Data = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    """The false- and true-positive rates at each threshold.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        True labels.
    y_score : array-like of shape (n_samples,)
        Scores; higher means more likely positive.
    pos_label : label, optional
        The positive class. Needed unless the labels are 0/1, -1/+1 or booleans.
    sample_weight : array-like of shape (n_samples,), optional
        Row weights.
    drop_intermediate : bool, default=True
        Drop points that lie midway between their neighbours.

    Returns
    -------
    fpr, tpr, thresholds : ndarray
        The rates of predicting positive at or above each threshold. Thresholds fall from infinity.

    Examples
    --------
    >>> from fastml.metrics import roc_curve
    >>> fpr, tpr, thresholds = roc_curve([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.9])
    >>> tpr, thresholds
    (array([0. , 0.5, 0.5, 1. , 1. ]), array([inf, 0.9, 0.6, 0.3, 0.1]))
    """
    BOOLEAN.check(drop_intermediate, "drop_intermediate", "roc_curve")
    return roc_curve_of(Ranking(_read_rows(y_true, y_score, pos_label, sample_weight)), drop_intermediate)


def roc_curve_of(ranking: Ranking, drop_intermediate: bool) -> tuple[Array, Array, Array]:
    negatives, positives = (total if total > 0 else math.nan for total in ranking.totals[:2])
    for total, rate, lacking in ((negatives, "false", "negative"), (positives, "true", "positive")):
        if math.isnan(total):
            warn_undefined(f"No {lacking} samples in y_true, so the {rate}-positive rate is undefined.")
    fpr, tpr, thresholds = trace(
        ranking,
        lambda fps, tps, scores: (fps / negatives, tps / positives, scores),
        (0 / negatives, 0 / positives, math.inf),
        [np.float64] * 3,
        thin="roc" if drop_intermediate else None,
    )
    return fpr, tpr, thresholds


def precision_recall_curve(
    y_true: Data,
    y_score: Data,
    *,
    pos_label: Any = None,
    sample_weight: Data = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """Precision and recall at each threshold.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As for :func:`roc_curve`.
    drop_intermediate : bool, default=False
        Drop points that have the same recall as both neighbours.

    Returns
    -------
    precision, recall, thresholds : ndarray
        Thresholds rise. Precision and recall end with one more point, (1, 0), that has none.

    Examples
    --------
    >>> from fastml.metrics import precision_recall_curve
    >>> precision, recall, thresholds = precision_recall_curve([0, 1, 1], [0.5, 0.2, 0.9])
    >>> recall, thresholds
    (array([1. , 0.5, 0.5, 0. ]), array([0.2, 0.5, 0.9]))
    """
    BOOLEAN.check(drop_intermediate, "drop_intermediate", "precision_recall_curve")
    ranking = Ranking(_read_rows(y_true, y_score, pos_label, sample_weight))
    return precision_recall_curve_of(ranking, drop_intermediate)


def precision_recall_curve_of(ranking: Ranking, drop_intermediate: bool) -> tuple[Array, Array, Array]:
    positives = ranking.positives
    if not positives:
        warn("No positive class found in y_true, so recall is taken to be 1 at every threshold.")

    def columns(fps: Array, tps: Array, scores: Array) -> tuple[Array, Array, Array]:
        flagged = fps + tps
        flagged[flagged == 0] = np.inf  # weights of opposite signs can cancel
        return tps / flagged, tps / positives if positives else np.ones_like(tps), scores

    precision, recall, thresholds = trace(
        ranking,
        columns,
        (1, 0, 0),
        [np.float64, np.float64, ranking.keying.source],
        thin="precision_recall" if drop_intermediate else None,
        ascending=True,
    )
    return precision, recall, thresholds[:-1]


def confusion_matrix_at_thresholds(
    y_true: Data, y_score: Data, pos_label: Any = None, sample_weight: Data = None, *, thresholds: Data = None
) -> tuple[Array, Array, Array, Array, Array]:
    """The four counts of the confusion matrix at many thresholds.

    A row is predicted positive when ``score >= threshold``, compared exactly whatever the dtypes.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As for :func:`roc_curve`.
    thresholds : array-like, optional
        Up to 10^7 values in any order, answered in that order and in one pass with no sort of the
        scores. The default is every distinct score, from the highest.

    Returns
    -------
    tns, fps, fns, tps, thresholds : ndarray
        The counts are float64.

    Examples
    --------
    >>> from fastml.metrics import confusion_matrix_at_thresholds
    >>> tns, fps, fns, tps, _ = confusion_matrix_at_thresholds(
    ...     [0, 1, 0, 1], [0.1, 0.3, 0.6, 0.9], thresholds=[0.7, 0.3]
    ... )
    >>> fps, tps
    (array([0., 1.]), array([1., 2.]))
    """
    rows = _read_rows(y_true, y_score, pos_label, sample_weight)
    if thresholds is None:
        tns, fps, fns, tps, thresholds = _counts_at_scores(Ranking(rows))
    else:
        thresholds = read_thresholds(thresholds).copy()
        tns, fps, fns, tps = count_at_thresholds(rows, thresholds)
    warn_if_unmatched(pos_label, fns, tps)
    return tns, fps, fns, tps, thresholds


def warn_if_unmatched(pos_label: Any, fns: Array, tps: Array) -> None:
    """A class may be absent from some rows, but more often its label is mistyped."""
    if pos_label is not None and len(fns) and not (fns[0] or tps[0]):
        warn(f"No row of y_true has pos_label={shown(pos_label)}, so all the rows count as negative.")


def _counts_at_scores(ranking: Ranking) -> tuple[Array, Array, Array, Array, Array]:
    tns, fps, fns, tps, thresholds = trace(
        ranking,
        lambda fps, tps, scores: (ranking.negatives - fps, fps, ranking.positives - tps, tps, scores),
        None,
        [*[np.float64] * 4, ranking.keying.source],
    )
    return tns, fps, fns, tps, thresholds


class BestThreshold(NamedTuple):
    """What :func:`best_threshold` found: the threshold, and the cost and counts at it."""

    threshold: float
    cost: float
    tn: float
    fp: float
    fn: float
    tp: float


def read_costs(cost_fp: float, cost_fn: float, owner: str) -> Costs:
    """The two costs as floats: finite, not negative and not both zero."""
    real(0).check(cost_fp, "cost_fp", owner)
    real(0).check(cost_fn, "cost_fn", owner)
    if not (cost_fp or cost_fn):
        raise ValueError("cost_fp and cost_fn are both 0, so no threshold is better than another.")
    if min(float(cost_fp), float(cost_fn)) > _COST_LIMIT:
        raise ValueError(f"cost_fp and cost_fn are both over {_COST_LIMIT:g}. Divide both by the smaller.")
    return float(cost_fp), float(cost_fn)


def best_threshold(
    y_true: Data,
    y_score: Data,
    *,
    cost_fp: float = 1,
    cost_fn: float = 1,
    beta: float | None = None,
    min_precision: float | None = None,
    max_fpr: float | None = None,
    pos_label: Any = None,
    sample_weight: Data = None,
) -> BestThreshold:
    """The exact threshold of least cost, ``cost_fp * fp + cost_fn * fn``, or the best by another rule.

    Every distinct score is tried, and so is infinity, which predicts nobody positive. Of equally
    good thresholds the highest wins. The choice is fitted to these rows, so make it on tuning rows.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As for :func:`roc_curve`, with two classes and no negative weight.
    cost_fp, cost_fn : float, default=1
        What one false positive and one false negative cost.
    beta : float, optional
        Choose the best F-beta score instead; 1 is F1.
    min_precision : float, optional
        Choose the best recall with at least this precision instead.
    max_fpr : float, optional
        Choose the best recall with at most this false-positive rate instead.

    Returns
    -------
    BestThreshold
        With ``threshold``, ``cost``, ``tn``, ``fp``, ``fn`` and ``tp``.

    Examples
    --------
    >>> from fastml.metrics import best_threshold
    >>> best_threshold([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.9], cost_fn=5)
    BestThreshold(threshold=0.3, cost=1.0, tn=1, fp=1, fn=0, tp=2)
    """
    costs = read_costs(cost_fp, cost_fn, "best_threshold")
    (real(0) | NONE).check(beta, "beta", "best_threshold")
    (real(0, 1) | NONE).check(min_precision, "min_precision", "best_threshold")
    (real(0, 1) | NONE).check(max_fpr, "max_fpr", "best_threshold")
    if beta is not None and (min_precision is not None or max_fpr is not None):
        raise ValueError("Give either beta or a limit (min_precision, max_fpr), not both.")
    ranking = Ranking(_read_rows(y_true, y_score, pos_label, sample_weight, strict=True))
    negatives, positives = ranking.negatives, ranking.positives

    def loss(fps: Array, tps: Array) -> Array:
        with np.errstate(invalid="ignore"):  # 0 / 0 is NaN, which breaks no limit
            if beta is not None:
                return np.asarray(np.fmin(-tps / (fps + tps + beta**2 * positives), 0.0))
            too_imprecise = min_precision is not None and tps / (fps + tps) < min_precision
            too_many = max_fpr is not None and fps / negatives > max_fpr
        return np.where(too_imprecise | too_many, np.inf, -tps)

    if beta is None and min_precision is None and max_fpr is None:
        cut = min(ranking.walk(lambda steps: cheapest_in(ranking, steps, positives, *costs)))
    else:
        cut = best_cut(ranking, loss)
    counts = (negatives - cut.fp, cut.fp, positives - cut.tp, cut.tp)
    cost = costs[0] * counts[1] + costs[1] * counts[2]
    return BestThreshold(cut.threshold, cost, *map(float if ranking.weights is not None else int, counts))
