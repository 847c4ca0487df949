"""What the encoders of tables share: finding categories, pooling rare ones, and looking values up.

Whatever is known of each category lies in one flat array, feature after feature, so that a wide
table costs no loop over its columns.
"""

from itertools import pairwise
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fastml._base.transformer import Transformer
from fastml._inputs.parameters import NONE, instance, integer, one_of, real
from fastml._inputs.tables import Source
from fastml._inputs.vectors import shown
from fastml._primitives.arrays.take import bounds_of
from fastml._primitives.counting.column_categories import CategoryLookup
from fastml._runtime.arrays import as_objects
from fastml._runtime.types import Array
from fastml.preprocessing._encoding.categories import (
    as_keys,
    concatenate_exactly,
    find_categories,
    positions_among,
    read_categories,
    take_categories,
    value_at,
)

INFREQUENT = "infrequent_sklearn"

CATEGORY_RULES = {
    "categories": one_of("auto") | instance("a list with each column's categories", list),
    "min_frequency": integer(1) | real(0, 1, "neither") | NONE,
    "max_categories": integer(1) | NONE,
}
MARKER = instance("an integer or NaN", Integral, float)
# For the encoders that write a category's rank, and `unknown_value` for any other value.
RANK_RULES = CATEGORY_RULES | {
    "handle_unknown": one_of("error", "use_encoded_value"),
    "unknown_value": MARKER | NONE,
}


class Ranks(NamedTuple):
    """The categories, numbered within each feature. Infrequent ones share the last number."""

    bounds: Array  # where each feature's categories begin and end
    features: Array  # by category
    codes: Array  # by category; -1 for a missing value that is given no rank
    n_codes: Array  # by feature
    pooled: Array  # by feature: whether it has infrequent categories


