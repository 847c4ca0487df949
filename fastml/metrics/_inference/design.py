"""How rows were sampled, and the two sums over them from which every variance follows.

A function of the four confusion cells needs only `Cells`. Any other metric gives each row a term, whose
`Spread` is its variance; that of the difference of two models' terms is the paired variance.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from fastml._primitives.arrays.partition import sort_by_code
from fastml._primitives.arrays.runs import Piece, Runs
from fastml._primitives.counting.confusion_kernels import FN, FP, TN, TP
from fastml._primitives.ranking.scored_rows import NO_WEIGHTS
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.scratch import scratch
from fastml._runtime.types import Array
from fastml.metrics._inference import design_kernels as kernels

OfRows = Callable[[Piece], Array]

NEGATIVES, POSITIVES, EVERYONE = (TN, FP), (FN, TP), (TN, FP, FN, TP)


def indicator(cells: Sequence[int]) -> Array:
    """One for each of these cells, and zero for the others."""
    return np.array([float(cell in cells) for cell in EVERYONE])


class Cells(NamedTuple):
    """TN, FP, FN and TP of each run, along the last axis."""

    weight: Array
    squared: Array  # the sums of squared weights
    products: Array | None = None  # the 4 x 4 cross products of the clusters' weights

    def weight_of(self, cells: Sequence[int]) -> Array:
        return reduce(np.add, [self.weight[..., cell] for cell in cells])

    def squared_of(self, cells: Sequence[int]) -> Array:
        return reduce(np.add, [self.squared[..., cell] for cell in cells])

    def n_rows(self, cells: Sequence[int] = EVERYONE) -> Array:
        """Kish's effective number of rows in some cells."""
        return self.weight_of(cells) ** 2 / self.squared_of(cells)

    def n_units(self, cells: Sequence[int] = EVERYONE) -> Array:
        """The effective number of clusters in some cells, or of rows if they are independent."""
        return self.weight_of(cells) ** 2 / self.variance(indicator(cells))

    def variance(self, gradient: Array) -> Array:
        """The sum over clusters, or else rows, of the square of `gradient` times their cells."""
        if self.products is None:
            return self.row_variance(gradient)
        return np.maximum(np.einsum("...a,...ab,...b->...", gradient, self.products, gradient), 0)

    def row_variance(self, gradient: Array) -> Array:
        return np.einsum("...a,...a,...a->...", gradient, self.squared, gradient)

    def by_class(self, measure: Callable[[Sequence[int]], Array]) -> Array:
        return np.stack([measure(NEGATIVES), measure(POSITIVES)], axis=-1)


class Spread(NamedTuple):
    """Sums of squared influences in each run. Pairs, on the last axis, are of the two strata."""

    of_rows: Array
    of_clusters: Array | None = None
    joint: Array | None = None  # over clusters, whose two strata are added before squaring
    fourth: Array | None = None  # the fourth powers over clusters, or else rows


class Influence(NamedTuple):
    """A metric's derivative by a row's weight is `scale * (its term - center)`, with those of its run."""

    terms: OfRows
    centers: Array | float = 0.0
    scale: Array | float = 1.0
    strata: Array | None = None  # the class of each row, if the metric is about either class by itself

    def __sub__(self, other: "Influence") -> "Influence":
        return self._replace(
            terms=lambda piece: np.subtract(
                self.terms(piece), other.terms(piece), out=_fresh(piece), dtype=float
            ),
            centers=self.centers - other.centers,
        )


