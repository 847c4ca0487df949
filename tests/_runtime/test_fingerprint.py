"""Every edit that changes machine code must change the name of its file."""

from collections import namedtuple
from enum import IntEnum
from types import ModuleType

import numba
import numpy as np
import pytest

from fastml._runtime.fingerprint import digest
from fastml._runtime.jit import kernel

LowHigh, HighLow = namedtuple("Pair", "low high"), namedtuple("Pair", "high low")


def reading(value):
    return eval("lambda: constant.inner.size", {"constant": value})


def package(size):
    outer, inner = ModuleType("outer"), ModuleType("outer.inner")
    outer.inner, inner.size = inner, size
    return outer


def closure(size):
    return kernel(lambda: size)


EDITS = {
    "a constant in a nested module": (package(1), package(2)),
    "the order of a constant's fields": (LowHigh(0, 1), HighLow(0, 1)),
    "the order of an argument's fields": (numba.typeof((LowHigh(0, 1),)), numba.typeof((HighLow(0, 1),))),
    "the default of a field": tuple(namedtuple("Size", "size", defaults=[size]) for size in (1, 2)),
    "the value of an enum": tuple(IntEnum("Kind", {"FIRST": value}) for value in (1, 2)),
    "the fields of a record": (np.zeros(1, "i4,f4"), np.zeros(1, "f4,i4")),
    "the type of a number": (np.float32(1), np.float64(1)),
    "a closure": (closure(1), closure(2)),
    "a callee's options": (kernel(reading), kernel(fastmath={"reassoc"})(reading)),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_noticed(edit):
    before, after = EDITS[edit]
    assert digest(reading(before)) == digest(reading(before)) != digest(reading(after))
