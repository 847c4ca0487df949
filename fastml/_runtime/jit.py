"""The decorator that every kernel wears."""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

import numba
from numba.core.compiler_lock import global_compiler_lock

from fastml._runtime.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# A child forked while another thread compiles would inherit a lock that nobody releases.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, fastmath: set[str] = ..., inline: bool = ...) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, fastmath: set[str] | None = None, inline: bool = False) -> Any:
    """Compile a function on first use: serial, without the GIL, cached on disk.

    Division by zero gives inf or NaN, as in NumPy. `fastmath` names single LLVM flags, since the
    whole set deletes NaN checks. `inline` is for a helper in another kernel's inner loop.
    """
    options = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": fastmath or False,
        "forceinline": inline,
        "no_cfunc_wrapper": True,
    }

    def decorate(function: Function) -> Function:
        compiled: Any = numba.njit(**options)(function)
        compiled._cache = KernelCache(compiled)
        return cast(Function, compiled)

    return decorate if function is None else decorate(function)
