import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import fastml
from fastml._runtime.cpus import baselines, this_cpu

ROOT = Path(fastml.__file__).parents[1]

# In a new process, since other tests have loaded kernels into this one.
SCRIPT = """
import json, sys, warnings
import numpy as np
from numba.extending import is_jitted
import fastml
from fastml._runtime.fingerprint import names_read
from fastml import impute, metrics, model_selection, preprocessing

def kernels():
    modules = [module for name, module in sys.modules.items() if name.startswith("fastml.")]
    return {value for module in modules for value in vars(module).values() if is_jitted(value)}

def loaded():
    return {f"{kernel.__name__}{signature}" for kernel in kernels() for signature in kernel.signatures}

def with_callees(kernel):
    callees = (value for _, value in names_read(kernel.py_func) if is_jitted(value))
    return {kernel}.union(*map(with_callees, callees))

np.random.seed(0)
with warnings.catch_warnings(action="error"):
    fastml.warmup()
assert np.random.random() == np.random.RandomState(0).random(), "the warm-up drew from the global generator"
# These serve only users' own compiled code, and optional libraries.
EXEMPT = ("fastml.kernels", "fastml._inputs.decimals", "fastml.dask")
import fastml.kernels
roots = [kernel for kernel in kernels() if kernel.signatures or kernel.__module__.startswith(EXEMPT)]
reached = set().union(*map(with_callees, roots))
report = {"missed": sorted(f"{kernel.__module__}.{kernel.__name__}" for kernel in kernels() - reached)}

rng = np.random.default_rng(1)
for call in sys.argv[1:]:
    before = loaded()
    for n_rows in (200, 20_000, 500_000):
        X, y = rng.random((n_rows, 7)), rng.integers(0, 2, n_rows)
        exec(call)
    report[call] = sorted(loaded() - before)
print(json.dumps(report))
"""

EVERYDAY_CALLS = [
    "metrics.roc_auc_score(y, X[:, 0])",
    "metrics.roc_auc_score(y, X[:, 0].astype('float32'), sample_weight=X[:, 1])",
    "metrics.f1_score(y, y[::-1])",
    "str(fastml.evaluate(y, X[:, 0], by=X[:, 1] > 0.5))",
    "str(fastml.compare(y, {'a': X[:, 0], 'b': X[:, 1]}))",
    "list(model_selection.StratifiedKFold(10, shuffle=True).split(X, y))",
    "model_selection.train_test_split(X, y, stratify=y)",
    "preprocessing.KBinsDiscretizer(8).fit_transform(X.astype('float32'))",
    "preprocessing.StandardScaler().fit(X).transform([[None, 1, 2, 3, 4, 5, 6.5]])",
    "impute.SimpleImputer().fit(X).transform([[None, 1, 2, 3, 4, 5, 6.5]])",
    "preprocessing.OneHotEncoder().fit([['a', 1], [None, 2]]).transform([[None, 2]])",
]


def test_every_kernel_is_reached_and_everyday_calls_compile_nothing_more():
    report = json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT, *EVERYDAY_CALLS], cwd=ROOT))
    assert not {call: report[call] for call in EVERYDAY_CALLS if report[call]}
    assert not report["missed"], "add calls that reach these kernels to _warmup_calls.py"


def test_a_portable_cache_serves_another_cpu_model(tmp_path):
    def run(code, **variables):
        (script := tmp_path / "unguarded.py").write_text(f"import fastml\n{code}")
        settings = {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(ROOT), **variables}
        subprocess.run([sys.executable, script], env=os.environ | settings, check=True)
        return set(tmp_path.rglob("*.nbc"))

    filled = run("fastml.warmup('splitters', portable=True)")
    split = "fastml.model_selection.train_test_split(range(9999), stratify=[0, 1, 2] * 3333)"
    other_model = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": baselines(this_cpu())[0].features}
    assert run(split, **other_model) == run(split) == filled != set()


def test_an_unknown_group_is_refused():
    with pytest.raises(ValueError, match="got 'models'"):
        fastml.warmup(["metrics", "models"])
