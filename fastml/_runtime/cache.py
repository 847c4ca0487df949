"""A disk cache for compiled kernels that is safe to share between processes.

Numba's own cache numbers its files through an index, so processes that compile different types at
once can claim the same file and later run the wrong code. Here a file is named by a hash of all
that determines its content and appears atomically. Whatever fails, the kernel is compiled again.
"""

import hashlib
import os
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import compiler, serialize
from numba.core.caching import NullCache
from platformdirs import user_cache_path

_DIGEST_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    """Where compiled kernels are kept."""
    chosen = numba.config.CACHE_DIR
    return Path(chosen, "fastml") if chosen else user_cache_path("fastml")


@cache
def _source_digest(module: str) -> str:
    """A hash of a module and of the siblings that it imports, whose code is compiled into its kernels."""
    package = re.escape(module.rpartition(".")[0])
    loaded: Any = sys.modules[module]
    source = loaded.__loader__.get_data(loaded.__file__)
    siblings = re.findall(rf"^from ({package}\.\w+) import", source.decode(), re.MULTILINE)
    return hashlib.sha256(source + "".join(map(_source_digest, siblings)).encode()).hexdigest()


class KernelCache(NullCache):
    """Numba's cache interface, for one kernel."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        flags = sorted((k, sorted(v) if isinstance(v, set) else v) for k, v in options.items())
        # Hashed on import: by the time of the first call, an upgrade may have replaced the files.
        self._identity = (_source_digest(function.__module__), _source_digest("fastml._runtime.jit"), flags)

    def _path(self, signature: Any, codegen: Any) -> Path:
        settings = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")
        key = (
            self._identity,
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
