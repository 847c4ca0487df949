"""Splitters, samplers and the tuning protocol."""

import numpy as np

from benchmarks.registry import Contest, case, intelex
from benchmarks.tables import labels, table
from fastml import model_selection, sampling

M = 1_000_000
SEEDED = {"random_state": 0}
SHUFFLED = {"shuffle": True, **SEEDED}
SPLITTERS = {
    "KFold": {"n_splits": 10, **SHUFFLED},
    "StratifiedKFold": {"n_splits": 10, **SHUFFLED},
    "GroupKFold": {"n_splits": 5},
    "StratifiedGroupKFold": {"n_splits": 5},
    "RepeatedKFold": {"n_repeats": 2, **SEEDED},
    "RepeatedStratifiedKFold": {"n_repeats": 2, **SEEDED},
    "ShuffleSplit": {"n_splits": 3, **SEEDED},
    "StratifiedShuffleSplit": {"n_splits": 3, **SEEDED},
    "GroupShuffleSplit": {"n_splits": 3, **SEEDED},
}


def cells(name, sizes=(1000, M), **options):
    """A cell at each size. Small ones need only be level with the peer."""

    def register(build):
        for rows in sizes:
            goal = 2 if rows > 1000 or options.get("columns", 0) > 1000 else 1
            case(name, rows=rows, goal=goal, **options)(build)
        return build

    return register


def same(ours, theirs):
    for mine, other in zip(ours, theirs, strict=True):
        if hasattr(mine, "nnz"):
            assert not (mine != other).nnz
        else:
            np.testing.assert_array_equal(np.asarray(mine), np.asarray(other))


def same_sizes(ours, theirs):
    """For a peer that draws other rows."""
    np.testing.assert_allclose(list(map(len, ours)), list(map(len, theirs)), rtol=0.02, atol=10)


