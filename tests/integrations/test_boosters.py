"""The callbacks in the real libraries, against scikit-learn's value for every iteration."""

import pickle
from dataclasses import dataclass

import lightgbm
import numpy as np
import pytest
import sklearn.metrics as reference
import xgboost
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.datasets import make_classification, make_multilabel_classification

from fastml import metrics
from fastml.integrations import LightGBMMetric, XGBoostMetric

ROUNDS, PATIENCE = 40, 8
LIGHTGBM = {"metric": "None", "verbose": -1, "n_jobs": 1, "learning_rate": 0.3, "num_leaves": 6}
XGBOOST = {"n_jobs": 1, "learning_rate": 0.3, "max_depth": 3}


@dataclass
class Rows:
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None


def train_and_valid(n_classes=2, weighted=True):
    X, y = make_classification(900, 8, n_informative=5, n_classes=n_classes, flip_y=0.2, random_state=0)
    weights = np.random.default_rng(0).integers(1, 9, len(y)) / 4
    return [Rows(X[r], y[r], weights[r] if weighted else None) for r in (slice(500), slice(500, None))]


# Each interface gives the values that it logged, its best iteration from 0, and the output at each one.
def lightgbm_native(train, valid, metric, options):
    n_classes = len(set(train.y))
    goal = {"objective": "binary"} if n_classes == 2 else {"objective": "multiclass", "num_class": n_classes}
    log = {}
    booster = lightgbm.train(
        LIGHTGBM | goal,
        lightgbm.Dataset(train.X, train.y),
        ROUNDS,
        valid_sets=[lightgbm.Dataset(valid.X, valid.y, weight=valid.weights)],
        feval=LightGBMMetric(metric, **options),
        callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False), lightgbm.record_evaluation(log)],
        keep_training_booster=True,
    )
    (logged,) = log["valid_0"].values()
    outputs = [booster.predict(valid.X, num_iteration=i + 1) for i in range(len(logged))]
    return logged, booster.best_iteration - 1, outputs


def lightgbm_estimator(train, valid, metric, options):
    def fitted(n_estimators, **arguments):
        return lightgbm.LGBMClassifier(n_estimators=n_estimators, **LIGHTGBM).fit(
            train.X, train.y, **arguments
        )

    model = fitted(
        ROUNDS,
        eval_X=valid.X,
        eval_y=valid.y,
        eval_sample_weight=[valid.weights],
        eval_metric=LightGBMMetric(metric, **options),
        callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
    )
    (logged,) = model.evals_result_["valid_0"].values()
    uncut = fitted(len(logged)).booster_
    outputs = [uncut.predict(valid.X, num_iteration=i + 1) for i in range(len(logged))]
    return logged, model.best_iteration_ - 1, outputs


def xgboost_results(booster, log, valid):
    logged = list(log.values())[-1]
    outputs = [booster.inplace_predict(valid.X, iteration_range=(0, i + 1)) for i in range(len(logged))]
    return logged, booster.best_iteration, outputs


def xgboost_native(train, valid, metric, options, **parameters):
    n_classes = len(set(train.y))
    many = {"objective": "multi:softprob", "num_class": n_classes}
    log = {}
    booster = xgboost.train(
        XGBOOST | ({"objective": "binary:logistic"} if n_classes == 2 else many) | parameters,
        xgboost.DMatrix(train.X, train.y),
        ROUNDS,
        evals=[(xgboost.DMatrix(valid.X, valid.y, weight=valid.weights), "valid")],
        custom_metric=XGBoostMetric(metric, **options),
        early_stopping_rounds=PATIENCE,
        evals_result=log,
        verbose_eval=False,
    )
    return xgboost_results(booster, log["valid"], valid)


def xgboost_estimator(train, valid, metric, options):
    callback = XGBoostMetric(metric, **options)
    model = xgboost.XGBClassifier(
        n_estimators=ROUNDS, eval_metric=callback, early_stopping_rounds=PATIENCE, **XGBOOST
    )
    model = clone(model).fit(
        train.X, train.y, eval_set=[(valid.X, valid.y)], sample_weight_eval_set=[valid.weights], verbose=False
    )
    model = pickle.loads(pickle.dumps(model))
    return xgboost_results(model.get_booster(), model.evals_result()["validation_0"], valid)


