"""`python -m tests.docstrings`: numpydoc checks that the public API describes every parameter and result."""

import inspect
import sys
from dataclasses import is_dataclass

from numpydoc.validate import Validator, validate

import fastml
from fastml._runtime.lazy import implemented_names

CHECKS = {"GL08", "PR01", "PR02", "RT01"}


def is_result(value):
    """Users read these and never construct them, so their attributes are described in place of parameters."""
    return issubclass(value, (tuple, fastml.Evaluation, fastml.Comparison)) or is_dataclass(value)


def public_api():
    """The dotted name of each function, class and method, once."""
    packages = [
        value for name in dir(fastml) if name[0] != "_" and inspect.ismodule(value := getattr(fastml, name))
    ]
    paths = {}
    for module in (fastml, *packages):
        for name in implemented_names(module):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if not (inspect.isclass(value) and is_result(value)):
                paths.setdefault(value, path)
            for method_name, method in (
                inspect.getmembers(value, inspect.isfunction) if inspect.isclass(value) else ()
            ):
                if method_name[0] != "_" and method.__module__.startswith("fastml"):
                    paths.setdefault(method, f"{path}.{method_name}")
    return paths.values()


if __name__ == "__main__":
    # Classes carry their public module's name, so from Python 3.13 on their source can't be found.
    Validator.source_file_def_line = None
    faults = [
        f"{path}: {code} {message}"
        for path in public_api()
        for code, message in validate(path)["errors"]
        if code in CHECKS
    ]
    sys.exit("\n".join(faults) or None)
