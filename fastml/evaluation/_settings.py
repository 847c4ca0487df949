"""The threshold and costs under which scores are judged."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.parameters import NONE, Rule
from fastml._primitives.ranking.summary import Costs
from fastml.metrics._curves import read_costs

THRESHOLD = Rule("a number", lambda value: isinstance(value, Real) and value == value)


class Settings(NamedTuple):
    threshold: float | None
    costs: Costs

    @classmethod
    def read(cls, threshold: Any, cost_fp: float, cost_fn: float, owner: str) -> "Settings":
        (THRESHOLD | NONE).check(threshold, "threshold", owner)
        if threshold is not None:
            threshold = int(threshold) if isinstance(threshold, int | np.integer) else float(threshold)
        return cls(threshold, read_costs(cost_fp, cost_fn, owner))

    def resolved(self, are_probabilities: bool) -> "Settings":
        """With the threshold that suits calibrated probabilities. For other scores, none is guessed."""
        if self.threshold is not None or not are_probabilities:
            return self
        return Settings(self.costs[0] / sum(self.costs), self.costs)
