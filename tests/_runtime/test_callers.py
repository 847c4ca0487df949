"""Real calls, from the places in which programs make them: no hang, no crash, and the same answers."""

import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest

import fastml
from fastml import metrics, stats

PATIENCE = 120  # seconds after which waiting counts as a hang


def answers(n_threads=3):
    """Figures of enough rows that each call runs on the pool, from float sums that order would change."""
    rng = np.random.default_rng(0)
    y, scores, weights = rng.integers(0, 2, 600_000), *rng.random((2, 600_000))
    with fastml.threads(n_threads):
        return [
            metrics.roc_auc_score(y, scores),
            metrics.f1_score(y, y[::-1], sample_weight=weights),
            metrics.log_loss(y, scores),
            stats.describe(scores).var().item(),
        ]


@pytest.fixture(scope="module")
def expected():
    return answers(n_threads=1)


def printed_by(script):
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=Path(fastml.__file__).parents[1],
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_eight_threads_at_once(expected):
    with ThreadPoolExecutor(8) as callers:
        assert list(callers.map(answers, range(1, 9), timeout=PATIENCE)) == [expected] * 8


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_forks_while_another_thread_keeps_calling(expected):
    stop = threading.Event()

    def check():
        assert answers() == expected

    def keep_calling():
        while not stop.is_set():
            check()

    children = [multiprocessing.get_context("fork").Process(target=check) for _ in range(4)]
    with ThreadPoolExecutor(1) as caller:
        calling = caller.submit(keep_calling)
        try:
            for child in children:
                child.start()
                child.join(PATIENCE)
                child.kill()
        finally:
            stop.set()
        calling.result()
    assert [child.exitcode for child in children] == [0] * 4


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblib_workers(expected, backend):
    workers = joblib.Parallel(2, backend=backend, timeout=PATIENCE)
    assert workers(joblib.delayed(answers)(count) for count in (1, 2, 3)) == [expected] * 3


FIRST_CALL_AT_EXIT = """
import atexit
import numpy as np
import fastml

y = np.arange(600_000) % 4 == 0
atexit.register(lambda: print(fastml.metrics.roc_auc_score(y, y + 0.0), fastml.metrics.accuracy_score(y, ~y)))
"""


def test_the_first_call_comes_from_an_atexit_handler():
    assert printed_by(FIRST_CALL_AT_EXIT) == ["1.0 0.0"]


# The long call would take many times longer than the test waits.
INTERRUPTED = """
import signal, threading
import numpy as np
import fastml

signal.signal(signal.SIGINT, signal.default_int_handler)
truth, guess = np.broadcast_to(0.0, 2**38), np.broadcast_to(1.0, 2**38)

def count(n_rows):
    with fastml.threads(2):
        print(fastml.metrics.confusion_matrix(truth[:n_rows], guess[:n_rows]).tolist())

count(10**6)
try:
    threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
    count(None)
except KeyboardInterrupt:
    count(10**6)
"""


def test_ctrl_c_stops_a_long_call_and_the_next_is_right():
    assert printed_by(INTERRUPTED) == ["[[0, 1000000], [0, 0]]"] * 2
