"""Areas, curves and thresholds."""

import os
import sys
from functools import cache, partial
from importlib import import_module
from subprocess import check_output
from tempfile import TemporaryDirectory

import numpy as np
from sklearn import metrics as reference

from benchmarks.registry import Contest, case, close, intelex
from benchmarks.scores import KINDS, WAYS, scored, scored_classes
from benchmarks.tables import weights
from fastml import metrics

M = 1_000_000
library = cache(import_module)


def frame_of(y, scores):
    return cache(lambda: library("polars").DataFrame({"y": y, "s": scores}))


def by_two_sorts(name, y, scores):
    """What someone who knows `searchsorted` writes: no argsort, and no checks."""
    negatives, positives = np.sort(scores[y == 0]), np.sort(scores[y == 1])
    below = negatives.searchsorted(positives)
    if name == "roc_auc":
        return (below.sum() + negatives.searchsorted(positives, "right").sum()) / (
            2 * len(negatives) * len(positives)
        )
    tps = len(positives) - positives.searchsorted(positives)
    return np.mean(tps / (tps + len(negatives) - below))


def area_peers(name, y, scores):
    short, frame = name.removesuffix("_score"), frame_of(y, scores)
    peers = {
        "scors": lambda: getattr(library("scors"), short)(y, scores),
        "rapidstats": lambda: getattr(library("rapidstats.metrics"), short)(y, scores),
    }
    peers["scikit-learn"] = partial(getattr(reference, name), y, scores)
    peers["NumPy"] = partial(by_two_sorts, short, y, scores)
    if short == "roc_auc":
        peers |= intelex("metrics", name, y, scores)
        peers["polars-ds"] = lambda: frame().select(library("polars_ds").query_roc_auc("y", "s")).item()
    return peers


def area(rows, name_of_metric):
    y, scores = scored(rows)
    return Contest(
        partial(getattr(metrics, name_of_metric), y, scores), area_peers(name_of_metric, y, scores)
    )


for name in ("roc_auc_score", "average_precision_score"):
    for rows, goal in [(10 * M, 20), (100_000, 2), (1000, 1)]:
        case(name, rows=rows, goal=goal, name_of_metric=name)(area)


@case("roc_auc_score, weighted", rows=10 * M, goal=10)
def weighted_auc(rows):
    (y, scores), w = scored(rows), weights(rows)
    return Contest(
        lambda: metrics.roc_auc_score(y, scores, sample_weight=w),
        {
            "scors": lambda: library("scors").roc_auc(y, scores, weights=w),
            "scikit-learn": lambda: reference.roc_auc_score(y, scores, sample_weight=w),
        },
    )


def other_scores(rows, kind):
    usual, odd = scored(rows), scored(rows, kind)
    yardstick = {"ours, on probabilities": lambda: metrics.roc_auc_score(*usual)}
    return Contest(lambda: metrics.roc_auc_score(*odd), yardstick, None)


for kind in list(KINDS)[1:]:
    case(f"roc_auc_score, {kind}", rows=10 * M, goal=0.5, kind=kind)(other_scores)


@case("roc_curve", rows=10 * M, goal=12)
def roc_curve(rows):
    y, scores = scored(rows)
    frame = frame_of(y, scores)

    def same_area(ours, theirs):
        theirs = theirs.unnest(theirs.columns[0]).sort("fpr", "tpr")
        close(np.trapezoid(ours[1], ours[0]), np.trapezoid(theirs["tpr"], theirs["fpr"]))

    peer = {"polars-ds": lambda: frame().select(library("polars_ds").query_tpr_fpr("y", "s"))}
    return Contest(lambda: metrics.roc_curve(y, scores), peer, same_area)


@case("det_curve", rows=10 * M, goal=25)
@case("det_curve", rows=1000, goal=1)
def det_curve(rows):
    y, scores = scored(rows)
    return Contest(
        partial(metrics.det_curve, y, scores), {"scikit-learn": partial(reference.det_curve, y, scores)}
    )


THRESHOLDS = {
    "even": lambda scores, rng: np.linspace(0, 1, 1000),
    "random": lambda scores, rng: rng.random(1000),
    "quantiles": lambda scores, rng: np.quantile(scores, np.linspace(0, 1, 1000)),
    "geometric": lambda scores, rng: np.geomspace(1e-300, 1, 1000),
    "clustered": lambda scores, rng: np.append([1e-9, 1e9], 0.3 + 1e-9 * rng.random(998)),
}


