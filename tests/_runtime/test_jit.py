import gc
import pickle
import re
import sys

import numba
import numpy as np
import pytest

from fastml._primitives.moments.moments_kernels import SCRATCH_SIZE, _sweep
from fastml._runtime import cache, compiler
from fastml._runtime.jit import kernel


@pytest.fixture(autouse=True)
def compile_afresh(monkeypatch, tmp_path):
    """Code from the disk can't be inspected."""
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path)


@kernel(inline=True)
def first(values):
    return values[0]


@kernel
def doubled(values):
    return values * 2


@kernel
def through_views(values, weights=None):
    if len(values) < 3:
        raise ValueError("Too short.")
    total = 0.0
    for i, value in enumerate(values[1:]):
        total += value * first(values[i:]) * (1 if weights is None else weights[i])
    return total


@kernel
def from_a_callee(values):
    return first(doubled(values))


@kernel
def by_a_mask(values):
    return values[np.argsort(values)][0]


@kernel
def overlapping(values):
    values[1:] = values[:-1]
    return values[2]


@kernel
def tail(values):
    return values[1:]


@pytest.mark.parametrize(
    ("function", "counts"),
    [(through_views, False), (from_a_callee, True), (by_a_mask, True), (overlapping, True), (tail, True)],
)
def test_references_are_counted_unless_a_kernel_only_borrows(function, counts):
    expected = function.py_func(np.array([3.0, 1.0, 2.0]))
    for call in (function, numba.njit(lambda values: function(values))):
        values = np.array([3.0, 1.0, 2.0])
        references = sys.getrefcount(values)
        assert np.array_equal(call(values), expected)
        assert sys.getrefcount(values) == references
    assert {result.target_context.enable_nrt for result in function.overloads.values()} == {counts}


def test_a_helper_is_compiled_for_python_only_when_python_calls_it():
    helper = kernel(inline=True)(lambda value: value + 1)
    assert kernel(lambda value: helper(value))(1) == 2
    assert not helper.signatures
    assert helper(1) == pickle.loads(pickle.dumps(helper))(1) == 2


def test_a_failed_compilation_leaves_the_collector_running():
    with pytest.raises(numba.TypingError):
        first(1.0)
    assert gc.isenabled()


def test_a_kernel_wrongly_taken_to_borrow_is_compiled_with_counts(monkeypatch):
    monkeypatch.setattr(compiler, "only_borrows", lambda state: True)
    assert kernel(lambda values: (values + values)[0])(np.ones(2)) == 2


def test_kernels_take_our_pipeline_and_callees_are_only_linked():
    """The fallback to numba's own pipeline is silent, so a new numba would otherwise only be slower."""
    callee = kernel(lambda values: max(values[0], values[1]))
    caller = kernel(lambda values: callee(values) + 1)
    assert caller(np.arange(2.0)) == 2
    (outer,), (inner,) = caller.overloads.values(), callee.callee.overloads.values()
    assert type(outer.library) is compiler._KernelLibrary
    assert not list(inner.library.get_defined_functions())


def test_other_peoples_functions_and_ours_keep_their_own_flags():
    values = np.array([1e16, 1, -1e16, 1] * 64)
    for _ in range(2):
        numba.njit(fastmath=True)(lambda values: np.sum(values))(values)
        assert kernel(lambda values: np.sum(values))(values) == 1
    assert compiler.BaseFunction.get_call_type is compiler._search


@pytest.mark.skipif(numba.config.BOUNDSCHECK, reason="a loop that may raise is never vectorised")
def test_a_helpers_short_inner_loop_is_unrolled_so_that_the_outer_one_vectorises():
    sweep = kernel(lambda values, width, room: _sweep(values, None, 0, width, width, 4, room))
    sweep(np.ones(8), 2, np.zeros(SCRATCH_SIZE))
    assert re.search(r"fcmp [\w ]+ <\d+ x double>", sweep.inspect_llvm(sweep.signatures[0]))
