"""Scored rows of two classes: what every ranking starts from."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from fastml._primitives.arrays.order_keys import Keying, keying
from fastml._primitives.arrays.order_keys_kernels import order_key
from fastml._primitives.arrays.take import sample_positions
from fastml._runtime.arrays import frozen, nonfinite_error
from fastml._runtime.intrinsics import prefetch
from fastml._runtime.jit import kernel
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.scratch import scratch
from fastml._runtime.types import Array

NO_WEIGHTS = frozen(np.empty(0))
_SAMPLES_PER_RANGE = 32
_TILE = 256


@kernel
def _mark_between(bits: Array, sign_mask: int, low: int, high: int, inside: Array) -> None:
    for i in range(len(bits)):
        key = order_key(bits[i], sign_mask)
        inside[i] = (key >= low) & (key <= high)


@kernel
def _mark_positives(labels: Array, negative: int, positive: int, out: Array) -> bool:
    """Returns whether any label is neither."""
    strays = False
    for i in range(len(labels)):
        out[i] = labels[i] == positive
        strays |= (labels[i] != positive) & (labels[i] != negative)
    return strays


@kernel
def _count_classes(
    ids: Array, labels: Array, marks: tuple[int, int], weights: Array | None, cells: Array, table: Array
) -> bool:
    """Add each row to its cell, `2 * id + class`, noted in `cells` if it has room. True if a label is stray.

    The labels arrive from memory while the last ones are counted.
    """
    (negative, positive), strays = marks, False
    for start in range(0, len(ids), _TILE):
        first = np.uint64(start)
        tile = cells[start if len(cells) > _TILE else 0 :][: min(_TILE, len(ids) - start)]
        for i in range(np.uint64(len(tile))):
            label = labels[first + i]
            tile[i] = 2 * ids[first + i] + (label == positive)
            strays |= (label != positive) & (label != negative)
        for i in range(np.uint64(len(tile))):
            if not i % 8:
                prefetch(labels, first + i + 2 * _TILE)
            table[tile[i]] += 1 if weights is None else weights[first + i]
    return strays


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
    negative: Any = None  # the one other value of `labels`, if that is still to be checked
    private: bool = False  # `labels` are the positives, as booleans that nobody will change

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: slice | Array) -> "Rows":
        weights, squares = (None if array is None else array[which] for array in (self.weights, self.squares))
        unchanged = self.name, self.negative, self.private
        return Rows(self.labels[which], self.positive, self.scores[which], weights, squares, *unchanged)

    @property
    def keying(self) -> Keying:
        return keying(self.scores.dtype)

    def positives(self, part: slice = slice(None)) -> Array:
        """Which of some rows are positive, in an array that stays as it is."""
        labels = self.labels[part]
        if self.negative is None:
            return frozen(labels if self.private else labels == self.positive)
        positives = scratch(len(labels), bool)
        if _mark_positives(frozen(labels), self.negative, self.positive, positives):
            self._refuse_labels(labels)
        return frozen(positives)

    def count_classes(
        self, part: slice, ids: Array, weights: Array | None, table: Array, cells: Array | None = None
    ) -> None:
        """Add some rows to `table[their id, their class]`. `cells` takes their flat places in it."""
        labels, marks = self.labels[part], (self.negative, self.positive)
        if self.negative is None:
            labels, marks = self.positives(part), (0, 1)
        cells = np.empty(_TILE, np.uint32) if cells is None else cells
        if _count_classes(ids, frozen(labels), marks, weights, cells, table.ravel()):
            self._refuse_labels(labels)

    def bits(self, part: slice = slice(None)) -> Array:
        """Some scores as the integers that `order_key` takes."""
        return self.keying.bits(self.scores[part])

    def weighting(self, part: slice = slice(None)) -> tuple[Array, Array]:
        """Some weights and squares for a kernel. Either is empty where the other, or nothing, implies it."""
        weights = NO_WEIGHTS if self.weights is None else frozen(self.weights[part])
        return weights, NO_WEIGHTS if self.squares is None else frozen(self.squares[part])

    def sampled_edges(self, n_ranges: int) -> Array:
        """Distinct keys that cut the rows into about `n_ranges` even ranges of scores."""
        sample = self.keying.keys(self.scores[sample_positions(len(self), n_ranges * _SAMPLES_PER_RANGE)])
        sample.sort()
        edges = sample[_SAMPLES_PER_RANGE::_SAMPLES_PER_RANGE]
        return edges[np.append(True, edges[1:] > edges[:-1])[: len(edges)]]

    def between(self, low: int, high: int) -> "Rows":
        """A copy of the rows whose keys are from `low` to `high`."""

        def pick(part: slice) -> Rows:
            inside = scratch(part.stop - part.start, bool)
            _mark_between(self.bits(part), self.keying.sign_mask, low, high, inside)
            return self[part][inside.nonzero()[0]]

        parts = run(pick, row_chunks(len(self)))
        present = [
            name for name in ("labels", "scores", "weights", "squares") if getattr(self, name) is not None
        ]
        joined = run(lambda name: np.concatenate([getattr(part, name) for part in parts]), present)
        return replace(self, **dict[str, Any](zip(present, joined)))

    def refuse_scores(self) -> NoReturn:
        """Raise for the first score that is not finite, once a pass has seen that there is one."""
        raise nonfinite_error(self.scores, self.name)

    def _refuse_labels(self, labels: Array) -> NoReturn:
        found = ", ".join(map(str, sorted({self.negative, self.positive, *np.unique(labels)[:5].tolist()})))
        raise ValueError(
            f"y_true has more than two classes ({found}), but one score a row can rank only two."
        )
