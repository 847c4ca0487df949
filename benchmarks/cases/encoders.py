"""Encoders, on numbers and on text."""

import numpy as np

from benchmarks.registry import Contest, case
from benchmarks.tables import WAYS
from fastml import preprocessing

CODES = {
    "uniform": lambda rng, shape, levels: rng.integers(0, levels, shape),
    "sorted": lambda rng, shape, levels: np.sort(rng.integers(0, levels, shape), axis=0),
    "heavy tails": lambda rng, shape, levels: rng.zipf(1.5, shape),
    "scattered ids": lambda rng, shape, levels: rng.choice(rng.integers(0, 2**62, levels), shape),
}
CATEGORY_WAYS = WAYS | {
    "objects": lambda X: X.astype(object),
    "categorical": lambda X: WAYS["pandas"](X).astype("category"),
}
LARGE = {"rows": 1_000_000, "columns": 5}
SMALL = {"goal": 1}


def categories(rows, columns=20, levels=50, kind="uniform", way="row-major", text=False):
    codes = CODES[kind](np.random.default_rng(0), (rows, columns), levels)
    return CATEGORY_WAYS[way](np.array([f"level {i}" for i in range(levels)])[codes] if text else codes)


def same(ours, theirs):
    assert ours.shape == theirs.shape
    assert (ours != theirs).sum() == 0


def pair(name, **params):
    from sklearn import preprocessing as theirs

    return getattr(preprocessing, name)(**params), getattr(theirs, name)(**params)


def pandas_ranks(X):
    import pandas as pd

    columns = pd.DataFrame(X, copy=False).items()
    return np.array([column.factorize(sort=True)[0] for _, column in columns], float).T


def pandas_dummies(X):
    import pandas as pd

    return pd.get_dummies(X, columns=X.columns, dtype=float)


def polars_ranks(X):
    import polars as pl

    return X.select(pl.all().rank("dense").cast(float) - 1).to_numpy()


RIVALS = {"pandas.factorize": pandas_ranks, "pandas.get_dummies": pandas_dummies, "Polars rank": polars_ranks}


def fit_transform(rows, encoder, params=None, rival=None, **data):
    X, (ours, theirs) = categories(rows, **data), pair(encoder, **params or {})
    peers = {"scikit-learn": lambda: theirs.fit_transform(X)}
    if rival:
        peers[rival] = lambda: np.asarray(RIVALS[rival](X))
    return Contest(lambda: ours.fit_transform(X), peers, same)


def transform(rows, encoder, **data):
    X, train = categories(rows, **data), categories(1000, **data)
    ours, theirs = (each.fit(train) for each in pair(encoder))
    return Contest(lambda: ours.transform(X), {"scikit-learn": lambda: theirs.transform(X)}, same)


def inverse_transform(rows, encoder, **data):
    X = categories(rows, **data)
    ours, theirs = (each.fit(X) for each in pair(encoder))
    codes = ours.transform(X)
    peers = {"scikit-learn": lambda: theirs.inverse_transform(codes)}
    return Contest(lambda: ours.inverse_transform(codes), peers, same)


# The strongest rival of each, and the goals for integers and for strings in pandas, Polars and objects.
HEADLINES = {"OneHotEncoder": (None, 15, 10, 10, 2), "OrdinalEncoder": ("pandas.factorize", 4, 1.5, 1.5, 1)}
for encoder, (rival, integer_goal, *text_goals) in HEADLINES.items():
    name, options = f"{encoder}.fit_transform", {"encoder": encoder, "rival": rival}
    case(f"{name}, 50 integer levels", rows=2_000_000, goal=integer_goal, **options)(fit_transform)
    for way, goal in zip(("pandas", "Polars", "objects"), text_goals):
        text = {"columns": 5, "way": way, "text": True}
        text |= {"rival": "Polars rank"} if rival and way == "Polars" else {}
        case(f"{name}, strings in {way}", rows=1_000_000, goal=goal, **options | text)(fit_transform)
    case(name, rows=1000, encoder=encoder, **SMALL)(fit_transform)
    case(f"{encoder}.transform", rows=1, encoder=encoder, **SMALL)(transform)
    text = {"way": "pandas", "text": True}
    case(f"{encoder}.transform, strings in pandas", rows=1, encoder=encoder, **text, **SMALL)(transform)
    case(f"{encoder}.inverse_transform", encoder=encoder, **LARGE)(inverse_transform)

