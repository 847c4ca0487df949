"""New features: products, conjunctions, tree paths and logarithms."""

import numpy as np

from benchmarks.registry import Contest, case
from benchmarks.tables import labels, near, table
from fastml import preprocessing


def near_throughout(ours, theirs):
    """Compares a thousand rows from all over two tables, which may be too large to make dense."""
    assert ours.shape == theirs.shape
    rows = slice(None, None, max(ours.shape[0] // 1000, 1))
    near(ours[rows], theirs[rows])


@case("PolynomialFeatures(2)", rows=200_000, goal=8)
@case("PolynomialFeatures(2), float32", rows=200_000, way="float32")
@case("PolynomialFeatures(2), Polars", rows=200_000, way="Polars")
@case("PolynomialFeatures(2), column-major", rows=200_000, way="column-major", order="F")
@case("PolynomialFeatures(2), 200 columns", rows=1000, columns=200)
@case("PolynomialFeatures(2), CSR", rows=200_000, columns=100, kind="mostly zero", way="CSR")
@case("PolynomialFeatures(2)", rows=1000, goal=1)
@case("PolynomialFeatures(2)", rows=1, goal=1)
def polynomial(rows, order="C", **data):
    from sklearn.preprocessing import PolynomialFeatures

    X = table(rows, **data)
    ours, theirs = preprocessing.PolynomialFeatures(2, order=order), PolynomialFeatures(2, order=order)
    peers = {"scikit-learn": lambda: theirs.fit_transform(X)}
    return Contest(lambda: ours.fit_transform(X), peers, near_throughout)


@case("ConjunctionFeatures", rows=200_000)
@case("ConjunctionFeatures, CSR", rows=500_000, way="CSR")
@case("ConjunctionFeatures", rows=1000, goal=1)
def conjunctions(rows, way="row-major"):
    from sklearn.preprocessing import PolynomialFeatures

    X = table(rows, kind="binary", way=way)

    def products_with_support():
        products = PolynomialFeatures(2, interaction_only=True, include_bias=False).fit_transform(X)
        supported = products.sum(axis=0).ravel() > 0
        return products if supported.all() else products[:, np.flatnonzero(supported)]

    return Contest(
        lambda: preprocessing.ConjunctionFeatures().fit_transform(X),
        {"scikit-learn": products_with_support},
        near_throughout,
    )


@case("ConjunctionFeatures.transform", rows=1, goal=1)
def conjunctions_of_new_rows(rows):
    from sklearn.preprocessing import PolynomialFeatures

    X, train = table(rows, kind="binary"), table(1000, kind="binary")
    ours = preprocessing.ConjunctionFeatures().fit(train)
    theirs = PolynomialFeatures(2, interaction_only=True, include_bias=False).fit(train)
    return Contest(lambda: ours.transform(X), {"scikit-learn": lambda: theirs.transform(X)})


@case("TreePathFeatures.transform, 20 trees", rows=500_000)
@case("TreePathFeatures.transform, 20 trees", rows=1000, goal=1)
@case("TreePathFeatures.transform, 20 trees", rows=1, goal=1)
def tree_paths(rows):
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.frozen import FrozenEstimator
    from sklearn.preprocessing import OneHotEncoder

    X, train = table(rows), table(5000)
    forest = RandomForestClassifier(20, max_depth=6, random_state=0).fit(train, labels(5000))
    ours = preprocessing.TreePathFeatures(FrozenEstimator(forest)).fit(train)
    leaves = OneHotEncoder().fit(forest.apply(train))
    return Contest(
        lambda: ours.transform(X),
        {"scikit-learn": lambda: leaves.transform(forest.apply(X))},
        near_throughout,
    )


@case("SignedLogTransformer", rows=1_000_000)
@case("SignedLogTransformer, float32", rows=1_000_000, way="float32")
@case("SignedLogTransformer, Polars", rows=1_000_000, way="Polars", columns=5)
@case("SignedLogTransformer, 20,000 columns", rows=1000, columns=20_000)
@case("SignedLogTransformer", rows=1000, goal=1)
@case("SignedLogTransformer", rows=1, goal=1)
def signed_log(rows, **data):
    from sklearn.preprocessing import FunctionTransformer

    X = table(rows, kind="heavy tails", **data)
    ours = preprocessing.SignedLogTransformer()
    theirs = FunctionTransformer(lambda X: np.sign(X) * np.log1p(np.abs(X)), validate=True)
    return Contest(lambda: ours.fit_transform(X), {"scikit-learn": lambda: theirs.fit_transform(X)}, near)