class Encoder(Transformer):
    """A transformer that gives each category of each column an output."""

    _preserves_dtype = ("float64",)
    # Whether missing values are ranked, and may be infrequent, like any other category.
    _ranks_missing: ClassVar[bool] = True

    categories: Any
    handle_unknown: str
    min_frequency: float | None
    max_categories: int | None

    categories_: list[Array]
    _infrequent: Array | None  # by category

    @property
    def infrequent_categories_(self) -> list[Array | None]:
        """Each feature's infrequent categories, or None if it has none."""
        self._check_fitted()
        if self._infrequent is None:
            raise AttributeError("infrequent_categories_ needs min_frequency or max_categories to be set.")
        masks = [self._infrequent[start:stop] for start, stop in pairwise(self._ranks().bounds)]
        return [listed[mask] if mask.any() else None for listed, mask in zip(self.categories_, masks)]

    @property
    def feature_groups_(self) -> list[str]:
        """For each output column, the name of the input that it came from."""
        return list(self._names_in().repeat(self._widths()))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags

    @property
    def _pools(self) -> bool:
        """Whether infrequent categories are to share one output."""
        return self.min_frequency is not None or self.max_categories is not None

    def _widths(self) -> Array:
        """How many output columns each feature has."""
        return np.ones(len(self.categories_), np.int64)

    def _learn(self, source: Source) -> None:
        self.categories_, counts = find_categories(source)
        if self.categories != "auto":
            self.categories_, counts = self._listed_categories(source, counts)
        self._infrequent = None
        if self._pools:
            self._infrequent = self._find_infrequent(counts, source.shape[0])

    def _listed_categories(self, source: Source, found_counts: Array) -> tuple[list[Array], Array]:
        """The user's categories and their counts, in place of those found in the data."""
        if len(self.categories) != source.shape[1]:
            raise ValueError(
                f"categories must hold one list for each of the {source.shape[1]} columns, "
                f"but its length is {len(self.categories)}."
            )
        categories, counts, start = [], [], 0
        for j, (listed, found) in enumerate(zip(self.categories, self.categories_)):
            given = read_categories(listed, found, source.label(j))
            positions = positions_among(found, given)
            known = positions >= 0
            if self.handle_unknown == "error" and not known.all():
                value = shown(found[known.argmin()])
                raise ValueError(
                    f"{source.label(j)} holds {value}, which is not among its listed categories."
                )
            categories.append(given)
            counts.append(np.zeros(len(given), np.int64))
            counts[j][positions[known]] = found_counts[start : start + len(found)][known]
            start += len(found)
        return categories, np.concatenate(counts)

    def _find_infrequent(self, counts: Array, n_rows: int) -> Array:
        bounds, features, codes, *_ = self._ranks()
        ranked = codes >= 0
        least = self.min_frequency or 0
        # Shares are compared, since a product can round up past a whole number, as 0.07 * 100 does.
        infrequent = ranked & ((counts if isinstance(least, Integral) else counts / n_rows) < least)
        if self.max_categories is not None:
            # The pool takes one of the places. Of equally common categories, the later ones stay.
            too_many = np.add.reduceat(ranked & ~infrequent, bounds[:-1]) >= self.max_categories
            places = np.empty(len(counts), np.int64)
            order = np.lexsort((np.where(ranked, counts, -1), features))
            places[order] = bounds[1:][features] - np.arange(len(counts))
            infrequent |= ranked & too_many[features] & (places >= self.max_categories)
        return infrequent

    def _ranks(self) -> Ranks:
        sizes = np.fromiter(map(len, self.categories_), np.int64)
        if len(sizes) != self.n_features_in_ or not sizes.all():
            raise ValueError(
                f"categories_ must list the categories of each of the {self.n_features_in_} columns."
            )
        if self._infrequent is not None and len(self._infrequent) != sizes.sum():
            raise ValueError("categories_ has changed since the infrequent ones were found. Fit again.")
        bounds, features = bounds_of(sizes), np.arange(len(sizes)).repeat(sizes)
        infrequent = np.zeros(len(features), bool) if self._infrequent is None else self._infrequent
        frequent = ~infrequent
        if not self._ranks_missing:
            frequent[bounds[1:] - 1] &= [listed[-1] == listed[-1] for listed in self.categories_]
        if frequent[frequent.argmin()]:  # all are
            codes = np.arange(len(features)) - bounds[features]
            return Ranks(bounds, features, codes, sizes, np.zeros(len(sizes), bool))
        before = bounds_of(frequent)
        n_frequent = before[bounds[1:]] - before[bounds[:-1]]
        codes = np.where(frequent, before[:-1] - before[bounds[:-1]][features], -1)
        codes[infrequent] = n_frequent[features[infrequent]]
        pooled = np.logical_or.reduceat(infrequent, bounds[:-1])
        return Ranks(bounds, features, codes, n_frequent + pooled, pooled)

    def _lookup(self, source: Source, ranks: Ranks, outputs: Array, fallbacks: Array) -> CategoryLookup:
        """The table with each category replaced by its output, and any other value by its column's."""
        return CategoryLookup(*as_keys(source, self.categories_), ranks.bounds, outputs, fallbacks)

    def _refuse_unseen(self, source: Source, lookup: CategoryLookup) -> None:
        if self.handle_unknown == "error" and lookup.unseen.any():
            row, j = lookup.first_unseen()
            raise ValueError(
                f"{source.label(j)} holds {shown(value_at(source.columns()[j], row))} at row {row}, an "
                "unknown category: it was not seen in fit. Set handle_unknown to encode such values."
            )

    def _labels(self) -> Array:
        """What each category is called in the output."""
        labels = np.concatenate([as_objects(listed) for listed in self.categories_])
        if self._infrequent is not None:
            labels[self._infrequent] = INFREQUENT
        return labels

    def _decode(self, found: Array, ranks: Ranks, outputs: Array, unknown: float | None) -> Array:
        """The categories whose `outputs` are `found`, and None where only `unknown` explains a value."""
        bounds, positions = ranks.bounds, np.arange(len(outputs), dtype=np.int32)
        if unknown is not None:
            outputs = np.insert(outputs, bounds[:-1], unknown)
            positions = np.insert(positions, bounds[:-1], -1)
            bounds = bounds + np.arange(len(bounds))
        lookup = CategoryLookup(found, outputs, bounds, positions, np.full(found.shape[1], -1, np.int32))
        chosen = lookup.whole()
        if lookup.unseen.any():
            row, j = lookup.first_unseen()
            raise ValueError(f"Row {row} of X is not the code of any category of {self._names_in()[j]!r}.")
        if unknown is not None and chosen.min() < 0:
            return np.append(self._labels(), np.array([None]))[chosen]
        labels = self._labels() if ranks.pooled.any() else concatenate_exactly(self.categories_)
        return take_categories(labels, chosen)


def output_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """The `dtype` parameter, which must name a type of real numbers."""
    chosen = np.dtype(dtype)
    if chosen.kind not in "biuf" or chosen.itemsize > 8:
        raise ValueError(f"dtype must be a boolean, integer or float type of up to 64 bits, got {chosen}.")
    return chosen


def check_fits(value: float, what: str, dtype: np.dtype[Any]) -> None:
    """Raise unless `dtype` holds `value` exactly."""
    try:
        with np.errstate(over="ignore"):
            stored = dtype.type(value).item()
    except (OverflowError, ValueError):
        stored = None
    if stored != value and not (value != value and dtype.kind == "f"):
        raise ValueError(f"{what} is {value}, which dtype {dtype} cannot hold. Choose another dtype.")


def rank_dtype(dtype: DTypeLike, handle_unknown: str, unknown_value: Any) -> np.dtype[Any]:
    """`output_dtype`, if `unknown_value` is given exactly when it is needed, and can be written."""
    dtype = output_dtype(dtype)
    if handle_unknown != "use_encoded_value":
        if unknown_value is not None:
            raise TypeError(f"unknown_value={unknown_value} needs handle_unknown='use_encoded_value'.")
    elif isinstance(unknown_value, Integral) or unknown_value != unknown_value:
        check_fits(unknown_value, "unknown_value", dtype)
    else:
        raise TypeError(f"'use_encoded_value' needs an integer or NaN as unknown_value, got {unknown_value}.")
    return dtype
