"""How rows were sampled, and the two sums over them from which every variance follows.

A function of the four confusion cells needs only `Cells`. Any other metric gives each row a term, whose
`Spread` is its variance; that of the difference of two models' terms is the paired variance.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from operator import itemgetter, mul, sub
from typing import Any, NamedTuple, Self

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
from fastml.metrics._inference.elementwise import Numbers, Pair, dot, maximum, total

OfRows = Callable[[Piece], Array]

NEGATIVES, POSITIVES, EVERYONE = (TN, FP), (FN, TP), (TN, FP, FN, TP)


class Cells(NamedTuple):
    """TN, FP, FN and TP, which are the first axis."""

    weight: Any
    squared: Any  # the sums of squared weights; `weight` itself if the two are equal
    products: Any = None  # the 4 x 4 cross products of the clusters' weights

    @classmethod
    def of(cls, weight: Array, squared: Array, products: Array | None = None, *, lone: bool = False) -> Self:
        """From tables whose first axis is the runs, and whose last is the cells."""

        def first(table: Array) -> Any:
            return (
                tuple(table[0]) if lone else np.ascontiguousarray(table.transpose(-1, *range(table.ndim - 1)))
            )

        cells, equal = first(weight), weight is squared or (weight == squared).all()
        crossed = None if products is None else [first(products[:, cell]) for cell in EVERYONE]
        return cls(cells, cells if equal else first(squared), crossed)

    @property
    def plain(self) -> bool:
        """Whether the rows are independent, and weigh one each."""
        return self.products is None and self.weight is self.squared

    def weight_of(self, cells: Sequence[int]) -> Numbers:
        return _sum_of(self.weight, cells)

    def squared_of(self, cells: Sequence[int]) -> Numbers:
        return _sum_of(self.squared, cells)

    def typical_weight(self, cells: Sequence[int]) -> Numbers:
        """The size-biased mean weight of the rows in some cells."""
        return self.squared_of(cells) / self.weight_of(cells)

    def unit_weight(self, cells: Sequence[int]) -> Numbers:
        """The same of their clusters, or of their rows if those are independent."""
        return self.weight_of(cells) / self.n_units(cells)

    def n_rows(self, cells: Sequence[int] = EVERYONE) -> Numbers:
        """Kish's effective number of rows in some cells."""
        return self.weight_of(cells) ** 2 / self.squared_of(cells)

    def n_units(self, cells: Sequence[int] = EVERYONE) -> Numbers:
        """The effective number of clusters in some cells, or of rows if they are independent."""
        if self.products is None:
            return self.n_rows(cells)
        return self.weight_of(cells) ** 2 / total([self.products[a][b] for a in cells for b in cells])

    def variance(self, gradient: Sequence[Numbers]) -> Numbers:
        """The sum over clusters, or else rows, of the square of `gradient` times their cells."""
        if self.products is None:
            return self.row_variance(gradient)
        return maximum(dot(gradient, [dot(gradient, row) for row in self.products]), 0)

    def row_variance(self, gradient: Sequence[Numbers]) -> Numbers:
        return dot(gradient, map(mul, gradient, self.squared))

    def by_class(self, measure: Callable[[Sequence[int]], Numbers]) -> Pair:
        return measure(NEGATIVES), measure(POSITIVES)


class Spread(NamedTuple):
    """Sums of squared influences in each run."""

    of_rows: Sequence[Numbers]  # of each stratum
    of_clusters: Pair | None = None
    joint: Numbers = None  # over clusters, whose two strata are added before squaring
    fourth: Numbers = None  # the fourth powers over clusters, or else rows


class Influence(NamedTuple):
    """The derivatives of one metric or two by a row's weight: `scale * (its term - center)`, of its run.

    Two metrics that share most of the work have a row of terms, a center and a scale each.
    """

    terms: OfRows
    centers: Sequence[Numbers] = (0.0,)
    scales: Sequence[Numbers] = (1.0,)
    strata: Array | None = None  # the class of each row, if the metric is about either class by itself

    @classmethod
    def on_areas(cls, terms: OfRows, truth: Array) -> Self:
        return cls(terms, (0.0, 0.0), (1.0, 1.0), truth)

    @property
    def width(self) -> int:
        return len(self.centers)

    def __sub__(self, other: "Influence") -> "Influence":
        def terms(piece: Piece) -> Array:
            return np.subtract(
                self.terms(piece), other.terms(piece), out=piece.scratch(self.width), dtype=float
            )

        return self._replace(terms=terms, centers=list(map(sub, self.centers, other.centers)))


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

    def count(self, truth: OfRows, flagged: OfRows) -> tuple[Array, Array, Array | None]:
        """The tables of the `Cells` of two booleans of each row."""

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
        weight = table[:, kernels.WEIGHTS]
        squared = weight if self.weights is None else table[:, kernels.SQUARES]
        return weight, squared, None if self.groups is None else table[:, kernels.PRODUCTS :]

    def spread(self, influence: Influence, cells: Cells) -> list[Spread]:
        """Of each metric. `cells` are any that have the influence's strata, if any, as their classes."""
        classes, lone = influence.strata, type(cells.weight) is tuple
        sides = [EVERYONE] * 2 if classes is None else [NEGATIVES, POSITIVES]
        totals, centers = self._columns(list(map(cells.weight_of, sides))), self._columns(influence.centers)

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

        def scaled(table: Array, scale: Numbers) -> Spread:
            sums = (table[0] if lone else table.T) * (square := scale**2)
            of_rows, fourth = (sums[OF_ROWS], sums[OF_ROWS + 1]), sums[FOURTH] * square
            if self.groups is None:
                return Spread(of_rows, fourth=fourth)
            return Spread(of_rows, (sums[OF_CLUSTERS], sums[OF_CLUSTERS + 1]), sums[JOINT], fourth)

        tables = self.runs.sum(add, influence.width, SPREAD_WIDTH).swapaxes(0, 1)
        return list(map(scaled, tables, influence.scales))

    def _columns(self, columns: Sequence[Numbers]) -> Array:
        table = np.empty((len(self.runs), len(columns)))
        for j, column in enumerate(columns):
            table[:, j] = column
        return table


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


def _sum_of(values: Any, cells: Sequence[int]) -> Numbers:
    return values[cells[0]] if len(cells) == 1 else total(itemgetter(*cells)(values))


def _clusters(groups: Array, piece: Piece) -> kernels.Clusters:
    codes, firsts = frozen(groups[piece.rows]), np.empty(len(piece.bounds), np.int64)
    span = codes.item(-1) - codes.item(0) + 1
    if len(firsts) == 2 and codes.dtype == np.int32 and span <= len(codes):
        return kernels.Clusters(codes, codes.item(0), np.array([0, span]))
    kernels.number_clusters(codes, piece.bounds, numbers := scratch(len(codes), np.int32), firsts)
    return kernels.Clusters(frozen(numbers), 0, firsts)
