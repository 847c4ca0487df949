"""What all imputers share: the marker, empty columns, indicator columns and progress bars."""

from typing import Any

import numpy as np

from fastml._base.transformer import Transformer
from fastml._inputs.objects import is_missing
from fastml._inputs.parameters import BOOLEAN, Rule, check_parameters
from fastml._inputs.tables import Source
from fastml._primitives.arrays.table import Table
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array
from fastml.impute._missing import Incomplete, as_frame, shared_dtype, side_by_side

_MARKER = Rule(
    "a number, a string, None or pd.NA",
    lambda value: (
        isinstance(value, str | int | float | np.number) or (np.ndim(value) == 0 and is_missing(value))
    ),
)


class Imputer(Transformer):
    """A subclass calls `_note_missing` in `fit`, and ends `transform` with `_arranged` or `_assembled`."""

    _rules = {"missing_values": _MARKER, "add_indicator": BOOLEAN, "keep_empty_features": BOOLEAN}

    missing_values: Any
    add_indicator: bool
    keep_empty_features: bool

    @property
    def indicator_(self) -> Any:
        """With `add_indicator`, a fitted `MissingIndicator` for the indicator columns; otherwise None."""
        from sklearn.impute import MissingIndicator

        self._check_fitted()
        if not self.add_indicator:
            return None
        indicator = MissingIndicator(error_on_new=False).fit(np.zeros((1, self.n_features_in_)))
        indicator.features_ = self.incomplete_features_
        if "feature_names_in_" in vars(self):
            indicator.feature_names_in_ = self.feature_names_in_
        return indicator.set_params(missing_values=self.missing_values)

    def _check_state(self) -> None:
        """Refuse parameters and attributes that were changed since `fit` to what kernels can't index."""
        check_parameters(self, self._rules)

    def _incomplete(self, source: Source, *, fitting: bool = False) -> Incomplete:
        if not fitting:
            self._check_state()
        marker = self.missing_values
        kind = "O" if source.library else source.data.dtype.kind
        if kind in "US" and not isinstance(marker, str):
            raise ValueError(
                f"X has dtype {source.data.dtype}, in which NaN and None have become text. Pass it with "
                "dtype=object, or set missing_values to the string that marks a missing value."
            )
        if fitting and kind in "iuf" and isinstance(marker, str):
            raise ValueError(f"missing_values is the string {marker!r}, but X holds only numbers.")
        return Incomplete(source, marker)

    def _note_missing(self, n_missing: Array, empty: Array) -> None:
        self.incomplete_features_ = n_missing.nonzero()[0]
        self.empty_features_ = empty.nonzero()[0]

    def _kept(self) -> Array:
        """The input columns that are in the output."""
        if not len(self.empty_features_):
            return np.arange(self.n_features_in_)
        kept = np.ones(self.n_features_in_, bool)
        kept[self.empty_features_] = self.keep_empty_features
        return kept.nonzero()[0]

    def _names_out(self, names_in: Array) -> list[str]:
        flagged = names_in[self.incomplete_features_] if self.add_indicator else ()
        return [*names_in[self._kept()], *(f"missingindicator_{name}" for name in flagged)]

    def _destination(self, table: Table, incomplete: Incomplete, *, copy: bool) -> Array:
        """Where the filled table goes: over the user's array, if that is allowed and possible."""
        writable = None if copy or self.add_indicator else incomplete.writable()
        if writable is None:
            return table.empty()
        table.check_finite()
        return writable

    def _arranged(self, filled: Array, incomplete: Incomplete) -> Array:
        """The filled table without the columns that are dropped, and with the indicators."""
        kept = self._kept()
        if len(kept) < filled.shape[1]:
            filled = filled[:, kept]
        if not self.add_indicator:
            return filled
        flags, width = incomplete.mask(self.incomplete_features_), len(kept)
        out = np.empty_like(filled, shape=(len(filled), width + flags.shape[1]))

        def join(rows: slice) -> None:
            out[rows, :width], out[rows, width:] = filled[rows], flags[rows]

        run(join, row_chunks(len(out), out.shape[1]))
        return out

    def _assembled(self, vectors: list[Array], incomplete: Incomplete, preferred: np.dtype[Any]) -> Any:
        """`_arranged` for separate filled columns. In a frame they keep types of their own."""
        source, dtype = incomplete.source, shared_dtype(vectors, preferred)
        if dtype.kind != "O" or source.library != self._output_library():
            return self._arranged(side_by_side(vectors, source.shape[0], dtype), incomplete)
        columns = {j: vectors[j] for j in self._kept().tolist()}
        if self.add_indicator:
            columns.update(enumerate(incomplete.mask(self.incomplete_features_).T, len(vectors)))
        return as_frame(columns, source)
