"""A disk cache for compiled kernels that is safe to share between processes.

Numba's own cache numbers its files through an index, so processes that compile different types at
once can claim the same file and later run the wrong code. Here a file is named by a hash of all
that determines its content and appears atomically. Whatever fails, numba's private interface
included, the kernel is compiled again.
"""

import hashlib
import os
import pickle
import shutil
import sys
import time
import uuid
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from platformdirs import user_cache_path

from fastml import __version__
from fastml._runtime import compiler
from fastml._runtime.cpus import Cpu, baselines, this_cpu
from fastml._runtime.fingerprint import digest

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT", "USING_SVML")
_UNUSED_SECONDS = 30 * 24 * 3600

# A process that is there to compile for one CPU turns this off.
accept_portable = True


@cache
def cache_folder() -> Path:
    """Where the kernels of these versions are kept. The first call clears out those of unused versions."""
    chosen = numba.config.CACHE_DIR
    root = Path(chosen, "fastml") if chosen else user_cache_path("fastml")
    pipeline = vars(compiler)["__loader__"].get_code(compiler.__name__)  # ours shapes every kernel too
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__, pipeline
    folder = root / f"kernels-{__version__}-{digest(versions)[:12]}"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)  # its time is that of its last use
        for other in [*root.glob("kernels-*"), *root.glob("*.nbc")]:
            if other.lstat().st_mtime < time.time() - _UNUSED_SECONDS:
                shutil.rmtree(other) if other.is_dir() else other.unlink()
    return folder


def cache_path(name: str, key: Any, cpu: Cpu) -> Path:
    """The file for whatever `key` determines, on this CPU and under the compiler's present settings."""
    settings = [getattr(numba.config, setting, None) for setting in _SETTINGS]
    return cache_folder() / f"{name}-{digest((key, cpu, settings))}.nbc"


def keep_on_disk(compiled: Any) -> None:
    """Have a numba dispatcher look here before it compiles, and save here afterwards."""
    with suppress(AttributeError):
        compiled._cache.load_overload = partial(_or_nothing, _load, compiled)
        compiled._cache.save_overload = partial(_or_nothing, _save, compiled)


def _or_nothing(action: Any, *args: Any, **kwargs: Any) -> Any:
    with suppress(Exception):
        return action(*args, **kwargs)


def _kernel_path(compiled: Any, signature: Any, cpu: Cpu) -> Path:
    name = f"{compiled.__module__.rpartition('.')[2]}.{compiled.__name__}"
    return cache_path(name, (compiled, signature), cpu)


def _load(compiled: Any, signature: Any, target_context: Any) -> Any:
    target_context.refresh()
    native = this_cpu()
    for cpu in [native, *baselines(native)] if accept_portable else [native]:
        with suppress(OSError):
            stored = _kernel_path(compiled, signature, cpu).read_bytes()
            checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            # Damaged machine code can unpickle cleanly and then crash the process.
            if hashlib.sha256(payload).digest() == checksum:
                return numba.core.compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))
    return None


def _save(compiled: Any, signature: Any, result: Any) -> None:
    if result.library.has_dynamic_globals:  # it holds addresses that only this process can use
        return
    payload = numba.core.serialize.dumps(result._reduce())
    path = _kernel_path(compiled, signature, this_cpu())
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        draft.write_bytes(hashlib.sha256(payload).digest() + payload)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