every_interface = pytest.mark.parametrize(
    "interface", [lightgbm_native, lightgbm_estimator, xgboost_native, xgboost_estimator]
)


def least_cost(y, scores, sample_weight):
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    flagged = scores >= np.append(scores, np.inf)[:, None]
    return ((flagged & (y == 0)) @ weights + 5 * ((~flagged & (y == 1)) @ weights)).min()


def f1_at_three_tenths(y, scores, sample_weight):
    return reference.f1_score(y, scores >= np.float64(0.3), sample_weight=sample_weight)


def error_rate(y, scores, sample_weight):
    return reference.zero_one_loss(y, scores >= 0.5, sample_weight=sample_weight)


def macro_f1(y, scores, sample_weight):
    labels = scores.argmax(axis=1) if scores.ndim == 2 else scores
    return reference.f1_score(y, labels, average="macro", sample_weight=sample_weight)


def log_loss(y, scores, sample_weight):
    return reference.log_loss(y, scores, sample_weight=sample_weight, labels=range(3))


def check(results, valid, expected_metric, pick_best):
    logged, best_iteration, outputs = results
    expected = [expected_metric(valid.y, output, sample_weight=valid.weights) for output in outputs]
    np.testing.assert_allclose(logged, expected, atol=1e-6)
    assert best_iteration == pick_best(expected)


@every_interface
@pytest.mark.parametrize(
    ("metric", "options", "weighted", "expected_metric", "pick_best"),
    [
        (metrics.roc_auc_score, {}, False, reference.roc_auc_score, np.argmax),
        ("average_precision_score", {}, True, reference.average_precision_score, np.argmax),
        ("log_loss", {}, True, reference.log_loss, np.argmin),
        ("f1_score", {"threshold": 0.3}, True, f1_at_three_tenths, np.argmax),
        ("zero_one_loss", {}, True, error_rate, np.argmin),
        ("least_expected_cost", {"cost_fn": 5}, True, least_cost, np.argmin),
    ],
)
def test_early_stopping_picks_the_best_iteration(
    interface, metric, options, weighted, expected_metric, pick_best
):
    train, valid = train_and_valid(weighted=weighted)
    check(interface(train, valid, metric, options), valid, expected_metric, pick_best)


@every_interface
def test_many_classes_of_which_the_validation_rows_lack_one(interface):
    train, valid = train_and_valid(n_classes=3)
    valid.y[valid.y == 1] = 2
    check(interface(train, valid, "f1_score", {"average": "macro"}), valid, macro_f1, np.argmax)
    check(interface(train, valid, "log_loss", {}), valid, log_loss, np.argmin)


def test_an_objective_that_outputs_classes():
    train, valid = train_and_valid(n_classes=3)
    results = xgboost_native(train, valid, "f1_score", {"average": "macro"}, objective="multi:softmax")
    check(results, valid, macro_f1, np.argmax)


def test_two_classes_under_a_multiclass_objective():
    train, valid = train_and_valid()
    logged, best, outputs = xgboost_native(
        train, valid, "roc_auc_score", {}, objective="multi:softprob", num_class=2
    )
    check((logged, best, [output[:, 1] for output in outputs]), valid, reference.roc_auc_score, np.argmax)


def test_multilabel_targets():
    X, y = make_multilabel_classification(400, 8, n_classes=3, random_state=0)
    train, valid = Rows(X[:200], y[:200], None), Rows(X[200:], y[200:], None)
    check(xgboost_estimator(train, valid, "zero_one_loss", {}), valid, error_rate, np.argmin)


def test_margins_are_not_mistaken_for_probabilities():
    train, valid = train_and_valid()
    with pytest.raises(ValueError, match="threshold=0"):
        xgboost_native(train, valid, "f1_score", {}, objective="binary:logitraw")
    raw = xgboost_native(train, valid, "zero_one_loss", {"threshold": 0}, objective="binary:logitraw")
    check(raw, valid, lambda y, margins, sample_weight: error_rate(y, margins >= 0, sample_weight), np.argmin)


