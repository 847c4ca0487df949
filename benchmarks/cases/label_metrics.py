"""The metrics of predicted labels and of probabilities."""

from functools import partial
from importlib import import_module

import numpy as np

from fastml import metrics

from ..registry import Contest, case, close
from ..tables import WAYS, labels, weights


def _names(y):
    return np.array([f"class {i}" for i in range(y.max() + 1)])[y]


def _indicators(y):
    """Each class comes with the next two."""
    return ((np.arange(y.max() + 1) - y[:, None]) % (y.max() + 1) < 3).astype(np.int64)


COLUMNS = {
    "int64": lambda y: y,
    "booleans": lambda y: y.astype(bool),
    "float32": lambda y: y.astype(np.float32),
    "sorted": np.sort,
    "scattered ids": lambda y: y * 1_000_003,
    "lists": np.ndarray.tolist,
    "strings": _names,
    "pandas": lambda y: import_module("pandas").Series(y),
    "pandas strings": lambda y: import_module("pandas").Series(_names(y)),
    "categorical": lambda y: import_module("pandas").Series(_names(y), dtype="category"),
    "Polars": lambda y: import_module("polars").Series(y),
    "Polars strings": lambda y: import_module("polars").Series(_names(y)),
    "multilabel": _indicators,
    "CSR": lambda y: WAYS["CSR"](_indicators(y)),
}

# How each figure of two classes is read off rapidstats' confusion matrix.
FROM_RAPIDSTATS = {
    "confusion_matrix": lambda m: np.array([[m.tn, m.fp], [m.fn, m.tp]]),
    "accuracy_score": lambda m: m.acc,
    "zero_one_loss": lambda m: 1 - m.acc,
    "balanced_accuracy_score": lambda m: m.balanced_accuracy,
    "matthews_corrcoef": lambda m: m.mcc,
    "precision_score": lambda m: m.precision,
    "recall_score": lambda m: m.tpr,
    "specificity_score": lambda m: m.tnr,
    "f1_score": lambda m: m.fbeta,
}


def predictions(rows, classes):
    """True labels, and a guess that copies them four times in five."""
    truth, rng = labels(rows, classes), np.random.default_rng(3)
    return truth, np.where(rng.random(rows) < 0.8, truth, rng.integers(0, classes, rows))


def scikit_learn(name, *data, **options):
    return getattr(import_module("sklearn.metrics"), name)(*data, **options)


def rapidstats(name, *data, **options):
    return FROM_RAPIDSTATS[name](import_module("rapidstats.metrics").confusion_matrix(*data, **options))


def bincount(truth, guess, classes, weights=None):
    """The confusion matrix of labels that are known to be 0, 1, 2..., with no checks."""
    return np.bincount(classes * truth + guess, weights, classes**2).reshape(classes, classes)


def same(ours, theirs):
    if isinstance(ours, str):
        assert ours == theirs
    else:
        close(ours, theirs)


def of_labels(rows, metric, classes=2, way="int64", weighted=False, **options):
    data = [COLUMNS[way](y) for y in predictions(rows, classes)]
    options |= {"sample_weight": weights(rows)} if weighted else {}
    peers = {}
    if classes == 2 and metric in FROM_RAPIDSTATS and "strings" not in way:
        peers["rapidstats"] = partial(rapidstats, metric, *data, **options)
    if metric == "confusion_matrix" and way == "int64":
        peers["np.bincount"] = partial(bincount, *data, classes, options.get("sample_weight"))
    # On many rows of two classes, scikit-learn is far behind rapidstats.
    shown = rows <= 1000 or (rows > 10**6 and metric == "confusion_matrix")
    if "rapidstats" not in peers or (shown and metric != "specificity_score"):
        peers["scikit-learn"] = partial(scikit_learn, metric, *data, **options)
    return Contest(partial(getattr(metrics, metric), *data, **options), peers, same)


