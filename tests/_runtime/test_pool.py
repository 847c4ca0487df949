import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastml
from fastml._runtime import pool
from fastml._runtime.jit import kernel
from fastml._runtime.pool import row_chunks, run, thread_count

PATIENCE = 120  # seconds after which waiting counts as a hang

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
forks_with_threads = pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")


def squares(count=50):
    with fastml.threads(3):
        return run(lambda number: number * number, range(count))


SQUARES = [number * number for number in range(50)]


def threads_that_meet(count):
    """The threads that ran `count` tasks, none of which can end before all have begun."""
    barrier = threading.Barrier(count, timeout=PATIENCE)

    def meet(_):
        barrier.wait()
        return threading.get_ident()

    with fastml.threads(count):
        return set(run(meet, range(count)))


def succeeds_in_forked_child(job):
    child = multiprocessing.get_context("fork").Process(target=job)
    child.start()
    child.join(PATIENCE)
    child.kill()
    return child.exitcode == 0


@given(st.integers(0, 500), st.integers(0, 40), st.integers(1, 200))
def test_spans_cover_the_rows_once_and_in_order(n_rows, width, values):
    pieces = [range(n_rows)[rows] for rows in row_chunks(n_rows, width, values)]
    assert [row for piece in pieces for row in piece] == list(range(n_rows))
    assert all(len(piece) == 1 or 0 <= len(piece) * width <= values for piece in pieces)


@pytest.mark.parametrize("count", [0, 1, 2, 50])
def test_results_come_in_the_order_of_the_items(count):
    assert squares(count) == SQUARES[:count]


@pytest.mark.parametrize("count", [1, 4])
def test_the_caller_is_one_of_as_many_threads_as_it_asked_for(count):
    used = threads_that_meet(count)
    assert len(used) == count
    assert threading.get_ident() in used


@pytest.fixture
def eight_cpus(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    pool._default_count.cache_clear()
    yield
    pool._default_count.cache_clear()


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, 8),
        ({"OMP_NUM_THREADS": "3"}, 3),
        ({"OMP_NUM_THREADS": "4,2"}, 4),
        ({"OMP_NUM_THREADS": "64"}, 8),
        ({"OMP_NUM_THREADS": "0"}, 8),
        ({"OMP_NUM_THREADS": "many"}, 8),
        ({"NUMBA_NUM_THREADS": "5", "OMP_NUM_THREADS": "2"}, 5),
    ],
)
def test_the_default_count_follows_the_environment(eight_cpus, monkeypatch, variables, expected):
    with monkeypatch.context() as environment:
        for name, value in variables.items():
            environment.setenv(name, value)
        assert thread_count() == expected


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
@forks_with_threads
def test_the_default_count_follows_cpu_affinity():
    def pinned():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        assert thread_count() == 1

    thread_count()  # a worker that is forked and then pinned must not keep its parent's answer
    assert succeeds_in_forked_child(pinned)


def test_a_count_nests_is_restored_and_belongs_to_its_thread():
    default = thread_count()
    with fastml.threads(default + 1):
        with pytest.raises(KeyError), fastml.threads(1):
            assert thread_count() == 1
            raise KeyError
        assert thread_count() == default + 1
        with ThreadPoolExecutor(1) as other:
            assert other.submit(thread_count).result() == default
    assert thread_count() == default


@pytest.mark.parametrize(("count", "error"), [(0, ValueError), (-1, ValueError), (1.5, TypeError)])
def test_a_count_must_be_a_positive_integer(count, error):
    with pytest.raises(error), fastml.threads(count):
        pass


def test_eight_callers_at_once():
    with ThreadPoolExecutor(8) as callers:
        assert list(callers.map(squares, [50] * 200, timeout=PATIENCE)) == [SQUARES] * 200


def test_a_nested_call_stays_on_its_thread():
    def outer(_):
        return set(run(lambda _: threading.get_ident(), range(20))) == {threading.get_ident()}

    with fastml.threads(4):
        assert all(run(outer, range(20)))


def test_a_full_pool_costs_only_speed(monkeypatch):
    release = threading.Event()
    with ThreadPoolExecutor(1) as busy:
        busy.submit(release.wait, PATIENCE)
        monkeypatch.setattr(pool, "_executor", lambda: busy)
        assert squares() == SQUARES
        release.set()


@pytest.mark.parametrize("error", [ValueError, IndexError, RuntimeError, MemoryError])
def test_the_earliest_items_error_is_raised_even_if_it_fails_last(error):
    later_failed = threading.Event()

    def fail(item):
        if item == 0:
            later_failed.wait(PATIENCE)
        later_failed.set()
        raise error(f"item {item}")

    with fastml.threads(2), pytest.raises(error, match="item 0"):
        run(fail, range(100))
    assert squares() == SQUARES


def test_ctrl_c_drops_the_waiting_items_and_the_next_call_is_right():
    n_items, done = 100_000, []

    def task(item):
        if threading.current_thread() is threading.main_thread():
            signal.raise_signal(signal.SIGINT)
        threading.Event().wait(0.001)
        done.append(item)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with fastml.threads(3), pytest.raises(KeyboardInterrupt):
            run(task, range(n_items))
    finally:
        signal.signal(signal.SIGINT, previous)
    assert len(done) < n_items - 1
    assert squares() == SQUARES


def test_the_callers_floating_point_settings_reach_every_task():
    barrier = threading.Barrier(2, timeout=PATIENCE)

    def setting(_):
        barrier.wait()
        return np.geterr()["over"]

    with fastml.threads(2), np.errstate(over="ignore"):
        assert run(setting, range(2)) == ["ignore", "ignore"]


@needs_fork
@forks_with_threads
def test_a_child_forked_while_the_pool_is_busy_gets_a_pool_of_its_own():
    busy, release = threading.Barrier(4, timeout=PATIENCE), threading.Event()

    def occupy():
        with fastml.threads(3):
            run(lambda _: (busy.wait(), release.wait(PATIENCE)), range(3))

    def child():
        assert squares() == SQUARES
        assert len(threads_that_meet(3)) == 3

    with ThreadPoolExecutor(1) as caller:
        occupying = caller.submit(occupy)
        busy.wait()
        succeeded = succeeds_in_forked_child(child)
        release.set()
        occupying.result()
    assert succeeded


@kernel
def doubled(value):
    return 2 * value


@needs_fork
@forks_with_threads
def test_a_child_forked_while_another_thread_compiles_can_compile():
    from numba.core.compiler_lock import global_compiler_lock

    locked = threading.Event()

    def compile_slowly():
        with global_compiler_lock:
            locked.set()
            threading.Event().wait(0.2)

    def child():
        assert doubled(2) == 4

    with ThreadPoolExecutor(1) as compiler:
        compiler.submit(compile_slowly)
        locked.wait(PATIENCE)
        assert succeeds_in_forked_child(child)


AT_EXIT = """
import atexit, sys
import fastml
from fastml._runtime.pool import run

def report():
    print(run(abs, [-1, -2, -3]))

atexit.register(report)
if sys.argv[1] == "used":
    report()
"""


@pytest.mark.parametrize(("pool_state", "calls"), [("unused", 1), ("used", 2)])
def test_a_call_from_an_atexit_handler(pool_state, calls):
    done = subprocess.run(
        [sys.executable, "-c", AT_EXIT, pool_state],
        cwd=Path(fastml.__file__).parents[1],
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert (done.stdout, done.stderr) == ("[1, 2, 3]\n" * calls, "")
