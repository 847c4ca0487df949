"""Refusing work whose result could not fit in memory, before any of it is done."""

from functools import cache

import psutil


@cache
def memory_limit() -> int:
    """The machine's memory in bytes, or the process's address-space limit if that is lower."""
    physical: int = psutil.virtual_memory().total
    allowed: int = psutil.Process().rlimit(psutil.RLIMIT_AS)[0] if psutil.LINUX else -1
    return min(physical, allowed) if allowed > 0 else physical


def refuse_oversize(n_bytes: int, what: str) -> None:
    """Raise if `what`, a noun phrase that gives its shape, needs more memory than there is."""
    if n_bytes > memory_limit():
        raise ValueError(
            f"{what} would need {n_bytes / 2**30:,.1f} GiB, over the limit of "
            f"{memory_limit() / 2**30:,.1f} GiB, which is all the memory that this process can have."
        )
