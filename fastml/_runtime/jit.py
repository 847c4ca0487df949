"""The decorator that every kernel wears."""

import os
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, overload

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from fastml._runtime.cache import keep_on_disk
from fastml._runtime.compiler import KernelCompiler, compiling
from fastml._runtime.fingerprint import digest

# A child forked while another thread compiles would inherit a lock that nobody releases.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


class _Callee(CPUDispatcher):
    """A kernel as compiled code calls it."""

    def __init__(self, py_func: Any, locals: dict[str, Any], targetoptions: dict[str, Any]) -> None:
        super().__init__(py_func, locals, targetoptions, KernelCompiler)

    def compile(self, sig: Any) -> Any:
        with compiling():
            if (function := self.py_func).__closure__:  # else two closures' symbols may share a name
                function.__qualname__ = f"{function.__name__}_{digest(function)}"
            return super().compile(sig)


class _Kernel(_Callee):
    """A kernel as Python calls it."""

    def __init__(self, py_func: Any, locals: dict[str, Any], targetoptions: dict[str, Any]) -> None:
        super().__init__(py_func, locals, targetoptions)
        keep_on_disk(self)

    @cached_property
    def callee(self) -> _Callee:
        return _Callee(self.py_func, {}, self.targetoptions | {"no_cpython_wrapper": True})

    @property
    def _numba_type_(self) -> Any:
        return numba.typeof(self.callee)

    if numba.version_info.full < (0, 61, 2):

        def __call__(self, *args: Any, **kwargs: Any) -> Any:
            """These versions confuse the types of long tuples, and would run one's code on another."""
            if not any(isinstance(arg, tuple) for arg in args):
                return super().__call__(*args, **kwargs)
            signature = tuple(map(numba.typeof, args))
            known = self.overloads.get(signature)
            return (known.entry_point if known else self.compile(signature))(*args, **kwargs)


@overload
def kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def kernel[Function: Callable[..., Any]](
    *, fastmath: set[str] = ..., inline: bool = ...
) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, fastmath: set[str] | None = None, inline: bool = False) -> Any:
    """Compile a function on first use: serial, without the GIL, cached on disk.

    Division by zero gives inf or NaN, as in NumPy. `fastmath` names single LLVM flags, since the
    whole set deletes NaN checks. `inline` is for a helper in another kernel's inner loop.
    """
    options = {
        "nopython": True,
        "nogil": True,
        "error_model": "numpy",
        "fastmath": fastmath or False,
        "forceinline": inline,
        "no_cfunc_wrapper": True,
    }

    decorate = partial(_Kernel, locals={}, targetoptions=options)
    return decorate if function is None else decorate(function)
