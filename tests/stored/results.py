"""Results as version 0.1.0 made them, and what they are asked. `python results.py FOLDER` stores them.

The files of format 1 were written by that version. Examples may be added but not changed.
"""

import lzma
import pickle
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import fastml
from fastml import integrations, metrics, model_selection

N_ROWS = 120
_rng = np.random.RandomState(0)  # whose stream NumPy has frozen
X = _rng.normal(size=(N_ROWS, 3))
y = (X[:, 0] + _rng.normal(size=N_ROWS) > 0.3).astype(np.int64)
classes = np.array(["elm", "oak", "yew"])[(X + _rng.normal(size=X.shape)).argmax(axis=1)]
scores, rival = (1 / (1 + np.exp(-margin)) for margin in (X[:, 0], X[:, 0] + X[:, 1]))
matrix = np.exp(X) / np.exp(X).sum(axis=1, keepdims=True)
WEIGHTED = {"sample_weight": _rng.randint(0, 5, N_ROWS) / 2}
GROUPED = {"groups": _rng.randint(40, size=N_ROWS)}
SLICED = {"by": {"site": np.array(["north", "south"])[_rng.randint(2, size=N_ROWS)]}}
ALL = WEIGHTED | GROUPED | SLICED
MODELS = {"rival": rival, "ours": scores, "margin": X[:, 2]}

_METRICS = (
    "labels pos_label threshold n_rows roc_auc average_precision best_threshold best_cost accuracy "
    "error_rate precision recall specificity f1 expected_cost log_loss brier_score mean_prediction "
    "observed_rate confusion_matrix roc_auc_bounds slices mean_slice_auc"
)


def after_reading(evaluation):
    assert evaluation.slices and evaluation.mean_slice_auc
    return evaluation


def fed(truth, score, extras=None, repeats=1, **options):
    evaluator = fastml.Evaluator(**options)
    for _ in range(repeats):
        evaluator.update(truth, score, **extras or {})
    return evaluator


def on_dask(score, extras, **options):
    import dask
    import dask.array as da

    spread = partial(da.from_array, chunks=60)
    extras = {
        name: {key: spread(each) for key, each in value.items()} if name == "by" else spread(value)
        for name, value in extras.items()
    }
    with dask.config.set(scheduler="synchronous"):
        return fastml.dask.evaluate(spread(y), spread(score), **extras, **options)


def naive_bayes():
    from sklearn.naive_bayes import GaussianNB

    return GaussianNB()


def tuned(truth, **options):
    grid = {"var_smoothing": [1e-9, 1.0]}
    return model_selection.tune_and_test(
        naive_bayes(), grid, X, truth, cv=2, test_size=0.4, random_state=0, **options
    )


EVALUATORS = {
    "empty": lambda: fastml.Evaluator(cost_fn=2),
    "matrix": lambda: fed(classes, matrix, WEIGHTED | SLICED),
    "two-columns": lambda: fed(y, np.c_[1 - scores, scores]),
    "logits-matrix": lambda: fed(classes, X),
    "ties": lambda: fed(y, scores.round(1), SLICED, repeats=50),
    "ties-weighted": lambda: fed(y, scores.round(1), WEIGHTED, repeats=50),
    "binned-sliced": lambda: fed(y, scores, WEIGHTED | SLICED, max_bins=16),
    "binned-ranks": lambda: fed(y, X[:, 0], max_bins=16),
}
# What the evaluators are given after they are loaded.
MORE = {
    "matrix": (classes, matrix[::-1], SLICED),
    "two-columns": (y, np.c_[1 - rival, rival], {}),
    "logits-matrix": (classes, X[::-1], {}),
    "ties": (y, rival, SLICED),
    "binned-sliced": (y, rival, SLICED),
}

