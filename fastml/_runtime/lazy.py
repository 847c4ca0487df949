"""Module attributes that are imported on first use (PEP 562)."""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

ModuleHooks = tuple[Callable[[str], Any], Callable[[], list[str]]]


def lazy_names(package: str, homes: Sequence[str]) -> ModuleHooks:
    """The `__getattr__` and `__dir__` of a package: its public submodules, and its `__all__` from `homes`."""
    module = sys.modules[package]

    @cache
    def submodules() -> list[str]:
        return [each.name for each in iter_modules(module.__path__) if not each.name.startswith("_")]

    def resolve(name: str) -> Any:
        for home in homes if name in module.__all__ else ():
            if hasattr(found := import_module(f"{package}.{home}"), name):
                return vars(module).setdefault(name, getattr(found, name))
        if name not in submodules():
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return import_module(f"{package}.{name}")

    return resolve, lambda: sorted({*vars(module), *module.__all__, *submodules()})


def mirror_sklearn(module: str) -> ModuleHooks:
    """The `__getattr__` and `__dir__` that give a module every other public name of its namesake.

    They take over `__all__`, so that only reading it, as a star import does, imports scikit-learn.
    """
    namesake, namespace = module.replace("fastml", "sklearn", 1), vars(sys.modules[module])
    namespace["_implemented"] = namespace.pop("__all__")

    def public_names() -> list[str]:
        theirs = import_module(namesake)
        # Experimental names are listed in `__all__` but exist only once enabled.
        return sorted({*namespace["_implemented"], *vars(theirs).keys() & theirs.__all__})

    def resolve(name: str) -> Any:
        if name == "__all__":
            return public_names()
        if name.startswith("_") or not hasattr(theirs := import_module(namesake), name):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(theirs, name)

    return resolve, lambda: sorted({*namespace, *public_names()})


def implemented_names(module: ModuleType) -> list[str]:
    """The public names of a module, without those that it only hands on from scikit-learn."""
    return vars(module).get("_implemented") or module.__all__
