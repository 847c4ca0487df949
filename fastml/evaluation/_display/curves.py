"""What is drawn of one score for two classes."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fastml._primitives.ranking.sums import Costs
from fastml._runtime.types import Array
from fastml.evaluation._calibration import Calibration, calibration
from fastml.evaluation._display.thinning import ThinnedCurve, balanced_edges, outline
from fastml.evaluation._result import Evaluation
from fastml.evaluation._statistics.binary import BinaryStatistics

_CALIBRATION_BINS = 10


class Curve(NamedTuple):
    """`chosen` and `cheapest` are single points of it."""

    name: str
    color: str
    points: ThinnedCurve
    chosen: ThinnedCurve | None
    cheapest: ThinnedCurve
    costs: Costs
    score_type: str | None
    calibration: Calibration | None

    @property
    def prevalence(self) -> float:
        return self.points.tps[-1] / (self.points.fps[-1] + self.points.tps[-1])

    def fpr(self, at: ThinnedCurve) -> Array:
        return at.fps / self.points.fps[-1]

    def tpr(self, at: ThinnedCurve) -> Array:
        return at.tps / self.points.tps[-1]

    def flagged(self, at: ThinnedCurve) -> Array:
        return (at.fps + at.tps) / (self.points.fps[-1] + self.points.tps[-1])

    def cost(self, at: ThinnedCurve) -> Array:
        return self.costs.fp * at.fps + self.costs.fn * (self.points.tps[-1] - at.tps)


def curve_of(name: str, color: str, evaluation: Evaluation, *, thresholded: bool = True) -> Curve:
    """A class is not `thresholded` where the highest score decides."""
    whole, best = evaluation._whole, evaluation.best_threshold
    assert isinstance(whole, BinaryStatistics)
    threshold, (costs, score_type) = evaluation.threshold if thresholded else None, whole.settings[1:]
    points = outline(whole.sorted_rows, [best] if threshold is None else [best, threshold])
    reached = np.count_nonzero(points.scores >= best)
    cheapest = ThinnedCurve(*(column[reached - 1 : reached] for column in points))
    chosen = bins = None
    if threshold is not None:
        chosen = ThinnedCurve(*np.array([[threshold], [whole.value("fp")], [whole.value("tp")]], float))
    if score_type != "rank":
        probabilities = expit(points.scores) if whole.logits else points.scores
        bins = calibration(whole, balanced_edges(points, probabilities, _CALIBRATION_BINS))
    return Curve(name, color, points, chosen, cheapest, costs, score_type, bins)
