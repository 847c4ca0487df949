"""Choosing parameters and a threshold. No test row ever comes here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed

from fastml import metrics
from fastml._runtime.types import Array
from fastml._runtime.warn import warn
from fastml.model_selection._dataset import Dataset, Split
from fastml.model_selection._scoring import class_scores
from fastml.model_selection._threshold import ThresholdClassifier

type Params = dict[str, Any]


def configured(estimator: Any, params: Params) -> Any:
    """An unfitted copy with these parameters, which may be estimators themselves."""
    return clone(estimator).set_params(**clone(params, safe=False))


def fit(model: Any, data: Dataset) -> Any:
    model.fit(data.X, data.y, **({} if data.weights is None else {_weight_keyword(model): data.weights}))
    return model


def score(scorer: Any, model: Any, data: Dataset) -> float:
    weighting = {} if data.weights is None else {"sample_weight": data.weights}
    return float(scorer(model, data.X, data.y, **weighting))


def _weight_keyword(model: Any) -> str:
    """What `model.fit` calls the weights. Without metadata routing, a pipeline must be told the step."""
    if isinstance(model, ThresholdClassifier):
        return _weight_keyword(model.estimator)
    if isinstance(model, Pipeline) and not get_config()["enable_metadata_routing"]:
        name, last = model.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    return "sample_weight"


@dataclass(repr=False, eq=False)
class _Trial(BaseEstimator):
    """One candidate, as scikit-learn's search sees it: its `X` is row numbers into `data`.

    Weights then follow their rows into both fitting and scoring, which the search itself arranges for a
    pipeline only under metadata routing.
    """

    estimator: Any
    data: Dataset
    scorer: Any
    params: Any = None

    def fit(self, rows: Array) -> Self:
        self.model_ = fit(configured(self.estimator, self.params), self.data.take(rows))
        return self

    def score(self, rows: Array) -> float:
        return score(self.scorer, self.model_, self.data.take(rows))


@dataclass(frozen=True)
class Search:
    """Splits of some data, on which versions of one estimator are tried."""

    estimator: Any
    data: Dataset
    splits: Sequence[Split]
    n_jobs: int | None

    def mean_scores(
        self, candidates: Sequence[Params], scorer: Any, advance: Callable[[int], object] | None
    ) -> Array:
        """Each candidate's mean score. `advance` hears how many more candidates have been tried."""
        trial, batches = _Trial(self.estimator, self.data, scorer), []
        step = effective_n_jobs(self.n_jobs) if advance else len(candidates)
        for some in batched(candidates, step):
            search = GridSearchCV(
                trial, {"params": some}, cv=self.splits, n_jobs=self.n_jobs, refit=False, error_score="raise"
            )
            results = search.fit(np.arange(len(self.data))).cv_results_
            batches.append([results[f"split{index}_test_score"] for index in range(len(self.splits))])
            if advance:
                advance(len(some))
        return _mean_over_splits(np.hstack(batches))

    def cheapest_threshold(self, params: Params, positive: Any, costs: dict[str, float]) -> float:
        """The threshold of least cost, for scores that each come from a model that never saw the row."""
        model = configured(self.estimator, params)
        scores = Parallel(self.n_jobs)(
            delayed(_unseen_scores)(clone(model), self.data, split, positive) for split in self.splits
        )
        rows = np.concatenate([tune for _, tune in self.splits])
        labels = self.data.y[rows]
        if (n_positive := np.count_nonzero(labels == positive)) in (0, len(rows)):
            raise ValueError(
                f"A threshold needs both classes, but {n_positive} of {len(rows)} tuning rows are positive."
            )
        weights = None if self.data.weights is None else self.data.weights[rows]
        best = metrics.best_threshold(
            labels, np.concatenate(scores), pos_label=positive, sample_weight=weights, **dict[str, Any](costs)
        )
        return float(best.threshold)


def _unseen_scores(model: Any, data: Dataset, split: Split, positive: Any) -> Array:
    return class_scores(fit(model, data.take(split[0])), data.take(split[1]).X, positive).values


def _mean_over_splits(scores: Array) -> Array:
    """The mean of each column, over the splits that have a score. Left in, one would make all NaN."""
    unscored = np.isnan(scores).all(axis=1)
    if np.isnan(scores[~unscored]).any(axis=0).all() or unscored.all():
        raise ValueError(
            f"No candidate has a defined score on the {len(scores)} tuning split(s), as happens when "
            "their rows lack a class. Use fewer folds, or another scoring."
        )
    if unscored.any():
        warn(f"The score is undefined on {unscored.sum()} of the {len(scores)} tuning splits, left out.")
    return scores[~unscored].mean(axis=0)
