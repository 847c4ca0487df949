"""The format version that every pickled accumulator and transformer carries."""

from types import FunctionType
from typing import Any

from fastml._runtime.moved import restore_names

FORMAT_VERSION = 2
_KEY = "fastml_format"


class Stored:
    """Base of what users pickle. State is arrays and built-in values, or other `Stored` objects."""

    def __getstate__(self) -> dict[str, Any]:
        return self._versioned(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._check_version(state)
        vars(self).update({name: value for name, value in state.items() if name != _KEY})

    @staticmethod
    def _versioned(state: dict[str, Any]) -> dict[str, Any]:
        return {**state, _KEY: FORMAT_VERSION}

    def _check_version(self, state: dict[str, Any]) -> None:
        if state[_KEY] > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {state[_KEY]}, and this version of "
                f"fastml reads formats up to {FORMAT_VERSION}. Upgrade fastml to open it."
            )


def publish(namespace: dict[str, Any]) -> None:
    """Give a package's classes and functions their public path, so that pickles outlive its layout."""
    package = namespace["__name__"]
    for name in namespace["__all__"]:
        value = namespace.get(name)
        if isinstance(value, type | FunctionType) and value.__module__.startswith(f"{package}."):
            value.__module__ = package
    restore_names(package)
