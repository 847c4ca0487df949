"""Reductions whose partial results are too many, or too large, to keep."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from fastml._runtime.pool import grain, run, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_WAVE_BYTES = 1 << 25
_MAX_WAVE = 256


def run_in_waves(task: Callable[[Item], Result], items: Sequence[Item], n_bytes: int) -> Iterator[Result]:
    """Like `run`, but only a bounded number of results, of up to `n_bytes` each, exist at a time."""
    wave = max(thread_count(), min(grain(_WAVE_BYTES) // n_bytes, _MAX_WAVE))
    for start in range(0, len(items), wave):
        yield from run(task, items[start : start + wave])
