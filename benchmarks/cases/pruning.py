"""Feature selection."""

import numpy as np

from benchmarks.registry import Contest, case
from benchmarks.tables import labels, near, table
from fastml import feature_selection

TALL = {"rows": 1_000_000, "columns": 8}
WIDE_CSR = {"columns": 20_000, "way": "CSR", "kind": "mostly zero"}


@case("VarianceThreshold.fit_transform", rows=2_000_000, goal=6)
@case("VarianceThreshold.fit_transform", rows=1000, goal=1)
@case("VarianceThreshold.fit_transform, 8 columns, Polars", way="Polars", **TALL)
@case("VarianceThreshold.fit_transform, 8 columns, CSR", way="CSR", kind="mostly zero", **TALL)
@case("VarianceThreshold.fit_transform, 20,000 columns", rows=1000, columns=20_000)
def variance(rows, **data):
    from sklearn.feature_selection import VarianceThreshold

    X, ours = table(rows, **data), feature_selection.VarianceThreshold()
    peers = {"scikit-learn": lambda: VarianceThreshold().fit_transform(X)}
    if isinstance(X, np.ndarray):
        peers["NumPy"] = lambda: X.compress(np.ptp(X, axis=0) > 0, axis=1)
    return Contest(lambda: ours.fit_transform(X), peers, near)


@case("FrequencyThreshold.fit", rows=1000, goal=1)
@case("FrequencyThreshold.fit, 8 columns", **TALL)
@case("FrequencyThreshold.fit, 8 columns, CSR", way="CSR", **TALL)
def frequency(rows, **data):
    X = table(rows, kind="binary", **data)
    return Contest(
        lambda: feature_selection.FrequencyThreshold().fit(X).counts_,
        {"NumPy, SciPy": lambda: (X != 0).sum(0)},
    )


@case("CorrelationThreshold.fit", rows=1000, goal=1)
@case("CorrelationThreshold.fit, 8 columns", **TALL)
@case("CorrelationThreshold.fit, 4,000 columns", rows=1000, columns=4000)
def correlation(rows, **data):
    X = table(rows, **data)
    X[:, 1] = 3 * X[:, 0]
    return Contest(
        lambda: feature_selection.CorrelationThreshold().fit(X).support_,
        {"NumPy": lambda: ~np.triu(np.abs(np.corrcoef(X.T)) >= 0.95, 1).any(axis=0)},
        np.testing.assert_array_equal,
    )


@case("f_classif, 8 columns", **TALL)
@case("f_classif", rows=1000, goal=1)
@case("f_classif, 8 columns, 1,000 classes", classes=1000, **TALL)
@case("f_classif, 8 columns, CSR", way="CSR", kind="mostly zero", **TALL)
@case("f_classif, 20,000 columns, 100 classes, CSR", rows=1000, classes=100, **WIDE_CSR)
@case("f_classif, 20,000 columns", rows=1000, columns=20_000)
def anova(rows, classes=2, **data):
    from sklearn.feature_selection import f_classif

    X, y = table(rows, **data), labels(rows, classes)
    return Contest(
        lambda: feature_selection.f_classif(X, y)[0], {"scikit-learn": lambda: f_classif(X, y)[0]}, near
    )