def target(rows, classes=2, form="integers"):
    y = labels(rows, min(classes, rows // 20))
    if form == "strings":
        import pandas as pd

        return pd.Series(np.char.add("class ", y.astype(str)))
    return {"integers": np.asarray, "sorted": np.sort, "list": np.ndarray.tolist}[form](y)


def imbalanced(rows):
    return (labels(rows, 10) == 0).astype(int)


def imblearn(name):
    """One of imbalanced-learn's samplers. It can't be imported beside every scikit-learn."""
    import pytest

    module = "over_sampling" if "Over" in name else "under_sampling"
    return getattr(pytest.importorskip(f"imblearn.{module}", exc_type=ImportError), name)


@case("KFold(10, shuffle=True)", rows=10 * M, goal=5, splitter="KFold")
@case("KFold(10)", rows=10 * M, goal=2.5, splitter="KFold", options={"n_splits": 10})
@case("KFold(10)", rows=1000, goal=1, splitter="KFold", options={"n_splits": 10})
@case("StratifiedKFold(10, shuffle=True)", rows=10 * M, goal=6, splitter="StratifiedKFold")
@case(
    "StratifiedKFold(10, shuffle=True), 1,000 classes",
    rows=10 * M,
    goal=20,
    splitter="StratifiedKFold",
    classes=1000,
)
@case(
    "StratifiedGroupKFold, 20,000 groups",
    rows=2 * M,
    goal=30,
    splitter="StratifiedGroupKFold",
    group_size=100,
)
@cells("StratifiedKFold, unshuffled", splitter="StratifiedKFold", options={"n_splits": 10})
@cells("StratifiedKFold, string labels", [M], splitter="StratifiedKFold", form="strings")
@cells("StratifiedKFold, sorted labels", [M], splitter="StratifiedKFold", form="sorted")
@cells("StratifiedKFold, a list of labels", [M], splitter="StratifiedKFold", form="list")
@cells("StratifiedShuffleSplit, 1,000 classes", [M], splitter="StratifiedShuffleSplit", classes=1000)
@cells("GroupKFold, shuffled", splitter="GroupKFold", options=SHUFFLED)
def splits(rows, splitter, options=None, group_size=10, **kind):
    from sklearn import model_selection as reference

    X, y = np.empty((rows, 0)), target(rows, **kind)
    groups = labels(rows, max(rows // group_size, 10)) if "Group" in splitter else None
    chosen, step = options or SPLITTERS[splitter], rows // 1000 + 1

    def consume(module):
        """Every split is made and then dropped, as in a loop of fits. A sample of each is compared."""
        cv = getattr(module, splitter)(**chosen)
        return [side[::step].copy() for split in cv.split(X, y, groups) for side in split]

    def with_numpy():
        order = np.random.RandomState(0).permutation(rows) if chosen.get("shuffle") else slice(None)
        folds, (size, larger) = np.empty(rows, np.uint8), divmod(rows, 10)
        folds[order] = np.arange(10, dtype=np.uint8).repeat(size + (np.arange(10) < larger))
        return [np.flatnonzero(side)[::step].copy() for k in range(10) for side in (folds != k, folds == k)]

    peers = {"scikit-learn": lambda: consume(reference)} | (
        {"NumPy": with_numpy} if splitter == "KFold" else {}
    )
    return Contest(lambda: consume(model_selection), peers, same)


for splitter in SPLITTERS:
    case(splitter, rows=1000, goal=1, splitter=splitter)(splits)
    cells(splitter, [M // 10 if splitter == "StratifiedGroupKFold" else M], splitter=splitter)(splits)


@cells("fold_ids")
def fold_ids(rows):
    from sklearn.model_selection import StratifiedKFold

    y = labels(rows)

    def from_splits():
        folds = np.empty(rows, np.uint8)
        for fold, (_, test) in enumerate(StratifiedKFold(**SHUFFLED).split(y, y)):
            folds[test] = fold
        return folds

    return Contest(
        lambda: model_selection.fold_ids(model_selection.StratifiedKFold(**SHUFFLED), y, y),
        {"scikit-learn": from_splits},
    )


@case("train_test_split, stratified, two columns", rows=10 * M, goal=8, columns=None, stratify=True)
@case("train_test_split, stratified", rows=1000, goal=1, stratify=True)
@case("train_test_split", rows=1000, goal=1)
@cells("train_test_split", [2, M])
@cells("train_test_split, unshuffled", [M], shuffle=False)
@cells("train_test_split, 20,000 columns", [1000], columns=20_000)
@cells("train_test_split, CSR", [M], way="CSR", kind="mostly zero")
@cells("train_test_split, lists", [M // 5], way="lists", columns=3)
def hold_out(rows, columns=10, stratify=False, shuffle=True, **data):
    from sklearn.model_selection import train_test_split

    X, y = table(rows, columns, **data) if columns else table(rows, 1).ravel(), labels(rows)
    options = {"stratify": y if stratify else None, "shuffle": shuffle, **SEEDED}

    def with_numpy():
        test, train = np.split(np.random.RandomState(0).permutation(rows), [-(-rows // 4)])
        return [data.take(part, axis=0) for data in (X, y) for part in (train, test)]

    peers = {"scikit-learn": lambda: train_test_split(X, y, **options)}
    if isinstance(X, np.ndarray):
        peers |= intelex("model_selection", "train_test_split", X, y, **options)
    if shuffle and not stratify and isinstance(X, np.ndarray):
        peers["NumPy"] = with_numpy
    return Contest(lambda: model_selection.train_test_split(X, y, **options), peers, same)


for way in ("column-major", "float32", "pandas", "mixed pandas", "Polars", "Arrow"):
    cells(f"train_test_split, {way}", [M], way=way)(hold_out)


@cells("train_tune_test_split, stratified")
def three_parts(rows):
    from sklearn.model_selection import train_test_split

    X, y = table(rows, 10), labels(rows)

    def twice():
        rest, test, y_rest, y_test = train_test_split(X, y, test_size=0.2, stratify=y, **SEEDED)
        train, tune, y_train, y_tune = train_test_split(rest, y_rest, stratify=y_rest, **SEEDED)
        return train, tune, test, y_train, y_tune, y_test

    return Contest(
        lambda: model_selection.train_tune_test_split(X, y, stratify=y, **SEEDED),
        {"scikit-learn, twice": twice},
        same_sizes,
    )


@case("tune_and_test", rows=1000, goal=1)
@case("tune_and_test", rows=M // 5, goal=1)  # the fits are the estimator's work
def tuning(rows):
    from sklearn import model_selection as reference
    from sklearn.naive_bayes import GaussianNB

    y, grid = labels(rows), {"var_smoothing": [1e-9, 1]}
    X = table(rows, 5, "normal") + y[:, None]

    def by_hand():
        rest, test, y_rest, y_test = reference.train_test_split(X, y, test_size=0.2, stratify=y, **SEEDED)
        search = reference.GridSearchCV(GaussianNB(), grid, scoring="roc_auc")
        return search.fit(rest, y_rest).score(test, y_test)

    return Contest(
        lambda: model_selection.tune_and_test(GaussianNB(), grid, X, y, **SEEDED).test_score,
        {"scikit-learn": by_hand},
        lambda ours, theirs: np.testing.assert_allclose(ours, theirs, atol=0.01),
    )


@case("RandomOverSampler, 20 columns", rows=2 * M, goal=3, sampler="RandomOverSampler", columns=20)
@case("RandomUnderSampler, 20 columns", rows=2 * M, goal=4, sampler="RandomUnderSampler", columns=20)
@cells("RandomOverSampler", [1000], sampler="RandomOverSampler")
@cells("RandomOverSampler, pandas", [M], sampler="RandomOverSampler", way="pandas")
@cells("RandomOverSampler, CSR", [M], sampler="RandomOverSampler", way="CSR", kind="mostly zero")
@cells("RandomOverSampler, 20,000 columns", [1000], sampler="RandomOverSampler", columns=20_000)
@cells("RandomUnderSampler", [1000], sampler="RandomUnderSampler")
@cells("RandomUnderSampler, column-major", [M], sampler="RandomUnderSampler", way="column-major")
@cells("RandomUnderSampler, 1,000 classes", [M], sampler="RandomUnderSampler", classes=1000)
@cells("EditedNearestNeighbours", [1000], sampler="EditedNearestNeighbours", columns=3)
# The neighbour search is scikit-learn's on both sides.
@case("EditedNearestNeighbours", rows=M // 10, goal=1, sampler="EditedNearestNeighbours", columns=3)
def balancing(rows, sampler, columns=10, classes=None, **data):
    X, y = table(rows, columns, **data), target(rows, classes) if classes else imbalanced(rows)
    options = SEEDED if sampler.startswith("Random") else {}

    def with_numpy():
        rng, common, rare = np.random.RandomState(0), np.flatnonzero(y == 0), np.flatnonzero(y)
        if "Over" in sampler:
            picked = np.append(np.arange(rows), rng.choice(rare, len(common) - len(rare)))
        else:
            picked = np.append(rng.choice(common, len(rare), replace=False), rare)
        return X.take(picked, axis=0), y[picked]

    peers = {"imbalanced-learn": lambda: imblearn(sampler)(**options).fit_resample(X, y)}
    if options and not (classes or data):
        peers["NumPy"] = with_numpy
    floor = None
    if sampler == "EditedNearestNeighbours":
        from sklearn.neighbors import NearestNeighbors

        floor = (
            "scikit-learn's search",
            lambda: NearestNeighbors(n_neighbors=4).fit(X).kneighbors(X[y == 0], return_distance=False),
        )
    return Contest(lambda: getattr(sampling, sampler)(**options).fit_resample(X, y), peers, same, floor=floor)


@cells("RandomSampler", sampler="RandomSampler")
@cells("StratifiedSampler", sampler="StratifiedSampler")
def random_sample(rows, sampler):
    from sklearn.utils import resample

    X, y = table(rows, 10), imbalanced(rows)
    options = {"n_samples": rows // 2, "replace": False, "stratify": y if "Stratified" in sampler else None}
    return Contest(
        lambda: getattr(sampling, sampler)(**SEEDED).fit_resample(X, y),
        {"scikit-learn": lambda: resample(X, y, **options, **SEEDED)},
        same_sizes,
    )


@cells("OutlierRemover")
@cells("OutlierRemover, z-scores", [M], method="zscore")
@cells("OutlierRemover, heavy tails", [M], kind="heavy tails")
@cells("OutlierRemover, pandas", [M], way="pandas")
@cells("OutlierRemover, 20,000 columns", [1000], columns=20_000, kind="normal")
def outliers(rows, method="iqr", columns=10, **data):
    X = table(rows, columns, **data)

    def with_numpy():
        values = np.asarray(X)
        low, high = np.quantile(values, [0.25, 0.75], axis=0) if method == "iqr" else [values.mean(0)] * 2
        margin = 3 * (high - low if method == "iqr" else values.std(0))
        return [X[((values >= low - margin) & (values <= high + margin)).all(axis=1)]]

    return Contest(lambda: sampling.OutlierRemover(method).fit_resample(X)[:1], {"NumPy": with_numpy}, same)
