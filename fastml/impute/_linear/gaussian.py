"""A multivariate Gaussian: fitting it to rows with gaps, and what it expects in them."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from fastml._primitives.moments.covariance import Covariance, covariance, row_blocks
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import run, scaled_size
from fastml._runtime.types import Array
from fastml.impute._linear.gaussian_kernels import expect_gaps

# Collinear columns get this much variance of their own, as a share of their whole. A fill is then
# off by about this share through the ridge, and by epsilon over it through rounding.
_RIDGE = 1e-9
_WORK_A_BLOCK = 1 << 29


class Gaussian(NamedTuple):
    """Held in standard units, so that no tolerance depends on the data's. A constant has scale zero."""

    mean: Array
    scale: Array
    correlation: Array
    precision: Array  # the inverse of `correlation`

    @classmethod
    def of(cls, mean: Array, units: Array, covariances: Array) -> "Gaussian":
        """From the covariances of the columns divided by their `units`."""
        deviations = np.sqrt(covariances.diagonal())
        divisors = np.where(deviations > 0, deviations, 1)
        correlation = covariances / divisors / divisors[:, None]
        np.fill_diagonal(correlation, 1)
        return cls(mean, units * deviations, correlation, _inverse(correlation))

    def standardised(self, block: Array, columns: slice = slice(None)) -> Array:
        scale = self.scale[columns]
        standard: Array = np.subtract(block, self.mean[columns], order="C")
        standard /= np.where(scale > 0, scale, np.inf)
        return standard

    def completed(self, block: Array) -> Array:
        """A copy of `block` with each NaN replaced by its mean given the rest of its row."""
        expected = _expect(self.standardised(block), self.precision, np.empty((0, 0)))
        return np.where(np.isnan(block), expected * self.scale + self.mean, block)

    def improved(self, read: Callable[[slice], Array], blocks: list[slice]) -> tuple["Gaussian", float]:
        """One step of expectation-maximisation, and the largest change that it made in standard units."""
        width = len(self.mean)

        def summarize(rows: slice) -> Covariance:
            doubt = np.zeros((width, width))
            summary = Covariance.of(_expect(self.standardised(read(rows)), self.precision, doubt))
            return replace(summary, scatter=summary.scatter + _mirrored(doubt))

        total = covariance(summarize, blocks, width)
        covariances = total.scatter / total.count
        varying = np.ix_(self.scale > 0, self.scale > 0)
        moved = np.append((covariances - self.correlation)[varying], total.mean)
        better = Gaussian.of(self.mean + total.mean * self.scale, self.scale, covariances)
        return better, float(np.abs(moved).max(initial=0))

    def discriminant(self, columns: slice) -> Callable[[Array], Array]:
        """A function that says which of some exclusive 0/1 `columns` is set, from their `completed` values.

        This is linear discriminant analysis. Given the indicators, the other columns are Gaussian
        with one covariance; their density is the joint one over the indicators' own. Taking the
        largest indicator instead would rarely pick a level that lies between two others.
        """
        shares = self.mean[columns]
        corners = self.standardised(np.eye(len(shares)), columns)
        pulls = corners @ self.precision[columns, columns]
        own_pulls = corners @ _inverse(self.correlation[columns, columns])
        priors = np.log(shares, out=np.full(len(shares), -np.inf), where=shares > 0)
        offsets = priors - ((pulls - own_pulls) * corners).sum(axis=1) / 2
        return lambda indicators: (self.standardised(indicators, columns) @ pulls.T + offsets).argmax(axis=1)


def bounded_blocks(read: Callable[[slice], Array], n_rows: int, width: int) -> list[slice]:
    """Blocks of rows that each take a moment, although a row costs the cube of its number of gaps."""
    budget = scaled_size(_WORK_A_BLOCK)

    def cut(rows: slice) -> list[slice]:
        if (rows.stop - rows.start) * width**3 <= budget:
            return [rows]
        spent = (np.isnan(read(rows)).sum(axis=1) ** 3).cumsum() // budget
        starts = rows.start + np.diff(spent, prepend=-1).nonzero()[0]
        return [slice(*ends) for ends in pairwise([*starts.tolist(), rows.stop])]

    return list(chain.from_iterable(run(cut, row_blocks(n_rows, width))))


def _inverse(correlation: Array) -> Array:
    """By our own kernel, since LAPACK's last bits depend on its number of threads."""
    width = len(correlation)
    for ridge in (0, _RIDGE):
        # With nothing observed, a row's conditional covariance is the inverse of the whole matrix.
        lower = np.zeros((width, width))
        _expect(np.full((1, width), np.nan), correlation + ridge * np.eye(width), lower)
        if (lower.diagonal() < 1 / _RIDGE).all():
            break
    return _mirrored(lower)


def _expect(standard: Array, precision: Array, doubt: Array) -> Array:
    lower, work = np.empty((2, *precision.shape))
    expect_gaps(standard, frozen(precision), np.empty(len(precision), np.uint32), lower, work, doubt)
    return standard


def _mirrored(lower: Array) -> Array:
    symmetric: Array = lower + np.tril(lower, -1).T
    return symmetric
