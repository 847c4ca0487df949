"""Notices when a test reaches our code, and when our code hands the work back to scikit-learn's."""

import inspect
import sys
import traceback
from functools import partial, wraps
from importlib import import_module

OUR_METHODS = ("__init__", "fit", "fit_transform", "partial_fit", "transform", "split")
# Our splitters inherit the checks around these, but never the work inside them.
THEIR_METHODS = ("fit", "partial_fit", "transform", "_iter_test_indices", "_iter_test_masks", "_iter_indices")


def before_each_call(function, action):
    @wraps(function)
    def probed(*args, **kwargs):
        action()
        return function(*args, **kwargs)

    return probed


def probe(module, name, methods, action):
    """Do `action` whenever the function `name` is called, or one of `methods` if it is a class."""
    value = getattr(module, name)
    if not isinstance(value, type):
        setattr(module, name, before_each_call(value, action))
        getattr(module, name).__module__ = module.__name__  # where pickle will find it
        return
    for method in methods:
        if inspect.isfunction(function := getattr(value, method, None)):
            setattr(value, method, before_each_call(function, action))


def forbid_handing_back(package, name):
    """Install this before importing fastml's package, which might bind the original."""

    def refuse_if_called_by_us():
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if frame.f_globals.get("__name__", "").startswith("fastml."):
                raise AssertionError(f"fastml handed the work back to scikit-learn's {name}")

    probe(import_module(f"sklearn.{package}"), name, THEIR_METHODS, refuse_if_called_by_us)


def record_calls(package, name, reached):
    probe(import_module(f"fastml.{package}"), name, OUR_METHODS, partial(reached.add, name))
