"""Quantiles and discretizers."""

from itertools import islice

import numpy as np

from benchmarks.registry import Contest, case, close
from benchmarks.tables import near, table, weights
from fastml import preprocessing, stats

TALL = {"rows": 1_000_000, "columns": 4}


def pair(n_bins=32, encode="ordinal", strategy="quantile", **theirs_only):
    from sklearn.preprocessing import KBinsDiscretizer

    shared = {"n_bins": n_bins, "encode": encode, "strategy": strategy}
    return preprocessing.KBinsDiscretizer(**shared), KBinsDiscretizer(**shared, **theirs_only)


@case("KBinsDiscretizer.fit", rows=2_000_000, goal=2)
@case("KBinsDiscretizer.fit", rows=1000, goal=3)
@case("KBinsDiscretizer.fit, 4 columns, uniform", strategy="uniform", **TALL)
@case("KBinsDiscretizer.fit, 4 columns, weights", weighted=True, **TALL)
@case("KBinsDiscretizer.fit, 4 columns, float32", way="float32", **TALL)
@case("KBinsDiscretizer.fit, 4 columns, pandas", way="pandas", **TALL)
@case("KBinsDiscretizer.fit, 4 columns, ties", kind="ties", **TALL)
@case("KBinsDiscretizer.fit, 4 columns, sorted", kind="sorted", **TALL)
@case("KBinsDiscretizer.fit, 4 columns, heavy tails", kind="heavy tails", **TALL)
@case("KBinsDiscretizer.fit, 20,000 columns", rows=1000, columns=20_000, n_bins=8)
def fit(rows, n_bins=32, strategy="quantile", weighted=False, **data):
    X, (ours, theirs) = table(rows, **data), pair(n_bins, strategy=strategy, subsample=None)
    sample_weight, sampling = weights(rows) if weighted else None, pair(n_bins, random_state=0)[1]

    def edges(bins):
        return bins.fit(X, sample_weight=sample_weight).bin_edges_

    def by_sorting():
        columns = np.array(np.asarray(X).T, order="C")
        columns.sort()
        return columns[:, np.linspace(0, rows - 1, n_bins + 1).astype(int)]

    def agree(found, answer):
        exact, expected = answer
        if exact:
            # Before 1.10, scikit-learn drops an inner edge that equals the last.
            near(*(np.concatenate(list(map(np.unique, each)), dtype=float) for each in (found, expected)))
        else:  # from a sample, or with ties and without interpolation: compare the shares below each edge
            for values, *both in islice(zip(np.asarray(X).T, found, expected), 4):
                shares, their_shares = (np.sort(values).searchsorted(each) / rows for each in both)
                assert abs(shares[:, None] - their_shares).min(axis=1).max() < 0.02

    peers = {"scikit-learn": lambda: (True, edges(theirs))}
    if strategy == "quantile" and rows > sampling.subsample:
        peers["scikit-learn, subsampling"] = lambda: (False, edges(sampling))
    if strategy == "quantile" and not weighted:
        peers["np.sort"] = lambda: (False, by_sorting())
    floor = ("that sort, which we do too", by_sorting) if rows <= 1000 else None
    return Contest(lambda: edges(ours), peers, agree, floor=floor)


@case("KBinsDiscretizer.transform", rows=2_000_000, goal=25)
@case("KBinsDiscretizer.transform", rows=1000, goal=3)
@case("KBinsDiscretizer.transform", rows=1, goal=3)
@case("KBinsDiscretizer.transform, one-hot", rows=1, goal=1, encode="onehot")
@case("KBinsDiscretizer.transform, 4 columns, one-hot", encode="onehot", **TALL)
@case("KBinsDiscretizer.transform, 4 columns, Polars", way="Polars", **TALL)
@case("KBinsDiscretizer.transform, 20,000 columns", rows=1000, columns=20_000, by="uniform")
def transform(rows, encode="ordinal", by="quantile", **data):
    X, (ours, theirs) = table(rows, **data), pair(encode=encode, strategy=by)
    seen = table(200, **data)
    ours.fit(seen)
    theirs.fit(seen)

    def same(codes, expected):
        assert not (codes != expected).sum()

    return Contest(lambda: ours.transform(X), {"scikit-learn": lambda: theirs.transform(X)}, same)


