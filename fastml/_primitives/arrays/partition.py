"""A stable partition of rows into buckets: count, prefix sum, scatter."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from fastml._runtime.arrays import frozen
from fastml._runtime.intrinsics import prefetch
from fastml._runtime.jit import kernel
from fastml._runtime.pool import row_chunks, run, scaled_size
from fastml._runtime.scratch import scratch
from fastml._runtime.types import Array

# Gives a chunk's entries of an array that may never exist whole.
Chunked = Callable[[slice], Array]

_ONE_PASS_BUCKETS = 512  # beyond this, a scatter's open cache lines no longer fit
_FIRST_PASS_BUCKETS = 256
_FEW_BUCKETS = 128


@kernel
def count_ids(ids: Array, counts: Array) -> None:
    for i in range(len(ids)):
        counts[ids[i]] += 1


@kernel
def scatter_values(values: Array, ids: Array, cursors: Array, out: Array) -> None:
    """Write each value at its id's cursor, and advance that. No write leaves `out`, whatever the ids."""
    last = np.uint64(len(out) - 1)
    ahead = 32 // out.itemsize if len(out) > len(values) or len(cursors) < _FEW_BUCKETS else 0
    for i in range(len(values)):
        place = cursors[ids[i]]
        cursors[ids[i]] = place + 1
        if ahead:  # stores that miss the cache would wait for one another
            prefetch(out, place + ahead)
        out[min(np.uint64(place), last)] = values[i]


@kernel
def _take_bits(codes: Array, ends: tuple[np.uint64, np.uint64], shift: int, mask: int, out: Array) -> None:
    """Some bits of each code's distance from the lowest. `ends` is that code, and the largest distance."""
    for i in range(len(codes)):
        out[i] = (min(np.uint64(codes[i]) - ends[0], ends[1]) >> np.uint64(shift & 63)) & np.uint64(mask)


@kernel
def _find_starts(lows: Array, first: int, ids: Array, starts: Array) -> None:
    """Widen some ids, and find where the rows of each will begin, counting from `first`."""
    for code in range(len(starts)):
        starts[code] = 0
    for i in range(len(lows)):
        ids[i] = lows[i]
    count_ids(ids, starts)
    for code in range(len(starts)):
        starts[code], first = first, first + starts[code]


@kernel
def _scatter_in_place(
    values: Array, first: int, ids: Array, places: tuple[Array, Array], spare: Array
) -> None:
    """Order the values from `first` by their ids. `places` is each id's start, and room for its cursor."""
    (starts, cursors), mine = places, values[first : first + len(ids)]
    for code in range(len(starts)):
        cursors[code] = starts[code] - first
    for i in range(len(mine)):
        spare[i] = mine[i]
    scatter_values(spare, ids, cursors, mine)


def partition(
    chunks: Sequence[slice],
    bucket_ids: Chunked,
    n_buckets: int,
    payloads: Sequence[Chunked],
    *,
    keep_ids: bool = False,
) -> tuple[Array, list[Array]]:
    """The bounds of the buckets, and each payload in order of bucket and then of row.

    `bucket_ids` gives a fresh array of unsigned integers below `n_buckets`. It is asked twice for each
    of several chunks, unless `keep_ids` spends two bytes a row to spare that.
    """
    counts = np.zeros((len(chunks), n_buckets), np.int64)
    keeping = keep_ids or len(chunks) == 1
    kept = np.empty(chunks[-1].stop if keeping else 0, np.min_scalar_type(n_buckets))

    def count(i: int) -> None:
        count_ids(ids := bucket_ids(chunks[i]), counts[i])
        if keeping:
            kept[chunks[i]] = ids

    run(count, range(len(chunks)))
    bounds = np.append(0, counts.sum(axis=0).cumsum())
    ends = counts.cumsum(axis=0) + bounds[:-1]
    outputs = [np.empty(bounds[-1], payload(slice(0, 0)).dtype) for payload in payloads]

    def scatter(i: int) -> None:
        ids = kept[chunks[i]].astype(np.uint32) if keeping else bucket_ids(chunks[i])
        for payload, out in zip(payloads, outputs):
            cursors, bits = ends[i] - counts[i], f"u{out.itemsize}"
            scatter_values(frozen(payload(chunks[i])).view(bits), ids, cursors, out.view(bits))
            if not np.array_equal(cursors, ends[i]):
                raise changed_input_error()

    run(scatter, range(len(chunks)))
    return bounds, outputs


def sort_by_code(
    codes: Array, n_codes: int, columns: Sequence[Array], lowest: int = 0
) -> tuple[Array, list[Array]]:
    """The bounds of each code's rows, and fresh columns in order of code and then of row.

    Many codes take two partitions: by their leading bits, and then within each such bucket, in cache.
    """
    chunks, payloads = row_chunks(len(codes)), [column.__getitem__ for column in columns]
    n_wanted = min(_FIRST_PASS_BUCKETS, len(chunks) * 4)
    shift = 0 if n_codes <= scaled_size(_ONE_PASS_BUCKETS) else ((n_codes - 1) // n_wanted).bit_length()
    width, n_buckets = 1 << shift, ((n_codes - 1) >> shift) + 1

    def bits_of(rows: slice, shift: int = shift, dtype: DTypeLike = np.uint32, mask: int = -1) -> Array:
        out = scratch(rows.stop - rows.start, dtype)
        _take_bits(frozen(codes[rows]), (np.uint64(lowest % 2**64), np.uint64(n_codes - 1)), shift, mask, out)
        return out

    if not shift:
        return partition(chunks, bits_of, n_codes, payloads)
    low_bits = partial(bits_of, shift=0, dtype=np.uint16 if shift <= 16 else np.uint32, mask=width - 1)
    outer, (lows, *outputs) = partition(chunks, bits_of, n_buckets, [low_bits, *payloads])

    def sort_bucket(bucket: int) -> None:
        rows, starts = slice(outer.item(bucket), outer.item(bucket + 1)), bounds[bucket * width :][:width]
        ids, cursors = scratch(rows.stop - rows.start, np.uint32), np.empty(width, np.int64)
        _find_starts(lows[rows], rows.start, ids, starts)
        for out in outputs:
            bits = out.view(f"u{out.itemsize}")
            _scatter_in_place(bits, rows.start, ids, (starts, cursors), scratch(len(ids), bits.dtype))

    bounds = np.empty(n_buckets * width + 1, np.int64)
    run(sort_bucket, range(n_buckets))
    bounds[n_codes] = len(codes)
    return bounds[: n_codes + 1], outputs


def changed_input_error() -> ValueError:
    """The error for a second pass that doesn't meet the values of the first."""
    return ValueError(
        "The data changed while it was being read. Pass a copy of a buffer that is still in use."
    )
