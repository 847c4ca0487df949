"""The options of an evaluation: how scores are read, and the threshold and costs that judge them."""

import math
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from fastml._inputs.parameters import NONE, Rule, integer, one_of
from fastml._inputs.score_matrices import read_column_labels
from fastml._primitives.ranking.sums import Costs
from fastml._runtime.types import Data
from fastml.metrics._operating_points import read_costs

ScoreType = Literal["probability", "logit", "rank"]

THRESHOLD = Rule("a number", lambda value: isinstance(value, Real) and value == value)
_CLASS_AXIS = integer(-32, 32) | NONE
_SCORE_TYPE = one_of("probability", "logit", "rank") | NONE


class Reading(NamedTuple):
    """The options that say how labels and scores are laid out."""

    pos_label: Any = None
    labels: list[Any] | None = None
    ignore_label: Any = None
    class_axis: int | None = None

    @classmethod
    def read(
        cls, pos_label: Any, labels: Data, ignore_label: Any, class_axis: int | None, owner: str
    ) -> "Reading":
        _CLASS_AXIS.check(class_axis, "class_axis", owner)
        pos_label, ignore_label = _plain(pos_label, "pos_label"), _plain(ignore_label, "ignore_label")
        if ignore_label is not None and ignore_label == pos_label:
            raise ValueError(
                f"pos_label and ignore_label are both {pos_label!r}, so no row would be positive."
            )
        columns = None if labels is None else read_column_labels(labels)
        return cls(pos_label, columns, ignore_label, class_axis)


def read_threshold(threshold: Any, owner: str) -> float:
    """As a built-in number. An integer stays one, since a float might round it."""
    THRESHOLD.check(threshold, "threshold", owner)
    return int(threshold) if isinstance(threshold, int | np.integer) else float(threshold)


def _plain(label: Any, name: str) -> Any:
    if np.iterable(label) and not np.isscalar(label):
        raise TypeError(f"{name} must be one label, got {type(label).__name__}.")
    return label.item() if hasattr(label, "item") else label


class Settings(NamedTuple):
    threshold: float | None
    costs: Costs
    score_type: ScoreType | None = None

    @classmethod
    def read(cls, threshold: Any, cost_fp: float, cost_fn: float, score_type: Any, owner: str) -> "Settings":
        _SCORE_TYPE.check(score_type, "score_type", owner)
        threshold = None if threshold is None else read_threshold(threshold, owner)
        return cls(threshold, read_costs(cost_fp, cost_fn, owner), score_type)

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Settings":
        return cls(stored["threshold"], Costs(*stored["costs"]), stored["score_type"])

    def stored(self) -> dict[str, Any]:
        return self._asdict() | {"costs": tuple(self.costs)}

    def resolved(self, within_unit_range: bool) -> "Settings":
        """With a type, and the threshold that is cheapest if scores of that type are calibrated."""
        score_type = self.score_type or ("probability" if within_unit_range else "rank")
        threshold, (cost_fp, cost_fn) = self.threshold, self.costs
        if threshold is None and score_type == "probability":
            threshold = cost_fp / (cost_fp + cost_fn)
        elif threshold is None and score_type == "logit":
            logs = [math.log(cost) if cost else -math.inf for cost in self.costs]
            threshold = logs[0] - logs[1]
        return Settings(threshold, self.costs, score_type)
