"""The one thread pool, and how work is cut up for it.

Chunk boundaries depend on the input alone and results come back in order, so every answer is
bit-identical at any thread count.
"""

import concurrent.futures.process  # noqa: F401  joblib needs it, and it can't be imported at exit
import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import cache
from typing import Any

CHUNK_VALUES = 1 << 18
_MAX_WORKERS = 256
_WAVE_BYTES = 1 << 25
_MAX_WAVE = 256

# Tests raise this, so that inputs of a few rows take the chunked, threaded paths.
_shrink_bits = 0


class _Local(threading.local):
    count: int | None = None
    interrupted: Sequence[bool] = ()  # on a worker: not empty once its caller has been interrupted


_local = _Local()


def scaled_size(size: int) -> int:
    """A chunk size, or a size at which the algorithm changes. All of them pass through here."""
    return size >> _shrink_bits or 1


def row_chunks(n_rows: int, width: int = 1, values: int = CHUNK_VALUES) -> list[slice]:
    """Consecutive slices of `n_rows` rows, each with about `values` values at `width` values a row."""
    step = scaled_size(values // max(width, 1))
    if 0 < n_rows <= step:
        return [slice(0, n_rows)]
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Use `count` threads for the calls that this thread makes inside the block.

    The default is the number of CPUs that affinity and container quotas allow, capped by
    ``NUMBA_NUM_THREADS`` or, if that is unset, ``OMP_NUM_THREADS``. Results never depend on it.

    Parameters
    ----------
    count : int
        The number of threads, at least 1.

    Examples
    --------
    >>> import fastml
    >>> with fastml.threads(1):
    ...     fastml.metrics.roc_auc_score([0, 1], [0.2, 0.7])
    1.0
    """
    if operator.index(count) < 1:
        raise ValueError(f"The thread count must be at least 1, got {count}.")
    before, _local.count = _local.count, count
    try:
        yield
    finally:
        _local.count = before


def thread_count() -> int:
    """How many threads a call from this thread may use."""
    return _local.count or _default_count()


@cache
def _default_count() -> int:
    from joblib import cpu_count

    available: int = cpu_count()
    for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
        asked = os.environ.get(name, "").split(",")[0].strip()  # OpenMP lists one count a nesting level
        if asked.isdecimal() and int(asked) > 0:
            return min(int(asked), available)
    return available


@cache
def _executor() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MAX_WORKERS, thread_name_prefix="fastml")


if hasattr(os, "register_at_fork"):  # a child has no threads, and may be given fewer CPUs
    os.register_at_fork(after_in_child=_executor.cache_clear)
    os.register_at_fork(after_in_child=_default_count.cache_clear)


def run[Item, Result](task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[task(item) for item in items]` on the pool. If tasks fail, the earliest one's error is raised.

    The caller takes items too and waits only for workers that started, so a busy pool, a nested
    call or an interpreter that is shutting down costs speed and nothing else. A nested call stays
    on its thread.
    """
    if len(items) == 1:
        return [task(items[0])]
    if not len(items) or (count := min(thread_count(), len(items))) == 1:
        return [task(item) for item in items]

    results: list[Any] = [None] * len(items)
    errors: dict[int, Exception] = {}
    waiting = deque(range(len(items)))
    interrupted: list[bool] = []

    def drain() -> None:
        with threads(1), suppress(IndexError):  # raised by popleft when no item is left
            while True:
                index = waiting.popleft()
                try:
                    results[index] = task(items[index])
                except Exception as error:
                    errors[index] = error
                    waiting.clear()

    def work() -> None:
        _local.interrupted = interrupted
        drain()

    workers: list[Future[None]] = []

    def finish() -> None:
        for worker in workers:
            if not worker.cancel():
                worker.result()

    try:
        with suppress(RuntimeError):  # at exit, or no thread can be started
            for _ in range(count - 1):
                workers.append(_executor().submit(copy_context().run, work))
        drain()
        finish()
    except BaseException:  # Ctrl-C: workers stop at the end of their item, or at a checkpoint
        waiting.clear()
        interrupted.append(True)
        finish()
        raise
    if errors:
        raise errors[min(errors)]
    return results


def imap_bounded[Item, Result](
    task: Callable[[Item], Result], items: Sequence[Item], n_bytes: int
) -> Iterator[Result]:
    """Like `run`, but only a bounded number of results, of up to `n_bytes` each, exist at a time."""
    wave = max(thread_count(), min(scaled_size(_WAVE_BYTES) // n_bytes, _MAX_WAVE))
    for start in range(0, len(items), wave):
        yield from run(task, items[start : start + wave])


def checkpoint() -> None:
    """Call this now and then in a long task, so that it ends when its caller is interrupted."""
    if _local.interrupted:
        raise CancelledError
