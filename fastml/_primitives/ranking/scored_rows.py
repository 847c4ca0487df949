"""Scored rows of two classes: what every ranking starts from."""

from dataclasses import dataclass
from typing import Any, NoReturn

from fastml._runtime.arrays import nonfinite_error
from fastml._runtime.types import Array


@dataclass(slots=True)
class Rows:
    """Arrays as the user holds them. They are converted chunk by chunk, and so never copied whole."""

    labels: Array
    positive: Any  # the value of `labels` that marks a positive row
    scores: Array
    weights: Array | None = None
    # Sums of squared weights, when an entry stands for several rows and its weight is their sum.
    squares: Array | None = None
    name: str = "y_score"

    def __len__(self) -> int:
        return len(self.scores)

    def positives(self, part: slice = slice(None)) -> Array:
        """Which of some rows are positive, ready for a kernel."""
        positives: Array = self.labels[part] == self.positive
        return positives

    def refuse_scores(self) -> NoReturn:
        """Raise for the first score that is not finite, once a pass has seen that there is one."""
        raise nonfinite_error(self.scores, self.name)
