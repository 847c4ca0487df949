"""Filling missing values and dropping incomplete rows. A tenth of an imputer's table is missing."""

from functools import partial

import numpy as np

from benchmarks.registry import Contest, case
from benchmarks.tables import WAYS, labels, near, table
from fastml import impute

MISSING = 0.1
FITTED_ROWS = 1000
NEIGHBOUR_TIES = 1e-3  # the share of fills that scikit-learn's rounded distances may change


def contenders(ours, theirs, X, train=None):
    """`fit_transform` on X; or, given rows to fit first, `transform`."""
    if train is None:
        return lambda: ours.fit_transform(X), lambda: theirs().fit_transform(X)
    fitted = [ours.fit(train)]

    def peer():
        if len(fitted) == 1:
            fitted.append(theirs().fit(train))
        return fitted[1].transform(X)

    return lambda: ours.transform(X), peer


def namesakes(name, params, rows, data):
    def theirs():
        from sklearn import impute

        return getattr(impute, name)(**params)

    if rows > 1:
        return contenders(getattr(impute, name)(**params), theirs, table(rows, missing=MISSING, **data))
    train = table(FITTED_ROWS, missing=MISSING, **data)
    return contenders(getattr(impute, name)(**params), theirs, train[:1], train)


def simple(rows, strategy="mean", add_indicator=False, **data):
    params = {"strategy": strategy, "add_indicator": add_indicator}
    ours, theirs = namesakes("SimpleImputer", params, rows, data)
    peers = {"scikit-learn": theirs}
    if data.get("way") == "Polars" and rows > 1:
        frame = table(rows, missing=MISSING, **data)
        peers["Polars"] = lambda: frame.fill_null(strategy=strategy).to_numpy()
    elif strategy in ("mean", "median") and "way" not in data and rows > 1 and not add_indicator:
        peers |= by_hand(table(rows, missing=MISSING, **data), strategy)
    return Contest(ours, peers, near)


def by_hand(X, statistic):
    """What a user writes for an array, without an imputer."""

    def with_polars():
        import polars as pl

        frame = pl.from_numpy(X, orient="row").fill_nan(None)
        fills = pl.all().drop_nulls().mode().min() if statistic == "mode" else getattr(pl.all(), statistic)()
        return np.where(np.isnan(X), frame.select(fills).to_numpy(), X)

    if statistic == "mode":
        return {"Polars": with_polars}
    return {
        "NumPy": lambda: np.where(np.isnan(X), getattr(np, f"nan{statistic}")(X, axis=0), X),
        "Polars": with_polars,
    }


@case("SimpleImputer most frequent, 50 levels", rows=2_000_000, goal=8)
@case("SimpleImputer most frequent, pandas strings", rows=1_000_000, columns=2, text=True)
def most_frequent(rows, columns=20, text=False):
    from sklearn.impute import SimpleImputer

    rng = np.random.default_rng(0)
    levels = np.array([f"level {i}" for i in range(50)], object) if text else np.arange(50.0)
    X = np.where(rng.random((rows, columns)) < MISSING, np.nan, rng.choice(levels, (rows, columns)))
    ours, theirs = contenders(
        impute.SimpleImputer(strategy="most_frequent"),
        lambda: SimpleImputer(strategy="most_frequent"),
        WAYS["pandas"](X) if text else X,
    )
    peers = {"scikit-learn": theirs} | ({} if text else by_hand(X, "mode"))
    return Contest(ours, peers, np.testing.assert_array_equal)


def knn(rows, weights="uniform", **data):
    def agree(ours, theirs):
        # Among tied donors either choice is right, so only the observed values can be compared.
        allowed = MISSING * 1.5 if data.get("kind") == "ties" else NEIGHBOUR_TIES
        assert np.mean(~np.isclose(ours, theirs, rtol=1e-4, atol=1e-4)) <= allowed

    ours, theirs = namesakes("KNNImputer", {"weights": weights}, rows, {"kind": "normal", **data})
    return Contest(ours, {"scikit-learn": theirs}, agree)


def gaussian(rows, imputer, columns=20, way="row-major"):
    """`IterativeImputer` is another algorithm, so it is a yardstick: only its error is compared."""

    def iterative():
        from sklearn.experimental import enable_iterative_imputer  # noqa: F401
        from sklearn.impute import IterativeImputer

        return IterativeImputer()

    def agree(*answers):
        ours, theirs = (np.linalg.norm(filled - truth[:rows]) for filled in answers)
        # A small table has few complete rows, and one row's error is luck.
        assert rows == 1 or ours <= theirs * (1.02 if rows >= 200_000 else 1.25)

    rng, shape = np.random.default_rng(0), (max(rows, FITTED_ROWS), columns)
    truth = rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, columns)) + rng.normal(size=shape)
    X = WAYS[way](np.where(rng.random(shape) < MISSING, np.nan, truth))
    ours, theirs = contenders(getattr(impute, imputer)(), iterative, *((X[:1], X) if rows == 1 else (X,)))
    return Contest(ours, {"IterativeImputer": theirs}, agree, yardsticks=("IterativeImputer",))


