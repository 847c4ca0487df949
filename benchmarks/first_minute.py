"""What a newcomer waits for: a dozen ordinary calls in a new process, on an empty compile cache.

Give it the checkouts to compare: `python benchmarks/first_minute.py . ../fastml-0.1.0`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CALLS = """
import numpy as np
import fastml
from fastml import impute, metrics, model_selection, preprocessing

rng = np.random.default_rng(0)
n = 1_000_000
score, weight, country = rng.random(n), rng.random(n), rng.integers(0, 20, n)
y = (rng.random(n) < score).astype(np.int64)
X = rng.normal(size=(n, 8))

metrics.roc_auc_score(y, score)
metrics.classification_report(y, (score > 0.5).astype(np.int64))
str(fastml.evaluate(y, score))
str(fastml.evaluate(y, score.astype(np.float32)))
str(fastml.evaluate(y, score, sample_weight=weight))
str(fastml.evaluate(y, score, by=country))
str(fastml.compare(y, {"old": score, "new": (score + weight) / 2}))
preprocessing.StandardScaler().fit_transform(X)
preprocessing.KBinsDiscretizer(encode="ordinal").fit_transform(X)
impute.SimpleImputer().fit_transform(np.where(X > 2, np.nan, X))
preprocessing.OneHotEncoder().fit_transform(country[:, None])
model_selection.train_test_split(X, y, stratify=y, random_state=0)
"""


def seconds(checkout: Path, cache: str) -> float:
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", CALLS], cwd=checkout, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True
    )
    return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=Path)
    for checkout in parser.parse_args().checkouts:
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = seconds(checkout, cache), seconds(checkout, cache)
            n_kernels = len(list(Path(cache).rglob("*.nbc")))
        print(f"{checkout}: {cold:.1f} s cold, {warm:.1f} s warm, {n_kernels} kernels compiled")
