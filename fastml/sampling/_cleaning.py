"""Removing rows that look wrong: noisy labels and extreme values."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy.stats import mode
from sklearn.base import clone
from sklearn.neighbors import NearestNeighbors

from fastml._inputs.columns import read_column
from fastml._inputs.parameters import BOOLEAN, NONE, having, instance, integer, one_of, real
from fastml._inputs.rows import take_rows
from fastml._inputs.tables import Source
from fastml._inputs.vectors import shown
from fastml._primitives.arrays.table import SparseTable, Table
from fastml._primitives.counting.factorize import count_codes
from fastml._primitives.shuffling.strata import Strata
from fastml._runtime.pool import row_chunks, run, thread_count, threads
from fastml._runtime.types import Array, Container, Data
from fastml._runtime.warn import warn
from fastml.sampling._outlier_bounds import quartile_fences, rows_outside, z_score_fences
from fastml.sampling._sampler import Sampler, read_target
from fastml.sampling._strategy import by_name, codes_of, named_classes, read_several_classes

_FENCES = {"iqr": quartile_fences, "zscore": z_score_fences}
_TREE_COLUMNS = 15  # as scikit-learn chooses
_QUERY_ROWS = 1 << 12


def _spare_whole_classes(keep: Array, classes: Strata, owner: str) -> None:
    """Keep, with a warning, all the rows of any class that would otherwise have none."""
    lost = count_codes(classes.codes[keep], len(classes)) == 0
    if lost.any():
        keep |= lost[classes.codes]
        warn(
            f"{owner} would remove every row of {lost.sum()} class(es), such as "
            f"{shown(classes.labels[lost.argmax()])}, so it keeps their {classes.counts[lost].sum()} rows."
        )


class EditedNearestNeighbours(Sampler):
    """Remove the rows whose nearest neighbours disagree with their label (Wilson's editing).

    A class that would lose every row is kept whole, with a warning. Distances need numbers on
    comparable scales, with none missing.

    Parameters
    ----------
    sampling_strategy : str or list, default="auto"
        The classes to clean: a list of labels, "majority", "not majority", "all", or "not minority",
        which "auto" means.
    n_neighbors : int or neighbour search, default=3
        How many other rows judge a row. A search such as `NearestNeighbors` sets the metric too; as in
        imbalanced-learn, its own `n_neighbors` includes the row itself.
    kind_sel : {"all", "mode"}, default="all"
        Whether all the neighbours must have the row's label, or it must be their most common one.
    n_jobs : int, optional
        The threads of the search. By default, as many as fastml uses.

    Attributes
    ----------
    sample_indices_ : ndarray
        The position of each returned row, class by class.

    References
    ----------
    D. L. Wilson, "Asymptotic properties of nearest neighbor rules using edited data", IEEE Transactions
    on Systems, Man, and Cybernetics 2(3), 1972.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [10], [11], [12], [13]], [0, 0, 0, 0, 1, 1, 0, 1]
    >>> EditedNearestNeighbours().fit(X, y).sample_indices_
    array([0, 1, 2, 3, 4, 5, 7])
    """

    _rules = {
        "sampling_strategy": by_name("majority") | instance("a list", list),
        "n_neighbors": integer(1) | having("fit", "kneighbors", "n_neighbors"),
        "kind_sel": one_of("all", "mode"),
        "n_jobs": integer() | NONE,
    }
    _sampling_type = "clean-sampling"

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        n_neighbors: Any = 3,
        kind_sel: str = "all",
        n_jobs: int | None = None,
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.n_neighbors = n_neighbors
        self.kind_sel = kind_sel
        self.n_jobs = n_jobs

    def _pick(self, X: Data, y: Data, n_rows: int) -> tuple[Array, dict[str, Any]]:
        classes, strategy = read_several_classes(y), self.sampling_strategy
        if isinstance(strategy, str):
            chosen = named_classes("not minority" if strategy == "auto" else strategy, classes)
        else:
            chosen = np.isin(np.arange(len(classes)), codes_of(strategy, classes))
        search, points = self._fit_search(Source(X).numbers())
        judged, keep = chosen[classes.codes].nonzero()[0], np.ones(n_rows, bool)

        def judge(chunk: slice) -> None:
            rows = judged[chunk]
            label, votes = classes.codes[rows, None], classes.codes[_other_rows(search, points, rows)]
            if self.kind_sel == "mode":
                votes = mode(votes, axis=1, keepdims=True).mode
            keep[rows] = (votes == label).all(axis=1)

        # A tree is searched on one thread, whereas brute force brings its own.
        on_tree = type(search) is NearestNeighbors and search.algorithm == "kd_tree"
        with threads(thread_count() if on_tree and self.n_jobs is None else 1):
            run(judge, row_chunks(len(judged), values=_QUERY_ROWS))
        _spare_whole_classes(keep, classes, type(self).__name__)
        by_class, _ = classes.sorted_rows()
        return by_class[keep[by_class]], {}

    def _fit_search(self, table: Table | SparseTable) -> tuple[Any, Container]:
        table.check_finite(nan_ok=False)
        points: Container = table.matrix.tocsr() if isinstance(table, SparseTable) else table.by_row()
        if hasattr(self.n_neighbors, "fit"):
            search = clone(self.n_neighbors)
        else:
            search = NearestNeighbors(n_neighbors=self.n_neighbors + 1, n_jobs=self.n_jobs)
            if isinstance(table, Table):
                search.algorithm = "kd_tree" if table.shape[1] <= _TREE_COLUMNS else "auto"
                # The search expands squared distances, which a large offset would cancel to noise.
                middle = np.sort(points[:: len(points) // 101 + 1], axis=0)
                points = np.subtract(points, middle[len(middle) // 2], dtype=np.float64)
        if not 2 <= search.n_neighbors <= table.shape[0]:
            raise ValueError(
                f"Cannot judge each of {table.shape[0]} rows by {search.n_neighbors - 1} other rows."
            )
        return search.fit(points), points


def _other_rows(search: Any, points: Container, rows: Array) -> Array:
    """The nearest neighbours of some rows. Among duplicates a row may come anywhere, or not at all."""
    found = search.kneighbors(points[rows], return_distance=False)
    itself = found == rows[:, None]
    itself[:, -1] |= ~itself.any(axis=1)
    return found[~itself].reshape(len(rows), -1)


class OutlierRemover(Sampler):
    """Remove the rows that have an extreme value in any numeric column. `y` is optional.

    Missing values, text, categories and dates are not judged. Nor, with "iqr", is a column whose
    quartiles are equal, or, with "zscore", a column of zeros and ones.

    Parameters
    ----------
    method : {"iqr", "zscore"}, default="iqr"
        Whether the fences stand `threshold` interquartile ranges beyond the quartiles, or `threshold`
        standard deviations from the mean. A value on a fence stays.
    threshold : float, default=3.0
        How far out the fences stand. With "iqr", 1.5 also removes mild outliers.
    keep_classes : bool, default=True
        Whether a class of `y` that would lose every row is kept whole, with a warning. A `y` with
        fractions has no classes; turn this off for a quantity in whole numbers.

    Attributes
    ----------
    sample_indices_ : ndarray
        The position of each returned row, in order.
    lower_, upper_ : ndarray of shape (n_features,)
        The fences; infinite for a column that is not judged.

    Examples
    --------
    >>> OutlierRemover().fit_resample([[21], [22], [26], [30], [400]], [0, 1, 0, 1, 0])
    ([[21], [22], [26], [30]], [0, 1, 0, 1])
    """

    _rules = {"method": one_of(*_FENCES), "threshold": real(0), "keep_classes": BOOLEAN}
    _requires_y = False

    def __init__(self, method: str = "iqr", *, threshold: float = 3.0, keep_classes: bool = True) -> None:
        self.method = method
        self.threshold = threshold
        self.keep_classes = keep_classes

    def _pick(self, X: Data, y: Data, n_rows: int) -> tuple[Array, dict[str, Any]]:
        source = Source(X)
        table, numeric = _numeric_columns(source)
        lower, upper = np.full(source.shape[1], -np.inf), np.full(source.shape[1], np.inf)
        lower[numeric], upper[numeric] = fences = _FENCES[self.method](table, self.threshold)
        keep = ~rows_outside(table, *fences)
        if self.keep_classes and y is not None and not keep.all():
            _spare_labelled_classes(keep, y, type(self).__name__)
        if not keep.any():
            raise ValueError(
                f"Each of the {n_rows} rows is outside the fences in one of its {table.shape[1]} numeric "
                f"columns. Raise the threshold from {self.threshold}."
            )
        return keep.nonzero()[0], {"lower_": lower, "upper_": upper}


def _numeric_columns(source: Source) -> tuple[Table | SparseTable, slice | list[int]]:
    """The table of the numeric columns, and their positions."""
    if source.sparse or source.matrix() is not None:
        return source.numbers(), slice(None)
    columns = source.columns()
    numeric = [j for j, c in enumerate(columns) if c.categories is None and c.values.dtype.kind in "biuf"]
    if not numeric:
        raise ValueError(f"None of the {len(columns)} columns of X is numeric, so no row can be an outlier.")
    names = [source.names[j] if source.names else str(j) for j in numeric]
    vectors = [(columns[j].values, columns[j].mask) for j in numeric]
    return Table.of_columns(vectors, names=names), numeric


def _spare_labelled_classes(keep: Array, y: Data, owner: str) -> None:
    """`_spare_whole_classes` for the rows that have a label, unless `y` is a quantity."""
    labelled: slice | Array = slice(None)
    with suppress(ValueError):  # several columns
        if (missing := read_column(y, "y").missing()) is not None:
            if missing.all():
                return
            y = take_rows(y, labelled := np.flatnonzero(~missing))
    try:
        classes = read_target(y)
    except ValueError:
        return
    kept = keep[labelled]
    _spare_whole_classes(kept, classes, owner)
    keep[labelled] = kept
