"""Arrow's strings as a dictionary array. A few short ones, as slices have, take a fifth of Arrow's time."""

from typing import Any

import numpy as np

from fastml._runtime.arrays import frozen
from fastml._runtime.intrinsics import load_word
from fastml._runtime.jit import kernel
from fastml._runtime.scratch import scratch
from fastml._runtime.types import Array

_LONGEST = 15  # bytes, which leaves one of two words for the length
_MOST_DISTINCT, _SLOT_BITS = 1 << 10, 14
_LEAST_ROWS = 1 << 11
_MASKS = np.array([divmod((1 << (8 * length)) - 1, 1 << 64) for length in range(_LONGEST + 1)], np.uint64)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def _number_strings(offsets: Array, text: Array, slots: Array, found: Array, codes: Array) -> int:
    """Number strings as they first appear. Returns how many there are, or -1 if they are many or long.

    `text` has two words to spare. `found` takes the two words and the first row of each, from position 1.
    """
    count = 0
    for i in range(len(codes)):
        start, length = np.uint64(offsets[i] - offsets[0]), np.uint64(offsets[i + 1] - offsets[i])
        if length > _LONGEST or start > np.uint64(len(text) - 16):
            return -1
        head = load_word(text, start) & _MASKS[length, 1]
        tail = (load_word(text, start + np.uint64(8)) & _MASKS[length, 0]) | (length << np.uint64(56))
        slot = (((head * _GOLDEN) ^ (head >> np.uint64(32)) ^ tail) * _GOLDEN) >> np.uint64(64 - _SLOT_BITS)
        while (found[slots[slot], 0] ^ head) | (found[slots[slot], 1] ^ tail):
            if slots[slot]:
                slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
            elif count == _MOST_DISTINCT:
                return -1
            else:
                slots[slot] = count = count + 1
                found[count, 0], found[count, 1], found[count, 2] = head, tail, i
        codes[i] = slots[slot] - 1
    return count


def number_few_strings(offsets: Array, data: Array) -> tuple[Array, Array] | None:
    """Each string's code and each code's first row, unless the strings are many or long."""
    size, n_rows = int(offsets[-1] - offsets[0]), len(offsets) - 1
    if not 0 < size <= _LONGEST * n_rows:
        return None
    text, codes = scratch(size + 16, np.uint8), np.empty(n_rows, np.int32)
    text[:size] = data[offsets[0] : offsets[-1]]
    slots, found = np.zeros(1 << _SLOT_BITS, np.uint16), np.empty((_MOST_DISTINCT + 1, 3), np.uint64)
    found[0] = ~np.uint64(0)  # for an empty slot: no string has this length
    count = _number_strings(frozen(offsets), text, slots, found, codes)
    return (codes, found[1 : count + 1, 2]) if count > 0 else None


def dictionary_encoded(strings: Any) -> Any:
    import pyarrow as pa

    if isinstance(strings, pa.ChunkedArray) and strings.num_chunks == 1:
        strings = strings.chunk(0)
    is_plain = isinstance(strings, pa.StringArray | pa.LargeStringArray) and not strings.null_count
    if is_plain and len(strings) >= _LEAST_ROWS:
        _, offsets, data = strings.buffers()
        dtype = np.int32 if pa.types.is_string(strings.type) else np.int64
        offsets = np.frombuffer(offsets, dtype, strings.offset + len(strings) + 1)[strings.offset :]
        if numbered := number_few_strings(offsets, np.frombuffer(data or b"", np.uint8)):
            codes, first_rows = numbered
            return pa.DictionaryArray.from_arrays(codes, strings.take(first_rows), safe=False)
    return strings.dictionary_encode()