@pytest.mark.parametrize(
    ("metric", "options", "error", "message"),
    [
        (metrics.confusion_matrix, {}, ValueError, "one number.*Got <function confusion_matrix"),
        (log_loss, {}, ValueError, "one of our metrics.*Got <function log_loss"),
        ("roc_auc_score", {"threshold": 0.5}, ValueError, "takes no threshold"),
        ("least_expected_cost", {"cost_fm": 5}, TypeError, "cost_fm"),
        ("log_loss", {"score_type": "rank"}, ValueError, "needs probabilities or logits"),
        ("log_loss", {"name": "my loss"}, ValueError, "no space or colon"),
        ("fbeta_score", {}, TypeError, "beta"),
    ],
)
def test_a_bad_request_is_refused_before_training(metric, options, error, message):
    with pytest.raises(error, match=message):
        LightGBMMetric(metric, **options)


def test_a_threshold_is_refused_with_many_classes():
    with pytest.raises(ValueError, match="two classes"):
        LightGBMMetric("accuracy_score", threshold=0.3)(np.arange(3), np.eye(3))


RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3))
Y, Y3 = (np.digitize(X[:, 0] + RNG.normal(size=300), cuts) for cuts in ([0], [-0.5, 0.5]))
MULTILABEL = (X + RNG.normal(size=X.shape) > 0).astype(int)
WEIGHTS = RNG.integers(1, 9, 300) / 4


def xgboost_log(parameters, callback, y, valid=slice(None), **fields):
    """Each metric's values, by name: XGBoost's, then the callback's."""
    log, rows = {}, xgboost.DMatrix(X[valid], y[valid], **fields)
    options = {"evals": [(rows, "v")], "custom_metric": callback, "evals_result": log, "verbose_eval": False}
    xgboost.train(XGBOOST | parameters, xgboost.DMatrix(X, y, **fields), 3, **options)
    return log["v"]


def lightgbm_log(parameters, callback, y):
    log, rows = {}, lightgbm.Dataset(X, y, weight=WEIGHTS)
    record = lightgbm.record_evaluation(log)
    lightgbm.train(LIGHTGBM | parameters, rows, 3, valid_sets=[rows], feval=callback, callbacks=[record])
    return log["training"]


@pytest.mark.filterwarnings("ignore:.*(sum|add up) to")
@pytest.mark.parametrize(
    ("objective", "y", "pairs"),
    [
        ("binary", Y, {"binary_error": "zero_one_loss", "binary_logloss": "log_loss", "auc": "roc_auc"}),
        ("binary", 2 * Y - 1, {"binary_error": "zero_one_loss", "average_precision": "average_precision"}),
        ("cross_entropy", Y, {"cross_entropy": "log_loss"}),
        ("cross_entropy_lambda", Y, {"auc": "roc_auc"}),
        ("multiclass", Y, {"multi_error": "zero_one_loss", "multi_logloss": "log_loss"}),
        ("multiclass", Y3, {"multi_error": "zero_one_loss", "multi_logloss": "log_loss"}),
        ("multiclassova", Y3, {"multi_error": "zero_one_loss", "multi_logloss": "log_loss"}),
    ],
)
def test_lightgbms_value_under_each_objective(objective, y, pairs):
    parameters = {"objective": objective, "num_class": y.max() + 1 if "multi" in objective else 1}
    callbacks = [LightGBMMetric(ours, name=f"our_{theirs}") for theirs, ours in pairs.items()]
    log = lightgbm_log(parameters | {"metric": list(pairs)}, callbacks, y)
    for theirs in pairs:
        np.testing.assert_allclose(log[f"our_{theirs}"], log[theirs], atol=1e-6)


@pytest.mark.parametrize(
    ("objective", "y", "theirs", "callback"),
    [
        ("binary:logistic", Y, "logloss", XGBoostMetric("log_loss")),
        ("binary:logitraw", Y, "auc", XGBoostMetric("roc_auc")),
        ("binary:hinge", Y, "error", XGBoostMetric("zero_one_loss")),
        ("binary:logistic", MULTILABEL, "logloss", XGBoostMetric("log_loss")),
        ("binary:logistic", MULTILABEL, "error", XGBoostMetric("hamming_loss")),
        ("multi:softprob", Y3, "mlogloss", XGBoostMetric("log_loss")),
        ("multi:softmax", Y3, "merror", XGBoostMetric("zero_one_loss")),
    ],
)
def test_xgboosts_value_under_each_objective(objective, y, theirs, callback):
    parameters = {"objective": objective, "eval_metric": theirs, "num_class": 3 * ("multi" in objective)}
    np.testing.assert_allclose(*xgboost_log(parameters, callback, y, weight=WEIGHTS).values(), atol=2e-6)