@case("KBinsDiscretizer.fit, k-means", rows=2_000_000, goal=10)
@case("KBinsDiscretizer.fit, k-means", rows=1000, goal=3)
def kmeans(rows):
    X, (ours, theirs) = table(rows), pair(8, strategy="kmeans", random_state=0)

    def scatter(values, edges):
        codes = edges[1:-1].searchsorted(values, "right")
        means = np.bincount(codes, values) / np.bincount(codes).clip(1)
        return np.square(values - means[codes]).sum()

    def as_tight(our_edges, their_edges):  # they cluster a sample, so the edges differ
        assert sum(map(scatter, X.T, our_edges)) < 1.1 * sum(map(scatter, X.T, their_edges))

    return Contest(
        lambda: ours.fit(X).bin_edges_, {"scikit-learn": lambda: theirs.fit(X).bin_edges_}, as_tight
    )


@case("FixedBinsDiscretizer.transform", rows=1000, goal=1)
@case("FixedBinsDiscretizer.transform, 4 columns", **TALL)
def fixed(rows, **data):
    X, edges = table(rows, **data), np.array([0, 0.5, 1, 2, 4, np.inf])
    ours = preprocessing.FixedBinsDiscretizer(edges, encode="ordinal").fit(X)
    return Contest(lambda: ours.transform(X), {"NumPy": lambda: edges[1:-1].searchsorted(X, "right")})


@case("MDLPDiscretizer.fit", rows=2_000_000, goal=1 / 5, by="MDLPDiscretizer")
@case("MDLPDiscretizer.fit, 4 columns, 1,000 classes", goal=1 / 5, by="MDLPDiscretizer", classes=1000, **TALL)
@case("BottomUpDiscretizer.fit", rows=2_000_000, goal=1 / 30, by="BottomUpDiscretizer")
@case(
    "BottomUpDiscretizer.fit, 4 columns, entropy",
    goal=1 / 30,
    by="BottomUpDiscretizer",
    parameters={"criterion": "entropy"},
    **TALL,
)
def supervised(rows, by, parameters=(), classes=2, **data):
    """Every column says something about the class. The yardstick sorts columns that are contiguous."""
    X, ours = table(rows, **data), getattr(preprocessing, by)(**dict(parameters))
    score = np.log(X).sum(axis=1) + np.random.default_rng(1).normal(0, 2, rows)
    y = np.quantile(score, np.arange(1, classes) / classes).searchsorted(score)
    columns = np.ascontiguousarray(X.T)
    return Contest(lambda: ours.fit(X, y), {"np.sort": lambda: np.sort(columns)}, None)


@case("quantiles", rows=1000, goal=1)
@case("quantiles, 4 columns", **TALL)
@case("quantiles, 4 columns, 10% missing", missing=0.1, **TALL)
@case("quantiles, 4 columns, reversed", kind="reversed", **TALL)
@case("quantiles, 4 columns, one outlier, Polars", kind="one outlier", way="Polars", **TALL)
def quantiles(rows, way="row-major", **data):
    import polars as pl

    X, array, frame = (table(rows, way=each, **data) for each in (way, "column-major", "Polars"))
    levels, by_numpy = [0.25, 0.5, 0.75], np.nanquantile if "missing" in data else np.quantile
    figures = [pl.all().quantile(level, "linear").name.suffix(f" {level}") for level in levels]
    peers = {
        "NumPy": lambda: by_numpy(array, levels, axis=0),
        "Polars": lambda: frame.select(figures).row(0),
    }
    return Contest(
        lambda: stats.quantiles(X, levels), peers, lambda ours, theirs: close(ours.ravel(), np.ravel(theirs))
    )
