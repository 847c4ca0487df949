"""Refusing work whose result could not fit in memory, before any of it is done."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil


@cache
def memory_limit() -> int:
    """The machine's memory in bytes, or the limit on the process's address space or container if lower."""
    limits = [psutil.virtual_memory().total]
    if psutil.LINUX:
        limits += [psutil.Process().rlimit(psutil.RLIMIT_AS)[0], *cgroup_limits(Path("/"))]
    return min(limit for limit in limits if limit > 0)


def cgroup_limits(root: Path) -> Iterator[int]:
    """The memory limits of this process's control group and of those above it, in version 1 or 2.

    A container may see its own group at the top of the tree, and none of the folders on its path.
    """
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            for folder in (path := Path(group.lstrip("/")), *path.parents):
                with suppress(OSError, ValueError):  # "max" stands for no limit
                    yield int((root / "sys/fs/cgroup" / controllers / folder / name).read_text())


def refuse_oversize(n_bytes: int, what: str) -> None:
    """Raise if `what`, a noun phrase that gives its shape, needs more memory than there is."""
    if n_bytes > memory_limit():
        raise ValueError(
            f"{what} would need {n_bytes / 2**30:,.1f} GiB, over the limit of "
            f"{memory_limit() / 2**30:,.1f} GiB, which is all the memory that this process can have."
        )
