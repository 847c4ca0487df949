"""Encoders, on numbers and on text."""

import numpy as np

from benchmarks.registry import Contest, case
from benchmarks.tables import WAYS, labels
from fastml import preprocessing

CODES = {
    "uniform": lambda rng, shape, levels: rng.integers(0, levels, shape),
    "sorted": lambda rng, shape, levels: np.sort(rng.integers(0, levels, shape), axis=0),
    "heavy tails": lambda rng, shape, levels: rng.zipf(1.5, shape),
    "scattered ids": lambda rng, shape, levels: rng.choice(rng.integers(0, 2**62, levels), shape),
}


def categories(rows, columns=20, levels=50, kind="uniform", way="row-major", text=False):
    codes = CODES[kind](np.random.default_rng(0), (rows, columns), levels)
    if not text:
        return WAYS[way](codes)
    words = np.array([f"level {code}" for code in range(levels)])[codes]
    return words.astype(object) if way == "objects" else WAYS[way](words)


def same(ours, theirs):
    assert ours.shape == theirs.shape
    assert (ours != theirs).sum() == 0


def pair(name, **params):
    from sklearn import preprocessing as theirs

    return getattr(preprocessing, name)(**params), getattr(theirs, name)(**params)


def fit_transform(rows, encoder, params=None, **data):
    X, (ours, theirs) = categories(rows, **data), pair(encoder, **params or {})
    return Contest(lambda: ours.fit_transform(X), {"scikit-learn": lambda: theirs.fit_transform(X)}, same)


def transform(rows, encoder, **data):
    X, (ours, theirs) = (
        categories(rows, **data),
        (each.fit(categories(1000, **data)) for each in pair(encoder)),
    )
    return Contest(lambda: ours.transform(X), {"scikit-learn": lambda: theirs.transform(X)}, same)


for encoder in ("OneHotEncoder", "OrdinalEncoder"):
    name = f"{encoder}.fit_transform"
    case(f"{name}, 50 integer levels", rows=2_000_000, goal=15, encoder=encoder)(fit_transform)
    for way, goal in {"pandas": 10, "Polars": 10, "objects": 2}.items():
        text = {"columns": 5, "way": way, "text": True}
        case(f"{name}, strings in {way}", rows=1_000_000, goal=goal, encoder=encoder, **text)(fit_transform)
    small = {"goal": 1, "survey": True, "encoder": encoder}
    case(name, rows=1000, **small)(fit_transform)
    case(f"{encoder}.transform", rows=1, **small)(transform)
    case(f"{encoder}.transform, strings in pandas", rows=1, way="pandas", text=True, **small)(transform)

for encoder, variant, rows, options in [
    ("OrdinalEncoder", "column-major", 1_000_000, {"way": "column-major"}),
    ("OrdinalEncoder", "float32", 1_000_000, {"way": "float32"}),
    ("OrdinalEncoder", "Polars", 1_000_000, {"way": "Polars"}),
    ("OrdinalEncoder", "lists", 100_000, {"way": "lists"}),
    ("OrdinalEncoder", "NumPy strings", 500_000, {"columns": 5, "text": True}),
    ("OrdinalEncoder", "sorted", 1_000_000, {"kind": "sorted"}),
    ("OrdinalEncoder", "100,000 ids", 1_000_000, {"columns": 5, "kind": "scattered ids", "levels": 100_000}),
    ("OneHotEncoder", "1,000 levels", 1_000_000, {"levels": 1000}),
    ("OneHotEncoder", "pandas, drop", 1_000_000, {"way": "pandas", "params": {"drop": "first"}}),
    ("OneHotEncoder", "heavy tails", 1_000_000, {"kind": "heavy tails", "params": {"max_categories": 20}}),
    ("OneHotEncoder", "dense", 500_000, {"levels": 5, "params": {"sparse_output": False}}),
    ("OneHotEncoder", "20,000 columns", 1000, {"columns": 20_000}),
]:
    case(f"{encoder}.fit_transform, {variant}", rows=rows, survey=True, encoder=encoder, **options)(
        fit_transform
    )


@case("OneHotEncoder.inverse_transform", rows=500_000, survey=True, encoder="OneHotEncoder")
@case("OrdinalEncoder.inverse_transform", rows=1_000_000, survey=True, encoder="OrdinalEncoder")
def inverse_transform(rows, encoder):
    X = categories(rows)
    ours, theirs = (each.fit(X) for each in pair(encoder))
    codes = ours.transform(X)
    peers = {"scikit-learn": lambda: theirs.inverse_transform(codes)}
    return Contest(lambda: ours.inverse_transform(codes), peers, same)


@case("BinaryEncoder.fit_transform", rows=500_000, survey=True)
@case("BinaryEncoder.fit_transform", rows=1000, goal=1, survey=True)
def binary(rows):
    X, ranks = categories(rows), pair("OrdinalEncoder", dtype=np.uint8)[1]

    def ranks_then_bits():
        bits = np.unpackbits(ranks.fit_transform(X)[:, :, None], axis=2)[:, :, 2:]
        return bits.astype(float).reshape(rows, -1)

    peers = {"scikit-learn + NumPy": ranks_then_bits}
    return Contest(lambda: preprocessing.BinaryEncoder().fit_transform(X), peers, same)


@case("LabelEncoder.fit_transform, 1,000 classes", rows=5_000_000, survey=True)
@case("LabelEncoder.fit_transform, strings in pandas", rows=1_000_000, survey=True, text=True)
@case("LabelEncoder.fit_transform", rows=1000, goal=1, survey=True)
def label(rows, text=False):
    y = categories(rows, 1, way="pandas", text=True)["c0"] if text else labels(rows, 1000)
    ours, theirs = pair("LabelEncoder")
    return Contest(lambda: ours.fit_transform(y), {"scikit-learn": lambda: theirs.fit_transform(y)}, same)
