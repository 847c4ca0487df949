"""Conditional distributions of a multivariate Gaussian, from its precision matrix P.

Given the observed part z of a centred row, the missing part m has covariance inverse(P[m, m]) and
mean -inverse(P[m, m]) P[m, :] z. So a row costs a system only as large as its number of gaps.
"""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel(fastmath={"reassoc", "contract"}, inline=True)
def _dot(a: Array, i: int, b: Array, j: int, start: int, stop: int) -> float:
    """The product of a stretch of `a[i]` and of `b[j]`."""
    total = 0.0
    for k in range(np.uint64(start), np.uint64(stop)):
        total += a[i, k] * b[j, k]
    return total


@kernel(inline=True)
def _factor(precision: Array, gaps: Array, size: int, lower: Array) -> None:
    """The Cholesky factor of the gaps' block of `precision`, with its diagonal inverted."""
    for i in range(size):
        for j in range(i + 1):
            rest = precision[gaps[i], gaps[j]] - _dot(lower, i, lower, j, 0, j)
            lower[i, j] = rest * lower[j, j] if j < i else 1 / np.sqrt(rest)


@kernel(inline=True)
def _add_inverse(lower: Array, gaps: Array, size: int, work: Array, total: Array) -> None:
    """Add the inverse of the factored block to the lower triangle of `total`."""
    for j in range(size):  # row j of `work` becomes column j of the factor's inverse
        work[j, j] = lower[j, j]
        for i in range(j + 1, size):
            work[j, i] = -_dot(lower, i, work, j, j, i) * lower[i, i]
    for i in range(size):
        for j in range(i + 1):
            total[gaps[i], gaps[j]] += _dot(work, i, work, j, i, size)


@kernel
def expect_gaps(rows: Array, precision: Array, gaps: Array, lower: Array, work: Array, doubt: Array) -> None:
    """Replace each NaN in the centred `rows` by its conditional mean.

    The conditional covariances are summed in the lower triangle of `doubt`, unless it is empty.
    `gaps`, `lower` and `work` are scratch space.
    """
    width = rows.shape[1]
    for r in range(len(rows)):
        size = 0
        for j in range(width):
            gaps[size] = j
            size += np.isnan(rows[r, j])
        for i in range(size):
            rows[r, gaps[i]] = 0
        _factor(precision, gaps, size, lower)
        for i in range(size):
            pull = _dot(precision, gaps[i], rows, r, 0, width)
            work[0, i] = (-pull - _dot(lower, i, work, 0, 0, i)) * lower[i, i]
        for i in range(size - 1, -1, -1):
            value = work[0, i] * lower[i, i]
            rows[r, gaps[i]] = value
            for j in range(i):
                work[0, j] -= lower[i, j] * value
        if len(doubt):
            _add_inverse(lower, gaps, size, work, doubt)
