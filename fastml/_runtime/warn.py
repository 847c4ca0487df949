"""Warnings that point at the user's line, however deep in the package they arise."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType

_silent = ContextVar("silent", default=False)


@contextmanager
def silenced() -> Iterator[None]:
    """Drop our warnings in this thread and its pool tasks. `catch_warnings` would affect all threads."""
    token = _silent.set(True)
    try:
        yield
    finally:
        _silent.reset(token)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn from the nearest caller outside the package."""
    if _silent.get():
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "fastml":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_undefined(message: str) -> None:
    """Warn that a figure is undefined, with the class that scikit-learn's users already filter."""
    from sklearn.exceptions import UndefinedMetricWarning

    warn(message, UndefinedMetricWarning)
