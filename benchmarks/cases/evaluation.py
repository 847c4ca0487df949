"""`evaluate`, intervals, comparisons, slices and streams."""

from functools import cache, partial

import numpy as np
from scipy.special import expit
from sklearn import metrics as reference

import fastml
from benchmarks.cases.ranking import M, library
from benchmarks.registry import Contest, case, close
from benchmarks.scores import WAYS, scored, scored_classes
from benchmarks.tables import weights
from fastml import metrics


def printed(result):
    """Metrics are worked out when they are read, so a job reads the whole report."""
    str(result)
    return result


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
@case("bootstrap of 1,000 AUCs", rows=1000, goal=1, metric="roc_auc")
@case("bootstrap of 1,000 average precisions", rows=10_000, metric="average_precision")
@case("bootstrap of 1,000 Brier scores", rows=100_000, metric="brier_score_loss")
def bootstrap(rows, metric):
    y, scores = scored(rows)

    def rapidstats():
        resampler = library("rapidstats").Bootstrap(iterations=1000, method="percentile", seed=0)
        return getattr(resampler, metric.replace("_score", ""))(y, scores)

    def same_interval(ours, theirs):
        np.testing.assert_allclose([ours.low, ours.high], theirs[::2], atol=(ours.high - ours.low) / 5)

    ours = partial(metrics.bootstrap, metric, y, scores, random_state=0)
    return Contest(ours, {"rapidstats": rapidstats}, same_interval)


