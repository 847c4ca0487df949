"""A model, not a measurement, of how some jobs would speed up on 16 cores.

Each job runs on one thread, with every parallel step and its tasks timed, while a second core samples
whether the GIL is held. On many cores a step takes the longest of: its work shared out, its longest task,
and its time under the GIL plus a hand-over for each time that it took it. What lies between the steps stays
serial. Memory bandwidth is left out, so the model is a ceiling.
"""

import ctypes
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from unittest.mock import patch

import numba
import numpy as np

import fastml
from benchmarks.scores import scored, scored_classes
from fastml import metrics, preprocessing, stats
from fastml._runtime import pool

CORES, HAND_OVER_SECONDS = 16, 5e-6
STEP, SAMPLES, HELD, TAKEN = range(4)  # the counters; STEP is -1 to stop, 0 between steps and 1 in one


def gil_flag():
    """A view of the first word of this thread's state that changes as it gives up the GIL, and its value."""
    address = ctypes.PYFUNCTYPE(ctypes.c_size_t)(("PyThreadState_Get", ctypes.pythonapi))()
    state, released = (
        np.frombuffer((ctypes.c_uint32 * 12).from_address(address), np.uint32),
        np.empty(12, np.uint32),
    )
    ctypes.memmove(released.ctypes.data, address, released.nbytes)  # ctypes calls it without the GIL
    word = np.flatnonzero(state != released)[0]
    return state[word:], state[word]


@numba.njit(nogil=True)
def sample_gil(counters, step, flag, held):
    """`step` is a view of the counters. As another argument it may be written to, so it is read each time."""
    was_held = False
    while step[0] >= 0:
        is_held = flag[0] == held
        counters[SAMPLES] += 1
        counters[HELD] += is_held
        counters[TAKEN] += is_held and not was_held
        was_held = is_held


def modelled(job):
    """The job's seconds on one thread, and on `CORES`."""
    counters, saved, real_run = np.zeros(4, np.int64), [], pool.run

    def timed_run(task, items):
        if len(items) < 2 or counters[STEP]:
            return real_run(task, items)
        counters[STEP], before, clock, results = 1, counters.copy(), [time.perf_counter()], []
        for item in items:
            results.append(task(item))
            clock.append(time.perf_counter())
        counters[STEP], (_, samples, held, taken), work = 0, counters - before, clock[-1] - clock[0]
        under_gil = work * held / max(samples, 1) + taken * HAND_OVER_SECONDS
        saved.append(max(work - max(work / CORES, np.diff(clock).max(), under_gil), 0))
        return results

    with fastml.threads(1), ThreadPoolExecutor(1) as sampler, ExitStack() as patches:
        job()
        for name, module in list(sys.modules.items()):
            if name.startswith("fastml") and vars(module).get("run") is real_run:
                patches.enter_context(patch.object(module, "run", timed_run))
        sampler.submit(sample_gil, counters, counters[STEP:], *gil_flag())
        patches.callback(counters.fill, -1)
        while not counters[SAMPLES]:
            time.sleep(0.01)
        start = time.perf_counter()
        job()
        seconds = time.perf_counter() - start
    return seconds, seconds - sum(saved)


def main():
    rng = np.random.default_rng(0)
    (y, scores), (_, rival) = scored(10_000_000), scored(10_000_000, seed=1)
    users, table, cuts = (
        rng.integers(10**6, size=len(y)),
        rng.gamma(2, size=(2_000_000, 20)),
        rng.random(1000),
    )
    classes, matrix = scored_classes(50_000, 1000)
    countries, matrix = users % 200, matrix.astype(np.float32)
    jobs = {
        "`roc_auc_score`": lambda: metrics.roc_auc_score(y, scores),
        "1,000 thresholds": lambda: metrics.confusion_matrix_at_thresholds(y, scores, thresholds=cuts),
        "`evaluate`, printed": lambda: str(fastml.evaluate(y, scores)),
        "The same with 1M groups": lambda: str(fastml.evaluate(y, scores, groups=users)),
        "The same with 200 slices": lambda: str(fastml.evaluate(y, scores, by=countries)),
        "The same of 50,000 x 1,000 classes": lambda: str(fastml.evaluate(classes, matrix)),
        "`compare` of two, printed": lambda: str(fastml.compare(y, {"a": scores, "b": rival})),
        "`describe`, 2M x 20": lambda: stats.describe(table),
        "`KBinsDiscretizer.fit`, 2M x 20": lambda: preprocessing.KBinsDiscretizer(32).fit(table),
        "`StandardScaler.fit_transform`, 2M x 20": lambda: preprocessing.StandardScaler().fit_transform(
            table
        ),
    }
    print(f"| Job | One thread, measured | Modelled gain on {CORES} cores |\n|---|--:|--:|")
    for name, job in jobs.items():
        alone, shared = min((modelled(job) for _ in range(3)), key=lambda seconds: seconds[1])
        print(f"| {name} | {alone * 1e3:.0f} ms | {alone / shared:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
