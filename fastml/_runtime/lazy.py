"""Module attributes that are imported on first use (PEP 562)."""

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

ModuleHooks = tuple[Callable[[str], Any], Callable[[], list[str]]]


def lazy_names(module: str, homes: Mapping[str, Sequence[str]], submodules: Sequence[str]) -> ModuleHooks:
    """The `__getattr__` and `__dir__` of a package; `homes` maps a module to the names it provides."""
    home_of = {name: home for home, names in homes.items() for name in names}

    def resolve(name: str) -> Any:
        if name in submodules:
            return import_module(f"{module}.{name}")
        if name not in home_of:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        value = getattr(import_module(home_of[name]), name)
        setattr(sys.modules[module], name, value)
        return value

    return resolve, lambda: sorted({*vars(sys.modules[module]), *home_of, *submodules})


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