def by_class(rows, classes=2, known=True, way="row-major", columns=20):
    """The peers fill from the labels. They have no way to predict them, so then they are yardsticks."""
    import polars as pl

    n_fitted = max(rows, FITTED_ROWS)
    y = labels(n_fitted, classes)
    values = table(n_fitted, columns, "normal", missing=MISSING) + y[:, None]
    X, frame, polars_frame = (WAYS[each](values) for each in (way, "pandas", "Polars"))
    imputer = impute.ClassConditionalImputer()
    if rows == 1:
        imputer.fit(X, y)
        means = frame.groupby(y).mean()
        peer = {"pandas": lambda: frame[:1].fillna(means.loc[y[0]])}
        return Contest(lambda: imputer.transform(X[:1], classes=y[:1]), peer, near)

    def agree(ours, theirs):  # the peers leave NaN where a class has no value
        near(ours, np.where(np.isnan(np.asarray(theirs)), ours, theirs))

    peers = {
        "pandas": lambda: frame.fillna(frame.groupby(y).transform("mean")),
        "Polars": lambda: polars_frame.select(pl.all().fill_null(pl.all().mean().over(pl.Series(y)))),
    }
    return Contest(
        lambda: imputer.fit(X, y).transform(X, classes=y if known else None), peers, agree if known else None
    )


def drop(rows, way="row-major", columns=20):
    X = table(rows, columns, way=way, missing=0.2 / columns)  # about four rows in five are complete
    peers = {"NumPy": lambda: X[~np.isnan(X).any(axis=1)]}
    if way == "pandas":
        peers = {way: X.dropna, "NumPy": lambda: X[~np.isnan(X.to_numpy()).any(axis=1)]}
    if way == "Polars":
        import polars as pl

        # `drop_nulls` alone reads no value, and so keeps the rows that hold NaN.
        peers = {way: lambda: X.filter(pl.all_horizontal(pl.all().is_not_nan()))}
        return Contest(
            lambda: impute.drop_missing(X), peers, near, floor=("that filter, which we call", peers[way])
        )
    floor = None
    if way == "pandas":
        kept = np.flatnonzero(X.notna().all(axis=1))
        floor = "pandas' `dtypes`, `to_numpy` and `take`", lambda: (X.dtypes, X.to_numpy(), X.take(kept))
    return Contest(lambda: impute.drop_missing(X), peers, near, floor=floor if rows <= 1000 else None)


case("SimpleImputer mean", rows=2_000_000, goal=10)(simple)
case("SimpleImputer median", rows=2_000_000, goal=30, strategy="median")(simple)
case("KNNImputer", rows=20_000, goal=15)(knn)
for name in ("RegressionImputer", "EMImputer"):
    case(name, rows=200_000, goal=5, imputer=name)(gaussian)

MILLION = 1_000_000
WIDE, FEW = {"columns": 20_000}, {"columns": 4}
SURVEY = {
    ("SimpleImputer", simple): [
        ("mean", 1, {}),
        ("mean, pandas", 1, {"way": "pandas"}),
        ("mean", 1000, {}),
        ("median", 1000, {"strategy": "median"}),
        ("most frequent, ties", 1000, {"strategy": "most_frequent", "kind": "ties"}),
        ("mean, column-major", MILLION, {"way": "column-major", **FEW}),
        ("mean, float32", MILLION, {"way": "float32", **FEW}),
        ("mean, mixed pandas", MILLION, {"way": "mixed pandas", **FEW}),
        ("mean, Polars", MILLION, {"way": "Polars", **FEW}),
        ("mean, lists", 100_000, {"way": "lists", **FEW}),
        ("mean, CSR", MILLION, {"way": "CSR", "kind": "mostly zero", **FEW}),
        ("mean, indicators", MILLION, {"add_indicator": True, **FEW}),
        ("mean, wide", 1000, WIDE),
        ("constant", MILLION, {"strategy": "constant", **FEW}),
        ("median, ties", MILLION, {"strategy": "median", "kind": "ties", **FEW}),
        ("median, sorted", MILLION, {"strategy": "median", "kind": "sorted", **FEW}),
        ("median, one outlier", MILLION, {"strategy": "median", "kind": "one outlier", **FEW}),
        ("median, CSC", MILLION, {"strategy": "median", "way": "CSC", "kind": "mostly zero", **FEW}),
        ("median, wide", 1000, {"strategy": "median", **WIDE}),
        ("most frequent, all distinct", MILLION, {"strategy": "most_frequent", **FEW}),
    ],
    ("KNNImputer", knn): [
        ("20 columns", 1, {}),
        ("20 columns", 1000, {}),
        ("pandas, distance weights", 4000, {"way": "pandas", "weights": "distance"}),
        ("ties", 4000, {"kind": "ties"}),
        ("sorted", 4000, {"kind": "sorted"}),
        ("heavy tails", 4000, {"kind": "heavy tails"}),
        ("1,000 columns", 1000, {"columns": 1000}),
    ],
    ("ClassConditionalImputer", by_class): [
        ("known classes", 1, {}),
        ("known classes", 1000, {}),
        ("known classes", MILLION, FEW),
        ("1,000 known classes, pandas", MILLION, {"classes": 1000, "way": "pandas", **FEW}),
        ("predicted classes", MILLION, {"known": False, **FEW}),
        ("known classes, wide", 1000, WIDE),
    ],
    ("drop_missing", drop): [
        ("pandas", 1, {"way": "pandas"}),
        ("pandas", 1000, {"way": "pandas"}),
        ("row-major", MILLION, {}),
        ("pandas", MILLION, {"way": "pandas"}),
        ("Polars", MILLION, {"way": "Polars"}),
        ("wide", 1000, WIDE),
    ],
}
for name in ("RegressionImputer", "EMImputer"):
    SURVEY[name, partial(gaussian, imputer=name)] = [
        ("20 columns", 1, {}),
        ("20 columns", 1000, {}),
        ("Polars, 3 columns", MILLION, {"way": "Polars", "columns": 3}),
    ]

for (name, build), cells in SURVEY.items():
    for label, rows, options in cells:
        large = rows > FITTED_ROWS or options.get("columns", 0) >= 1000
        case(f"{name}, {label}", rows=rows, goal=2 if large else 1, **options)(build)
