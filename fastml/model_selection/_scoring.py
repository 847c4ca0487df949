"""A fitted classifier's scores, and the scorers that judge them."""

import re
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import expit

from fastml import metrics
from fastml._inputs.parameters import CALLABLE, NONE, TEXT, Rule, having
from fastml._inputs.vectors import shown
from fastml._runtime.types import Array, Container, Data
from fastml.metrics._registry import Metric, find, lookup

SCORING = TEXT | CALLABLE | NONE
SCORING_MODEL = Rule(
    "a classifier with predict_proba or decision_function",
    (having("predict_proba") | having("decision_function")).allows,
)
# Their metric has no `pos_label`.
_ASSUME_ONE = ("positive_likelihood_ratio", "neg_negative_likelihood_ratio")


class Scores(NamedTuple):
    """A model's output, and its `score_type`."""

    values: Array
    kind: Literal["probability", "logit", "rank"]

    @property
    def usual_threshold(self) -> float:
        return 0.5 if self.kind == "probability" else 0.0


def class_scores(model: Any, X: Data, positive: Any, *, margins_first: bool = False) -> Scores:
    """A fitted model's score of the class `positive`, or if that is None a column for each class.

    They are probabilities, else decision values, else 1 for the predicted class and -1 for the others.
    """
    classes, has_margins = np.asarray(model.classes_), hasattr(model, "decision_function")
    probable = hasattr(model, "predict_proba") and not (margins_first and has_margins)
    scores = np.asarray(model.predict_proba(X)) if probable else _margins(model, X) if has_margins else None
    if scores is None:
        scores = np.where(np.reshape(model.predict(X), (-1, 1)) == classes, 1, -1)
    if scores.size == len(scores):  # a single decision value favours the second class
        scores = np.column_stack([-scores, scores])
    values = scores if positive is None else scores[:, classes.tolist().index(positive)]
    return Scores(values, "probability" if probable else "rank")


def scores_to_evaluate(model: Any, X: Data, positive: Any, scorer: Any) -> Scores:
    """The scores that `scorer` judges; as probabilities, which say more, if those rank the rows alike."""
    scores = class_scores(model, X, positive)
    if positive is None or scores.kind != "probability" or not _prefers_margins(scorer):
        return scores
    margins = class_scores(model, X, positive, margins_first=True)
    order = margins.values.argsort()
    if np.array_equal(np.sign(np.diff(scores.values[order])), np.sign(np.diff(margins.values[order]))):
        return scores
    are_logits = np.allclose(expit(margins.values), scores.values, rtol=0, atol=1e-6)
    return margins._replace(kind="logit") if are_logits else margins


def scorer_for(scoring: Any, labels: Array | None, positive: Any = None) -> Any:
    """The scorer of this metric, told which class is positive and which classes a fold might lack."""
    if scoring in _ASSUME_ONE and positive not in (1, None):
        raise ValueError(
            f"scoring={scoring!r} takes 1 as the positive class, not {shown(positive)}. "
            "Pass a scorer from make_scorer instead."
        )
    if find(scoring) is None:
        return metrics.get_scorer(scoring)
    metric = lookup(scoring, "a search or comparison", "scoring")
    if metric.input != "labels" and labels is not None:
        return _ScoreScorer(metric, labels, labels[1] if positive is None and len(labels) == 2 else positive)
    follows = positive is not None and metric.takes("pos_label") and "pos_label" not in metric.options
    return metric.scorer(**({"pos_label": positive} if follows else {}))


def scoring_name(scoring: Any) -> str:
    """What a report calls the score. A loss is negated, so that higher is better."""
    name, metric = getattr(scoring, "__name__", str(scoring)), find(scoring)
    if metric is not None and not (metric.greater_is_better or metric.negated):
        return f"neg_{name}"
    return "the estimators' score method" if scoring is None else name


@dataclass(frozen=True, eq=False)
class _ScoreScorer:
    """The scorer of a metric of scores. A class that the model never saw gets the least score."""

    metric: Metric
    labels: Array
    positive: Any  # None if there are more than two classes

    @property
    def margins_first(self) -> bool:
        # Margins don't saturate, but those of several classes compare only within a row.
        return self.metric.input == "ranking" and self.positive is not None

    def __call__(self, model: Any, X: Container, y: Container, sample_weight: Array | None = None) -> float:
        scores, kind = class_scores(model, X, None, margins_first=self.margins_first)
        probable = kind == "probability"
        if not probable and (self.metric.input == "probabilities" or not SCORING_MODEL.allows(model)):
            raise ValueError(f"{self.metric.name} needs {self.metric.input}, which {model!r} does not give.")
        labels, options = self.labels.tolist(), dict(self.metric.options)
        if (seen := np.asarray(model.classes_).tolist()) != labels:
            padded = np.full((len(scores), len(labels)), 0 if probable else scores.min() - 1, scores.dtype)
            padded[:, list(map(labels.index, seen))] = scores
            scores = padded
        if self.positive is not None:
            scores = scores[:, labels.index(self.positive)]
            y, labels = np.ravel(y) == self.positive, [False, True]
        if self.metric.takes("labels") and (self.positive is None or not self.metric.takes("multi_class")):
            options["labels"] = labels
        value = float(self.metric.function(y, scores, sample_weight=sample_weight, **options))
        return value if self.metric.greater_is_better else -value


def _prefers_margins(scorer: Any) -> bool:
    if isinstance(scorer, _ScoreScorer):
        return scorer.margins_first
    # All that a scorer from `make_scorer` shows of itself is its repr.
    return bool(re.search(r"response_method=\W*decision_function", repr(scorer)))


def _margins(model: Any, X: Data) -> Array | None:
    """Decision values for each class; None if there are only an SVC's for each pair of classes."""
    margins = np.asarray(model.decision_function(X))
    if len(model.classes_) == 2:
        return margins
    model = getattr(model, "best_estimator_", model)
    params = model.get_params()
    shapes = [name for name in params if name.endswith("decision_function_shape")]
    if not any(params[name] == "ovo" for name in shapes):
        return margins if margins.shape[1:] == (len(model.classes_),) else None
    # Three classes have three pairs, so the shape does not tell. An ensemble's fitted copies stay pairwise.
    by_class = np.asarray(deepcopy(model).set_params(**dict.fromkeys(shapes, "ovr")).decision_function(X))
    return None if np.array_equal(by_class, margins) else by_class