@case("AUCs of evaluate(by=), 100 rows a slice", rows=10 * M, size=100)
@case("AUCs of evaluate(by=), 10 slices", rows=M, size=M // 10)
@case("AUCs of evaluate(by=), 10 rows a slice", rows=M, size=10)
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
@case("Evaluator(max_bins=65536), 1,000 batches", rows=10 * M, goal=1 / 2, max_bins=65536)
def stream(rows, max_bins):
    y, scores = scored(rows)
    batches = list(zip(np.array_split(y, 1000), np.array_split(scores, 1000)))

    def streamed():
        evaluator = fastml.Evaluator(max_bins=max_bins)
        for batch in batches:
            evaluator.update(*batch)
        return printed(evaluator.result())

    def within_bounds(ours, whole):
        low, high = ours.roc_auc_bounds
        assert low - 1e-12 <= whole.roc_auc <= high + 1e-12
        close(ours.confusion_matrix, whole.confusion_matrix)

    return Contest(
        streamed,
        {"our evaluate": lambda: printed(fastml.evaluate(y, scores))},
        within_bounds,
        ("our evaluate",),
    )


def beside_one_auc(rows, way="NumPy", classes=2, weighted=False, grouped=False):
    y, scores = WAYS[way](*scored(rows)) if classes == 2 else scored_classes(rows, classes)
    shared = {"sample_weight": weights(rows) if weighted else None}
    own = {
        "pos_label": "yes" if "string" in way else None,
        "groups": np.arange(rows) // 5 if grouped else None,
    }
    return Contest(
        lambda: printed(fastml.evaluate(y, scores, **shared, **own)).roc_auc,
        {"scikit-learn's AUC alone": lambda: reference.roc_auc_score(y, scores, multi_class="ovr", **shared)},
    )


for rows, goal in [(1000, 1), (M, 2)]:
    cell = partial(case, rows=rows, goal=goal)
    for way in ("NumPy", "pandas string labels", "Polars", "lists"):
        cell(f"evaluate, printed, {way}", way=way)(beside_one_auc)
    cell("evaluate, printed, weighted", weighted=True)(beside_one_auc)
    cell("evaluate, printed, groups", grouped=True)(beside_one_auc)
    cell("evaluate, printed, 5 classes", classes=5)(beside_one_auc)


@case("compare, printed, 3 models", rows=M)
@case("compare, printed, 3 models", rows=1000, goal=1)
def compare(rows):
    y, models = scored(rows)[0], {seed: scored(rows, seed=seed)[1] for seed in range(3)}
    return Contest(
        lambda: printed(fastml.compare(y, models)),
        {"scikit-learn's AUCs alone": lambda: [reference.roc_auc_score(y, own) for own in models.values()]},
        lambda ours, theirs: close([ours[name].roc_auc for name in models], theirs),
    )


@case("mcnemar_test", rows=M)
@case("mcnemar_test", rows=1000, goal=1)
def mcnemar_test(rows):
    y, a, b = scored(rows)[0], *((scored(rows, seed=seed)[1] > 0.5).astype(np.int64) for seed in range(2))

    def from_table():
        (_, losses), (wins, _) = reference.confusion_matrix(a == y, b == y)
        return library("scipy.stats").binomtest(wins, wins + losses).pvalue

    return Contest(lambda: metrics.mcnemar_test(y, a, b).pvalue, {"scikit-learn and SciPy": from_table})


@case("evaluate, printed, 100 labels", rows=M, goal=15, n_labels=100)
@case("evaluate, printed, 10 labels", rows=1000, goal=1, n_labels=10)
def several_labels(rows, n_labels):
    rng = np.random.default_rng(0)
    truth = rng.random((rows, n_labels), np.float32) < 0.01
    scores = expit(rng.standard_normal(truth.shape, np.float32) + 2 * truth.astype(np.float32) - 4)
    return Contest(
        lambda: printed(fastml.evaluate(truth, scores)).average_precision,
        {"scikit-learn": lambda: reference.average_precision_score(truth, scores)},
        partial(np.testing.assert_allclose, rtol=1e-6),  # scikit-learn 1.10 works in the scores' float32
    )


@case("compare with 200 slices, and regressions", rows=10 * M, goal=1 / 5)
def release_check(rows):
    (y, old), (_, new), by = (
        scored(rows),
        scored(rows, seed=1),
        np.random.default_rng(2).integers(200, size=rows),
    )
    return Contest(
        lambda: fastml.compare(y, {"old": old, "new": new}, by=by).regressions(roc_auc=0.002, log_loss=0.001),
        {"our evaluate of those slices, printed": lambda: str(fastml.evaluate(y, old, by=by))},
        None,
    )


def operating_point(rows, **rule):
    y, scores = scored(rows)
    result = printed(fastml.evaluate(y, scores))

    def choose():
        moved = result.at(**rule)
        result._whole._kept.pop(("cells", moved.threshold), None)  # or it would be remembered
        return moved.recall

    return Contest(choose, {"our evaluate, printed": lambda: str(fastml.evaluate(y, scores))}, None)


for rule, value in {"max_fpr": 0.01, "min_recall": 0.9, "min_precision": 0.8, "top": 1000}.items():
    case(f"at({rule}={value})", rows=10 * M, goal=5, **{rule: value})(operating_point)


def combined(rows, options, classes=2):
    """Several options at once, beside scikit-learn's weighted AUC of all the rows and of each slice."""
    y, scores = scored(rows) if classes == 2 else scored_classes(rows, classes)
    rng = np.random.default_rng(3)
    given = {
        "sample_weight": weights(rows),
        "counts": rng.integers(1, 9, rows),
        "groups": rng.integers(rows // 5, size=rows),
        "by": rng.integers(10, size=rows),
    }
    given = {name: given[name] for name in options}
    weight = given.get("sample_weight", np.ones(rows)) * given.get("counts", 1)
    parts = [slice(None), *(given["by"] == key for key in range(10) if "by" in given)]

    def theirs():
        each = (
            reference.roc_auc_score(y[p], scores[p], sample_weight=weight[p], multi_class="ovr")
            for p in parts
        )
        return np.fromiter(each, float)

    def ours():
        result = fastml.evaluate(y, scores, **given)
        return np.append(printed(result).roc_auc, result.slices["roc_auc"] if "by" in given else [])

    return Contest(ours, {"scikit-learn's AUCs alone": theirs})


for options in (
    ["counts"],
    ["sample_weight", "by"],
    ["groups", "by"],
    ["sample_weight", "counts", "groups", "by"],
):
    for rows, classes in (1000, 2), (M, 2), (200_000, 10):
        name = f"evaluate, printed, {classes} classes, {', '.join(options)}"
        case(name, rows=rows, goal=2 if rows > 1000 else 1, options=options, classes=classes)(combined)


@case("evaluate, printed, masks of 19 classes", rows=M)
def masks(rows):
    y, scores = scored_classes(rows, 19)
    maps = np.moveaxis(scores.astype(np.float32).reshape(-1, 10, 10, 19), -1, 1).copy()
    return Contest(
        lambda: printed(fastml.evaluate(y.reshape(-1, 10, 10), maps, class_axis=1)).roc_auc,
        {
            "scikit-learn's AUC alone": lambda: reference.roc_auc_score(
                y, scores.astype(np.float32), multi_class="ovr"
            )
        },
    )


@case("Comparer, printed, 100 batches with groups", rows=M, goal=1 / 2)
def comparer(rows):
    (y, old), (_, new), groups = scored(rows), scored(rows, seed=1), np.arange(rows) % (rows // 5)

    def streamed():
        comparer = fastml.Comparer()
        for part in (slice(start, start + rows // 100) for start in range(0, rows, rows // 100)):
            comparer.update(y[part], {"old": old[part], "new": new[part]}, groups=groups[part])
        return printed(comparer.result()).differences["low"]

    def at_once():
        return printed(fastml.compare(y, {"old": old, "new": new}, groups=groups)).differences["low"]

    return Contest(streamed, {"our compare": at_once}, yardsticks=("our compare",))


@case("to_html of an evaluation with 200 slices", rows=10 * M, goal=1 / 30)
def page(rows):
    y, scores = scored(rows)
    return beside_a_sort(lambda: fastml.evaluate(y, scores, by=np.arange(rows) % 200).to_html(), scores)