def of_probabilities(rows, metric, classes=2, way="row-major", weighted=False, **options):
    truth, odds = labels(rows, classes), np.random.default_rng(3).uniform(0.01, 1, (rows, classes))
    scores = odds / odds.sum(axis=1, keepdims=True)
    scores = WAYS[way](scores if classes > 2 else scores[:, 1])
    options |= {"sample_weight": weights(rows)} if weighted else {}
    peers = {"scikit-learn": partial(scikit_learn, metric, truth, scores, **options)}
    if classes == 2 and not weighted and metric == "brier_score_loss":
        peers["rapidstats"] = lambda: import_module("rapidstats.metrics").brier_loss(truth, scores)
    elif classes == 2 and not weighted and metric == "log_loss":
        frame = import_module("polars").DataFrame({"y": truth, "p": scores})
        peers["polars-ds"] = lambda: frame.select(import_module("polars_ds").query_log_loss("y", "p")).item()
    agree = partial(np.testing.assert_allclose, rtol=1e-4 if way == "float32" else 1e-9)
    return Contest(partial(getattr(metrics, metric), truth, scores, **options), peers, agree)


def in_batches(rows, classes):
    batches = list(zip(*(np.array_split(y, 100) for y in predictions(rows, classes))))
    every = np.arange(classes)

    def ours():
        counts = metrics.ConfusionCounts()
        for batch in batches:
            counts.update(*batch)
        return counts.confusion_matrix(labels=every)

    def theirs():
        return sum(scikit_learn("confusion_matrix", *batch, labels=every) for batch in batches)

    peers = {"scikit-learn": theirs}
    if classes == 2:
        peers["rapidstats"] = lambda: sum(rapidstats("confusion_matrix", *batch) for batch in batches)
    return Contest(ours, peers)


def cell(build, metric, rows=1_000_000, **options):
    details = [
        "weights" if name == "weighted" else f"{value:,} classes" if name == "classes" else str(value)
        for name, value in options.items()
        if name in ("way", "weighted", "classes", "average")
    ]
    goal = 2 if rows > 1000 else 1
    case(", ".join([metric, *details]), rows=rows, goal=goal, metric=metric, **options)(build)


for metric, goal in {"confusion_matrix": 6, "f1_score": 6, "jaccard_score": 50}.items():
    case(f"{metric}, two classes", rows=10_000_000, goal=goal, metric=metric)(of_labels)
case("d2_log_loss_score, two classes", rows=10_000_000, goal=50, metric="d2_log_loss_score")(of_probabilities)
case(
    "classification_report, 100 classes",
    rows=10_000_000,
    goal=100,
    metric="classification_report",
    classes=100,
)(of_labels)

for rows in (1000, 1_000_000):
    for metric in (*FROM_RAPIDSTATS, "cohen_kappa_score", "hamming_loss", "class_likelihood_ratios"):
        cell(of_labels, metric, rows)
    for metric, options in {
        "multilabel_confusion_matrix": {},
        "classification_report": {},
        "jaccard_score": {"average": "macro"},
        "precision_recall_fscore_support": {"average": None},
        "fbeta_score": {"average": "macro", "beta": 2},
    }.items():
        cell(of_labels, metric, rows, classes=10, **options)
    for metric in ("log_loss", "brier_score_loss", "d2_log_loss_score", "d2_brier_score"):
        cell(of_probabilities, metric, rows)
        cell(of_probabilities, metric, rows, classes=10)

cell(of_labels, "accuracy_score", 1)
cell(of_probabilities, "log_loss", 1, labels=[0, 1])
for way in ("booleans", "float32", "sorted", "lists", "pandas", "Polars"):
    cell(of_labels, "confusion_matrix", way=way)
for way in ("lists", "pandas", "pandas strings", "Polars strings"):
    cell(of_labels, "accuracy_score", 1000, way=way)
for way in ("scattered ids", "strings", "pandas strings", "categorical", "Polars strings"):
    cell(of_labels, "accuracy_score", way=way, classes=10)
for way, average in [("multilabel", "macro"), ("multilabel", "samples"), ("CSR", "macro")]:
    cell(of_labels, "f1_score", way=way, classes=10, average=average, zero_division=0)
cell(of_labels, "confusion_matrix", weighted=True)
cell(of_labels, "confusion_matrix", classes=1000)
cell(of_labels, "f1_score", classes=1000, average="macro", weighted=True)
cell(of_probabilities, "log_loss", weighted=True)
cell(of_probabilities, "log_loss", way="float32")
cell(of_probabilities, "log_loss", classes=10, way="column-major")
cell(of_probabilities, "log_loss", classes=10, way="pandas")
case(
    "log_loss, 20,000 classes",
    rows=1000,
    metric="log_loss",
    classes=20_000,
    labels=np.arange(20_000),
)(of_probabilities)
for classes in (2, 1000):
    case(f"ConfusionCounts, 100 batches, {classes:,} classes", rows=1_000_000, classes=classes)(in_batches)
