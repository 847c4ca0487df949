"""The base of the imputers that look at the rest of a row, which they see as floats."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from fastml._inputs.column_type import Column
from fastml._inputs.columns import read_column
from fastml._inputs.labels import encode_column, factorize_column
from fastml._inputs.parameters import ARRAY_LIKE, NONE
from fastml._inputs.tables import Source, as_numbers
from fastml._primitives.arrays.table import Table
from fastml._runtime.types import Array, Container, Data
from fastml.impute._base import Imputer
from fastml.impute._missing import Incomplete, filled_column, is_big, is_text, table_of
from fastml.impute._statistics import offsets_from, origin_of

CATEGORICAL_FEATURES = ARRAY_LIKE | NONE
_FLOAT64 = np.dtype(np.float64)


class ModelImputer(Imputer):
    """Turns a mixed table into floats for a model, and the model's fills back into the table's values.

    A category becomes its position in `levels_[column]`, and a big integer its distance from
    `origins_[column]`. A category that `fit` didn't see looks like a missing value to the model, and is kept.
    """

    levels_: dict[int, Array]
    origins_: dict[int, int]

    def _learn_table(self, source: Source, categorical_features: Data = None) -> Table:
        """Set `levels_` and `origins_`, and return the floats."""
        incomplete = self._incomplete(source, fitting=True)
        self.levels_, self.origins_ = {}, {}
        coded: dict[int, Column] = {}
        for j in sorted({*self._categorical(incomplete), *_positions(categorical_features, source)}):
            categories, codes = factorize_column(incomplete.columns[j])
            if len(categories):
                self.levels_[j], coded[j] = categories, Column(source.label(j), codes, codes < 0)
        if coded:
            incomplete.check_finite()
        if incomplete.table is None:
            big = (j for j, column in enumerate(incomplete.columns) if j not in coded and is_big(column))
            self.origins_ = {j: origin_of(incomplete.columns[j]) for j in big}
        return self._plain_table(incomplete) or self._floats(incomplete, coded)

    def _categorical(self, incomplete: Incomplete) -> Collection[int]:
        return incomplete.categorical()

    def _imputed(self, X: Data, fill: Callable[[Table, Array], None], *, copy: bool = True) -> Any:
        """All of `transform`, given a function that writes a table of floats, filled, to an array."""
        incomplete = self._incomplete(self._read(X))
        if (table := self._plain_table(incomplete)) is not None:
            table.check_finite()
            out = self._destination(table, incomplete, copy=copy)
            fill(table, out)
            return self._arranged(out, incomplete)

        incomplete.check_finite()
        coded, empty = {}, set(self.empty_features_.tolist())
        for j, column in enumerate(incomplete.columns):
            if j in self.levels_:
                codes = encode_column(column, self.levels_[j])
                coded[j] = Column(column.name, codes, codes < 0)
            elif j in empty:
                coded[j] = Column(column.name, np.broadcast_to(np.nan, len(column)))
        table = self._floats(incomplete, coded)
        floats = table.empty()
        fill(table, floats)
        vectors = [self._restored(j, column, floats[:, j]) for j, column in enumerate(incomplete.columns)]
        preferred = _FLOAT64 if incomplete.table is None else incomplete.table.dtype
        has_text = any(categories.dtype.kind not in "biuf" for categories in self.levels_.values())
        return self._assembled(vectors, incomplete, np.dtype(object) if has_text else preferred)

    def _plain_table(self, incomplete: Incomplete) -> Table | None:
        """The input's own floats, unless a column has to be translated."""
        return None if self.levels_ or self.origins_ else incomplete.table

    def _floats(self, incomplete: Incomplete, coded: dict[int, Column]) -> Table:
        columns = [coded.get(j) or as_numbers(column) for j, column in enumerate(incomplete.columns)]
        for j, origin in self.origins_.items():
            columns[j] = offsets_from(origin, columns[j])
        return table_of(columns, _FLOAT64, incomplete.source.names)

    def _restored(self, j: int, column: Column, floats: Array) -> Array:
        missing = column.missing()
        fills = floats[:0] if missing is None else floats[missing]
        if j in self.levels_:
            fills = self.levels_[j][fills.astype(np.intp)]
        elif j in self.origins_:
            whole = [self.origins_[j] + round(offset) for offset in fills.tolist()]
            typed = read_column(np.array(whole, object), column.name)
            fills = np.array(whole, object) if is_text(typed) else typed.values
        return filled_column(column, fills)


def _positions(features: Container, source: Source) -> list[int]:
    """Columns given by name, by position or as a mask."""
    if features is None:
        return []
    n_columns = source.shape[1]
    if np.asarray(features).dtype == bool and len(features) == n_columns:
        return [j for j, picked in enumerate(features) if picked]
    known: dict[Any, int] = {j: j % n_columns for j in range(-n_columns, n_columns)}
    known.update((name, j) for j, name in enumerate(source.names or ()))
    for feature in features:
        if isinstance(feature, bool | np.bool_) or feature not in known:
            raise ValueError(
                f"categorical_features has {feature!r}, which is none of X's {n_columns} columns."
            )
    return [known[feature] for feature in features]