SURVEY = {
    "OrdinalEncoder": {
        "row-major": {"rival": "pandas.factorize"},
        "column-major": {"way": "column-major", "rival": "pandas.factorize"},
        "float32": {"way": "float32", "rival": "pandas.factorize"},
        "Polars": {"way": "Polars", "rival": "Polars rank"},
        "categoricals": {"way": "categorical", "text": True, "columns": 2, "rival": "pandas.factorize"},
        "lists": {"way": "lists", "rows": 200_000},
        "NumPy strings": {"text": True, "columns": 2, "rival": "pandas.factorize"},
        "sorted": {"kind": "sorted", "rival": "pandas.factorize"},
        "100,000 ids": {
            "kind": "scattered ids",
            "levels": 100_000,
            "columns": 2,
            "rival": "pandas.factorize",
        },
    },
    "OneHotEncoder": {
        "1,000 levels": {"levels": 1000},
        "pandas, drop": {"way": "pandas", "params": {"drop": "first"}},
        "heavy tails": {"kind": "heavy tails", "params": {"max_categories": 20}},
        "dense": {
            "levels": 5,
            "way": "pandas",
            "params": {"sparse_output": False},
            "rival": "pandas.get_dummies",
        },
        "20,000 columns": {"rows": 1000, "columns": 20_000},
    },
}
for encoder, variants in SURVEY.items():
    for variant, options in variants.items():
        case(f"{encoder}.fit_transform, {variant}", encoder=encoder, **LARGE | options)(fit_transform)


@case("BinaryEncoder.fit_transform", **LARGE)
@case("BinaryEncoder.fit_transform", rows=1000, **SMALL)
@case("BinaryEncoder.transform", rows=1, method="transform", **SMALL)
def binary(rows, method="fit_transform", **data):
    X, train = categories(rows, **data), categories(1000, **data)
    ours, ranks = (
        preprocessing.BinaryEncoder().fit(train),
        pair("OrdinalEncoder", dtype=np.uint8)[1].fit(train),
    )

    def ranks_then_bits():
        bits = np.unpackbits(getattr(ranks, method)(X)[:, :, None], axis=2)[:, :, 2:]
        return bits.astype(float).reshape(rows, -1)

    return Contest(lambda: getattr(ours, method)(X), {"scikit-learn + NumPy": ranks_then_bits}, same)


@case("LabelEncoder.fit_transform, 1,000 classes", rows=5_000_000, levels=1000)
@case("LabelEncoder.fit_transform, 1,000,000 ids", rows=10_000_000, levels=1_000_000)
@case(
    "LabelEncoder.fit_transform, 1,000,000 scattered ids",
    rows=10_000_000,
    levels=1_000_000,
    kind="scattered ids",
)
# Here Arrow does the hashing for both sides.
@case("LabelEncoder.fit_transform, strings in pandas", rows=1_000_000, goal=1, text=True)
@case("LabelEncoder.fit_transform", rows=1000, **SMALL)
@case("LabelEncoder.transform", rows=1, method="transform", **SMALL)
def label(rows, method="fit_transform", **data):
    y = categories(rows, 1, way="pandas", **data)["c0"]
    ours, theirs = (getattr(each.fit(y[:1000]), method) for each in pair("LabelEncoder"))
    peers = {"scikit-learn": lambda: theirs(y)}
    if rows > 1000:
        peers["pandas.factorize"] = lambda: y.factorize(sort=True)[0]
    return Contest(lambda: ours(y), peers, same)
