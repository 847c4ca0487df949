"""Bins whose edges are given."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from fastml._inputs.parameters import ARRAY_LIKE, NONE, instance
from fastml._inputs.tables import Source
from fastml._inputs.vectors import read_numbers
from fastml._runtime.types import Array, Data
from fastml.preprocessing._binning.base import OUTPUT_RULES, Discretizer
from fastml.preprocessing._binning.bins import Bins

_PER_COLUMN = ARRAY_LIKE | instance("a dict", Mapping)


class FixedBinsDiscretizer(Discretizer):
    """Cut each column at given edges, into bins that may have names.

    A value on an edge is in the upper bin, and one beyond the ends in the end bin.

    Parameters
    ----------
    edges : list of numbers, list of such lists, or dict of them
        Increasing edges, both ends included; the ends may be infinite. One list serves all columns.
        A dict has an entry for every column, by name or position.
    labels : list of str, list of such lists, or dict of them, optional
        The names of the bins, which name the one-hot columns. A column may have None or no entry.
    encode : {"onehot", "onehot-dense", "ordinal"}, default="onehot"
        A column for each bin, sparse or dense, or the number of the bin from 0.
    dtype : {np.float32, np.float64}, optional
        Of the output. By default float32 for float32 input, and otherwise float64.
    missing_bin : bool, default=False
        Give missing values a bin after the last. Otherwise they stay NaN, or all zeros if one-hot.

    Attributes
    ----------
    bin_edges_ : ndarray of shape (n_features,)
        The array of edges of each column, both ends included.
    n_bins_ : ndarray of shape (n_features,)
        The number of bins in each column, without the one for missing values.
    bin_labels_ : list of length n_features
        The list of names of each column's bins, or None.

    Examples
    --------
    >>> from fastml.preprocessing import FixedBinsDiscretizer
    >>> bins = FixedBinsDiscretizer([0, 30, 60, 120], labels=["young", "middle-aged", "senior"])
    >>> bins.fit_transform([[18], [60]]).toarray()
    array([[1., 0., 0.],
           [0., 0., 1.]])
    >>> bins.get_feature_names_out(["age"])
    array(['age_young', 'age_middle-aged', 'age_senior'], dtype=object)
    """

    _rules = {**OUTPUT_RULES, "edges": _PER_COLUMN, "labels": _PER_COLUMN | NONE}

    def __init__(
        self,
        edges: Any,
        *,
        labels: Any = None,
        encode: str = "onehot",
        dtype: type | None = None,
        missing_bin: bool = False,
    ) -> None:
        self.edges = edges
        self.labels = labels
        self.encode = encode
        self.dtype = dtype
        self.missing_bin = missing_bin

    def fit(self, X: Data, y: Data = None) -> Self:
        """Match the edges and labels to the columns.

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
            source.dense().check_finite()
            given = _each_column(self.edges, "edges", source)
            read: dict[int, Array] = {}  # columns that share a list share its check
            for j, edges in enumerate(given):
                if id(edges) not in read:
                    read[id(edges)] = _read_edges(edges, source.label(j))
            self._keep(Bins.of([read[id(edges)] for edges in given]))
            self.bin_labels_ = [
                None if labels is None else _read_labels(labels, self.n_bins_[j], source.label(j))
                for j, labels in enumerate(_each_column(self.labels, "labels", source))
            ]
        return self

    def _bin_names(self, column: int) -> Sequence[Any]:
        return self.bin_labels_[column] or super()._bin_names(column)


def _each_column(given: Any, parameter: str, source: Source) -> list[Any]:
    """A parameter's entry for each column, or None where it has none."""
    n_columns = source.shape[1]
    if isinstance(given, Mapping):
        names: Sequence[Any] = source.names or range(n_columns)
        if unknown := given.keys() - {*names, *range(n_columns)}:
            raise ValueError(
                f"{parameter} has an entry for {min(unknown, key=str)!r}, which is not a column of X."
            )
        return [given.get(name, given.get(j)) for j, name in enumerate(names)]
    if given is None or not any(map(ARRAY_LIKE.allows, given)):
        return [given] * n_columns
    if len(given) != n_columns:
        raise ValueError(f"{parameter} has {len(given)} lists, but X has {n_columns} columns.")
    return list(given)


def _read_edges(given: Any, column: str) -> Array:
    if not ARRAY_LIKE.allows(given) or len(given) < 2:
        raise ValueError(f"{column} needs at least two edges, got {given!r}.")
    edges = read_numbers(given, "edges").astype(np.float64)
    rising = edges[1:] > edges[:-1]
    if not rising.all():
        before, after = edges[rising.argmin() :][:2]
        raise ValueError(f"{column} needs increasing edges, but {after} follows {before}.")
    return edges


def _read_labels(given: Any, n_bins: int, column: str) -> list[str]:
    labels = [str(label) for label in given] if ARRAY_LIKE.allows(given) else []
    if not len(labels) == len(set(labels)) == n_bins:
        raise ValueError(f"{column} has {n_bins} bins, so it needs {n_bins} different labels, got {given!r}.")
    return labels
