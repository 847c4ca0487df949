"""Tables for benchmarks: kinds of data, and the ways in which users bring them."""

import numpy as np

KINDS = {
    "skewed": lambda rng, shape: rng.lognormal(size=shape),
    "normal": lambda rng, shape: rng.normal(size=shape),
    "ties": lambda rng, shape: rng.integers(0, 10, shape).astype(float),
    "sorted": lambda rng, shape: np.sort(rng.normal(size=shape), axis=0),
    "reversed": lambda rng, shape: -np.sort(rng.normal(size=shape), axis=0),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape),
    "one outlier": lambda rng, shape: np.vstack([np.full(shape[1], 1e15), rng.normal(size=shape)[1:]]),
    "binary": lambda rng, shape: (rng.random(shape) < 0.3).astype(float),
    "mostly zero": lambda rng, shape: rng.lognormal(size=shape) * (rng.random(shape) < 0.1),
}


def _named(X):
    return {f"c{j}": column for j, column in enumerate(np.ascontiguousarray(X.T))}


def _pandas(X):
    import pandas as pd

    return pd.DataFrame(X, columns=[f"c{j}" for j in range(X.shape[1])])


def _mixed_pandas(X):
    frame = _pandas(X)
    return frame.astype(dict(zip(frame.columns, ["float32", "Float64", "float64"] * X.shape[1])))


def _polars(X):
    import polars as pl

    return pl.DataFrame(_named(X), nan_to_null=True)


def _arrow(X):
    import pyarrow as pa

    return pa.table(_named(X))


def _sparse(X, layout):
    from scipy import sparse

    return sparse.csr_array(X).asformat(layout)


WAYS = {
    "row-major": np.ascontiguousarray,
    "column-major": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "pandas": _pandas,
    "mixed pandas": _mixed_pandas,
    "Polars": _polars,
    "Arrow": _arrow,
    "lists": np.ndarray.tolist,
    "CSR": lambda X: _sparse(X, "csr"),
    "CSC": lambda X: _sparse(X, "csc"),
}


def table(rows, columns=20, kind="skewed", way="row-major", missing=0.0):
    """A seeded table of one of `KINDS`, brought in one of `WAYS`, with a fraction of it missing."""
    rng = np.random.default_rng(0)
    X = KINDS[kind](rng, (rows, columns))
    if missing:
        X[rng.random(X.shape) < missing] = np.nan
    return WAYS[way](X)


def labels(rows, classes=2):
    return np.random.default_rng(1).integers(0, classes, rows)


def weights(rows):
    return np.random.default_rng(2).uniform(0.5, 2, rows)


def near(ours, theirs):
    """Compares two dense or sparse tables, loosely enough for a peer that sums in float32."""
    ours, theirs = (X.toarray() if hasattr(X, "toarray") else np.asarray(X) for X in (ours, theirs))
    tolerance = 1e-3 if ours.dtype == np.float32 else 1e-7
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
