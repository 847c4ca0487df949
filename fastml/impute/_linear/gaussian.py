"""A multivariate Gaussian: fitting it to rows with missing values, and what it expects in them.

With precision matrix P and the observed part z of a centred row, the missing part m has covariance
inverse(P[m, m]) and mean -inverse(P[m, m]) P[m, :] z. So a row costs a system only as large as m.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from fastml._primitives.moments.covariance import Covariance, covariance, row_blocks
from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.pool import run, scaled_size
from fastml._runtime.types import Array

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
        standard = np.subtract(block, self.mean[columns], order="C")
        standard /= np.where(scale > 0, scale, np.inf)
        return standard

    def conditional_mean(self, block: Array) -> Array:
        """A copy of `block` with each NaN replaced by its mean given the rest of its row."""
        expected = _expect(self.standardised(block), self.precision, np.empty((0, 0)))
        return np.where(np.isnan(block), expected * self.scale + self.mean, block)

    def em_step(self, read: Callable[[slice], Array], blocks: list[slice]) -> tuple["Gaussian", float]:
        """One step of expectation-maximisation, and the largest change that it made in standard units."""
        width = len(self.mean)

        def summarize(rows: slice) -> Covariance:
            conditional_cov = np.zeros((width, width))
            summary = Covariance.of(_expect(self.standardised(read(rows)), self.precision, conditional_cov))
            return replace(summary, scatter=summary.scatter + _mirrored(conditional_cov))

        total = covariance(summarize, blocks, width)
        covariances = total.scatter / total.count
        varying = np.ix_(self.scale > 0, self.scale > 0)
        moved = np.append((covariances - self.correlation)[varying], total.mean)
        better = Gaussian.of(self.mean + total.mean * self.scale, self.scale, covariances)
        return better, float(np.abs(moved).max(initial=0))

    def discriminant(self, columns: slice) -> Callable[[Array], Array]:
        """A function that says which of some exclusive 0/1 `columns` is set, from their expected values.

        This is linear discriminant analysis. Given the indicators, the other columns are Gaussian
        with one covariance; their density is the joint one over the indicators' own. Taking the
        largest indicator instead would rarely pick a category that lies between two others.
        """
        shares = self.mean[columns]
        corners = self.standardised(np.eye(len(shares)), columns)
        coefficients = corners @ self.precision[columns, columns]
        marginal_coefficients = corners @ _inverse(self.correlation[columns, columns])
        priors = np.log(shares, out=np.full(len(shares), -np.inf), where=shares > 0)
        offsets = priors - ((coefficients - marginal_coefficients) * corners).sum(axis=1) / 2
        return lambda values: (self.standardised(values, columns) @ coefficients.T + offsets).argmax(axis=1)


def bounded_blocks(read: Callable[[slice], Array], n_rows: int, width: int) -> list[slice]:
    """Blocks of rows that each take a moment, although a row costs the cube of its number of NaNs."""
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


def _expect(standard: Array, precision: Array, conditional_cov: Array) -> Array:
    lower, work = np.empty((2, *precision.shape))
    missing = np.empty(len(precision), np.uint32)
    _expect_missing(standard, frozen(precision), missing, lower, work, conditional_cov)
    return standard


def _mirrored(lower: Array) -> Array:
    return lower + np.tril(lower, -1).T


@kernel(fastmath={"reassoc", "contract"}, inline=True)
def _dot(a: Array, i: int, b: Array, j: int, start: int, stop: int) -> float:
    """The product of a stretch of `a[i]` and of `b[j]`."""
    total = 0.0
    for k in range(np.uint64(start), np.uint64(stop)):
        total += a[i, k] * b[j, k]
    return total


@kernel(inline=True)
def _factor(precision: Array, missing: Array, size: int, lower: Array) -> None:
    """The Cholesky factor of the missing values' block of `precision`, with its diagonal inverted."""
    for i in range(size):
        for j in range(i + 1):
            rest = precision[missing[i], missing[j]] - _dot(lower, i, lower, j, 0, j)
            lower[i, j] = rest * lower[j, j] if j < i else 1 / np.sqrt(rest)


@kernel(inline=True)
def _add_inverse(lower: Array, missing: Array, size: int, work: Array, total: Array) -> None:
    """Add the inverse of the factored block to the lower triangle of `total`."""
    for j in range(size):  # row j of `work` becomes column j of the factor's inverse
        work[j, j] = lower[j, j]
        for i in range(j + 1, size):
            work[j, i] = -_dot(lower, i, work, j, j, i) * lower[i, i]
    for i in range(size):
        for j in range(i + 1):
            total[missing[i], missing[j]] += _dot(work, i, work, j, i, size)


@kernel
def _expect_missing(
    rows: Array, precision: Array, missing: Array, lower: Array, work: Array, conditional_cov: Array
) -> None:
    """Replace each NaN in the centred `rows` by its conditional mean.

    The conditional covariances are summed in the lower triangle of `conditional_cov`, unless it is empty.
    `missing`, `lower` and `work` are scratch space.
    """
    width = rows.shape[1]
    for r in range(len(rows)):
        size = 0
        for j in range(width):
            missing[size] = j
            size += np.isnan(rows[r, j])
        for i in range(size):
            rows[r, missing[i]] = 0
        _factor(precision, missing, size, lower)
        for i in range(size):
            product = _dot(precision, missing[i], rows, r, 0, width)
            work[0, i] = (-product - _dot(lower, i, work, 0, 0, i)) * lower[i, i]
        for i in range(size - 1, -1, -1):
            value = work[0, i] * lower[i, i]
            rows[r, missing[i]] = value
            for j in range(i):
                work[0, j] -= lower[i, j] * value
        if len(conditional_cov):
            _add_inverse(lower, missing, size, work, conditional_cov)
