"""The rows that an evaluation holds. They are its own, so that each metric can wait until it is read."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastml._primitives.ranking.columns import end_to_end
from fastml._primitives.ranking.scored_rows import Rows
from fastml._runtime.types import Array
from fastml.metrics._inference.design import Design, sort_rows


@dataclass(frozen=True)
class Sample:
    """Rows in order of run, and then of group. The rows are the last axis of every array.

    `truth` is booleans for two classes, column numbers for more, and has a row for each of several labels.
    A summary of a score matrix has two-class entries instead, with the runs of one class after another.
    """

    truth: Array
    scores: list[Array]  # of each model
    bounds: Array
    weights: Array | None = None
    squares: Array | None = None
    groups: Array | None = None
    slices: Array | None = None
    n_slices: int = 1

    @cached_property
    def design(self) -> Design:
        return Design(self.bounds, self.weights, self.squares, self.groups)

    @cached_property
    def by_slice(self) -> "Sample":
        """The same rows with a run for each slice."""
        if self.slices is None:
            return self
        columns = [self.truth, self.weights, self.squares, self.groups, *self.scores]
        bounds, (truth, weights, squares, groups, *scores) = sort_rows(self.slices, self.n_slices, columns)
        return Sample(truth, scores, bounds, weights, squares, groups, n_slices=self.n_slices)

    def rows(self, model: int) -> Rows:
        return Rows(self.truth, True, self.scores[model], self.weights, self.squares, private=True)

    def classes(self, model: int, classes: slice, n_classes: int) -> "Sample":
        """Each of some classes against the rest, end to end. Only a lone class keeps the groups."""
        rows = self.rows(model)
        if rows.scores.ndim == 1:
            n_runs = (len(self.bounds) - 1) // n_classes
            bounds = self.bounds[classes.start * n_runs : classes.stop * n_runs + 1]
            rows, bounds = rows[bounds[0] : bounds[-1]], bounds - bounds[0]
        else:
            truth = self.truth if self.truth.ndim == 1 else self.truth[classes]
            rows, bounds = end_to_end(truth, classes, replace(rows, scores=rows.scores[classes]), self.bounds)
        groups = self.groups if classes.stop - classes.start == 1 else None
        return Sample(
            rows.labels, [rows.scores], bounds, rows.weights, rows.squares, groups, self.slices, self.n_slices
        )

    def stored(self, *models: int) -> dict[str, Any]:
        """As arrays and built-in values, with the scores of these models alone."""
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        return state | {"scores": [self.scores[model] for model in models]}


def whole(n_rows: int) -> Array:
    """The bounds of one run."""
    return np.array([0, n_rows])
