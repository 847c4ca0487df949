"""How rows were sampled, and the two sums over them from which every variance follows.

A function of the four confusion cells needs only `Cells`. Any other metric gives each row a term, whose
`Spread` is its variance; that of the difference of two models' terms is the paired variance.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.slices import one_group_error
from fastml._primitives.arrays.partition import sort_by_code
from fastml._primitives.arrays.runs import Piece, Runs
from fastml._primitives.counting.confusion_kernels import FN, FP, TN, TP
from fastml._primitives.counting.factorize import factorize, integer_range
from fastml._primitives.ranking.scored_rows import NO_WEIGHTS
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.scratch import scratch
from fastml._runtime.types import Array
from fastml.metrics._inference import design_kernels as kernels
from fastml.metrics._inference.design_kernels import FOURTH, JOINT, OF_CLUSTERS, OF_ROWS, SPREAD_WIDTH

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
        return _sum_of(self.weight, cells)

    def squared_of(self, cells: Sequence[int]) -> Array:
        return _sum_of(self.squared, cells)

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
    """The derivatives of one metric or two by a row's weight: `scale * (its term - center)`, of its run.

    Two metrics that share most of the work have a first axis of two, in all three.
    """

    terms: OfRows
    centers: Array | float = 0.0
    scale: Array | float = 1.0
    strata: Array | None = None  # the class of each row, if the metric is about either class by itself
    width: int = 1

    def __sub__(self, other: "Influence") -> "Influence":
        def terms(piece: Piece) -> Array:
            return np.subtract(
                self.terms(piece), other.terms(piece), out=piece.scratch(self.width), dtype=float
            )

        return self._replace(terms=terms, centers=self.centers - other.centers)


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
        if self.squares is None:
            return frozen(weights), frozen(np.square(weights, out=piece.scratch(1)[0]))
        return frozen(weights), frozen(self.squares[piece.rows])

    def count(self, truth: OfRows, flagged: OfRows) -> Cells:
        """The cells of two booleans of each row."""

        def add(piece: Piece, table: Array) -> None:
            sides, (weights, squares) = (frozen(truth(piece)), frozen(flagged(piece))), self.weighting(piece)
            kernels.count_cells(*sides, weights, piece.bounds, table, kernels.WEIGHTS)
            if len(squares):
                kernels.count_cells(*sides, squares, piece.bounds, table, kernels.SQUARES)
            if self.groups is not None:
                clusters = _clusters(self.groups, piece)
                sums = scratch(4 * clusters.firsts[-1], np.float64).reshape(4, -1)
                kernels.cross_cells(*sides, weights, clusters, sums, table)

        table = self.runs.sum(add, 2 if self.groups is None else 6, 4)
        weight = np.asfortranarray(table[:, kernels.WEIGHTS])  # it is read a cell at a time
        squared = weight if self.weights is None else np.asfortranarray(table[:, kernels.SQUARES])
        return Cells(weight, squared, None if self.groups is None else table[:, kernels.PRODUCTS :])

    def spread(self, influence: Influence, cells: Cells) -> list[Spread]:
        """Of each metric. `cells` are any that have the influence's strata, if any, as their classes."""
        shape, totals = (influence.width, len(self.runs)), cells.by_class(cells.weight_of)
        centers = np.ascontiguousarray((np.zeros(shape) + influence.centers).T)
        if (classes := influence.strata) is None:
            totals = totals.sum(axis=-1, keepdims=True).repeat(2, axis=-1)

        def add(piece: Piece, table: Array) -> None:
            terms = frozen(influence.terms(piece), np.float64).reshape(influence.width, -1)
            strata = np.zeros(terms.shape[1], bool) if classes is None else classes[piece.rows]
            rows = kernels.Terms(terms, frozen(strata), *self.weighting(piece))
            kernels.spread_rows(rows, piece.bounds, centers[piece.runs], table)
            if self.groups is not None:
                clusters = _clusters(self.groups, piece)
                sums = scratch(6 * clusters.firsts[-1], np.float64).reshape(6, -1)
                kernels.spread_clusters(
                    rows, piece.bounds, clusters, sums, centers[piece.runs], totals[piece.runs], table
                )

        def scaled(table: Array, scale: Array) -> Spread:
            table = table * scale[:, None] ** 2
            of_rows, of_clusters = (table[:, first : first + 2] for first in (OF_ROWS, OF_CLUSTERS))
            spread = Spread(of_rows, fourth=table[:, FOURTH] * scale**2)
            return (
                spread
                if self.groups is None
                else spread._replace(of_clusters=of_clusters, joint=table[:, JOINT])
            )

        tables = self.runs.sum(add, influence.width, SPREAD_WIDTH).swapaxes(0, 1)
        return list(map(scaled, tables, np.broadcast_to(influence.scale, shape)))


def sort_rows(codes: Array, n_codes: int, columns: Sequence[Any], lowest: int = 0) -> tuple[Array, list[Any]]:
    """`sort_by_code` of arrays whose last axis is the rows. None stays None, and one array stays one."""
    vectors = {id(column): column for column in columns if column is not None and column.ndim == 1}
    has_matrix = any(column is not None and column.ndim == 2 for column in columns)
    bounds, moved = sort_by_code(
        codes, n_codes, [*vectors.values(), *([np.arange(len(codes))] if has_matrix else [])], lowest
    )

    def reordered(matrix: Array) -> Array:
        out = np.empty_like(matrix)
        run(lambda j: matrix[j].take(moved[-1], out=out[j], mode="clip"), range(len(matrix)))
        return out

    by_id = dict(zip(vectors, moved))
    return bounds, [c if c is None else by_id[id(c)] if c.ndim == 1 else reordered(c) for c in columns]


def by_group(groups: Array, columns: Sequence[Any]) -> tuple[Array, list[Any]]:
    """Ascending numbers for the rows' groups, and fresh columns in that order. Groups may be any integers."""
    lowest, highest = integer_range(groups)
    if lowest == highest:
        raise one_group_error()
    if highest - lowest >= len(groups):
        distinct, groups = factorize(groups)
        lowest, highest = 0, len(distinct) - 1
    bounds, columns = sort_rows(groups, highest - lowest + 1, columns, lowest)
    codes = np.empty(len(groups), np.int32 if len(bounds) < 2**31 else np.int64)
    run(
        lambda some: kernels.number_runs(bounds[some.start : some.stop + 1], some.start, codes),
        row_chunks(len(bounds) - 1, 16),
    )
    return codes, list(columns)


def run_numbers(piece: Piece) -> Array | int:
    """The run of each of a piece's rows."""
    sizes = np.diff(piece.bounds)
    return piece.runs.start if len(sizes) == 1 else np.arange(piece.runs.start, piece.runs.stop).repeat(sizes)


def _sum_of(table: Array, cells: Sequence[int]) -> Array:
    total = table[..., cells[0]]
    for cell in cells[1:]:
        total = total + table[..., cell]
    return total


def _clusters(groups: Array, piece: Piece) -> kernels.Clusters:
    codes, firsts = frozen(groups[piece.rows]), np.empty(len(piece.bounds), np.int64)
    span = codes.item(-1) - codes.item(0) + 1
    if len(firsts) == 2 and codes.dtype == np.int32 and span <= len(codes):
        return kernels.Clusters(codes, codes.item(0), np.array([0, span]))
    kernels.number_clusters(codes, piece.bounds, numbers := scratch(len(codes), np.int32), firsts)
    return kernels.Clusters(frozen(numbers), 0, firsts)
