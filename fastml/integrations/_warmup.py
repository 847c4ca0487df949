"""Compiling ahead of time. Numba compiles on one thread, so other processes fill the disk cache."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

import numba
import numpy as np

from fastml._runtime import cache, pool
from fastml._runtime.cpus import Cpu, baselines, this_cpu
from fastml._runtime.limits import memory_limit
from fastml._runtime.warn import silenced
from fastml.integrations._warmup_calls import GROUPS

_BYTES_PER_PROCESS = 1 << 30


def warmup(only: str | Iterable[str] | None = None, *, portable: bool = False) -> None:
    """Compile the kernels for the common types now, on all cores, so that no later call waits for them.

    That covers float64 and float32 data in either layout, with int64 or boolean labels, weighted or not,
    from one row to millions. Run it while building a container image, to fill the disk cache, or as a
    server starts, to load from it. Anything else still compiles on first use.

    Parameters
    ----------
    only : str or iterable of str, optional
        Any of ``"metrics"`` (with `evaluate`), ``"splitters"`` (with samplers) and ``"transformers"``
        (with statistics). By default all three.
    portable : bool, default=False
        Fill the disk cache for a common baseline in place of this CPU model, and load nothing. On x86
        the baseline is x86-64-v3, which has AVX2. Every CPU that has its instructions loads the code.

    Examples
    --------
    >>> import fastml
    >>> fastml.warmup("splitters")
    """
    groups = list(GROUPS if only is None else [only] if isinstance(only, str) else only)
    for group in groups:
        if group not in GROUPS:
            raise ValueError(f"`only` takes {', '.join(map(repr, GROUPS))}, got {group!r}.")
    if portable:
        _fill_cache(groups, baselines(this_cpu())[0])
        return
    with suppress(Exception):  # then this process compiles what is missing
        _fill_cache([group for group in groups if not _marker(group, this_cpu()).exists()], this_cpu())
    _run(_jobs(groups))


def _jobs(groups: list[str]) -> list[Callable[[], None]]:
    every = (calls for group in groups for calls in GROUPS[group])
    return [partial(calls, dtype) for calls, dtype in product(every, (np.float64, np.float32))]


def _run(jobs: list[Callable[[], None]]) -> None:
    with silenced():
        for job in jobs:
            job()


def _marker(group: str, cpu: Cpu) -> Path:
    """An empty file that says that the cache holds this group, so that no process need be started."""
    return cache.cache_path("warmup", group, cpu)


def _fill_cache(groups: list[str], cpu: Cpu) -> None:
    if not os.access(cache.cache_folder(), os.W_OK):
        raise PermissionError(f"The compile cache, {cache.cache_folder()}, can't be written.")
    count = min(len(_jobs(groups)), pool.thread_count(), max(memory_limit() // _BYTES_PER_PROCESS, 1))
    variables = os.environ | {
        "NUMBA_CACHE_DIR": numba.config.CACHE_DIR,
        "NUMBA_CPU_NAME": cpu.name,
        "NUMBA_CPU_FEATURES": cpu.features,
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
    }

    # Unlike multiprocessing, a new interpreter needs no main guard and inherits no threads.
    def compile_share(index: int) -> None:
        script = f"from {__name__} import _compile_share; _compile_share({groups}, {index}, {count})"
        command = [sys.executable, "-P", "-c", script]
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(
                f"A process of the warm-up ended with status {done.returncode}.\n{done.stderr}"
            )

    pool.run(compile_share, range(count))
    for group in groups:
        _marker(group, cpu).touch()


def _compile_share(groups: list[str], index: int, count: int) -> None:
    cache.accept_portable = False
    jobs = _jobs(groups)
    _run(jobs[index * len(jobs) // count : (index + 1) * len(jobs) // count])
