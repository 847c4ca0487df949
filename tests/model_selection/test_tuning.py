import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.random import RandomState
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics as reference
from sklearn import model_selection as theirs
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import fastml
from fastml.model_selection import (
    GroupKFold,
    KFold,
    StratifiedKFold,
    ThresholdClassifier,
    TuningResult,
    tune_and_test,
)
from fastml.sampling import RandomUnderSampler
from tests.estimator_checks import assert_plain_pickle

ROWS = np.arange(240)
Y = (RandomState(0).rand(240) < 0.3).astype(int)
X = RandomState(1).randn(240, 3) + np.c_[1.5 * Y, 0.5 * Y, 0 * Y]
WEIGHTS = RandomState(2).uniform(0.1, 3, 240)
GROUPS = ROWS // 6
GRID = {"alpha": [1e4, 1.0, 100.0]}
SAMPLING = make_pipeline(RandomUnderSampler(), GaussianNB())


class Spy(ClassifierMixin, BaseEstimator):
    """Takes each row's number as its only feature, and notes what it is fitted on and asked about."""

    fits, questions = [], []

    def __init__(self, sign=1):
        self.sign = sign

    def fit(self, X, y, sample_weight=None):
        self.rows_, self.classes_ = X[:, 0], np.unique(y)
        assert_array_equal(y, Y[self.rows_])
        assert sample_weight is None or np.array_equal(sample_weight, WEIGHTS[self.rows_])
        self.fits.append(self.rows_)
        return self

    def decision_function(self, numbers):
        self.questions.append((self.rows_, numbers[:, 0]))
        return self.sign * (X[numbers[:, 0], 0] - 1)

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


