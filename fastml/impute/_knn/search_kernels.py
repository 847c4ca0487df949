"""The nearest rows that hold a value for each missing value, by Euclidean distance over shared columns.

A float32 sketch of the rows gives a lower bound on every distance at twice the speed. Only the few
donors that it can't rule out are measured, in float64 and from their own values, so the sketch
decides the time and never the result.
"""

from typing import NamedTuple

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

TILE = 256  # donors side by side in the sketch
_SKETCH_LIMIT = 1e18  # clipping only shortens a distance, and keeps its square finite
_ROUNDING = 2.0**-22  # four times that of float32
_FARTHEST = 1e300


class Sketching(NamedTuple):
    """How values become float32: measured from `centres` and times `scale`, unless they are `coded`."""

    centres: Array
    coded: Array
    scale: float


class Donors(NamedTuple):
    rows: Array
    observed: Array  # a bit for each column
    tiles: Array  # the sketch, as (tile, column, place)
    tile_order: Array
    caps: Array  # the most that a column adds to a distance
    scale: float


class Receivers(NamedTuple):
    """Rows to fill. Row r is missing the columns `missing[starts[r]:starts[r + 1]]`."""

    rows: Array
    observed: Array
    missing: Array
    starts: Array
    # From `sketch_receivers`:
    n_observed: Array
    columns: Array
    sketches: Array
    slack: Array


@kernel(inline=True)
def _sketched(value: float, centre: float, is_code: bool, scale: float) -> float:
    """Codes of unequal parity are unequal, so parity bounds a category's distance from below."""
    offset = (value - 2 * np.floor(value / 2) if is_code else value - centre) * scale
    return _SKETCH_LIMIT if offset > _SKETCH_LIMIT else -_SKETCH_LIMIT if offset < -_SKETCH_LIMIT else offset


@kernel
def sketch_tiles(rows: Array, sketching: Sketching, tiles: Array) -> None:
    """Write `rows` into `tiles[tile, column, place]`."""
    centres, coded, scale = sketching
    for i in range(len(rows)):
        tile, place = tiles[i // TILE], i % TILE
        for j in range(rows.shape[1]):
            tile[j, place] = _sketched(rows[i, j], centres[j], coded[j], scale)


@kernel(fastmath={"contract"}, inline=True)
def _add_square(total: float, difference: float) -> float:
    """A NaN difference adds nothing. This compiles to one fused multiply-add and one maximum."""
    grown = total + difference * difference
    return grown if grown > total else total


@kernel(fastmath={"contract"}, inline=True)
def _sketch_sums(tile: Array, columns: Array, values: Array, sums: Array) -> None:
    """Sum squared differences over `columns`, which come in fours."""
    for i in range(TILE):
        sums[i] = 0
    for j in range(0, len(columns), 4):
        a, b, c, d = tile[columns[j]], tile[columns[j + 1]], tile[columns[j + 2]], tile[columns[j + 3]]
        p, q, r, s = values[j], values[j + 1], values[j + 2], values[j + 3]
        for i in range(len(sums)):
            total = _add_square(_add_square(sums[i], a[i] - p), b[i] - q)
            sums[i] = _add_square(_add_square(total, c[i] - r), d[i] - s)


@kernel(fastmath={"reassoc"})
def _squared_distance(row: Array, donor: Array, caps: Array, scale: float) -> float:
    total = 0.0
    for j in range(len(row)):
        size = abs(row[j] - donor[j])
        size = (caps[j] if size > caps[j] else size) * scale
        total += size * size if size == size else 0.0
    return min(total, _FARTHEST)


@kernel(inline=True)
def _count_ones(word: np.uint64) -> np.int64:
    """LLVM knows this idiom, and uses the CPU's own instruction where there is one."""
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@kernel(inline=True)
def _replace_farthest(distances: Array, values: Array, distance: float, value: float) -> None:
    """Replace the root of a max-heap."""
    place, child = 0, 1
    while child < len(distances):
        if child + 1 < len(distances) and distances[child + 1] > distances[child]:
            child += 1
        if distances[child] <= distance:
            break
        distances[place], values[place] = distances[child], values[child]
        place, child = child, 2 * child + 1
    distances[place], values[place] = distance, value


@kernel
def _offer(donor: Array, distance: float, missing: Array, distances: Array, values: Array) -> float:
    """Offer a donor to each of a row's missing values. Returns the distance that the next one must beat."""
    radius = 0.0
    for g in range(len(missing)):
        value = donor[missing[g]]
        if distance < distances[g, 0] and value == value:
            _replace_farthest(distances[g], values[g], distance, value)
        radius = max(radius, distances[g, 0])
    return radius


@kernel
def sketch_receivers(receivers: Receivers, sketching: Sketching) -> None:
    """List each row's observed columns and their sketched values, with the most that rounding adds.

    Rounding moves a difference by at most 2u|row| + u|difference|. The second term is relative, and
    (a + b)^2 <= (1 + 1/1024) a^2 + 1025 b^2 separates the first.
    """
    rows, (centres, coded, scale) = receivers.rows, sketching
    for i in range(len(rows)):
        n_seen, norm = 0, 0.0
        for j in range(rows.shape[1]):
            if rows[i, j] == rows[i, j]:
                value = _sketched(rows[i, j], centres[j], coded[j], scale)
                receivers.columns[i, n_seen], receivers.sketches[i, n_seen] = j, value
                norm += value * value
                n_seen += 1
        receivers.n_observed[i], receivers.slack[i] = n_seen, 1025 * _ROUNDING**2 * norm + 1e-30


@kernel
def search_donors(
    receivers: Receivers, donors: Donors, sums: Array, radii: Array, distances: Array, values: Array
) -> None:
    """Fill a heap of mean squared `distances` and donors' `values` for each missing value.

    `radii[r]` is the farthest distance in row r's heaps. `sums` is scratch space for one tile.
    """
    rows, row_bits, missing, starts, n_observed, columns, sketches, slack = receivers
    pool, pool_bits, tiles, tile_order, caps, scale = donors
    margin = 1 + 2.0**-9 + rows.shape[1] * _ROUNDING
    for t in tile_order:
        tile, first = tiles[t], t * TILE
        for r in range(len(rows)):
            radius, n_seen = radii[r], n_observed[r]
            if radius == 0 or n_seen == 0:
                continue
            _sketch_sums(tile, columns[r, : (n_seen + 3) & -4], sketches[r], sums)
            bound = np.float32(radius * margin * n_seen + slack[r])
            n_close = np.int32(0)
            for i in range(len(sums)):
                n_close = np.int32(n_close + (sums[i] <= bound))
            if n_close == 0:
                continue
            heaps = slice(starts[r], starts[r + 1])
            for i in range(min(TILE, len(pool) - first)):
                if sums[i] > bound:
                    continue
                n_shared, on_offer = np.int64(0), np.uint64(0)
                for word in range(row_bits.shape[1]):
                    n_shared += _count_ones(pool_bits[first + i, word] & row_bits[r, word])
                    on_offer |= pool_bits[first + i, word] & ~row_bits[r, word]
                if on_offer and n_shared and sums[i] <= np.float32(radius * margin * n_shared + slack[r]):
                    distance = _squared_distance(rows[r], pool[first + i], caps, scale) / n_shared
                    if distance < radius:
                        radius = _offer(
                            pool[first + i], distance, missing[heaps], distances[heaps], values[heaps]
                        )
            radii[r] = radius
