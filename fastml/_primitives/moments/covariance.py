"""Means and covariances of the complete rows, in one pass whose parts merge."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from fastml._runtime.pool import imap_bounded, row_chunks
from fastml._runtime.types import Array

_BLOCK_VALUES = 1 << 17
_MIN_BLOCK_ROWS = 256  # so that a block's product outweighs merging it


@dataclass(frozen=True, slots=True)
class Covariance:
    """`scatter` sums the outer products of `count` rows' deviations from their mean.

    The mean is kept as an `offset` from one of the rows, so that a large one costs no accuracy and a
    constant column has a scatter of exactly zero.
    """

    count: int
    origin: Array
    offset: Array
    scatter: Array

    @classmethod
    def of(cls, block: Array) -> "Covariance":
        """The summary of those rows of a float64 block that have no NaN."""
        if (missing := np.isnan(block)).any():
            block = block[~missing.any(axis=1)]
        count, width = block.shape
        if not count:
            return cls(0, np.zeros(width), np.zeros(width), np.zeros((width, width)))
        deviations = block - block[0]
        offset = np.einsum("ij->j", deviations) / count
        deviations -= offset
        return cls(count, block[0].copy(), offset, deviations.T @ deviations)

    @property
    def mean(self) -> Array:
        return self.origin + self.offset

    def merged(self, other: "Covariance") -> "Covariance":
        """The summary of both sets of rows, by the formula of Chan, Golub and LeVeque."""
        if not (self.count and other.count):
            return self if self.count else other
        count = self.count + other.count
        step = (other.origin - self.origin) + (other.offset - self.offset)
        share = other.count / count
        scatter = self.scatter + other.scatter + np.outer(step, step) * (self.count * share)
        return Covariance(count, self.origin, self.offset + step * share, scatter)


def row_blocks(n_rows: int, width: int) -> list[slice]:
    """The blocks of rows in which a table is read for work that is quadratic in its width."""
    return row_chunks(n_rows, width, max(_BLOCK_VALUES, _MIN_BLOCK_ROWS * width))


def covariance(summarize: Callable[[slice], Covariance], blocks: list[slice], width: int) -> Covariance:
    """Merge `summarize(rows)` over a table's blocks in order, holding only a few at a time."""
    return reduce(Covariance.merged, imap_bounded(summarize, blocks, 8 * width**2 + 8))
