"""A classifier's scores, and the classifier that cuts them at a chosen threshold."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fastml._inputs.binary import positive_label
from fastml._inputs.parameters import Rule, check_parameters, having
from fastml._inputs.strata import read_classes
from fastml._inputs.vectors import refuse_nonfinite
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array, Data
from fastml.evaluation._settings import THRESHOLD

SCORING_MODEL = Rule(
    "a classifier with predict_proba or decision_function",
    (having("predict_proba") | having("decision_function")).allows,
)


def class_scores(model: Any, X: Data, positive: Any) -> Array:
    """A fitted model's score of the class `positive`, or if that is None a column for each class.

    They are probabilities, else decision values, else 1 for the predicted class and -1 for the others.
    """
    classes = np.asarray(model.classes_)
    if hasattr(model, "predict_proba"):
        scores = np.asarray(model.predict_proba(X))
    elif hasattr(model, "decision_function"):
        scores = np.asarray(model.decision_function(X))
    else:
        scores = np.where(np.reshape(model.predict(X), (-1, 1)) == classes, 1, -1)
    if positive is None:
        return scores
    column = classes.tolist().index(positive)
    if scores.shape[1:] == (2,):
        return scores[:, column]
    return scores.ravel() if column else -scores.ravel()  # a single decision value favours the second class


def _offers(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class ThresholdClassifier(Stored, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A two-class model that predicts positive when its score is at or above a threshold.

    `tune_and_test` returns one when it is given costs.

    Parameters
    ----------
    estimator : classifier
        A copy of it is fitted.
    threshold : float, default=0.5
        The least probability of the positive class that flags a row; without `predict_proba`, the
        least decision value in its favour. Infinity flags nobody. It can be changed after fitting.
    pos_label : label, optional
        The positive class. Needed unless the two labels are 0/1, -1/+1 or booleans.

    Attributes
    ----------
    estimator_ : classifier
        The fitted copy.
    classes_ : ndarray of shape (2,)
        The labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[0], [1], [2], [3]], [0, 0, 1, 1]
    >>> ThresholdClassifier(LogisticRegression(), threshold=0.3).fit(X, y).predict(X)
    array([0, 1, 1, 1])
    """

    def __init__(self, estimator: Any, *, threshold: float = 0.5, pos_label: Any = None) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.pos_label = pos_label

    def fit(self, X: Data, y: Data, **params: Any) -> Self:
        """Fit a copy of `estimator`, passing `params` on to its `fit`."""
        check_parameters(self, {"estimator": SCORING_MODEL, "threshold": THRESHOLD})
        labels = read_classes(y, "y").levels.tolist()
        if len(labels) != 2:
            raise ValueError(f"A threshold separates 2 classes, but y has {len(labels)}.")
        positive_label(labels, self.pos_label)
        fitted = clone(self.estimator)
        fitted.fit(X, y, **params)
        self.estimator_, self.classes_ = fitted, np.asarray(fitted.classes_)
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(fitted, name):
                setattr(self, name, getattr(fitted, name))
        return self

    def predict(self, X: Data) -> Array:
        """The positive label for each row whose score reaches the threshold, else the other label."""
        check_is_fitted(self)
        check_parameters(self, {"threshold": THRESHOLD})
        labels = self.classes_.tolist()
        positive = positive_label(labels, self.pos_label)
        scores, column = class_scores(self.estimator_, X, positive), labels.index(positive)
        refuse_nonfinite(scores, "The estimator's score")
        # A Python float would be rounded to the scores' own precision.
        labelled: Array = self.classes_[np.where(scores >= np.float64(self.threshold), column, 1 - column)]
        return labelled

    @_offers("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Data) -> Data:
        """The estimator's probabilities, which the threshold does not change."""
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    @_offers("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Data) -> Data:
        """The estimator's decision values, which the threshold does not change."""
        check_is_fitted(self)
        return self.estimator_.decision_function(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        tags.classifier_tags.multi_class = False
        return tags
