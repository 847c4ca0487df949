"""A disk cache for compiled kernels that is safe to share between processes.

Numba's own cache numbers its files through an index, so processes that compile different types at
once can claim the same file and later run the wrong code. Here a file is named by a hash of all
that determines its content and appears atomically. Whatever fails, the kernel is compiled again.
"""

import hashlib
import os
import pickle
import sys
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import compiler, serialize
from numba.core.caching import NullCache
from platformdirs import user_cache_path

_DIGEST_BYTES = hashlib.sha256().digest_size
_LIBRARIES = {"llvmlite", "math", "numba", "numpy"}


def cache_folder() -> Path:
    """Where compiled kernels are kept."""
    chosen = numba.config.CACHE_DIR
    return Path(chosen, "fastml") if chosen else user_cache_path("fastml")


def fingerprint(value: Any) -> Any:
    """All of a kernel that reaches its machine code: its bytecode and every global that it reads, in turn.

    It needs no source file, and follows a callee or a constant into whichever module holds it.
    """
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_varnames, fingerprint(value.co_consts)
    if isinstance(value, FunctionType):
        names = sorted(_names_in(value.__code__))
        scopes = [value.__globals__]
        scopes += [vars(used) for name in names if _is_ours(used := value.__globals__.get(name))]
        used = [(name, scope[name]) for scope in scopes for name in names if name in scope]
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return (
            value.__module__,
            value.__name__,
            fingerprint((value.__code__, value.__defaults__, used, cells)),
        )
    if hasattr(value, "targetoptions"):
        return _kernel_digest(value)
    if isinstance(value, type):
        return value.__module__, value.__name__, getattr(value, "_fields", None)
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, tuple | list):
        return [fingerprint(item) for item in value]
    return fingerprint(value.__wrapped__) if hasattr(value, "__wrapped__") else repr(value)


@cache
def _kernel_digest(compiled: Any) -> str:
    parts = fingerprint((compiled.py_func, sorted(compiled.targetoptions.items())))
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(
        *(_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType))
    )


def _is_ours(value: Any) -> bool:
    """Whether this is a module other than the libraries, whose versions stand for their contents."""
    return isinstance(value, ModuleType) and value.__name__.partition(".")[0] not in _LIBRARIES


class KernelCache(NullCache):
    """Numba's cache interface, for one kernel."""

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled
        self._name = f"{compiled.__module__.rpartition('.')[2]}.{compiled.__name__}"

    def _path(self, signature: Any, codegen: Any) -> Path:
        settings = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")
        key = (
            _kernel_digest(self._compiled),
            str(signature),
            codegen.magic_tuple(),
            (sys.version, numba.__version__, np.__version__),
            [getattr(numba.config, name) for name in settings],
        )
        return cache_folder() / f"{self._name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.nbc"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        with suppress(Exception):
            stored = self._path(sig, target_context.codegen()).read_bytes()
            digest, payload = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
            # Damaged machine code can unpickle cleanly and then crash the process.
            if hashlib.sha256(payload).digest() == digest:
                return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # it holds addresses that only this process can use
            return
        payload = serialize.dumps(cres._reduce())
        with suppress(OSError, RuntimeError):  # RuntimeError: the user has no home folder
            path = self._path(sig, cres.codegen)
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{uuid.uuid4().hex}")
            try:
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                os.replace(draft, path)
            finally:
                draft.unlink(missing_ok=True)
