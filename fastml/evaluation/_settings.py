"""The options of an evaluation: how scores are read, and the threshold and costs that judge them."""

import math
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fastml._inputs.parameters import NONE, Rule, one_of
from fastml._primitives.ranking.sums import Costs
from fastml.metrics._operating_points import read_costs

ScoreType: TypeAlias = Literal["probability", "logit", "rank"]

THRESHOLD = Rule("a number", lambda value: isinstance(value, Real) and value == value)
_SCORE_TYPE = one_of("probability", "logit", "rank") | NONE


class Settings(NamedTuple):
    threshold: float | None
    costs: Costs
    score_type: ScoreType | None = None

    @classmethod
    def read(cls, threshold: Any, cost_fp: float, cost_fn: float, score_type: Any, owner: str) -> "Settings":
        (THRESHOLD | NONE).check(threshold, "threshold", owner)
        _SCORE_TYPE.check(score_type, "score_type", owner)
        if threshold is not None:
            threshold = int(threshold) if isinstance(threshold, int | np.integer) else float(threshold)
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
