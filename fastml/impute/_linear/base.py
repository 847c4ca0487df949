"""The base of the imputers that fill a missing value with its conditional mean under a Gaussian."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from fastml._inputs.parameters import check_shapes
from fastml._inputs.tables import Source
from fastml._primitives.arrays.table import Table
from fastml._primitives.counting.factorize import count_codes
from fastml._primitives.moments.moments import ColumnMoments, column_moments
from fastml._runtime.pool import run
from fastml._runtime.types import Array, Data
from fastml.impute._linear.gaussian import Gaussian, bounded_blocks
from fastml.impute._model import ModelImputer
from fastml.impute._statistics import refusing_overflow

MAX_TERMS = 2_000
MAX_INDICATORS = 64


@dataclass(frozen=True, slots=True)
class Terms:
    """A model's variables: the numeric columns, then a 0/1 indicator for each common category."""

    numeric: Array
    indicators: dict[int, tuple[Array, slice]]  # by column: the categories' codes, and their terms
    width: int

    def expand(self, block: Array) -> Array:
        """The terms of some rows, in float64. All of a missing value's indicators are NaN."""
        if len(self.numeric) == block.shape[1]:
            return block.astype(np.float64, copy=False)
        terms = np.empty((len(block), self.width))
        terms[:, : len(self.numeric)] = block[:, self.numeric]
        for j, (codes, place) in self.indicators.items():
            terms[:, place] = block[:, j, None] == codes
            terms[np.isnan(block[:, j]), place] = np.nan
        return terms

    def read(self, table: Table, rows: slice) -> Array:
        return self.expand(table.by_row(rows))

    def others(self, column: int) -> Array:
        """Which terms come from the other columns."""
        others = np.ones(self.width, bool)
        place = self.indicators[column][1] if column in self.indicators else self.numeric.searchsorted(column)
        others[place] = False
        return others


class LinearImputer(ModelImputer):
    """Holds a Gaussian over the `Terms` of a table."""

    def _learn_terms(self, source: Source, categorical_features: Data) -> tuple[Table, ColumnMoments]:
        """Choose the terms, and return the table's floats and their moments."""
        table = self._learn_table(source, categorical_features)
        moments = refusing_overflow(column_moments(table), table.names)
        self._note_missing(moments.missing, moments.count == 0)
        self.common_levels_ = {
            j: _common(count_codes(table.vectors[j][0], len(categories)))
            for j, categories in self.levels_.items()
        }
        if (width := self._terms().width) > MAX_TERMS:
            raise ValueError(
                f"X has {width:,} numeric columns and category indicators, over {type(self).__name__}'s "
                f"limit of {MAX_TERMS:,}. Select columns first, or use SimpleImputer or KNNImputer."
            )
        return table, moments

    def _check_state(self) -> None:
        super()._check_state()
        width = self._terms().width
        vector, square = (width,), (width, width)
        check_shapes(self, mean_=vector, scale_=vector, correlation_=square, precision_=square)

    def _terms(self) -> Terms:
        numeric = np.ones(self.n_features_in_, bool)
        numeric[self.empty_features_] = False
        for j in self.levels_:
            numeric[j] = False
        indicators, width = {}, int(np.count_nonzero(numeric))
        for j, codes in self.common_levels_.items():
            indicators[j] = codes, slice(width, width + len(codes))
            width += len(codes)
        return Terms(numeric.nonzero()[0], indicators, width)

    def _keep(self, gaussian: Gaussian) -> None:
        self.mean_, self.scale_, self.correlation_, self.precision_ = gaussian

    @property
    def covariance_(self) -> Array:
        """The covariance of the model's terms."""
        return self.correlation_ * self.scale_ * self.scale_[:, None]

    def _fill(self, table: Table, out: Array) -> None:
        terms, gaussian = self._terms(), Gaussian(self.mean_, self.scale_, self.correlation_, self.precision_)

        @cache
        def discriminant(j: int) -> Callable[[Array], Array]:
            return gaussian.discriminant(terms.indicators[j][1])

        def fill(block: Array) -> Array:
            expected = gaussian.conditional_mean(terms.expand(block))
            if len(terms.numeric) == block.shape[1]:
                return expected
            filled = np.where(np.isnan(block), 0, block)
            filled[:, terms.numeric] = expected[:, : len(terms.numeric)]
            for j, (codes, place) in terms.indicators.items():
                if (missing := np.isnan(block[:, j])).any():
                    filled[missing, j] = codes[discriminant(j)(expected[missing, place])]
            return filled

        blocks = bounded_blocks(partial(terms.read, table), table.shape[0], terms.width)
        run(lambda rows: np.copyto(out[rows], fill(table.by_row(rows))), blocks)


def _common(counts: Array) -> Array:
    """The most frequent codes. A category seen once would only let the model memorise its row."""
    order = (-counts).argsort(kind="stable")[:MAX_INDICATORS]
    return np.sort(order[: max(np.count_nonzero(counts > 1), 1)])
