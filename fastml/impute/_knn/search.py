"""Finding, for each missing value in a row, the nearest rows that have a value there."""

from typing import NamedTuple

import numpy as np

from fastml._primitives.arrays.take import GOLDEN_RATIO
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array
from fastml.impute._knn.search_kernels import (
    TILE,
    Donors,
    Receivers,
    Sketching,
    search_donors,
    sketch_receivers,
    sketch_tiles,
)

_SAMPLE_ROWS = 64


class Neighbours(NamedTuple):
    """One row for each missing value, one column for each donor, in no order. NaN where donors ran out."""

    distances: Array
    values: Array


class DonorPool:
    """Rows of float64, with NaN for their own missing values, laid out for search.

    A distance is Euclidean over the columns that both rows have, scaled up to all the columns.
    Unequal values in a `coded` column differ by one.
    """

    def __init__(self, rows: Array, coded: Array) -> None:
        rows = frozen(rows)
        centres, scale = _centres_and_scale(rows)
        self._sketching = Sketching(centres, frozen(coded), scale)
        tiles = np.full((-(-len(rows) // TILE), rows.shape[1], TILE), np.nan, np.float32)

        def sketch(part: slice) -> Array:
            block = rows[part.start * TILE : part.stop * TILE]
            sketch_tiles(block, self._sketching, tiles[part])
            return _observed_bits(block)

        bits = np.concatenate(run(sketch, row_chunks(len(tiles), tiles[0].size)))
        # In sorted data, visited in order, nearly every donor would be the nearest so far.
        order = (np.arange(len(tiles)) * GOLDEN_RATIO % 1).argsort()
        self._donors = Donors(rows, bits, tiles, order, np.where(coded, 1.0, np.inf), scale)

    def nearest(self, rows: Array, wanted: Array, k: int) -> Neighbours:
        """The `k` nearest donors for each missing value that the mask `wanted` picks out, row by row."""
        rows, (n_rows, width) = frozen(rows, np.float64), rows.shape
        owners, missing = wanted.nonzero()
        starts = owners.searchsorted(np.arange(n_rows + 1))
        padded = (n_rows, width + 3)
        columns, sketches = np.zeros(padded, np.uint32), np.full(padded, np.nan, np.float32)
        n_observed, slack = np.empty(n_rows, np.int64), np.empty(n_rows)
        bits = _observed_bits(rows)
        receivers = Receivers(rows, bits, frozen(missing), starts, n_observed, columns, sketches, slack)
        sketch_receivers(receivers, self._sketching)
        radii = np.where(starts[1:] > starts[:-1], np.inf, 0)
        squares, values = np.full((len(missing), k), np.inf), np.full((len(missing), k), np.nan)
        sums = np.empty(TILE, np.float32)
        search_donors(receivers, self._donors, sums, radii, squares, values)
        squares[np.isnan(values)] = np.nan
        return Neighbours(np.sqrt(squares * width) / self._donors.scale, values)


def _observed_bits(rows: Array) -> Array:
    observed = np.zeros((len(rows), -(-rows.shape[1] // 64) * 64), bool)
    np.equal(rows, rows, out=observed[:, : rows.shape[1]])
    return np.packbits(observed).view(np.uint64).reshape(len(rows), -1)


def _centres_and_scale(rows: Array) -> tuple[Array, float]:
    """A typical value of each column, and a power of two that brings a typical difference near one."""
    sample = np.sort(rows[:: len(rows) // _SAMPLE_ROWS + 1], axis=0)
    middles = sample[(sample == sample).sum(axis=0) // 2, np.arange(rows.shape[1])]
    centres = np.where(middles == middles, middles, 0)
    sizes = np.abs(sample / 2 - centres / 2)
    sizes = np.sort(sizes[sizes > 0])
    exponent = int(np.frexp(sizes[len(sizes) // 2])[1]) if len(sizes) else 0
    return centres, 2.0 ** -max(exponent, -1000)
