"""Sorting integers in linear time while they fit the cache.

Two counting passes order a run by a few more leading bits than it takes to tell its values apart. The
rare values that share those bits are then inserted, or sorted again if they are many. `ignored` is 1 if
the lowest bit need not be in order, else 0, and a `payload` moves along.
"""

from typing import NamedTuple

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

_INSERTION_SORT_MAX = 16
_SPARE_BITS = 4
_MAX_DIGIT_BITS = 12
_N_COUNTERS = 2 << _MAX_DIGIT_BITS
_ONE = np.uint64(1)


class _Digits(NamedTuple):
    """A value's two digits, of `width` bits each, are `(value - base) >> shift`."""

    base: np.uint64
    shift: np.uint64
    width: np.uint64


def spare_size(n_values: int, payload: bool = False) -> int:
    """How many int64 `radix_sort` needs: its counters, its stack of runs, the values and their payload."""
    return _N_COUNTERS + 2 + n_values // 8 + n_values * (1 + payload)


@kernel(inline=True)
def _digits_of(value: int, digits: _Digits) -> np.uint64:
    return (np.uint64(value) - digits.base) >> digits.shift


@kernel(inline=True)
def _insertion_sort(values: Array, payload: Array | None, ignored: int, start: int, stop: int) -> None:
    for i in range(start + 1, stop):
        place, value = np.uint64(i), values[np.uint64(i)]
        load = 0 if payload is None else payload[place]
        while place > np.uint64(start) and values[place - _ONE] > (value | ignored):
            values[place] = values[place - _ONE]
            if payload is not None:
                payload[place] = payload[place - _ONE]
            place -= _ONE
        values[place] = value
        if payload is not None:
            payload[place] = load


@kernel(inline=True)
def _choose_digits(lowest: int, highest: int, size: int) -> _Digits:
    width = 1
    while width < _MAX_DIGIT_BITS and (1 << (2 * width)) < (size << _SPARE_BITS):
        width += 1
    span, shift = np.uint64(highest) - np.uint64(lowest), np.uint64(0)
    while (span >> shift) >> np.uint64(2 * width):
        shift += _ONE
    return _Digits(np.uint64(lowest), shift, np.uint64(width))


@kernel(inline=True)
def _sort_by_digits(
    values: Array, payload: Array | None, start: int, stop: int, digits: _Digits, counts: Array, moved: Array
) -> None:
    first, last, size = np.uint64(start), np.uint64(stop), _ONE << digits.width
    for i in range(size + size):
        counts[i] = 0
    for i in range(first, last):
        both = _digits_of(values[i], digits)
        counts[both & (size - _ONE)] += 1
        counts[size + (both >> digits.width)] += 1
    low_place, high_place = 0, start
    for i in range(size):
        counts[i], low_place = low_place, low_place + counts[i]
        counts[size + i], high_place = high_place, high_place + counts[size + i]

    n_values = last - first
    for i in range(first, last):
        value = values[i]
        digit = _digits_of(value, digits) & (size - _ONE)
        place = np.uint64(counts[digit])
        counts[digit], moved[place] = place + _ONE, value
        if payload is not None:
            moved[n_values + place] = payload[i]
    for i in range(n_values):
        value = moved[i]
        digit = size + (_digits_of(value, digits) >> digits.width)
        place = np.uint64(counts[digit])
        counts[digit], values[place] = place + _ONE, value
        if payload is not None:
            payload[place] = moved[n_values + i]


@kernel
def radix_sort(values: Array, payload: Array | None, ignored: int, spare: Array) -> None:
    stack, moved = spare[_N_COUNTERS:], spare[_N_COUNTERS + 2 + len(values) // 8 :]
    stack[0], stack[1], n_runs = 0, len(values), 1
    while n_runs:
        n_runs -= 1
        start, stop = stack[2 * n_runs], stack[2 * n_runs + 1]
        if stop - start <= _INSERTION_SORT_MAX:
            _insertion_sort(values, payload, ignored, start, stop)
            continue
        first, last = np.uint64(start), np.uint64(stop)
        lowest = highest = values[first]
        for i in range(first, last):
            lowest, highest = min(lowest, values[i]), max(highest, values[i])
        if highest <= (lowest | ignored):
            continue
        digits = _choose_digits(lowest, highest, stop - start)
        _sort_by_digits(values, payload, start, stop, digits, spare, moved)

        at = first + _ONE
        while at < last:
            if values[at - _ONE] > (values[at] | ignored):
                shared, begin = _digits_of(values[at], digits), at - _ONE
                while begin > first and _digits_of(values[begin - _ONE], digits) == shared:
                    begin -= _ONE
                while at < last and _digits_of(values[at], digits) == shared:
                    at += _ONE
                if at - begin <= _INSERTION_SORT_MAX:
                    _insertion_sort(values, payload, ignored, int(np.int64(begin)), int(np.int64(at)))
                else:
                    stack[2 * n_runs], stack[2 * n_runs + 1] = begin, at
                    n_runs += 1
            at += _ONE
