"""Input past a stated limit gives a ValueError that names it, before the work takes any memory.

The jobs run in one child process whose address space is capped, so a missed limit cannot hurt the machine.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import fastml
from fastml import feature_selection, impute, metrics, preprocessing, sampling, stats

CAP = 4 * 2**30
ALLOWED_GROWTH = CAP // 8
TOO_LARGE = r"would need [\d,.]+ GiB, over the limit of 4\.0 GiB"


def ids(n_rows):
    return np.arange(n_rows)[:, None]


def repeated(value, *shape):
    """An array of any size that takes no memory."""
    return np.broadcast_to(value, shape)


def confusion(n_classes):
    return metrics.confusion_matrix(np.arange(n_classes), np.arange(n_classes))


def encode_many_rows(encoder):
    return encoder.fit(ids(4)).transform(repeated(1, 2 * 10**9, 1))


def one_column_a_leaf():
    paths = preprocessing.TreePathFeatures(sparse_output=False).fit(ids(64), np.arange(64) % 2)
    return paths.transform(repeated(1.0, 2 * 10**9, 1))


def conjunctions_of_new_rows(X):
    return preprocessing.ConjunctionFeatures(3).fit(np.ones((1, 60))).transform(X)


LIMITS = {
    "classes in a confusion matrix": (lambda: confusion(100_000), "limited to 32,768 classes"),
    "size of a confusion matrix": (lambda: confusion(30_000), TOO_LARGE),
    "classes in a stream": (
        lambda: metrics.ConfusionCounts().update(np.arange(100_000), np.arange(100_000)).confusion_matrix(),
        "limited to 32,768 classes",
    ),
    "thresholds": (
        lambda: metrics.confusion_matrix_at_thresholds([0, 1], [0.2, 0.7], thresholds=repeated(0.5, 10**9)),
        "limit of 10,000,000",
    ),
    "costs": (
        lambda: fastml.evaluate([0, 1], [0.2, 0.7], cost_fp=2e120, cost_fn=2e120),
        r"both over 1e\+120",
    ),
    "bins of a stream": (lambda: fastml.Evaluator(max_bins=10**10), "16777216"),
    "calibration bins": (lambda: fastml.evaluate([0, 1], [0.2, 0.7]).calibration_curve(10**10), "10000"),
    "quantiles": (lambda: stats.quantiles(np.ones((2, 10**5)), np.linspace(0, 1, 10**5)), TOO_LARGE),
    "bins of a column": (lambda: preprocessing.KBinsDiscretizer(10**10).fit(ids(2)), "16,?777,?216"),
    "bins of a table": (lambda: preprocessing.KBinsDiscretizer(10**6).fit(np.eye(2, 10**4)), TOO_LARGE),
    "dense one-hot": (
        lambda: preprocessing.OneHotEncoder(sparse_output=False).fit_transform(ids(100_000)),
        f"100,000 x 100,000 {TOO_LARGE}",
    ),
    "sparse one-hot": (lambda: encode_many_rows(preprocessing.OneHotEncoder()), TOO_LARGE),
    "ordinal codes": (lambda: encode_many_rows(preprocessing.OrdinalEncoder()), TOO_LARGE),
    "binary code": (lambda: encode_many_rows(preprocessing.BinaryEncoder()), TOO_LARGE),
    "dense products": (lambda: preprocessing.PolynomialFeatures(3).fit_transform(np.eye(500)), TOO_LARGE),
    "sparse products": (
        lambda: preprocessing.PolynomialFeatures(3).fit_transform(sparse.csr_array(np.ones((500, 500)))),
        TOO_LARGE,
    ),
    "number of products": (
        lambda: preprocessing.PolynomialFeatures(10**5, interaction_only=True).fit(np.ones((1, 10**5))),
        r"limit of 2\^63 - 1 columns",
    ),
    "number of conjunctions": (
        lambda: preprocessing.ConjunctionFeatures(10).fit(np.ones((1000, 200))),
        "limit of 16,777,216",
    ),
    "conjunctions in training rows": (
        lambda: preprocessing.ConjunctionFeatures(3).fit(np.ones((10_000, 200))),
        TOO_LARGE,
    ),
    "dense conjunctions": (lambda: conjunctions_of_new_rows(repeated(1.0, 10**6, 60)), TOO_LARGE),
    "sparse conjunctions": (
        lambda: conjunctions_of_new_rows(sparse.csr_array(np.ones((100_000, 60), bool))),
        TOO_LARGE,
    ),
    "tree paths": (one_column_a_leaf, TOO_LARGE),
    "columns of a regression": (lambda: impute.RegressionImputer().fit(np.eye(3, 10**5)), "limit of 2,000"),
    "columns of a Gaussian": (lambda: impute.EMImputer().fit(np.eye(3, 10**5)), "limit of 2,000"),
    "classes times columns": (
        lambda: feature_selection.f_classif(sparse.eye_array(10**5, format="csr"), np.arange(10**5) // 2),
        "class means",
    ),
    "rows of a sample": (
        lambda: sampling.RandomSampler(10**10, replacement=True).fit_resample(ids(2), [0, 1]),
        TOO_LARGE,
    ),
    "size of a sample": (
        lambda: sampling.RandomOverSampler(sampling_strategy={1: 10**6}).fit_resample(
            np.eye(2, 10**4), [0, 1]
        ),
        TOO_LARGE,
    ),
}


def attempt_all():
    """In the child: print each job's outcome, and how far it raised the peak of resident memory."""
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    for name, (job, _) in LIMITS.items():
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        try:
            job()
            outcome = "no error"
        except Exception as error:
            outcome = f"{'ValueError' if isinstance(error, ValueError) else type(error).__name__}: {error}"
        growth = 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
        print(json.dumps([name, [outcome, growth]]), flush=True)


@pytest.fixture(scope="module")
def outcomes():
    # Each thread reserves address space, which would use up the cap on a machine with many cores.
    few_threads = dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "2")
    done = subprocess.run(
        [sys.executable, "-c", "from tests.test_limits import attempt_all; attempt_all()"],
        cwd=Path(__file__).parents[1],
        env=os.environ | few_threads,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return dict(map(json.loads, done.stdout.splitlines()))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
@pytest.mark.parametrize("name", LIMITS)
def test_the_limit_is_named_before_memory_is_spent(outcomes, name):
    outcome, growth = outcomes[name]
    assert re.match(f"ValueError: .*{LIMITS[name][1]}", outcome), outcome
    assert growth < ALLOWED_GROWTH