def given_thresholds(rows, spacing):
    y, scores = scored(rows)
    cuts = THRESHOLDS[spacing](scores, np.random.default_rng(0))

    def by_sorting():
        negatives, positives = np.sort(scores[y == 0]), np.sort(scores[y == 1])
        tns, fns = negatives.searchsorted(cuts), positives.searchsorted(cuts)
        return tns, len(negatives) - tns, fns, len(positives) - fns, cuts

    return Contest(
        lambda: metrics.confusion_matrix_at_thresholds(y, scores, thresholds=cuts), {"NumPy": by_sorting}
    )


for spacing in THRESHOLDS:
    goal = 10 if spacing in ("even", "random", "quantiles") else 4
    case(f"1,000 thresholds, {spacing}", rows=10 * M, goal=goal, spacing=spacing)(given_thresholds)


def beside_sklearn(rows, metric, way="NumPy", kind="probabilities", classes=2, weighted=False, **options):
    y, scores = (
        WAYS[way](*scored(rows, kind)) if classes == 2 else scored_classes(max(rows, classes), classes)
    )
    if options.get("average") == "samples":
        y = np.eye(classes, dtype=np.int64)[y]
    options |= {"sample_weight": weights(rows)} if weighted else {}
    ours, theirs = (partial(getattr(module, metric), y, scores, **options) for module in (metrics, reference))
    peers = {"scikit-learn": theirs}
    if (
        metric.endswith("_score")
        and way in ("NumPy", "strided", "pandas", "Polars")
        and classes == 2
        and not options
    ):
        rapidstats = metric.removesuffix("_score")
        peers["rapidstats"] = lambda: getattr(library("rapidstats.metrics"), rapidstats)(y, scores)
    return Contest(ours, peers, partial(np.testing.assert_allclose, rtol=1e-5) if len(peers) > 1 else close)


def cell(metric, detail, rows=M, **options):
    goal = 2 if rows > 1000 else 1
    case(f"{metric}, {detail}", rows=rows, goal=goal, metric=metric, **options)(beside_sklearn)


for way in list(WAYS)[1:]:
    for rows in (1000, M):
        cell("roc_auc_score", way, rows, way=way)
for kind in ("heavy ties", "sorted", "reversed", "heavy tails", "float32"):
    cell("average_precision_score", kind, kind=kind)
    cell("roc_curve", kind, kind=kind)
for metric in ("roc_curve", "precision_recall_curve", "confusion_matrix_at_thresholds"):
    for rows in (2, 1000, M):
        cell(metric, "probabilities", rows)
    cell(metric, "weighted", weighted=True)
cell("roc_auc_score", "probabilities", 2)
cell("roc_auc_score", "max_fpr", max_fpr=0.1)
cell("average_precision_score", "weighted", weighted=True)
cell("average_precision_score", "10 classes", 200_000, classes=10)
cell("average_precision_score", "10 labels, by sample", 1000, classes=10, average="samples")
for scheme in ("ovr", "ovo"):
    cell("roc_auc_score", f"10 classes, {scheme}", 200_000, classes=10, multi_class=scheme)
cell("roc_auc_score", "1,000 classes, ovr", 5000, classes=1000, multi_class="ovr")


@case("best_threshold", rows=M)
@case("best_threshold", rows=1000, goal=1)
def best_threshold(rows):
    y, scores = scored(rows)

    def from_counts():
        _, fps, fns, _, cuts = reference.confusion_matrix_at_thresholds(y, scores)
        return cuts[(fps + 3 * fns).argmin()]

    return Contest(
        lambda: metrics.best_threshold(y, scores, cost_fn=3).threshold, {"scikit-learn": from_counts}
    )


@case("first AUC of a new process, warm cache", rows=1000, goal=1 / 1.3, cold=False)
@case("first AUC of a new process, cold cache", rows=1000, goal=1 / 3, cold=True)
def first_call(rows, cold):
    def in_new_process(package):
        call = f"roc_auc_score([i % 3 % 2 for i in range({rows})], [i / 7 % 1 for i in range({rows})])"
        command = [sys.executable, "-c", f"from {package}.metrics import roc_auc_score; print({call})"]
        with TemporaryDirectory() as empty:
            return float(check_output(command, env=os.environ | ({"NUMBA_CACHE_DIR": empty} if cold else {})))

    return Contest(partial(in_new_process, "fastml"), {"scikit-learn": partial(in_new_process, "sklearn")})
