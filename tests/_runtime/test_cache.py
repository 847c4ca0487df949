"""Whatever happens to the disk cache, the worst result is that a kernel is compiled again."""

import compileall
import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

import fastml
from fastml._runtime.cpus import baselines, this_cpu

HELPER = """
from fastml._runtime.jit import kernel

FACTOR = {factor}

@kernel
def scaled(value):
    return value * FACTOR
"""

TOTAL = """
from fastml._runtime.jit import kernel
from toy.other import helper

@kernel
def total(values):
    result = 0.0
    for value in values:
        result += helper.scaled(value)
    return result
"""

# Prints, for each dtype, the kernel's answer and whether it came from the disk.
SUM_EACH_DTYPE = """
import json, sys
import numpy as np
from toy.total import total

def attempt(dtype):
    answer = total(np.arange(5, dtype=dtype))
    return answer, total.stats.cache_hits[total.signatures[-1]] > 0

print(json.dumps([attempt(dtype) for dtype in sys.argv[1:]]))
"""

# Numba starts up before the fork, so that all the processes finish compiling at about the same time.
RACE = """
import multiprocessing, sys
import numba, numpy as np
from toy.total import total

def compile_one(dtype):
    start.wait()
    assert total(np.arange(5, dtype=dtype)) == 20

numba.njit(lambda: 0)()
context = multiprocessing.get_context("fork")
start = context.Barrier(len(sys.argv[1:]))
children = [context.Process(target=compile_one, args=[dtype]) for dtype in sys.argv[1:]]
for child in children:
    child.start()
for child in children:
    child.join()
print([child.exitcode for child in children])
"""

COMPILED, LOADED = [20, False], [20, True]


class Project:
    """Two kernel modules in different folders, run in new processes on a cache folder of their own."""

    def __init__(self, root):
        self.root = root
        self.cache = root / "cache"
        (root / "toy" / "other").mkdir(parents=True)
        (root / "toy" / "__init__.py").touch()
        (root / "toy" / "total.py").write_text(TOTAL)
        self.write_helper(factor=2)

    def write_helper(self, factor):
        (self.root / "toy" / "other" / "helper.py").write_text(HELPER.format(factor=factor))

    def run(self, *dtypes, script=SUM_EACH_DTYPE, **variables):
        settings = {"NUMBA_CACHE_DIR": str(self.cache), "NUMBA_BOUNDSCHECK": "0", "NUMBA_DISABLE_JIT": "0"}
        done = subprocess.run(
            [sys.executable, "-B", "-c", script, *dtypes],
            cwd=self.root,
            env={**os.environ, "PYTHONPATH": str(Path(fastml.__file__).parents[1]), **settings, **variables},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def files(self, pattern="*.total-*"):
        return sorted(self.cache.glob(f"fastml/kernels-*/{pattern}"))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_eight_cold_processes_compile_different_dtypes_at_once(project):
    dtypes = ["int8", "uint8", "int16", "int32", "int64", "uint64", "float32", "float64"]
    assert project.run(*dtypes, script=RACE) == [0] * 8
    assert project.run(*dtypes) == [LOADED] * 8
    assert {file.suffix for file in project.files("*")} == {".nbc"}


@pytest.mark.parametrize("chosen", [True, False], ids=["NUMBA_CACHE_DIR", "default folder"])
def test_no_writable_folder(project, chosen):
    # Permissions don't stop root, but nobody can make a folder inside a file.
    project.cache.touch()
    home = str(project.cache)
    variables = {} if chosen else {"NUMBA_CACHE_DIR": "", "HOME": home, "XDG_CACHE_HOME": home}
    assert project.run("float64", **variables) == [COMPILED]


def test_damaged_files_are_compiled_again_and_mended(project):
    damages = [
        lambda content: content[: len(content) // 2],
        lambda content: b"",
        lambda content: content[:1000] + bytes(100) + content[1100:],
    ]
    dtypes = ["int32", "int64", "float64"]
    assert project.run(*dtypes) == [COMPILED] * 3
    for file, damage in zip(project.files(), damages, strict=True):
        file.write_bytes(damage(file.read_bytes()))
    assert project.run(*dtypes) == [COMPILED] * 3
    assert project.run(*dtypes) == [LOADED] * 3


def test_a_failed_save_leaves_no_draft(project):
    project.run("float64")
    (file,) = project.files()
    file.unlink()
    file.mkdir()
    assert project.run("float64") == [COMPILED]
    assert project.files() == [file]


def test_a_changed_helper_kernel_or_compiler_setting_is_noticed(project):
    assert project.run("float64") == [COMPILED]
    assert project.run("float64", NUMBA_BOUNDSCHECK="1") == [COMPILED]
    project.write_helper(factor=3)
    assert project.run("float64") == [[30, False]]


@pytest.mark.parametrize(
    "change",
    [
        "from numba.core.compiler import CompileResult; del CompileResult._reduce",
        "from numba.core.compiler import CompileResult; del CompileResult._rebuild",
        "from numba.core.codegen import CPUCodegen; del CPUCodegen.magic_tuple",
    ],
)
def test_a_change_in_numbas_private_interface_costs_only_the_cache(project, change):
    script = f"{change}\n{SUM_EACH_DTYPE}"
    assert [project.run("float64", script=script) for _ in range(2)] == [[COMPILED]] * 2


def test_without_sources_and_with_the_jit_disabled(project):
    compileall.compile_dir(project.root / "toy", legacy=True, quiet=1)
    for source in project.root.glob("toy/**/*.py"):
        source.unlink()
    assert project.run("float64", NUMBA_DISABLE_JIT="1") == [COMPILED]
    assert project.run("float64") == [LOADED]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 CPUs")
def test_portable_code_loads_only_where_its_instructions_exist(project):
    baseline = baselines(this_cpu())[0]
    if baseline.name == "generic":
        pytest.skip("needs AVX2")

    def run_on(name, features):
        return project.run("float64", NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES=features)

    assert run_on(baseline.name, baseline.features) == [COMPILED]
    assert run_on("haswell", baseline.features + ",-avx512f") == [LOADED]
    assert run_on("sandybridge", baseline.features.replace("+avx2", "-avx2")) == [COMPILED]


def test_only_the_files_of_versions_long_unused_are_removed(project):
    project.run("float64")
    (current,) = project.cache.glob("fastml/*")
    unused, recent, flat, foreign = (
        current.with_name(name) for name in ("kernels-0.0.1-a", "kernels-0.0.2-b", "old.nbc", "notes.txt")
    )
    for file in (unused / "a.nbc", recent / "a.nbc", flat, foreign):
        file.parent.mkdir(exist_ok=True)
        file.touch()
    for path in (current, *project.files(), unused, flat, foreign):
        os.utime(path, (0, 0))
    assert project.run("float64") == [LOADED]
    assert set(current.parent.iterdir()) == {current, recent, foreign}


def test_closures_of_one_function_cached_by_different_processes_stay_apart(project):
    script = """
import sys
from fastml._runtime.jit import kernel

def times(factor):
    return kernel(lambda value: value * factor)

print([times(int(factor))(1) for factor in sys.argv[1:]])
"""
    assert [project.run(factor, script=script) for factor in "23"] == [[2], [3]]
    assert project.run("2", "3", "2", script=script) == [2, 3, 2]
