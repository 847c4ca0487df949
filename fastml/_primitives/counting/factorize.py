"""Counting: values become codes, and codes become tables.

A code is a position in an array of distinct categories, held in the narrowest signed integer that fits.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from fastml._primitives.arrays.grid import Grid
from fastml._primitives.arrays.order_keys import keying
from fastml._primitives.arrays.partition import partition
from fastml._primitives.arrays.take import bounds_of
from fastml._primitives.counting import factorize_kernels as kernels
from fastml._runtime.arrays import as_objects, frozen
from fastml._runtime.pool import CHUNK_VALUES, imap_bounded, row_chunks, run, scaled_size
from fastml._runtime.types import Array

MISSING = -1
UNKNOWN = -2

_DIRECT_SPAN = 1 << 16  # a direct table this long is always cheap enough
_FEW_VALUES = 1 << 12
_HASH_CHUNK = 1 << 17
_LONGEST_CHUNK = 1 << 24
_SAMPLE = 1 << 14
_MAX_RANGE_BITS = 8


def code_dtype(n_categories: int) -> type[np.signedinteger[Any]]:
    """The narrowest signed integer that holds `n_categories`."""
    if n_categories < 2**15:
        return np.int8 if n_categories < 2**7 else np.int16
    return np.int32 if n_categories < 2**31 else np.int64


def factorize(values: Array, mask: Array | None = None) -> tuple[Array, Array]:
    """The sorted distinct values, and a fresh array of each row's code. NaN or masked is `MISSING`."""
    if not len(values) or (mask is not None and mask.all()):
        return np.empty(0, values.dtype.newbyteorder("=")), np.full(len(values), MISSING, np.int8)
    if mask is not None:
        stand_in = mask.argmin()
        categories, codes = factorize(np.where(mask, values[stand_in : stand_in + 1], values))
        np.putmask(codes, mask, MISSING)
        return categories, codes
    if values.dtype.kind in "biu":
        lowest, highest = integer_range(values)
        if highest - lowest < scaled_size(max(_DIRECT_SPAN, len(values))):
            return _factorize_directly(values, lowest, highest - lowest + 1)
    if _has_fixed_keys(values.dtype):
        if values.dtype.kind not in "SU" and len(values) > scaled_size(2 * _HASH_CHUNK):
            sample = np.sort(_comparable(values[:: len(values) // max(scaled_size(_SAMPLE), 2)]))
            if 2 * np.count_nonzero(sample[1:] > sample[:-1]) >= len(sample):
                return _factorize_by_ranges(values, sample)
        return _factorize_by_hash(values)
    objects = values.tolist()
    categories = np.array(sorted({value for value in objects if value == value}), values.dtype)
    return categories, _match_objects(objects, categories, MISSING)


def factorize_pairs(first: Array, second: Array, n_second: int) -> tuple[Array, Array, Array]:
    """The two halves of the pairs of codes that occur, in ascending order, and each row's code among them.

    `second` is below `n_second`. A row with a negative code on either side is `MISSING`.
    """
    packed = np.empty(len(first), np.int64)

    def pack(rows: slice) -> bool:
        return kernels.pack_pairs(frozen(first[rows]), frozen(second[rows]), n_second, packed[rows])

    has_missing = any(run(pack, row_chunks(len(packed))))
    pairs, codes = factorize(packed, packed < 0 if has_missing else None)
    return *np.divmod(pairs, n_second), codes


def encode(values: Array, categories: Array, mask: Array | None = None) -> Array:
    """Each value's position among distinct `categories`, in any order; else `MISSING` or `UNKNOWN`.

    Values and categories of different dtypes match when they are exactly equal.
    """
    kinds = {values.dtype.kind, categories.dtype.kind}
    if not _has_fixed_keys(values.dtype):
        codes = _match_objects(values.tolist(), categories, UNKNOWN)
    elif len(kinds) == 1 or kinds <= set("biuf"):
        codes = np.empty(len(values), code_dtype(len(categories)))
        write = _coder(categories, values.dtype.newbyteorder("="))
        run(lambda rows: write(values[rows], codes[rows]), row_chunks(len(values)))
    else:
        distinct, local_codes = factorize(values)
        codes = recode(local_codes, _match_objects(as_objects(distinct).tolist(), categories, UNKNOWN))
    if mask is not None:
        np.putmask(codes, mask, MISSING)
    return codes


def recode(codes: Array, table: Array, missing: Any = MISSING) -> Array:
    """A fresh `table[codes]` for a numeric table, with `missing` for each code out of range."""
    padded = np.empty(len(table) + 1, table.dtype)
    padded[:-1], padded[-1] = table, missing
    out = np.empty(len(codes), table.dtype)
    padded = frozen(padded)
    run(
        lambda rows: kernels.look_up(frozen(codes[rows]), wrapped(0), padded, out[rows]),
        row_chunks(len(codes)),
    )
    return out


def count_codes(codes: Array, n_categories: int, weights: Array | None = None) -> Array:
    """The rows (int64) or weight (float64) of each code. Negative codes are left out."""

    def fill(rows: slice, chunk_weights: Array | None, counts: Array) -> None:
        kernels.count_codes(frozen(codes[rows]), chunk_weights, counts)

    return tabulate(fill, len(codes), (n_categories + 1,), weights)[:-1]


def count_pairs(first: Array, second: Array, shape: tuple[int, int], weights: Array | None = None) -> Array:
    """The rows or weight of each pair of codes. A row with a negative code is left out."""

    def fill(rows: slice, chunk_weights: Array | None, table: Array) -> None:
        kernels.tally_pairs(frozen(first[rows]), frozen(second[rows]), chunk_weights, table)

    return tabulate(fill, len(first), (shape[0] + 1, shape[1] + 1), weights)[:-1, :-1]


def tabulate(
    fill: Callable[[slice, Array | None, Array], object],
    n_rows: int,
    shape: Sequence[int],
    weights: Array | None,
    width: int = 1,
) -> Array:
    """The sum of the zeroed tables that `fill(rows, their weights, table)` fills, one for each chunk."""
    dtype = np.int64 if weights is None else np.float64

    def count(rows: slice) -> Array:
        table = np.zeros(shape, dtype)
        fill(rows, None if weights is None else frozen(weights[rows], np.float64), table)
        return table

    even = min(max(-(-n_rows * width // 32), CHUNK_VALUES), 2 * CHUNK_VALUES)  # more tasks wait for the GIL
    chunks = row_chunks(n_rows, width, min(max(even, 8 * prod(shape)), _LONGEST_CHUNK))
    if len(chunks) < 2:
        return count(slice(0, n_rows))
    total = np.zeros(shape, dtype)
    for table in imap_bounded(count, chunks, total.nbytes):
        total += table
    return total


def integer_range(values: Array) -> tuple[int, int]:
    """The least and greatest of some integers."""
    if len(values) < _FEW_VALUES:  # `min` and `max` take longer to start than these to finish
        return int(values.item(values.argmin())), int(values.item(values.argmax()))
    ends = run(lambda rows: (int(values[rows].min()), int(values[rows].max())), row_chunks(len(values)))
    return min(lowest for lowest, _ in ends), max(highest for _, highest in ends)


def wrapped(integer: int) -> np.uint64:
    """An integer modulo 2^64, in which kernels subtract signed and unsigned values alike."""
    return np.uint64(integer % 2**64)


def cast_exactly(values: Array, dtype: np.dtype[Any]) -> tuple[Array, Array]:
    """`values` in another dtype of their family, and which of them came through unchanged."""
    with np.errstate(all="ignore"):
        cast = values.astype(dtype)
        exact = (cast == values) & (cast.astype(values.dtype) == values)
    for floats, integers in ((cast, values), (values, cast)):
        if floats.dtype.kind == "f" and integers.dtype.kind in "iu":  # some CPUs saturate on overflow
            exact &= floats < np.float64(np.iinfo(integers.dtype).max + 1)
    return cast, exact


def _factorize_directly(values: Array, lowest: int, span: int) -> tuple[Array, Array]:
    offsets, chunks = np.empty(len(values), code_dtype(span)), row_chunks(len(values))
    dtype = values.dtype.newbyteorder("=")
    if span <= 2:  # both ends occur, and a comparison vectorises
        categories = np.array(range(lowest, lowest + span), dtype)
        run(lambda rows: np.not_equal(values[rows], categories[0], out=offsets[rows].view(bool)), chunks)
        return categories, offsets
    seen, parts = np.zeros(span, bool), row_chunks(span, values=_DIRECT_SPAN)
    seen[0] = seen[-1] = True
    run(lambda rows: kernels.mark_offsets(frozen(values[rows]), wrapped(lowest), seen, offsets[rows]), chunks)
    firsts = bounds_of(np.array([np.count_nonzero(seen[part]) for part in parts]))
    categories, code_of = np.empty(firsts[-1], np.uint64), np.empty(span, code_dtype(firsts[-1]))

    def number(k: int) -> None:
        part, first = parts[k], firsts[k]
        kernels.number_seen(seen[part], wrapped(lowest + part.start), first, categories, code_of[part])

    run(number, range(len(parts)))
    codes = offsets if code_of.dtype == offsets.dtype else np.empty(len(values), code_of.dtype)
    if len(categories) < span:
        table = frozen(code_of)
        run(lambda rows: kernels.look_up(frozen(offsets[rows]), wrapped(0), table, codes[rows]), chunks)
    return categories.view(dtype) if dtype.itemsize == 8 else categories.astype(dtype), codes


def _factorize_by_ranges(values: Array, sample: Array) -> tuple[Array, Array]:
    """For many distinct numbers: rows go to ranges of values, each numbered in cache and sorted alone."""
    n_rows, dtype, keys = len(values), values.dtype.newbyteorder("="), keying(sample.dtype)
    step = max(len(sample) >> min((n_rows // scaled_size(_SAMPLE)).bit_length(), _MAX_RANGE_BITS), 1)
    grid, chunks = Grid(np.unique(keys.keys(sample[::step]))), row_chunks(n_rows, values=_HASH_CHUNK)
    payloads = [
        lambda rows: frozen(values[rows], dtype),
        lambda rows: np.arange(rows.start, rows.stop, dtype=code_dtype(n_rows)),
    ]

    def ranges_of(rows: slice) -> Array:
        return grid.locate(keys.bits(_comparable(values[rows])), keys.sign_mask)

    bounds, (grouped, rows) = partition(chunks, ranges_of, grid.n_ranges, payloads, keep_ids=True)
    ranges = [slice(start, stop) for start, stop in pairwise(bounds.tolist())]

    def number(part: slice) -> tuple[Array, Array, Array]:
        distinct, local_codes = _number(grouped[part])
        order = distinct.argsort()[: np.count_nonzero(distinct == distinct)]
        ranks = np.full(len(distinct), MISSING)
        ranks[order] = np.arange(len(order))
        return distinct[order], ranks, local_codes

    categories, ranks, local_codes = zip(*run(number, ranges))
    firsts = bounds_of(np.array(list(map(len, categories))))
    codes = np.empty(n_rows, code_dtype(firsts[-1]))
    run(
        lambda k: kernels.put_codes(local_codes[k], ranks[k], firsts[k], rows[ranges[k]], codes),
        range(len(ranges)),
    )
    return np.concatenate(categories), codes


def _number(values: Array) -> tuple[Array, Array]:
    """The distinct values as they first appear, and each row's position among them."""
    keys, dtype = _keys(values), values.dtype.newbyteorder("=")
    found, codes = np.empty(keys.shape, keys.dtype), np.empty(len(keys), np.int32)
    count = kernels.number_keys(keys, _empty_slots(len(keys)), found, codes)
    return found[:count].view(_key_dtype(dtype)).reshape(-1).astype(dtype), codes


def _factorize_by_hash(values: Array) -> tuple[Array, Array]:
    """Each chunk numbers its values; only the distinct ones are sorted and looked up again."""
    dtype = values.dtype.newbyteorder("=")

    def number(rows: slice) -> tuple[Array, Array]:
        distinct, codes = _number(values[rows])
        return distinct, codes.astype(code_dtype(len(distinct)), copy=False)

    chunks = row_chunks(len(values), values=_HASH_CHUNK)
    numbered = run(number, chunks)
    categories = np.concatenate([distinct for distinct, _ in numbered])
    categories.sort()
    first = categories == categories
    first[1:] &= categories[1:] != categories[:-1]
    categories = categories[first]
    codes = np.empty(len(values), code_dtype(len(categories)))
    write = _coder(categories, dtype)

    def renumber(index: int) -> None:
        distinct, local_codes = numbered[index]
        table = np.empty(len(distinct), codes.dtype)
        write(distinct, table)
        kernels.look_up(frozen(local_codes), wrapped(0), frozen(table), codes[chunks[index]])

    run(renumber, range(len(chunks)))
    return categories, codes


def _coder(categories: Array, dtype: np.dtype[Any]) -> Callable[[Array, Array], None]:
    """A function that writes the codes of a chunk of values of `dtype` into its second argument."""
    outputs = np.arange(-1, len(categories), dtype=code_dtype(len(categories)))
    outputs[0] = UNKNOWN
    if categories.dtype != dtype:
        categories, exact = cast_exactly(categories, dtype)
        categories, outputs = categories[exact], outputs[np.append(True, exact)]
    if dtype.kind in "biu" and len(categories):
        lowest, highest = integer_range(categories)
        if highest - lowest < scaled_size(max(_DIRECT_SPAN, 8 * len(categories))):
            table, base = np.full(highest - lowest + 2, UNKNOWN, outputs.dtype), wrapped(lowest)
            table[categories.astype(np.uint64) - base] = outputs[1:]
            return lambda chunk, out: kernels.look_up(frozen(chunk), base, frozen(table), out)

    stored, slots = _keys(categories), _empty_slots(len(categories))
    for part in row_chunks(len(categories)):
        kernels.store_keys(stored, part.start, part.stop, slots)

    def write(chunk: Array, out: Array) -> None:
        kernels.find_keys(_keys(chunk), stored, slots, outputs, out)
        if dtype.kind in "fmM":
            np.putmask(out, np.isnan(chunk), MISSING)

    return write


def _empty_slots(n_keys: int) -> Array:
    """A small table is kept very sparse, since each collision is a mispredicted branch."""
    wanted = max(2 * n_keys, min(64 * n_keys, 1 << 14))
    return np.zeros(1 << max(wanted - 1, 1).bit_length(), np.uint32)


def _has_fixed_keys(dtype: np.dtype[Any]) -> bool:
    """Whether equal values have equal bytes. A long double has padding."""
    return dtype.itemsize > 0 if dtype.kind in "SU" else dtype.kind in "biufmM" and dtype.itemsize <= 8


def _key_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(f"{dtype.kind.replace('b', 'u')}8") if dtype.kind in "biuf" else dtype.newbyteorder("=")


def _comparable(values: Array) -> Array:
    """Numbers or times as 64-bit numbers in the same order."""
    wide = frozen(values, _key_dtype(values.dtype))
    return wide.view(np.int64) if wide.dtype.kind in "mM" else wide


def _keys(values: Array) -> Array:
    """The values' bytes: one word for a number, a row of words for a string."""
    dtype = _key_dtype(values.dtype)
    if dtype.kind == "f":
        values = np.add(values, 0.0, dtype=dtype)  # turns -0.0 into 0.0
    if dtype.kind not in "SU":
        return frozen(values, dtype).view(np.uint64)
    word = next(size for size in (8, 4, 1) if dtype.itemsize % size == 0)
    return frozen(frozen(values, dtype).view(f"u{word}").reshape(len(values), dtype.itemsize // word))


def _match_objects(objects: list[Any], categories: Array, default: int) -> Array:
    code_of = dict(zip(as_objects(categories).tolist(), range(len(categories))))
    codes = map(code_of.get, objects, [default] * len(objects))
    return np.fromiter(codes, code_dtype(len(categories)), len(objects))
