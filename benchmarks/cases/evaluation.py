"""`evaluate`, intervals, comparisons, slices and streams."""

from functools import cache, partial

import numpy as np
from sklearn import metrics as reference

import fastml
from benchmarks.cases.ranking import M, library
from benchmarks.registry import Contest, case, close
from benchmarks.scores import WAYS, scored, scored_classes
from benchmarks.tables import weights
from fastml import metrics


def beside_a_sort(job, scores):
    return Contest(job, {"one np.sort": lambda: np.sort(scores)}, None)


@case("evaluate, printed with intervals", rows=10 * M, goal=1 / 1.2)
def evaluate(rows):
    y, scores = scored(rows)
    return beside_a_sort(lambda: str(fastml.evaluate(y, scores)), scores)


@case("delong_test", rows=10 * M, goal=1 / 3)
def delong_test(rows):
    (y, a), (_, b) = scored(rows), scored(rows, seed=1)
    return beside_a_sort(lambda: metrics.delong_test(y, a, b), a)


@case("bootstrap of 1,000 AUCs", rows=100_000, goal=100, metric="roc_auc")
@case("bootstrap of 1,000 AUCs", rows=1000, goal=1, survey=True, metric="roc_auc")
@case("bootstrap of 1,000 average precisions", rows=10_000, survey=True, metric="average_precision")
@case("bootstrap of 1,000 Brier scores", rows=100_000, survey=True, metric="brier_score_loss")
def bootstrap(rows, metric):
    y, scores = scored(rows)

    def rapidstats():
        resampler = library("rapidstats").Bootstrap(iterations=1000, method="percentile", seed=0)
        return getattr(resampler, metric.replace("_score", ""))(y, scores)

    def same_interval(ours, theirs):
        np.testing.assert_allclose([ours.low, ours.high], theirs[::2], atol=(ours.high - ours.low) / 5)

    ours = partial(metrics.bootstrap, metric, y, scores, random_state=0)
    return Contest(ours, {"rapidstats": rapidstats}, same_interval)


@case("AUCs of evaluate(by=), 100 rows a slice", rows=10 * M, goal=8, size=100)
@case("AUCs of evaluate(by=), 10 slices", rows=M, survey=True, size=M // 10)
@case("AUCs of evaluate(by=), 10 rows a slice", rows=M, survey=True, size=10)
def slices(rows, size):
    y, scores = scored(rows)
    keys = np.random.default_rng(2).integers(0, max(rows // size, 2), rows)
    frame = cache(lambda: library("polars").DataFrame({"key": keys, "y": y, "s": scores}))

    def polars():
        pl = library("polars")
        positives = pl.col("y").sum()
        wins = (pl.col("s").rank() * pl.col("y")).sum() - positives * (positives + 1) / 2
        return frame().group_by("key").agg(auc=wins / (positives * (pl.len() - positives)))

    def ours():
        return fastml.evaluate(y, scores, by=keys).slices["roc_auc"]

    return Contest(ours, {"Polars": polars}, lambda ours, theirs: close(ours, theirs.sort("key")["auc"]))


@case("Evaluator, 1,000 batches", rows=10 * M, goal=1 / 2, max_bins=None)
@case("Evaluator(max_bins=65536), 1,000 batches", rows=10 * M, goal=1, max_bins=65536)
def stream(rows, max_bins):
    y, scores = scored(rows)
    batches = list(zip(np.array_split(y, 1000), np.array_split(scores, 1000)))

    def streamed():
        evaluator = fastml.Evaluator(max_bins=max_bins)
        for batch in batches:
            evaluator.update(*batch)
        return evaluator.result()

    def within_bounds(ours, whole):
        low, high = ours.roc_auc_bounds
        assert low - 1e-12 <= whole.roc_auc <= high + 1e-12
        close(ours.confusion_matrix, whole.confusion_matrix)

    return Contest(streamed, {"our evaluate": lambda: fastml.evaluate(y, scores)}, within_bounds)


def beside_one_auc(rows, way="NumPy", classes=2, weighted=False, grouped=False):
    y, scores = WAYS[way](*scored(rows)) if classes == 2 else scored_classes(rows, classes)
    shared = {"sample_weight": weights(rows) if weighted else None}
    own = {
        "pos_label": "yes" if "string" in way else None,
        "groups": np.arange(rows) // 5 if grouped else None,
    }
    return Contest(
        lambda: fastml.evaluate(y, scores, **shared, **own).roc_auc,
        {"scikit-learn's AUC alone": lambda: reference.roc_auc_score(y, scores, multi_class="ovr", **shared)},
    )


for rows, goal in [(1000, 1), (M, 2)]:
    cell = partial(case, rows=rows, goal=goal, survey=True)
    for way in ("NumPy", "pandas string labels", "Polars", "lists"):
        cell(f"evaluate, {way}", way=way)(beside_one_auc)
    cell("evaluate, weighted", weighted=True)(beside_one_auc)
    cell("evaluate, groups", grouped=True)(beside_one_auc)
    cell("evaluate, 5 classes", classes=5)(beside_one_auc)


@case("compare, 3 models", rows=M, survey=True)
@case("compare, 3 models", rows=1000, goal=1, survey=True)
def compare(rows):
    y, models = scored(rows)[0], {seed: scored(rows, seed=seed)[1] for seed in range(3)}
    return Contest(
        lambda: fastml.compare(y, models),
        {"scikit-learn's AUCs alone": lambda: [reference.roc_auc_score(y, own) for own in models.values()]},
        lambda ours, theirs: close([ours[name].roc_auc for name in models], theirs),
    )


@case("mcnemar_test", rows=M, survey=True)
@case("mcnemar_test", rows=1000, goal=1, survey=True)
def mcnemar_test(rows):
    y, a, b = scored(rows)[0], *((scored(rows, seed=seed)[1] > 0.5).astype(np.int64) for seed in range(2))

    def from_table():
        (_, losses), (wins, _) = reference.confusion_matrix(a == y, b == y)
        return library("scipy.stats").binomtest(wins, wins + losses).pvalue

    return Contest(lambda: metrics.mcnemar_test(y, a, b).pvalue, {"scikit-learn and SciPy": from_table})
