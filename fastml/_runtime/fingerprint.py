"""All that reaches a kernel's machine code, as a hash. It needs no source file."""

import hashlib
from enum import EnumType
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types

# Their versions stand for their contents.
_LIBRARIES = {"llvmlite", "math", "numba", "numpy"}


def digest(value: Any) -> str:
    """A hash that follows a function's callees and constants into whichever module holds them."""
    return hashlib.sha256(repr(_contents(value)).encode()).hexdigest()[:32]


def _contents(value: Any) -> Any:
    match value:
        case CodeType():
            code = value.co_code, value.co_exceptiontable, value.co_argcount
            return code, value.co_names, value.co_varnames, _contents(value.co_consts)
        case FunctionType():
            defaults = value.__defaults__, value.__kwdefaults__
            parts = value.__code__, defaults, names_read(value)
            return value.__module__, value.__name__, _contents(parts)
        case types.BaseTuple():  # the name of a numba type leaves out a named tuple's fields
            return str(value), _contents([getattr(value, "instance_class", None), *value])
        case types.Dispatcher():
            return _contents(value.dispatcher)
        case types.Type():
            return str(value)
        case EnumType():
            return _contents({name: getattr(value, name).value for name in value.__members__})
        case type():
            fields = [getattr(value, name, None) for name in ("_fields", "_field_defaults")]
            return value.__module__, value.__name__, _contents(fields)
        case ModuleType():
            return value.__name__
        case np.ndarray() | np.generic():
            return str(value.dtype), value.shape, value.strides, value.tobytes()
        case set() | frozenset():
            return sorted(map(repr, value))
        case dict():
            return _contents(list(value.items()))
        case tuple() | list():
            return getattr(value, "_fields", None), [_contents(item) for item in value]
    if hasattr(value, "targetoptions"):
        return _kernel_digest(value)
    return _contents(value.__wrapped__) if hasattr(value, "__wrapped__") else repr(value)


@cache
def _kernel_digest(compiled: Any) -> str:
    return digest((compiled.py_func, compiled.targetoptions))


def names_read(function: FunctionType) -> list[tuple[str, Any]]:
    """A function's globals and closure, and the attributes of the modules among them, at any depth."""
    names = sorted(_names_in(function.__code__))
    found = [(name, function.__globals__[name]) for name in names if name in function.__globals__]
    found += zip(function.__code__.co_freevars, (cell.cell_contents for cell in function.__closure__ or ()))
    waiting, seen = [value for _, value in found], set()
    while waiting:
        module = waiting.pop()
        if _is_ours(module) and module not in seen:
            seen.add(module)
            attributes = [(name, vars(module)[name]) for name in names if name in vars(module)]
            found += attributes
            waiting += [value for _, value in attributes]
    return found


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _is_ours(value: Any) -> bool:
    return isinstance(value, ModuleType) and value.__name__.partition(".")[0] not in _LIBRARIES