class LabelsOnly(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return self.classes_[(X[:, 0] > 1).astype(int)]


def spy_on(**options):
    Spy.fits.clear(), Spy.questions.clear()
    return tune_and_test(Spy(), {"sign": [-1, 1]}, ROWS[:, None], Y, random_state=0, **options)


class TestNothingLeaks:
    @pytest.mark.parametrize("extras", [{}, {"cost_fn": 4, "sample_weight": WEIGHTS}], ids=["plain", "costs"])
    @pytest.mark.parametrize("groups", [None, GROUPS], ids=["rows", "groups"])
    @pytest.mark.parametrize("order", [{}, {"stratify": False}, {"shuffle": False}], ids=str)
    @pytest.mark.parametrize("cv", [3, 0.25])
    def test_no_test_row_reaches_any_fit(self, cv, order, groups, extras):
        result = spy_on(cv=cv, groups=groups, **order, **extras)
        test, units = result.test_indices, ROWS if groups is None else groups
        assert result.best_params == {"sign": 1} and len(test) == 48
        assert len(Spy.fits) == (3 if extras else 2) * (3 if cv == 3 else 1) + 1
        assert not np.isin(units[np.concatenate(Spy.fits)], units[test]).any()
        assert_array_equal(np.sort(np.r_[Spy.fits[-1], test]), ROWS)
        for fitted, asked in Spy.questions:
            assert not np.isin(units[asked], units[fitted]).any()
            assert np.isin(asked, test).any() == (fitted is Spy.fits[-1])
            if "shuffle" in order:
                assert fitted.max() < asked.min()
            elif not order:
                assert abs(Y[asked].mean() - Y.mean()) < (0.02 if groups is None else 0.07)

    def test_rows_in_time_order_are_cut_as_by_time_series_split(self):
        assert_array_equal(spy_on(shuffle=False, cv=4, test_size=37).test_indices, ROWS[-37:])
        for (fitted, asked), split in zip(Spy.questions, theirs.TimeSeriesSplit(4).split(ROWS[:-37])):
            assert_array_equal(fitted, split[0])
            assert_array_equal(asked, split[1])

    def test_the_test_rows_change_nothing_but_the_test(self):
        others = np.r_[X[:192], -X[192:]], np.r_[Y[:192], 1 - Y[192:][::-1]]
        first, second = (
            tune_and_test(RidgeClassifier(), GRID, *data, shuffle=False, cost_fn=3)
            for data in ((X, Y), others)
        )
        assert (first.candidates, first.threshold) == (second.candidates, second.threshold)
        assert_array_equal(first.estimator.estimator_.coef_, second.estimator.estimator_.coef_)
        assert first.test_score != second.test_score

    def test_a_splitter_gets_the_groups(self):
        spy_on(cv=GroupKFold(3), groups=GROUPS.astype(str))
        assert not any(np.isin(GROUPS[asked], GROUPS[fitted]).any() for fitted, asked in Spy.questions)


@pytest.mark.parametrize("weighted", [False, True])
def test_same_as_the_protocol_by_hand(weighted):
    cv, weighting = StratifiedKFold(3), {"sample_weight": WEIGHTS} if weighted else {}
    estimator = RidgeClassifier()
    result = tune_and_test(estimator, GRID, X, Y, cv=cv, cost_fn=4, random_state=3, **weighting)

    rest, test = theirs.train_test_split(ROWS, test_size=0.2, stratify=Y, random_state=3)
    on_rest, on_test = ({name: w[rows] for name, w in weighting.items()} for rows in (rest, test))
    with sklearn.config_context(enable_metadata_routing=True):  # or scikit-learn 1.6 would score unweighted
        scorer = reference.get_scorer("roc_auc").set_score_request(sample_weight=True)
        search = theirs.GridSearchCV(
            RidgeClassifier().set_fit_request(sample_weight=True), GRID, scoring=scorer, cv=cv
        )
        search.fit(X[rest], Y[rest], **on_rest)
    unseen = theirs.cross_val_predict(
        search.best_estimator_, X[rest], Y[rest], cv=cv, method="decision_function", params=on_rest
    )
    mistakes = (unseen >= unseen[:, None]) != Y[rest]
    threshold = unseen[(mistakes @ (np.where(Y[rest], 4, 1) * on_rest.get("sample_weight", 1))).argmin()]
    scores = search.decision_function(X[test])

    assert_array_equal(result.test_indices, test)
    assert result.best_params == search.best_params_ and not hasattr(estimator, "coef_")
    assert_allclose([score for _, score in result.candidates], search.cv_results_["mean_test_score"])
    assert_allclose([result.tuning_score, result.threshold], [search.best_score_, threshold])
    assert_allclose(result.test_score, reference.roc_auc_score(Y[test], scores, **on_test))
    assert_array_equal(result.estimator.predict(X[test]), scores >= threshold)
    matrix = reference.confusion_matrix(Y[test], scores >= threshold, **on_test)
    assert_allclose(result.evaluation.confusion_matrix, matrix)
    assert_allclose(result.evaluation.expected_cost, matrix[0, 1] + 4 * matrix[1, 0])
    assert result.model_size == len(pickle.dumps(result.estimator, pickle.HIGHEST_PROTOCOL))
    assert result.learning_time > 0 and result.prediction_time > 0


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_a_pipelines_model_and_its_scores(routing):
    options = {"cv": 2, "sample_weight": WEIGHTS, "cost_fp": 2, "random_state": 0}
    alone = tune_and_test(GaussianNB(), {}, X, Y, **options)
    with sklearn.config_context(enable_metadata_routing=routing):
        model = GaussianNB().set_fit_request(sample_weight=True) if routing else GaussianNB()
        piped = tune_and_test(make_pipeline(FunctionTransformer(), model), {}, X, Y, **options)
    for name in ("tuning_score", "threshold", "test_score"):
        assert getattr(piped, name) == getattr(alone, name)


def test_groups_widen_the_intervals():
    groups = ROWS // 4
    result = tune_and_test(GaussianNB(), {}, X[groups], Y[groups], groups=groups, cv=2, random_state=1)
    seen = groups[result.test_indices]
    scores = result.estimator.predict_proba(X[seen])[:, 1]
    interval = result.evaluation.interval("accuracy")
    assert interval == fastml.evaluate(Y[seen], scores, groups=seen).interval("accuracy")
    assert np.ptp(interval) > np.ptp(fastml.evaluate(Y[seen], scores).interval("accuracy"))


def test_one_test_group_warns():
    with pytest.warns(UserWarning, match="all of one group"):
        assert len(spy_on(groups=ROWS // 48, cv=2).test_indices) == 48


@pytest.mark.parametrize("estimator", [GaussianNB(), RidgeClassifier()], ids=repr)
@pytest.mark.parametrize("scoring", [None, "f1", "recall", "average_precision"])
def test_the_positive_class_may_sort_first(estimator, scoring):
    options = {"cv": 2, "scoring": scoring, "cost_fn": 3, "shuffle": False}
    names = np.array(["well", "ill"])
    named = tune_and_test(estimator, {}, X, names[Y], pos_label="ill", **options)
    plain = tune_and_test(estimator, {}, X, Y, **options)
    for name in ("tuning_score", "threshold", "test_score"):
        assert_allclose(getattr(named, name), getattr(plain, name))
    assert_array_equal(named.estimator.predict(X[192:]), names[plain.estimator.predict(X[192:])])
    assert_array_equal(named.evaluation.confusion_matrix, plain.evaluation.confusion_matrix)


@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score", "roc_auc_ovr", "f1_macro"])
def test_scores_that_have_no_positive_class(scoring):
    result = tune_and_test(GaussianNB(), {}, X, Y, cv=2, scoring=scoring, pos_label=0, shuffle=False)
    assert_allclose(result.test_score, reference.get_scorer(scoring)(result.estimator, X[192:], Y[192:]))


@pytest.mark.parametrize(
    "estimator",
    [
        KNeighborsClassifier(2),  # many probabilities of exactly one half
        RidgeClassifier(),
        LabelsOnly(),
        ThresholdClassifier(GaussianNB(), threshold=0.1, pos_label=1),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.parametrize("pos_label", [0, 1])
def test_the_evaluation_counts_the_models_own_predictions(estimator, pos_label):
    result = tune_and_test(estimator, {}, X, Y, cv=2, shuffle=False, pos_label=pos_label)
    matrix = reference.confusion_matrix(
        Y[192:], result.estimator.predict(X[192:]), labels=[1 - pos_label, pos_label]
    )
    assert result.threshold is None and type(result.estimator) is type(estimator)
    assert_array_equal(result.evaluation.confusion_matrix, matrix)


def test_predictions_unlike_the_scores_warn():
    class Contrary(GaussianNB):
        def predict(self, X):
            return 1 - super().predict(X)

    with pytest.warns(UserWarning, match="48 of 48 test rows"):
        assert tune_and_test(Contrary(), {}, X, Y, cv=2).model_size is None


@pytest.mark.parametrize("estimator", [GaussianNB(), RidgeClassifier(), LabelsOnly()], ids=repr)
def test_three_classes(estimator):
    y = np.array(["b", "c", "a"])[Y + (X[:, 2] > 0)]
    result = tune_and_test(estimator, {}, X, y, cv=2, random_state=0)
    truth, predicted = y[result.test_indices], result.estimator.predict(X[result.test_indices])
    assert_allclose(result.test_score, reference.balanced_accuracy_score(truth, predicted))
    assert_array_equal(result.evaluation.confusion_matrix, reference.confusion_matrix(truth, predicted))
    assert "balanced_accuracy" in repr(result)


@pytest.mark.parametrize(
    ("features", "labels"),
    [
        (X.tolist(), Y.tolist()),
        (pd.DataFrame(X, ROWS[::-1]), pd.Series(Y, ROWS[::-1], "boolean")),
        (pl.DataFrame(X), pl.Series(Y)),
        (pa.table(dict(zip("abc", X.T))), pa.array(Y)),
        (sparse.coo_array(X), Y.astype(object)[:, None]),
    ],
    ids=["lists", "pandas", "Polars", "Arrow", "sparse"],
)
def test_every_container_gives_the_same_result(features, labels):
    found, expected = (
        tune_and_test(LogisticRegression(), {}, *data, cv=2, cost_fn=2, random_state=0)
        for data in ((features, labels), (X, Y))
    )
    assert_allclose([found.test_score, found.threshold], [expected.test_score, expected.threshold])


def test_steps_in_the_grid_are_not_fitted_in_place():
    steps = [RidgeClassifier(), GaussianNB()]
    pipeline = Pipeline([("scale", StandardScaler()), ("model", SVC())])
    with joblib.parallel_config("threading"):
        result = tune_and_test(pipeline, {"model": steps}, X, Y, cv=2, n_jobs=2, cost_fn=2, random_state=0)
    assert result.test_score > 0.7 and not any(hasattr(step, "classes_") for step in steps)


def test_repeats_use_other_hold_outs_and_return_the_first():
    once, thrice = spy_on(cv=2), spy_on(cv=2, repeats=3)
    assert len({frozenset(rows) for rows in Spy.fits if len(rows) == 192}) == 3
    assert thrice.test_scores[0] == thrice.test_score == once.test_score == once.mean_test_score
    assert_allclose(thrice.mean_test_score, np.mean(thrice.test_scores))
    assert_allclose(thrice.std_test_score, np.std(thrice.test_scores, ddof=1))
    assert np.isnan(once.std_test_score) and "mean of 3 tests" in repr(thrice)


def test_early_folds_that_lack_a_class_do_not_decide():
    y = np.where((ROWS < 32) | (ROWS // 32 == 3), 0, Y)
    features = X + np.c_[3 * y]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        grid = {"functiontransformer__func": [np.zeros_like, None]}
        pipeline = make_pipeline(FunctionTransformer(), RidgeClassifier())
        result = tune_and_test(pipeline, grid, features, y, shuffle=False)
    messages = " ".join(str(warning.message) for warning in caught)
    assert "1 of the 5 tuning splits have one class" in messages and "undefined on 1 of the 4" in messages
    assert [score for _, score in result.candidates] == [0.5, 1]


def test_report_notebook_table_and_progress(capsys):
    pipeline = make_pipeline(FunctionTransformer(), GaussianNB())
    grid = {"functiontransformer__inv_kw_args": [{"<b>": 1}, {}]}
    result = tune_and_test(pipeline, grid, X, Y, cv=2, cost_fn=2, random_state=0, progress=True)
    assert "3/3" in capsys.readouterr().err
    report, html = repr(result), result._repr_html_()
    for text in ("{'<b>': 1}", f"{result.test_score:.4f}", "threshold", "recall", "48 test rows", "bytes"):
        assert text in report
    assert "&lt;b&gt;" in html and "'<b>'" not in html
    assert repr(pickle.loads(pickle.dumps(result))) == report


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "'cv' parameter"),
        ({"cv": [(ROWS[:9], ROWS[9:])]}, "'cv' parameter"),
        ({"cv": 193}, "193 folds from 192 rows"),
        ({"cv": theirs.PredefinedSplit(ROWS % 2)}, "row numbers below 192"),
        ({"cv": KFold(3, shuffle=True), "groups": GROUPS}, "on both sides"),
        ({"groups": ROWS // 48}, "cv=5 is too many .* 5 parts from 4 groups"),
        ({"groups": ROWS % 9, "shuffle": False}, "without dividing a group"),
        ({"y": ROWS < 5}, "Class True occurs in only 4 row"),
        ({"y": ROWS > 230, "shuffle": False}, "All 9 rows of class True are among the 48 test rows"),
        ({"y": ROWS > 170, "shuffle": False}, "None of the 5 tuning splits"),
        ({"y": Y * 0}, "only 1"),
        ({"y": X[:, 0]}, "continuous"),
        ({"y": Y[1:]}, "X has 240, y has 239"),
        ({"y": Y.astype(str)}, "pos_label"),
        ({"y": ROWS % 3, "cost_fn": 2}, "2 classes, but y has 3"),
        ({"test_size": 240}, "240 of 240 rows"),
        ({"repeats": 2, "shuffle": False}, "needs shuffle=True"),
        ({"cv": theirs.TimeSeriesSplit()}, "needs shuffle=False"),
        ({"cost_fp": -1}, "cost_fp"),
        ({"scoring": "positive_likelihood_ratio", "pos_label": 0}, "takes 1 as the positive class"),
        ({"estimator": SAMPLING, "param_grid": {}, "sample_weight": WEIGHTS}, "not their weights"),
        ({"scoring": "luck"}, "not a valid scoring"),
        ({"sample_weight": -WEIGHTS}, "negative"),
        ({"param_grid": []}, "no candidates"),
        ({"param_grid": {"sine": [1]}}, "Invalid parameter"),
        ({"estimator": Ridge()}, "regressor"),
        ({"estimator": SVC(kernel="precomputed")}, "precomputed"),
        ({"estimator": LabelsOnly(), "cost_fn": 2}, "predict_proba or decision_function"),
    ],
)
def test_impossible_requests_fit_nothing(options, message):
    Spy.fits.clear()
    with pytest.raises(ValueError, match=message):
        tune_and_test(**{"estimator": Spy(), "param_grid": {}, "X": ROWS[:, None], "y": Y} | options)
    assert not Spy.fits


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "No candidate has a defined score"), ({"scoring": "accuracy", "cost_fn": 2}, "0 of 48 tuning")],
)
def test_a_tuning_set_of_one_class_chooses_nothing(options, message):
    with pytest.raises(ValueError, match=message):
        tune_and_test(GaussianNB(), {}, X, Y * (ROWS < 100), cv=0.25, shuffle=False, **options)


class TestThresholdClassifier:
    def test_a_score_on_the_threshold_is_positive(self):
        model = ThresholdClassifier(RidgeClassifier()).fit(X.astype(np.float32), Y)
        row = X[:1].astype(np.float32)
        score = float(model.decision_function(row)[0])
        thresholds = (-np.inf, score, np.nextafter(score, 9).item(), np.inf)
        assert [model.set_params(threshold=each).predict(row)[0] for each in thresholds] == [1, 1, 0, 0]
        assert not hasattr(model, "predict_proba")

    @pytest.mark.parametrize("estimator", [RidgeClassifier(), GaussianNB()], ids=repr)
    @pytest.mark.parametrize("pos_label", [0, 1])
    def test_by_default_it_predicts_as_its_estimator(self, estimator, pos_label):
        model = ThresholdClassifier(estimator, pos_label=pos_label).fit(X, Y)
        assert_array_equal(model.predict(X), model.estimator_.predict(X))

    @pytest.mark.parametrize("keyword", ["sample_weight", "importance"])
    def test_routed_weights_reach_its_estimator(self, keyword):
        with sklearn.config_context(enable_metadata_routing=True):
            model = GaussianNB().set_fit_request(sample_weight=keyword == "sample_weight" or keyword)
            pipeline = make_pipeline(ThresholdClassifier(model)).fit(X, Y, **{keyword: WEIGHTS})
        assert_array_equal(pipeline[-1].estimator_.theta_, GaussianNB().fit(X, Y, WEIGHTS).theta_)

    def test_pickles_under_its_public_path(self):
        frame = pd.DataFrame(X, columns=list("abc"))
        model = tune_and_test(GaussianNB(), {}, frame, Y, cv=2, cost_fn=9).estimator
        loaded = assert_plain_pickle(model, foreign=["sklearn"])
        assert type(loaded).__module__ == "fastml.model_selection"
        assert loaded.feature_names_in_.tolist() == list("abc")
        assert_array_equal(loaded.predict(frame), model.predict_proba(frame)[:, 1] >= model.threshold)

    def test_bad_input_leaves_it_unfitted(self):
        model = ThresholdClassifier(GaussianNB())
        with pytest.raises(ValueError, match="2 classes, but y has 3"):
            model.fit(X, ROWS % 3)
        with pytest.raises(NotFittedError):
            model.predict(X)


@pytest.mark.parametrize("scoring", ["jaccard", "d2_brier_score", "d2_log_loss_score"])
def test_named_scores_follow_pos_label(scoring):
    labels = np.array(["ok", "bad"])[Y]
    options = {"scoring": scoring, "shuffle": False, "cv": 2}
    result = tune_and_test(GaussianNB(), {}, X, labels, pos_label="bad", **options)
    expected = fastml.metrics.get_scorer(scoring)(GaussianNB().fit(X[:192], Y[:192]), X[192:], Y[192:])
    assert result.test_score == pytest.approx(expected)


@pytest.mark.parametrize(
    "estimator",
    [GaussianNB(), LinearDiscriminantAnalysis(), SGDClassifier("modified_huber", random_state=0)],
    ids=repr,
)
@pytest.mark.parametrize("options", [{}, {"pos_label": 0}, {"cost_fn": 3}], ids=str)
def test_the_evaluation_ranks_the_scores_that_were_tuned_on(estimator, options):
    features = X + np.c_[60 * Y * (ROWS > 200), 0 * Y, 0 * Y]  # some test rows saturate, in both classes
    features[ROWS > 232, 0] += 50
    result = tune_and_test(estimator, {}, features, Y, cv=2, shuffle=False, **options)
    assert result.evaluation.roc_auc == pytest.approx(result.test_score)
    predicted = result.estimator.predict(features[192:])
    assert result.evaluation.accuracy == pytest.approx(np.mean(predicted == Y[192:]))
    assert (result.evaluation.log_loss is None) == isinstance(estimator, SGDClassifier)


def test_a_scorer_object_is_followed_too():
    model, scorer = SGDClassifier("modified_huber", random_state=0), reference.get_scorer("roc_auc")
    result = tune_and_test(model, {}, X, Y, cv=2, scoring=scorer, shuffle=False)
    assert result.evaluation.roc_auc == pytest.approx(result.test_score)


@pytest.mark.filterwarnings("ignore:.*disagrees with its scores")
@pytest.mark.parametrize("n_classes", [3, 4])
def test_pairwise_values_are_not_class_scores(n_classes):
    y = (X[:, 0].argsort().argsort() * n_classes) // len(X)
    pairwise, by_class = (make_pipeline(SVC(decision_function_shape=shape)) for shape in ("ovo", "ovr"))
    found, expected, bagged = (
        tune_and_test(model, {}, X, y, cv=2, random_state=0)
        for model in (pairwise, by_class, BaggingClassifier(pairwise[0], 1, random_state=0))
    )
    assert found.evaluation.roc_auc == expected.evaluation.roc_auc > 0.9
    assert found.estimator[0].decision_function_shape == "ovo" and bagged.evaluation.accuracy > 0.7


@pytest.mark.parametrize("scoring", ["neg_log_loss", "log_loss"])
def test_a_class_that_a_fold_never_saw_has_probability_zero(scoring):
    y = np.where(ROWS < 100, 2 * Y, ROWS % 3)
    result = tune_and_test(GaussianNB(), {}, X, y, cv=0.5, scoring=scoring, shuffle=False)
    probabilities = np.insert(GaussianNB().fit(X[:96], y[:96]).predict_proba(X[96:192]), 1, 0, axis=1)
    assert result.tuning_score == pytest.approx(-reference.log_loss(y[96:192], probabilities))
    assert result.scoring == "neg_log_loss"


def test_any_name_of_a_metric_and_a_generator():
    result = tune_and_test(
        GaussianNB(), {}, X, Y, cv=2, scoring="specificity", random_state=np.random.default_rng(0)
    )
    assert result.test_score == pytest.approx(result.evaluation.specificity)


def test_a_result_is_stored_with_a_version_and_loads_without_one():
    result = tune_and_test(GaussianNB(), {}, X, Y, cv=2, random_state=0)
    state, loaded = result.__getstate__(), object.__new__(TuningResult)
    with pytest.raises(ValueError, match="Upgrade fastml"):
        loaded.__setstate__(state | {"fastml_format": 99})
    del state["fastml_format"]
    loaded.__setstate__(state)
    assert repr(loaded) == repr(result) and TuningResult.__module__ == "fastml.model_selection"
