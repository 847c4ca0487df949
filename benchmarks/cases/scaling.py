"""Moments and scalers."""

from functools import reduce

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


@case("QuantileTransformer.fit_transform, 4 columns", rows=2_000_000, goal=8)
@case("QuantileTransformer.fit_transform, 4 columns, normal", rows=2_000_000, to="normal")
@case("QuantileTransformer.fit_transform, 4 columns, Polars", rows=2_000_000, way="Polars")
@case("QuantileTransformer.fit_transform, 4 columns", rows=1000, goal=1)
def quantile_transform(rows, to="uniform", **data):
    from scipy.special import ndtr
    from sklearn.preprocessing import QuantileTransformer

    X, ours = table(rows, columns=4, **data), preprocessing.QuantileTransformer(output_distribution=to)
    theirs = QuantileTransformer(output_distribution=to, random_state=0)

    def agree(*outputs):  # they fit on a sample of 10,000 rows
        np.testing.assert_allclose(*(map(ndtr, outputs) if to == "normal" else outputs), atol=0.03)

    return Contest(lambda: ours.fit_transform(X), {"scikit-learn": lambda: theirs.fit_transform(X)}, agree)


@case("Moments.update, batches of 1,000", rows=200_000)
def stream(rows):
    from sklearn.preprocessing import StandardScaler

    batches = np.array_split(table(rows), max(rows // 1000, 1))
    return Contest(
        lambda: reduce(stats.Moments.update, batches, stats.Moments()).var(),
        {"scikit-learn": lambda: reduce(StandardScaler.partial_fit, batches, StandardScaler()).var_},
    )


for scaler in ("StandardScaler", "MinMaxScaler"):
    case(f"{scaler}.fit_transform", rows=2_000_000, goal=6, scaler=scaler)(fit_transform)

for scaler in ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"):
    case(f"{scaler}.fit_transform", rows=1000, goal=3, scaler=scaler)(fit_transform)
    case(f"{scaler}.transform", rows=1, goal=3, scaler=scaler)(transform)

for way in ("pandas", "Polars", "lists"):
    options = {"goal": 1, "scaler": "StandardScaler", "way": way}
    case(f"StandardScaler.transform, {way}", rows=1, **options)(transform)

case("describe", rows=1000, goal=1)(describe)
for label, data in [
    ("Polars", {"way": "Polars"}),
    ("10% missing", {"missing": 0.1}),
    ("one outlier", {"kind": "one outlier"}),
]:
    case(f"describe, 8 columns, {label}", rows=1_000_000, columns=8, **data)(describe)

for scaler, label, rows, data in [
    ("StandardScaler", "column-major", 1_000_000, {"way": "column-major"}),
    ("StandardScaler", "float32", 1_000_000, {"way": "float32"}),
    ("StandardScaler", "weights", 1_000_000, {"weighted": True}),
    ("StandardScaler", "CSR", 1_000_000, {"way": "CSR", "kind": "mostly zero"}),
    ("StandardScaler", "row-major", 1000, {"columns": 20_000}),
    ("MinMaxScaler", "mixed pandas", 1_000_000, {"way": "mixed pandas"}),
    ("MinMaxScaler", "Polars", 1_000_000, {"way": "Polars"}),
    ("MinMaxScaler", "lists", 100_000, {"way": "lists"}),
    ("MinMaxScaler", "pandas", 1000, {"way": "pandas", "columns": 20_000}),
    ("MinMaxScaler", "Polars", 1000, {"way": "Polars", "columns": 20_000}),
    ("MaxAbsScaler", "row-major", 1_000_000, {}),
    ("MaxAbsScaler", "CSC", 1_000_000, {"way": "CSC", "kind": "mostly zero"}),
    ("RobustScaler", "row-major", 1_000_000, {}),
]:
    data = {"columns": 8, **data}
    name = f"{scaler}.fit_transform, {data['columns']:,} columns, {label}"
    case(name, rows=rows, scaler=scaler, **data)(fit_transform)
