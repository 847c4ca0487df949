"""Sorting words, the rows of a ranking, in linear time while they fit the cache.

Two counting passes order a run by a few more leading bits than it takes to tell its words apart.
The rare words that share those bits are then inserted, or sorted again if they are a crowd. The
lowest bit of a word is its class, which need not be in order. `payload`, if any, moves along.
"""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

_CROWD = 16
_SPARE_BITS = 4
_MAX_DIGIT_BITS = 12
_ONE = np.uint64(1)


@kernel(inline=True)
def _insert(words: Array, payload: Array | None, start: int, stop: int) -> None:
    for i in range(start + 1, stop):
        place, word = np.uint64(i), words[np.uint64(i)]
        load = 0 if payload is None else payload[place]
        while place > np.uint64(start) and words[place - _ONE] > word | 1:
            words[place] = words[place - _ONE]
            if payload is not None:
                payload[place] = payload[place - _ONE]
            place -= _ONE
        words[place] = word
        if payload is not None:
            payload[place] = load


@kernel(inline=True)
def _digit_bits(size: int) -> int:
    bits = 1
    while bits < _MAX_DIGIT_BITS and 1 << 2 * bits < size << _SPARE_BITS:
        bits += 1
    return bits


@kernel
def sort_words(words: Array, payload: Array | None, spare: Array) -> None:
    """`spare` is int64, with room for the words and then the payload."""
    spare_payload = spare[len(words) :]
    counts = np.empty(2 << _digit_bits(len(words)), np.int64)
    waiting = np.empty(2 + 2 * (len(words) // _CROWD), np.int64)  # the ends of the runs still to sort
    waiting[0], waiting[1], n_runs = 0, len(words), 1
    while n_runs:
        n_runs -= 1
        start, stop = waiting[2 * n_runs], waiting[2 * n_runs + 1]
        if stop - start <= _CROWD:
            _insert(words, payload, start, stop)
            continue
        first, last = np.uint64(start), np.uint64(stop)
        lowest = highest = words[first]
        for i in range(first, last):
            lowest, highest = min(lowest, words[i]), max(highest, words[i])
        if highest <= lowest | 1:
            continue

        bits, base, shift = np.uint64(_digit_bits(stop - start)), np.uint64(lowest), np.uint64(0)
        size = _ONE << bits
        while np.uint64(highest) - base >> shift >> bits >= size:
            shift += _ONE
        for i in range(size + size):
            counts[i] = 0
        for i in range(first, last):
            digits = np.uint64(words[i]) - base >> shift
            counts[digits & size - _ONE] += 1
            counts[size + (digits >> bits)] += 1
        low_place, high_place = 0, start
        for i in range(size):
            counts[i], low_place = low_place, low_place + counts[i]
            counts[size + i], high_place = high_place, high_place + counts[size + i]

        for i in range(first, last):
            word = words[i]
            cell = np.uint64(word) - base >> shift & size - _ONE
            place = np.uint64(counts[cell])
            counts[cell], spare[place] = place + _ONE, word
            if payload is not None:
                spare_payload[place] = payload[i]
        for i in range(last - first):
            word = spare[i]
            cell = size + (np.uint64(word) - base >> shift + bits)
            place = np.uint64(counts[cell])
            counts[cell], words[place] = place + _ONE, word
            if payload is not None:
                payload[place] = spare_payload[i]

        at = first + _ONE
        while at < last:
            if words[at - _ONE] > words[at] | 1:
                digits, begin = np.uint64(words[at]) - base >> shift, at - _ONE
                while begin > first and np.uint64(words[begin - _ONE]) - base >> shift == digits:
                    begin -= _ONE
                while at < last and np.uint64(words[at]) - base >> shift == digits:
                    at += _ONE
                if at - begin <= _CROWD:
                    _insert(words, payload, int(np.int64(begin)), int(np.int64(at)))
                else:
                    waiting[2 * n_runs], waiting[2 * n_runs + 1] = begin, at
                    n_runs += 1
            at += _ONE
