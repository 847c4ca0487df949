"""Choosing a threshold: the cheapest, or the best by another rule."""

from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.binary import positive_label, read_classes, read_vector, weights_for
from fastml._inputs.parameters import BOOLEAN, NONE, integer, real
from fastml._primitives.ranking.operating_points import Cut, best_cut
from fastml._primitives.ranking.profile import Profile
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.sums import Costs
from fastml._runtime.types import Array, Data

_COST_LIMIT = 1e120  # on the smaller cost, so that the least total can't overflow
_ROUNDING = 1e-11  # of a sum of weights; a limit that is met to within this is met
_COST = real(0)
_SHARE = real(0, 1) | NONE
_RULES = {
    "beta": real(0) | NONE,
    "youden": BOOLEAN,
    "min_precision": _SHARE,
    "min_recall": _SHARE,
    "max_fpr": _SHARE,
    "top": integer(0) | _SHARE,
}


class Criterion(NamedTuple):
    """What makes one threshold better than another. With nothing set, it is the cost."""

    beta: float | None = None
    youden: bool = False
    min_precision: float | None = None
    min_recall: float | None = None
    max_fpr: float | None = None
    top: float | None = None

    def given(self) -> dict[str, Any]:
        options = zip(self._fields, self)
        return {name: value for name, value in options if (value if name == "youden" else value is not None)}

    def __str__(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.given().items())

    def check(self, owner: str) -> None:
        for name, value in zip(self._fields, self):
            _RULES[name].check(value, name, owner)
        if len(given := self.given()) > 1 and given.keys() & {"beta", "youden", "top"}:
            raise ValueError(
                f"Give either one rule or limits (min_precision, min_recall, max_fpr), not both: {self}."
            )

    def choose(self, rows: Rows, costs: Costs, profile: Profile | None = None) -> Cut:
        cut = best_cut(rows, lambda *counts: self._loss(costs, *counts), profile)
        if cut.loss == np.inf:
            raise ValueError(f"No threshold meets {self} on these rows.")
        return cut

    def _loss(self, costs: Costs, fps: Array, tps: Array, negatives: float, positives: float) -> Array:
        """0 / 0 is NaN, which breaks no limit."""
        if self == _BY_COST:
            return costs.fp * fps + costs.fn * np.maximum(positives - tps, 0)
        if self.beta is not None:
            return np.fmin(-tps / (fps + tps + self.beta**2 * positives), 0.0)
        if self.youden:
            return fps * positives - tps * negatives
        if self.top is not None:
            total = negatives + positives
            wanted = min(self.top, total) if isinstance(self.top, int | np.integer) else self.top * total
            return np.where(fps + tps >= wanted * (1 - _ROUNDING), 0, np.inf)
        broken = np.zeros(len(fps), bool)
        if self.min_precision is not None:
            broken |= tps / (fps + tps) < self.min_precision * (1 - _ROUNDING)
        if self.max_fpr is not None:
            broken |= fps / negatives > self.max_fpr * (1 + _ROUNDING)
        if self.min_recall is None:
            return np.where(broken, np.inf, -tps)
        return np.where(broken | (tps / positives < self.min_recall * (1 - _ROUNDING)), np.inf, 0)


_BY_COST = Criterion()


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
    _COST.check(cost_fp, "cost_fp", owner)
    _COST.check(cost_fn, "cost_fn", owner)
    if not (cost_fp or cost_fn):
        raise ValueError("cost_fp and cost_fn are both 0, so no threshold is better than another.")
    if min(float(cost_fp), float(cost_fn)) > _COST_LIMIT:
        raise ValueError(f"cost_fp and cost_fn are both over {_COST_LIMIT:g}. Divide both by the smaller.")
    return Costs(float(cost_fp), float(cost_fn))


def best_threshold(
    y_true: Data,
    y_score: Data,
    *,
    cost_fp: float = 1,
    cost_fn: float = 1,
    beta: float | None = None,
    youden: bool = False,
    min_precision: float | None = None,
    min_recall: float | None = None,
    max_fpr: float | None = None,
    pos_label: Any = None,
    sample_weight: Data = None,
) -> BestThreshold:
    """The exact threshold of least cost, ``cost_fp * fp + cost_fn * fn``, or the best by another rule.

    Every distinct score is tried, and so is infinity, which predicts nobody positive. Of equally
    good thresholds the highest wins. The choice is fitted to these rows, so make it on tuning rows.

    Parameters
    ----------
    y_true, y_score : array-like of shape (n_samples,)
        True labels of two classes, and scores.
    cost_fp, cost_fn : float, default=1
        What one false positive and one false negative cost.
    beta : float, optional
        Choose the best F-beta score instead; 1 is F1.
    youden : bool, default=False
        Choose the best Youden's index, recall less the false-positive rate, instead.
    min_precision : float, optional
        Choose the best recall with at least this precision instead.
    min_recall : float, optional
        Choose the highest threshold with at least this recall instead, within any other limits.
    max_fpr : float, optional
        Choose the best recall with at most this false-positive rate instead.
    pos_label : label, optional
        The positive class. Needed unless the labels are 0/1, -1/+1 or booleans.
    sample_weight : array-like of shape (n_samples,), optional
        Row weights, none of them negative.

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
    criterion = Criterion(beta, youden, min_precision, min_recall, max_fpr)
    criterion.check("best_threshold")
    classes, scores = read_classes(y_true), read_vector(y_score)
    weights = weights_for(classes, scores, sample_weight, negative_ok=False)
    cut = criterion.choose(classes.rows(positive_label(classes.labels, pos_label), scores, weights), costs)
    counts = map(int if weights is None else float, (cut.tn, cut.fp, cut.fn, cut.tp))
    return BestThreshold(cut.threshold, costs.fp * cut.fp + costs.fn * cut.fn, *counts)
