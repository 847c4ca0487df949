import subprocess
import sys
from pathlib import Path

import pytest

import fastml

# In a new process, since other tests have loaded kernels into this one. Prints the kernels that
# were compiled or loaded only after the warm-up.
SCRIPT = """
import sys, warnings
import numpy as np
import fastml

def loaded():
    modules = [module for name, module in sys.modules.items() if name.startswith("fastml.")]
    kernels = [value for module in modules for value in vars(module).values() if hasattr(value, "signatures")]
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}

with warnings.catch_warnings(action="error"):
    fastml.warmup(sys.argv[1])
before = loaded()
rng = np.random.default_rng(1)
for n_rows in (200, 20_000, 500_000):
    X, y = rng.random((n_rows, 7)), rng.integers(0, 2, n_rows)
    exec(sys.argv[2])
print(*loaded() - before, end="")
"""

EVERYDAY_CALLS = {
    "metrics": """
fastml.metrics.roc_auc_score(y, X[:, 0])
fastml.metrics.roc_auc_score(y, X[:, 0].astype("float32"), sample_weight=X[:, 1])
fastml.metrics.f1_score(y, y[::-1])
fastml.evaluate(y, X[:, 0]).roc_auc
""",
    "splitters": """
list(fastml.model_selection.StratifiedKFold(10, shuffle=True).split(X, y))
fastml.model_selection.train_test_split(X, y, stratify=y)
""",
    "transformers": """
fastml.preprocessing.StandardScaler().fit_transform(X)
fastml.preprocessing.KBinsDiscretizer(8).fit_transform(X.astype("float32"))
""",
}


@pytest.mark.parametrize("group", EVERYDAY_CALLS)
def test_everyday_calls_compile_nothing_more(group):
    command = [sys.executable, "-c", SCRIPT, group, EVERYDAY_CALLS[group]]
    assert subprocess.check_output(command, cwd=Path(fastml.__file__).parents[1], text=True) == ""


def test_an_unknown_group_is_refused():
    with pytest.raises(ValueError, match="got 'models'"):
        fastml.warmup(["metrics", "models"])
