"""Naive Bayes from per-class summaries, on those columns that say more about the class than chance does.

A model that has memorised its rows would give them back their own labels: through a column of
identifiers, say, or through thousands of columns of noise. So a column must earn its place by a
likelihood-ratio test, and a category must have been seen more than once.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from fastml._primitives.arrays.table import Table
from fastml._primitives.counting.modes import Pairs
from fastml._primitives.moments.moments import ColumnMoments
from fastml._runtime.jit import kernel
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import row_chunks
from fastml._runtime.types import Array

_LEAST_VARIANCE = 1e-9  # within a class, as a share of the column's
_SCORES_AT_ONCE = 1 << 18


class NaiveBayes(NamedTuple):
    log_priors: Array
    columns: Array  # the numeric columns that count
    means: Array  # (columns, classes)
    sharpness: Array  # one over the standard deviation
    log_shares: dict[int, Array]  # by coded column: (classes, categories + 1), the last for missing

    def fits(self, n_classes: int, n_columns: int) -> bool:
        """Whether the arrays agree with each other, and with a table of this many columns."""
        return (
            self.log_priors.shape == (n_classes or 1,)
            and self.means.shape == self.sharpness.shape == (len(self.columns), n_classes)
            and bool(((self.columns >= 0) & (self.columns < n_columns)).all())
        )

    def predict(self, table: Table, rows: slice) -> Array:
        """The likeliest class of some rows, from the values that they have."""
        n_classes, lines = len(self.log_priors), table.by_column(rows)
        best = np.zeros(lines.shape[1], np.intp)
        for part in row_chunks(len(best), n_classes, _SCORES_AT_ONCE):
            scores = self.log_priors[:, None].repeat(part.stop - part.start, axis=1)
            _add_gaussian_evidence(lines, part.start, self.columns, self.means, self.sharpness, scores)
            for j, log_shares in self.log_shares.items():
                scores += log_shares.take(np.fmax(lines[j, part], -1).astype(np.intp), axis=1)
            _best_classes(scores, best[part])
        return best


def fit_bayes(class_sizes: Array, moments: ColumnMoments, coded: dict[int, Pairs]) -> NaiveBayes:
    """From each class's moments and, for the `coded` columns, the counts of (class, category) pairs."""
    counts, n_columns = moments.weight, moments.weight.shape[1]
    with np.errstate(all="ignore"):  # an empty or constant column gets a NaN statistic, and fails the test
        origin = np.fmax.reduce(moments.mean, axis=0)
        means, m2 = np.where(counts, moments.mean_from(origin), 0), np.where(counts, moments.m2, 0)
        n_observed = counts.sum(axis=0)
        centre = (counts * means).sum(axis=0) / n_observed
        within = m2.sum(axis=0) / n_observed
        total = within + (counts * (means - centre) ** 2).sum(axis=0) / n_observed
        # One imagined row of the pooled variance steadies a small class. An absent one looks like all.
        variances = np.where(counts, (m2 + within) / (counts + 1), total) + _LEAST_VARIANCE * total
        statistic = (counts * np.log(total / variances)).sum(axis=0)
    telling = _beats_chance(statistic, 2 * (np.count_nonzero(counts, axis=0) - 1), n_columns)
    telling[list(coded)] = False
    log_shares = {j: _log_shares(pairs, len(class_sizes), n_columns) for j, pairs in coded.items()}
    return NaiveBayes(
        np.log(class_sizes / class_sizes.sum()),
        telling.nonzero()[0],
        np.where(counts, moments.mean, origin + centre).T[telling].copy(),
        1 / np.sqrt(variances.T[telling]).copy(),
        {j: table for j, table in log_shares.items() if table is not None},
    )


def _beats_chance(statistic: Array, freedom: Array, n_columns: int) -> Array:
    """Akaike's criterion, made stricter until less than one column of noise is expected to pass."""
    distinct, places = np.unique(np.maximum(freedom, 1), return_inverse=True)
    bars = np.maximum(2 * distinct, chdtri(distinct, 0.5 / n_columns))
    return (freedom > 0) & (statistic > bars[places])


def _log_shares(pairs: Pairs, n_classes: int, n_columns: int) -> Array | None:
    """Each category's log share of each class, with Laplace's smoothing; None if they differ by chance."""
    repeated = np.bincount(pairs.codes, pairs.counts) > 1
    classes, codes, counts = (part[repeated[pairs.codes]] for part in pairs)
    by_class, by_category = np.bincount(classes, counts, n_classes), np.bincount(codes, counts)
    statistic = 2 * (counts * np.log(counts / by_class[classes] / by_category[codes] * counts.sum())).sum()
    freedom = max(int(np.count_nonzero(by_class)) - 1, 0) * (repeated.sum() - 1)
    if not _beats_chance(np.array([statistic]), np.array([freedom]), n_columns)[0]:
        return None
    refuse_oversize(24 * n_classes * len(repeated), f"A table of {n_classes:,} x {len(repeated):,} counts")
    table = np.ones((n_classes, len(repeated) + 1))
    table[classes, codes] += counts
    return np.where(np.append(repeated, False), np.log(table / (by_class + repeated.sum())[:, None]), 0)


@kernel(fastmath={"contract"})
def _add_gaussian_evidence(
    lines: Array, start: int, columns: Array, means: Array, inverse_stds: Array, scores: Array
) -> None:
    """Add log densities, up to a constant, to `scores[class, row]` for the rows from `start` on.

    `lines` is (columns, rows). A missing value adds nothing.
    """
    for c in range(len(scores)):
        class_scores = scores[c]
        for term in range(len(columns)):
            values = lines[columns[term], start : start + len(class_scores)]
            mean, factor = means[term, c], inverse_stds[term, c]
            height = np.log(factor)
            for i in range(len(values)):
                deviation = (values[i] - mean) * factor
                evidence = height - 0.5 * deviation * deviation
                class_scores[i] += evidence if evidence == evidence else 0.0


@kernel
def _best_classes(scores: Array, best: Array) -> None:
    """The first class with each row's highest score. `best` starts at zero; `scores[0]` is overwritten."""
    top = scores[0]
    for c in range(1, len(scores)):
        class_scores = scores[c]
        for i in range(len(best)):
            higher = class_scores[i] > top[i]
            best[i] = c if higher else best[i]
            top[i] = class_scores[i] if higher else top[i]
