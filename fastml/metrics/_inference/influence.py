"""Variances from each row's influence on a figure: what clusters and paired tests need."""

import numpy as np

from fastml._primitives.counting.factorize import count_codes, factorize
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.summary import Summary
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array
from fastml.metrics._inference.intervals import Clustering, influence_scale


def auc_influence(placements: Array, rows: Rows, summary: Summary, slices: Array | None = None) -> Array:
    """Turn placements, in place, into terms whose squares add up to DeLong's variance in each slice."""
    with np.errstate(all="ignore"):  # a slice of one class has no AUC
        mean = summary.misranked / summary.weight.prod(axis=0)
        scale = influence_scale(summary.weight, summary.squared_weight).T.ravel()

    def convert(part: slice) -> None:
        own, number = placements[part], 0 if slices is None else slices[part].astype(np.intp)
        with np.errstate(invalid="ignore"):
            np.subtract(mean[number], own, out=own)
            own *= scale.take(np.add(rows.positives(part), 2 * number))
            if rows.weights is not None:
                own *= rows.weights[part]

    run(convert, row_chunks(len(rows), values=1 << 15))
    return placements


def auc_shares(rows: Rows, negatives: Array | float, positives: Array | float) -> Array:
    """Each row's weight in an AUC, given that of either class in its slice."""
    with np.errstate(all="ignore"):
        return (1 if rows.weights is None else rows.weights) / np.where(
            rows.positives(), positives, negatives
        )


class Clusters:
    """Rows that belong together, given as a code for each row. Slices cut clusters in pieces."""

    def __init__(self, groups: Array, slices: Array | None = None, n_slices: int = 1) -> None:
        self._n_slices, n_groups = n_slices, int(groups.max()) + 1
        if slices is None:
            self._codes, self._slice_of = groups, np.zeros(n_groups, np.int8)
        else:
            pairs, self._codes = factorize(slices.astype(np.int64) * n_groups + groups)
            self._slice_of = pairs // n_groups

    def of_rows(self, by_slice: Array) -> Array:
        """Each row's entry of an array that has one for each slice."""
        return by_slice if self._n_slices == 1 else by_slice[self._slice_of[self._codes]]

    def count(self, weights: Array) -> float:
        """The effective number of clusters in all, given the rows' weights."""
        mass = count_codes(self._codes, len(self._slice_of), weights)
        return float(mass.sum() ** 2 / (np.square(mass).sum() or 1))

    def clustering(self, influence: Array, weights: Array) -> Clustering:
        """From each row's influence on a figure and its weight in it, which is 0 if it plays no part."""

        def by_cluster(values: Array) -> Array:
            return count_codes(self._codes, len(self._slice_of), values)

        def by_slice(values: Array) -> Array:
            return count_codes(self._slice_of, self._n_slices, values)

        mass = by_cluster(weights)
        squared_mass = by_slice(mass**2)
        with np.errstate(all="ignore"):
            count = by_slice(mass) ** 2 / squared_mass
            variance = by_slice(by_cluster(influence) ** 2) * count / np.fmax(count - 1, 1)
            return Clustering(variance, count, squared_mass / by_slice(by_cluster(weights**2)))
