"""Moments and the scalers that stand on them."""

import numpy as np

from benchmarks.registry import Contest, case
from benchmarks.tables import near, table, weights
from fastml import preprocessing, stats


@case("describe", rows=2_000_000, goal=2.5)
def describe(rows, way="row-major", **data):
    import polars as pl

    X, frame = table(rows, way=way, **data), table(rows, way="Polars", **data)

    def ours():
        moments = stats.describe(X)
        return np.concatenate([moments.mean, moments.var(), moments.min, moments.max])

    def polars():
        every = pl.all()
        figures = [every.mean(), every.var(ddof=0), every.min(), every.max()]
        return frame.select(figure.name.suffix(f" {i}") for i, figure in enumerate(figures)).row(0)

    return Contest(ours, {"Polars": polars}, near)


def pair(name, way):
    from sklearn import preprocessing as theirs

    params = {"with_mean": False} if name == "StandardScaler" and way in ("CSR", "CSC") else {}
    return getattr(preprocessing, name)(**params), getattr(theirs, name)(**params)


def fit_transform(rows, scaler, way="row-major", weighted=False, **data):
    X, (ours, theirs) = table(rows, way=way, **data), pair(scaler, way)
    extra = {"sample_weight": weights(rows)} if weighted else {}
    return Contest(
        lambda: ours.fit_transform(X, **extra),
        {"scikit-learn": lambda: theirs.fit_transform(X, **extra)},
        near,
    )


def transform(rows, scaler, way="row-major"):
    X, (ours, theirs) = table(rows, way=way), (each.fit(table(1000, way=way)) for each in pair(scaler, way))
    return Contest(lambda: ours.transform(X), {"scikit-learn": lambda: theirs.transform(X)}, near)


for scaler in ("StandardScaler", "MinMaxScaler", "MaxAbsScaler"):
    large = {"survey": True} if scaler == "MaxAbsScaler" else {"goal": 6}
    case(f"{scaler}.fit_transform", rows=2_000_000, scaler=scaler, **large)(fit_transform)
    case(f"{scaler}.fit_transform", rows=1000, goal=3, scaler=scaler)(fit_transform)
    case(f"{scaler}.transform", rows=1, goal=3, scaler=scaler)(transform)

for way in ("pandas", "Polars", "lists"):
    options = {"goal": 1, "survey": True, "scaler": "StandardScaler", "way": way}
    case(f"StandardScaler.transform, {way}", rows=1, **options)(transform)

for label, rows, data in [
    ("Polars", 2_000_000, {"way": "Polars"}),
    ("10% missing", 2_000_000, {"missing": 0.1}),
    ("sorted", 2_000_000, {"kind": "sorted"}),
    ("heavy tails", 2_000_000, {"kind": "heavy tails"}),
    ("one outlier", 2_000_000, {"kind": "one outlier"}),
]:
    case(f"describe, {label}", rows=rows, survey=True, **data)(describe)

for scaler, label, rows, data in [
    ("StandardScaler", "column-major", 1_000_000, {"way": "column-major"}),
    ("StandardScaler", "float32", 1_000_000, {"way": "float32"}),
    ("StandardScaler", "pandas", 1_000_000, {"way": "pandas"}),
    ("StandardScaler", "weights", 1_000_000, {"weighted": True}),
    ("StandardScaler", "20,000 columns", 1000, {"columns": 20_000}),
    ("StandardScaler", "CSR", 1_000_000, {"way": "CSR", "kind": "mostly zero"}),
    ("MinMaxScaler", "mixed pandas", 1_000_000, {"way": "mixed pandas"}),
    ("MinMaxScaler", "Polars", 1_000_000, {"way": "Polars"}),
    ("MinMaxScaler", "lists", 100_000, {"way": "lists"}),
    ("MinMaxScaler", "pandas, 20,000 columns", 1000, {"way": "pandas", "columns": 20_000}),
    ("MaxAbsScaler", "CSC", 1_000_000, {"way": "CSC", "kind": "mostly zero"}),
]:
    case(f"{scaler}.fit_transform, {label}", rows=rows, survey=True, scaler=scaler, **data)(fit_transform)