class Design:
    """Rows in order of run, and then of group. Without `squares`, an entry is one row."""

    def __init__(
        self,
        bounds: Array,
        weights: Array | None = None,
        squares: Array | None = None,
        groups: Array | None = None,
    ) -> None:
        self.bounds, self.weights, self.squares, self.groups = bounds, weights, squares, groups

    @cached_property
    def runs(self) -> Runs:
        return Runs(self.bounds, self.groups)

    def weighting(self, piece: Piece) -> tuple[Array, Array]:
        """A piece's weights and their squares, for a kernel; both are empty if there are none."""
        if self.weights is None:
            return NO_WEIGHTS, NO_WEIGHTS
        weights = self.weights[piece.rows]
        squares = np.square(weights, out=_fresh(piece)) if self.squares is None else self.squares[piece.rows]
        return frozen(weights), frozen(squares)

    def count(self, truth: OfRows, flagged: OfRows) -> Cells:
        """The cells of two booleans of each row."""

        def add(piece: Piece, table: Array) -> None:
            sides, (weights, squares) = (frozen(truth(piece)), frozen(flagged(piece))), self.weighting(piece)
            kernels.count_cells(*sides, weights, piece.bounds, table[:, 0])
            if len(squares):
                kernels.count_cells(*sides, squares, piece.bounds, table[:, 1])
            if self.groups is not None:
                clusters, n_clusters = _clusters(self.groups, piece)
                kernels.cross_cells(*sides, weights, clusters, _zeros(4, n_clusters), table[:, 2:])

        table = self.runs.sum(add, 2 if self.groups is None else 6, 4)
        weight = np.asfortranarray(table[:, 0])  # it is read a cell at a time
        squared = weight if self.weights is None else np.asfortranarray(table[:, 1])
        return Cells(weight, squared, None if self.groups is None else table[:, 2:])

    def spread(self, influence: Influence, cells: Cells) -> Spread:
        """`cells` are any that have the influence's strata, if it has them, as their classes."""
        n_runs = len(self.runs)
        centers, totals = np.zeros(n_runs) + influence.centers, cells.by_class(cells.weight_of)
        if influence.strata is None:
            totals = totals.sum(axis=-1, keepdims=True).repeat(2, axis=-1)

        def add(piece: Piece, table: Array) -> None:
            terms, (weights, squares) = frozen(influence.terms(piece), np.float64), self.weighting(piece)
            strata = frozen(
                np.zeros(len(terms), bool) if influence.strata is None else influence.strata[piece.rows]
            )
            kernels.spread_rows(terms, strata, weights, squares, piece.bounds, centers[piece.runs], table)
            if self.groups is not None:
                clusters, n_clusters = _clusters(self.groups, piece)
                by_run = centers[piece.runs], totals[piece.runs]
                kernels.spread_clusters(
                    terms, strata, weights, clusters, _zeros(n_clusters, 4), *by_run, table
                )

        table = self.runs.sum(add, kernels.SPREAD_WIDTH) * np.reshape(influence.scale, (-1, 1)) ** 2
        of_rows, of_clusters = (
            table[:, first : first + 2] for first in (kernels.OF_ROWS, kernels.OF_CLUSTERS)
        )
        fourth = table[:, kernels.FOURTH] * influence.scale**2
        if self.groups is None:
            return Spread(of_rows, fourth=fourth)
        return Spread(of_rows, of_clusters, table[:, kernels.JOINT], fourth)


def sort_rows(codes: Array, n_codes: int, columns: Sequence[Any]) -> tuple[Array, list[Any]]:
    """`sort_by_code` of arrays whose last axis is the rows. None stays None, and one array stays one."""
    vectors = {id(column): column for column in columns if column is not None and column.ndim == 1}
    has_matrix = any(column is not None and column.ndim == 2 for column in columns)
    bounds, moved = sort_by_code(
        codes, n_codes, [*vectors.values(), *([np.arange(len(codes))] if has_matrix else [])]
    )

    def reordered(matrix: Array) -> Array:
        out = np.empty_like(matrix)
        run(lambda j: matrix[j].take(moved[-1], out=out[j], mode="clip"), range(len(matrix)))
        return out

    by_id = dict(zip(vectors, moved))
    return bounds, [c if c is None else by_id[id(c)] if c.ndim == 1 else reordered(c) for c in columns]


def by_group(groups: Array, columns: Sequence[Any]) -> tuple[Array, list[Any]]:
    """The codes of the groups in ascending order, and fresh columns in that order."""
    bounds, columns = sort_rows(groups, int(groups.max()) + 1, columns)
    codes = np.empty(len(groups), np.int32 if len(bounds) < 2**31 else np.int64)
    run(
        lambda some: kernels.fill_runs(bounds[some.start : some.stop + 1], some.start, codes),
        row_chunks(len(bounds) - 1, 16),
    )
    return codes, list(columns)


def run_numbers(piece: Piece) -> Array | int:
    """The run of each of a piece's rows."""
    sizes = np.diff(piece.bounds)
    return piece.runs.start if len(sizes) == 1 else np.arange(piece.runs.start, piece.runs.stop).repeat(sizes)


def _fresh(piece: Piece) -> Array:
    return scratch(piece.rows.stop - piece.rows.start, np.float64)


def _zeros(n_rows: int, n_columns: int) -> Array:
    table = scratch(n_rows * n_columns, np.float64)
    table.fill(0)
    return table.reshape(n_rows, n_columns)


def _clusters(groups: Array, piece: Piece) -> tuple[tuple[Array, Array], int]:
    numbers, firsts = (
        scratch(piece.rows.stop - piece.rows.start, np.uint32),
        np.empty(len(piece.bounds), np.int64),
    )
    codes = frozen(groups[piece.rows])
    if len(firsts) == 2 and (span := int(codes[-1] - codes[0]) + 1) <= len(codes):  # gaps do no harm
        np.subtract(codes, codes[0], out=numbers.view(np.int32), casting="unsafe")
        return (numbers, np.array([0, span])), span
    return (numbers, firsts), kernels.number_clusters(codes, piece.bounds, numbers, firsts)
