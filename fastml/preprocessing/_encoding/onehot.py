"""One indicator column a category."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from fastml._inputs.parameters import ARRAY_LIKE, BOOLEAN, CALLABLE, NONE, one_of
from fastml._inputs.tables import Source
from fastml._inputs.vectors import shown
from fastml._runtime.types import Array, Container, Data
from fastml._runtime.warn import warn
from fastml.preprocessing._encoding.base import CATEGORY_RULES, INFREQUENT, Encoder, Ranks, output_dtype
from fastml.preprocessing._encoding.categories import positions_among
from fastml.preprocessing._encoding.indicators import hot_codes, one_hot

_ALL_ZEROS = -1


class OneHotEncoder(Encoder):
    """Give each category a column that is 1 in its rows and 0 in all others.

    Missing values are a category of their own, the last.

    Parameters
    ----------
    categories : "auto" or list of array-like, default="auto"
        Each column's categories. "auto" takes those in the data, sorted, or in declared order for an
        ordered categorical. Listed numbers must ascend.
    drop : {"first", "if_binary"} or array-like, optional
        The category of each feature that gets no column: the first, the first of features with two,
        or the one listed for it.
    sparse_output : bool, default=True
        Whether the output is CSR or dense.
    dtype : dtype, default=np.float64
        The output's type.
    handle_unknown : {"error", "ignore", "infrequent_if_exist", "warn"}, default="error"
        What becomes of a value that `fit` did not see: an error; all zeros; the infrequent category,
        or all zeros if there is none; the same with a warning. With `drop`, the last three all warn.
    min_frequency : int or float, optional
        Categories with fewer rows than this count, or this fraction of the rows, are infrequent.
        A feature's infrequent categories are encoded as one, after the others.
    max_categories : int, optional
        The most categories that a feature keeps, the infrequent one included.
    feature_name_combiner : "concat" or callable, default="concat"
        Makes an output's name from the feature's name and the category. "concat" joins them with "_".

    Attributes
    ----------
    categories_ : list of ndarray
        Each feature's categories, infrequent ones included. NaN, last, stands for all missing values.
    infrequent_categories_ : list of ndarray or None
        Each feature's infrequent categories, if `min_frequency` or `max_categories` is set.
    feature_groups_ : list of str
        For each output column, the name of the input that it came from.
    drop_idx_ : ndarray or None
        For each feature, the position in `categories_` of the dropped category, or None.

    Examples
    --------
    >>> from fastml.preprocessing import OneHotEncoder
    >>> encoder = OneHotEncoder(sparse_output=False)
    >>> encoder.fit_transform([["red", 3], ["blue", 3], [None, 8]])
    array([[0., 1., 0., 1., 0.],
           [1., 0., 0., 1., 0.],
           [0., 0., 1., 0., 1.]])
    >>> encoder.get_feature_names_out().tolist()
    ['x0_blue', 'x0_red', 'x0_nan', 'x1_3', 'x1_8']
    >>> encoder.feature_groups_
    ['x0', 'x0', 'x0', 'x1', 'x1']
    """

    _rules = CATEGORY_RULES | {
        "drop": one_of("first", "if_binary") | ARRAY_LIKE | NONE,
        "sparse_output": BOOLEAN,
        "handle_unknown": one_of("error", "ignore", "infrequent_if_exist", "warn"),
        "feature_name_combiner": one_of("concat") | CALLABLE,
    }

    drop_idx_: Array | None

    def __init__(
        self,
        *,
        categories: Any = "auto",
        drop: Any = None,
        sparse_output: bool = True,
        dtype: DTypeLike = np.float64,
        handle_unknown: str = "error",
        min_frequency: float | None = None,
        max_categories: int | None = None,
        feature_name_combiner: str | Callable[[str, Any], str] = "concat",
    ) -> None:
        self.categories = categories
        self.drop = drop
        self.sparse_output = sparse_output
        self.dtype = dtype
        self.handle_unknown = handle_unknown
        self.min_frequency = min_frequency
        self.max_categories = max_categories
        self.feature_name_combiner = feature_name_combiner

    def fit(self, X: Data, y: Data = None) -> Self:
        """Find the categories of each column.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted transformer.
        """
        with self._fitting(X) as source:
            output_dtype(self.dtype)
            self._learn(source)
            self.drop_idx_ = None if self.drop is None else self._find_dropped(source)
        return self

    def transform(self, X: Data) -> Container:
        """Encode each value as indicator columns.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features_out)
            The indicators.
        """
        source, ranks = self._read(X), self._ranks()
        places, widths = self._places(ranks)
        to_pool = ranks.pooled & (self.handle_unknown in ("infrequent_if_exist", "warn"))
        fallbacks = np.full(len(widths), _ALL_ZEROS, np.int32)
        if self._infrequent is not None:
            fallbacks[ranks.features[self._infrequent]] = places[self._infrequent]
            fallbacks[~to_pool] = _ALL_ZEROS
        lookup = self._lookup(source, ranks, places.astype(np.int32), fallbacks)
        out = one_hot(lookup.of_rows, source.shape[0], widths, self.dtype, sparse=self.sparse_output)
        self._refuse_unseen(source, lookup)
        if lookup.unseen.any() and (self.handle_unknown == "warn" or self.drop_idx_ is not None):
            warn(_unseen_warning(source, lookup.unseen, to_pool))
        return out

    def inverse_transform(self, X: Data) -> Array:
        """Give the category with the largest entry in each feature's columns.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features_out)
            Output of `transform`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The categories. All zeros give the dropped one, or else None if unknown values are allowed.
        """
        self._check_fitted()
        ranks = self._ranks()
        places, widths = self._places(ranks)
        found = hot_codes(self._read_output(X, widths.sum()).numbers(), widths)
        return self._decode(found, ranks, places, None if self.handle_unknown == "error" else _ALL_ZEROS)

    def _find_dropped(self, source: Source) -> Array:
        ranks = self._ranks()
        if isinstance(self.drop, str):
            firsts = np.flatnonzero(ranks.codes == 0)
            dropped = firsts[np.searchsorted(firsts, ranks.bounds[:-1])] - ranks.bounds[:-1]
            return np.where((self.drop == "first") | (ranks.n_codes == 2), dropped, np.array(None))
        if len(self.drop) != len(self.categories_):
            raise ValueError(
                f"drop must name one category for each of the {len(self.categories_)} columns, "
                f"but its length is {len(self.drop)}."
            )
        positions = []
        for j, (value, listed) in enumerate(zip(self.drop, self.categories_)):
            position = positions_among(np.fromiter([value], object), listed)[0]
            if position < 0:
                raise ValueError(f"{source.label(j)} has no category {shown(value)} to drop.")
            if self._infrequent is not None and self._infrequent[ranks.bounds[j] + position]:
                raise ValueError(f"{source.label(j)} cannot drop {shown(value)}, which is infrequent.")
            positions.append(int(position))
        return np.array(positions, object)

    def _places(self, ranks: Ranks) -> tuple[Array, Array]:
        """Each category's column among its feature's, and how many columns each feature has."""
        if self.drop_idx_ is None:
            return ranks.codes, ranks.n_codes
        drops = np.not_equal(self.drop_idx_, np.array(None))
        dropped, positions = ranks.n_codes.copy(), self.drop_idx_[drops].astype(np.int64)
        sizes = np.diff(ranks.bounds)
        if len(drops) != len(sizes) or ((positions < 0) | (positions >= sizes[drops])).any():
            raise ValueError("drop_idx_ must hold a position in categories_, or None, for each column.")
        dropped[drops] = ranks.codes[ranks.bounds[:-1][drops] + positions]
        above = ranks.codes - dropped[ranks.features]
        return np.where(above == 0, _ALL_ZEROS, ranks.codes - (above > 0)), ranks.n_codes - drops

    def _widths(self) -> Array:
        return self._places(self._ranks())[1]

    def _names_out(self, names_in: Array) -> Array:
        ranks = self._ranks()
        places, widths = self._places(ranks)
        kept = places != _ALL_ZEROS
        labels = np.fromiter((category for listed in self.categories_ for category in listed), object)
        if self._infrequent is not None:
            labels[self._infrequent] = INFREQUENT
        by_column = np.empty(widths.sum(), object)
        by_column[((widths.cumsum() - widths)[ranks.features] + places)[kept]] = labels[kept]
        combine = self.feature_name_combiner if callable(self.feature_name_combiner) else "{}_{!s}".format
        names = np.fromiter(map(combine, names_in.repeat(widths), by_column), object)
        for name in names:
            if not isinstance(name, str):
                raise TypeError(f"feature_name_combiner must return a string, but it returned {name!r}.")
        return names


def _unseen_warning(source: Source, unseen: Array, to_pool: Array) -> str:
    fates = {"the infrequent category": unseen & to_pool, "all zeros": unseen & ~to_pool}
    return " ".join(
        f"Unknown categories in columns {[source.names[j] if source.names else j for j in columns]} "
        f"are encoded as {fate}."
        for fate, mask in fates.items()
        if (columns := np.flatnonzero(mask).tolist())
    )