def test_classes_are_not_mistaken_for_scores():
    parameters = {"objective": "multi:softmax", "num_class": 3, "eval_metric": "merror"}
    log = xgboost_log(parameters, XGBoostMetric("zero_one_loss"), Y3, valid=Y3 < 2)
    np.testing.assert_allclose(*log.values(), atol=2e-6)
    for metric in ("roc_auc", "log_loss"):
        with pytest.raises(ValueError, match="gives classes"):
            xgboost_log(parameters, XGBoostMetric(metric), Y3, valid=Y3 < 2)


def test_a_querys_weight_goes_to_its_rows():
    callback, weights = XGBoostMetric("roc_auc"), np.arange(1.0, 31)
    rows = xgboost.DMatrix(X, Y, qid=np.arange(300) // 10, weight=weights)
    expected = reference.roc_auc_score(Y, X[:, 0], sample_weight=weights.repeat(10))
    assert callback(X[:, 0], rows) == ("prefer_high_roc_auc", pytest.approx(expected))


@pytest.mark.parametrize("negative", [0, -1])
@pytest.mark.parametrize(
    "metric", ["average_precision_score", "brier_score_loss", "roc_auc_score", "recall_score"]
)
def test_the_lesser_label_may_be_the_positive_one(metric, negative):
    y, output = np.where(Y, 1.0, negative), expit(X[:, 0])
    expected = getattr(reference, metric)(1 - Y, output < 0.5 if metric == "recall_score" else 1 - output)
    assert LightGBMMetric(metric, pos_label=negative)(y, output)[1] == pytest.approx(expected)
    with pytest.raises(ValueError, match="not among the labels"):
        LightGBMMetric(metric, pos_label=2)(y, output)


@pytest.mark.parametrize("metric", ["log_loss", "roc_auc_ovr", "f1_macro"])
@pytest.mark.parametrize(("y", "logits"), [(Y, X[:, 0]), (Y, X[:, :2]), (Y3, X)])
def test_logits_count_as_their_probabilities(metric, y, logits):
    probabilities = expit(logits) if logits.ndim == 1 else softmax(logits, axis=1)
    expected = LightGBMMetric(metric)(y, probabilities)[1]
    assert LightGBMMetric(metric, score_type="logit")(y, logits)[1] == pytest.approx(expected)
    if metric != "f1_macro":
        with pytest.raises(ValueError, match="score_type"):
            LightGBMMetric(metric)(y, logits)


def test_ties_tiny_probabilities_and_one_class_count_as_in_the_boosters():
    assert LightGBMMetric("accuracy")(np.zeros(2), np.full(2, 0.5))[1] == 1
    assert XGBoostMetric("log_loss")(np.ones(2), np.full(2, 1e-12, np.float32)) == pytest.approx(27.631021)


@pytest.mark.parametrize("y", [expit(X[:, 1]), Y3])
def test_soft_and_graded_labels_are_refused(y):
    with pytest.raises(ValueError, match="labels must be 0 and 1"):
        LightGBMMetric("accuracy")(y, expit(X[:, 0]))


@pytest.mark.parametrize(
    ("metric", "name", "logged"),
    [
        ("specificity", None, "prefer_high_specificity"),
        ("neg_log_loss", None, "prefer_high_neg_log_loss"),
        ("f1", "strict", "prefer_high_strict"),
        ("roc_auc", "auc_all", "auc_all"),
        ("log_loss", "prediction_loss", "low_prediction_loss"),
    ],
)
def test_xgboost_reads_the_direction_from_any_name(metric, name, logged):
    assert XGBoostMetric(metric, name=name).__name__ == logged


def test_a_callback_stored_without_a_name_still_works():
    callback = object.__new__(LightGBMMetric)
    callback.__setstate__({"metric": "f1_score", "threshold": 0.3, "options": {}, "fastml_format": 1})
    assert callback(np.array([0, 1]), np.array([0.1, 0.4])) == ("f1_score", 1, True)
