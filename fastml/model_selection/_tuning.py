"""The tuning protocol: hold out, choose, refit, test once."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid, TimeSeriesSplit
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fastml._inputs.binary import listed, positive_label
from fastml._inputs.parameters import BOOLEAN, RANDOM_STATE, having, integer, read_random_state, real
from fastml._runtime.progress import progress_bar
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn
from fastml.evaluation import Evaluation, evaluate
from fastml.metrics._operating_points import read_costs
from fastml.model_selection._dataset import Dataset, Divider
from fastml.model_selection._result import TuningResult
from fastml.model_selection._scoring import (
    SCORING,
    SCORING_MODEL,
    scorer_for,
    scores_to_evaluate,
    scoring_name,
)
from fastml.model_selection._search import Params, Search, configured, fit, score
from fastml.model_selection._threshold import ThresholdClassifier

_OWNER = "tune_and_test"
_CV = integer(2) | real(0, 1, "neither") | having("split", "get_n_splits")


def tune_and_test(
    estimator: Any,
    param_grid: Any,
    X: Data,
    y: Data,
    *,
    cv: Any = 5,
    scoring: Any = None,
    test_size: float = 0.2,
    groups: Data = None,
    shuffle: bool = True,
    stratify: bool = True,
    repeats: int = 1,
    cost_fp: float | None = None,
    cost_fn: float | None = None,
    pos_label: Any = None,
    sample_weight: Data = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: bool = False,
) -> TuningResult:
    """Hold out test rows, choose parameters on the rest, refit on all of the rest, and test once.

    Parameters
    ----------
    estimator : classifier
        Only copies of it are fitted. Put every step that learns from data inside it, in a pipeline.
    param_grid : dict or list of dicts
        The values to try, as for `GridSearchCV`. An empty dict tries the estimator as it is.
    X : array, frame, sparse matrix or list
        The features. The estimator gets them in the same kind of container; sparse ones as CSR.
    y : array-like of shape (n_samples,)
        The class labels.
    cv : int, float or splitter, default=5
        How the rows outside the test set are divided: into this many folds, into training rows and
        one tuning set of this fraction of them, or by a splitter.
    scoring : str or callable, optional
        A scorer or the name of a metric; a loss is negated. The default is "roc_auc" for two classes, and
        "balanced_accuracy" for more or for an estimator that gives no scores.
    test_size : float or int, default=0.2
        A fraction of the rows, rounded up, or a number of rows.
    groups : array-like of shape (n_samples,), optional
        Rows of one group stay on one side of every split, and the test's intervals allow for them.
    shuffle : bool, default=True
        If false, the rows are in time order: the last ones test, and each fold is predicted from
        the rows before it.
    stratify : bool, default=True
        Whether shuffled splits keep the classes in proportion.
    repeats : int, default=1
        How many times to do it all, each with another random hold-out.
    cost_fp, cost_fn : float, optional
        What a false positive and a false negative cost; given one, the other is 1. The model then
        predicts at the threshold that costs least on the winner's out-of-fold scores.
    pos_label : label, optional
        The positive one of two classes. Needed unless they are 0/1, -1/+1 or booleans.
    sample_weight : array-like of shape (n_samples,), optional
        Weights for fitting, scoring, the threshold and the test. In a pipeline the last step gets
        them, or under metadata routing the steps that ask.
    n_jobs : int, optional
        How many fits run at once, as in scikit-learn.
    random_state : int, Generator or RandomState, optional
        The source of the splits. The estimator's is left as it is.
    progress : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    TuningResult
        The model, its parameters and its test. It prints as a report.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from sklearn.svm import SVC
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> result = tune_and_test(SVC(), {"kernel": ["linear", "rbf"]}, X, y, random_state=0)
    >>> result.best_params, result.test_score, result.evaluation.n_rows
    ({'kernel': 'rbf'}, 1.0, 40)
    """
    having("fit", "predict").check(estimator, "estimator", _OWNER)
    _CV.check(cv, "cv", _OWNER)
    SCORING.check(scoring, "scoring", _OWNER)
    integer(1).check(repeats, "repeats", _OWNER)
    RANDOM_STATE.check(random_state, "random_state", _OWNER)
    for name, flag in {"shuffle": shuffle, "stratify": stratify, "progress": progress}.items():
        BOOLEAN.check(flag, name, _OWNER)
    if repeats > 1 and not shuffle:
        raise ValueError(f"repeats={repeats} needs shuffle=True: rows in time order have only one hold-out.")
    if isinstance(cv, TimeSeriesSplit) and shuffle:
        raise ValueError("TimeSeriesSplit needs shuffle=False, or the model would learn from later rows.")

    data, costs = Dataset.read(X, y, sample_weight, groups), _read_costs(cost_fp, cost_fn)
    positive = _positive_class(data.classes.labels.tolist(), pos_label, costs)
    candidates = list(ParameterGrid(param_grid))
    gives_scores = _check_candidates(estimator, candidates, costs, weighted=data.weights is not None)
    if scoring is None:
        scoring = "roc_auc" if gives_scores and positive is not None else "balanced_accuracy"
    scorer = scorer_for(scoring, data.classes.labels, positive)
    divider = Divider(read_random_state(random_state) if shuffle else None, stratify)

    with progress_bar(progress, "Tuning", repeats * (len(candidates) + 1), "model") as update:
        advance = update if progress else None
        protocol = _Protocol(estimator, candidates, scoring, scorer, positive, costs, n_jobs, advance)
        results = (protocol.run(data, divider, test_size, cv) for _ in range(repeats))
        first = next(results)
        return replace(first, test_scores=np.array([first.test_score, *(r.test_score for r in results)]))


def _read_costs(cost_fp: float | None, cost_fn: float | None) -> dict[str, float]:
    """The costs as keyword arguments; none if neither is given."""
    if cost_fp is None and cost_fn is None:
        return {}
    costs = read_costs(1 if cost_fp is None else cost_fp, 1 if cost_fn is None else cost_fn, _OWNER)
    return dict(zip(("cost_fp", "cost_fn"), costs))


def _positive_class(labels: list[Any], pos_label: Any, costs: dict[str, float]) -> Any:
    """The positive one of two labels, or None if there are more."""
    if len(labels) == 2:
        return positive_label(labels, pos_label)
    if len(labels) == 1:
        raise ValueError(f"y must have at least 2 classes, but it has only 1, {listed(labels)}.")
    if costs or pos_label is not None:
        raise ValueError(
            f"Costs and pos_label apply to 2 classes, but y has {len(labels)}: {listed(labels)}."
        )
    return None


def _check_candidates(
    estimator: Any, candidates: list[Params], costs: dict[str, float], *, weighted: bool
) -> bool:
    """Refuse, before any fit, what could not be tuned honestly. Return whether all give scores."""
    if not candidates:
        raise ValueError("param_grid has no candidates. To try the estimator as it is, pass {}.")
    models = [configured(estimator, params) for params in candidates]
    for model in models:
        tags = get_tags(model)
        if tags.estimator_type == "regressor":
            raise ValueError(f"{_OWNER} tunes classifiers, but {type(model).__name__} is a regressor.")
        if tags.input_tags.pairwise:
            raise ValueError("A precomputed kernel or distance matrix has a column for each test row too.")
        if costs:
            SCORING_MODEL.check(model, "estimator", f"{_OWNER}, given costs,")
        if weighted and _resamples(model):
            raise ValueError(
                "sample_weight does not go with a sampler in a pipeline, which would move the rows and "
                "not their weights. Leave out one of the two."
            )
    return all(map(SCORING_MODEL.allows, models))


def _resamples(model: Any) -> bool:
    pipelines = (part for part in (model, *model.get_params().values()) if isinstance(part, Pipeline))
    return any(hasattr(step, "fit_resample") for pipeline in pipelines for _, step in pipeline.steps)


@dataclass(frozen=True)
class _Protocol:
    """What stays the same from one hold-out to the next."""

    estimator: Any
    candidates: list[Params]
    scoring: Any
    scorer: Any
    positive: Any
    costs: dict[str, float]
    n_jobs: int | None
    advance: Callable[[int], object] | None

    def run(self, data: Dataset, divider: Divider, test_size: float, cv: Any) -> TuningResult:
        rest_rows, test_rows = divider.test_split(data, test_size)
        rest = data.take(rest_rows)
        search = Search(self.estimator, rest, divider.tuning_splits(rest, cv), self.n_jobs)
        means = search.mean_scores(self.candidates, self.scorer, self.advance)
        best = int(np.nanargmax(means))
        params, threshold = self.candidates[best], None
        model = configured(self.estimator, params)
        if self.costs:
            threshold = search.cheapest_threshold(params, self.positive, self.costs)
        learning_time, _ = timed(fit, model, rest)
        if self.costs:
            cutter = ThresholdClassifier(clone(model), threshold=threshold, pos_label=self.positive)
            model = cutter._adopt(model)
        if self.advance:
            self.advance(1)

        test = data.take(test_rows)
        prediction_time, predicted = timed(model.predict, test.X)
        test_score = score(self.scorer, model, test)
        return TuningResult(
            best_params=params,
            estimator=model,
            threshold=threshold,
            scoring=scoring_name(self.scoring),
            tuning_score=float(means[best]),
            candidates=list(zip(self.candidates, means.tolist())),
            test_score=test_score,
            evaluation=self._evaluate(model, test, np.ravel(predicted), threshold),
            test_indices=test_rows,
            learning_time=learning_time,
            prediction_time=prediction_time,
            model_size=_pickled_size(model),
            test_scores=np.array([test_score]),
        )

    def _evaluate(self, model: Any, test: Dataset, predicted: Array, threshold: float | None) -> Evaluation:
        scores, groups = scores_to_evaluate(model, test.X, self.positive, self.scorer), test.groups
        if test.grouping is not None and len(test.grouping) == 1:
            warn("The test rows are all of one group, so the intervals say nothing about other groups.")
            groups = None
        options: dict[str, Any] = {"sample_weight": test.weights, "groups": groups, "score_type": scores.kind}
        options |= self.costs
        if self.positive is None:
            labels = np.asarray(model.classes_)
            _warn_if_unlike(labels[scores.values.argmax(axis=1)], predicted)
            return evaluate(test.y, scores.values, labels=labels, **options)
        if threshold is None or (scores.kind != "probability" and hasattr(model, "predict_proba")):
            threshold = _threshold_behind(predicted == self.positive, scores.values, scores.usual_threshold)
        return evaluate(test.y, scores.values, threshold=threshold, pos_label=self.positive, **options)


def _threshold_behind(flagged: Array, scores: Array, usual: float) -> float:
    """The threshold at which the scores give the model's own predictions, however it breaks ties."""
    scores = scores.astype(np.float64, copy=False)
    for threshold in (usual, np.nextafter(usual, 1), scores.min(initial=np.inf, where=flagged)):
        if np.array_equal(scores >= threshold, flagged):
            return float(threshold)
    _warn_if_unlike(scores >= usual, flagged)
    return usual


def _warn_if_unlike(by_scores: Array, predicted: Array) -> None:
    if count := np.count_nonzero(by_scores != predicted):
        warn(
            f"On {count} of {len(predicted)} test rows the model's predict disagrees with its scores. "
            "The evaluation follows the scores."
        )


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """The seconds that a call takes, and its result."""
    start = perf_counter()
    result = function(*arguments)
    return perf_counter() - start, result


def _pickled_size(model: Any) -> int | None:
    try:
        return len(pickle.dumps(model, pickle.HIGHEST_PROTOCOL))
    except (pickle.PicklingError, AttributeError, TypeError):  # it holds a lambda, a lock or the like
        return None