EXAMPLES = {
    "Evaluation-plain": lambda: fastml.evaluate(y, scores, cost_fn=3),
    "Evaluation-weighted": lambda: fastml.evaluate(y, scores, **WEIGHTED),
    "Evaluation-grouped": lambda: fastml.evaluate(y, scores, **GROUPED),
    "Evaluation-sliced": lambda: fastml.evaluate(y, scores.round(1), **SLICED),
    "Evaluation-all": lambda: fastml.evaluate(y, scores, **ALL),
    "Evaluation-ranks": lambda: fastml.evaluate(np.array(["no", "yes"])[y], X[:, 0], pos_label="no"),
    "Evaluation-ranks-sliced": lambda: fastml.evaluate(y, X[:, 0], threshold=0, **WEIGHTED, **SLICED),
    "Evaluation-float32": lambda: fastml.evaluate(y, scores.astype(np.float32)),
    "Evaluation-float16": lambda: fastml.evaluate(y, X[:, 0].astype(np.float16), **SLICED),
    "Evaluation-booleans": lambda: fastml.evaluate(y, scores > 0.5),
    "Evaluation-big-integers": lambda: fastml.evaluate(y, 2**62 + (9 * X[:, 0]).astype(np.int64), **SLICED),
    "Evaluation-unsigned": lambda: fastml.evaluate(y, (99 * scores).astype(np.uint64) + (2**63 - 50)),
    "Evaluation-moved": lambda: fastml.evaluate(y, scores, **ALL).at(0.3),
    "Evaluation-read": lambda: after_reading(fastml.evaluate(y, scores, **SLICED)),
    "Evaluation-classes": lambda: fastml.evaluate(classes, matrix),
    "Evaluation-classes-sliced": lambda: fastml.evaluate(classes, matrix, **WEIGHTED, **SLICED),
    "Evaluation-classes-grouped": lambda: fastml.evaluate(classes, matrix, **GROUPED),
    "Evaluation-classes-all": lambda: fastml.evaluate(classes, matrix, **ALL),
    "Evaluation-one-of-classes": lambda: fastml.evaluate(classes, matrix, **SLICED).per_class["oak"],
    "Evaluation-dask": lambda: on_dask(scores, WEIGHTED | SLICED),
    "Evaluation-dask-ranks": lambda: on_dask(X[:, 0], {}),
    "Evaluation-dask-binned": lambda: on_dask(scores, {}, max_bins=16),
    **{
        f"Evaluation-of-{name}": lambda name=name: EVALUATORS[name]().result()
        for name in ("logits-matrix", "ties", "ties-weighted", "binned-sliced", "binned-ranks")
    },
    **{f"Evaluator-{name}": make for name, make in EVALUATORS.items()},
    "Comparison-plain": lambda: fastml.compare(y, MODELS, confidence=0.9),
    "Comparison-grouped": lambda: fastml.compare(y, MODELS, **WEIGHTED, **GROUPED),
    "TuningResult-costs": lambda: tuned(y, cost_fn=2),
    "TuningResult-classes": lambda: tuned(classes),
    "TuningResult-grouped": lambda: tuned(y, **GROUPED),
    "BootstrapResult": lambda: metrics.bootstrap("roc_auc_score", y, scores, n_resamples=50, random_state=0),
    "DelongResult": lambda: metrics.delong_test(y, scores, rival),
    "McNemarResult": lambda: metrics.mcnemar_test(y, 1 * (scores > 0.5), 1 * (rival > 0.5)),
    "BestThreshold": lambda: metrics.best_threshold(y, scores),
    "LightGBMMetric": lambda: integrations.LightGBMMetric("f1_score", threshold=0.3),
    "XGBoostMetric": lambda: integrations.XGBoostMetric("roc_auc_score"),
    "ThresholdClassifier": lambda: model_selection.ThresholdClassifier(naive_bayes(), threshold=0.3).fit(
        X, y
    ),
    "GroupKFold": lambda: model_selection.GroupKFold(3),
    **{
        name: partial(getattr(model_selection, name), n_splits=2, random_state=0, **options)
        for names, options in (
            (("KFold", "StratifiedKFold"), {"shuffle": True}),
            (("RepeatedKFold", "RepeatedStratifiedKFold"), {"n_repeats": 2}),
            (("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit"), {}),
        )
        for name in names
    },
}


def unless_refused(question, *arguments):
    try:
        return question(*arguments)
    except ValueError:
        return "refused"


def ask_metrics(evaluation):
    found = {name: getattr(evaluation, name) for name in _METRICS.split()}
    return found | {"to_dict": evaluation.to_dict(), "auc_limits": evaluation.interval("roc_auc", 0.8)}


def ask_evaluation(evaluation):
    curves = ("roc_curve", "precision_recall_curve", "calibration_curve")
    return {
        **ask_metrics(evaluation),
        **{name: unless_refused(getattr(evaluation, name)) for name in curves},
        "by_quantile": unless_refused(evaluation.calibration_curve, 4, "quantile"),
        "at": unless_refused(
            lambda: ask_metrics(evaluation.at(0.5 if evaluation.threshold != 0.5 else 0.25))
        ),
        "per_class": {label: ask_evaluation(each) for label, each in (evaluation.per_class or {}).items()},
    }


def ask(name, example):
    """What an example answers. Asking may change it."""
    kind, _, variant = name.partition("-")
    match kind:
        case "Evaluation":
            return ask_evaluation(example)
        case "Evaluator":
            truth, score, extras = MORE.get(variant, (y, rival, {}))
            return ask_metrics(example.update(truth, score, **extras).result())
        case "Comparison":
            found = {name: getattr(example, name) for name in ("ranking", "pairs", "confidence")}
            return found | {
                "to_dict": example.to_dict(),
                "each": [ask_evaluation(example[m]) for m in MODELS],
            }
        case "TuningResult":
            found = {name: getattr(example, name) for name in ("best_params", "threshold", "test_scores")}
            return found | {"predict": example.estimator.predict(X), "of": ask_evaluation(example.evaluation)}
        case "BootstrapResult":
            return [example.estimate, example.low, example.high, example.samples]
        case "LightGBMMetric" | "XGBoostMetric":
            return [example(y, scores), repr(example)]
        case "ThresholdClassifier":
            return [example.predict(X), example.predict_proba(X)]
    if isinstance(example, tuple):
        return example._asdict()
    return [test for _, test in example.split(X, y, GROUPED["groups"] if "Group" in kind else None)]


def plain(answer):
    if isinstance(answer, dict):
        return {key: plain(value) for key, value in answer.items()}
    answer = answer.tolist() if isinstance(answer, np.ndarray | np.generic) else answer
    return list(map(plain, answer)) if isinstance(answer, list | tuple) else answer


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name, make in EXAMPLES.items():
        if not (path := Path(sys.argv[1]) / f"{name}.pickle.xz").exists():
            stored = pickle.dumps(example := make(), protocol=4)
            path.write_bytes(lzma.compress(pickle.dumps((stored, plain(ask(name, example))), protocol=4)))
