"""The classifier that cuts another's scores at a chosen threshold."""

from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fastml._inputs.binary import positive_label
from fastml._inputs.parameters import NONE, check_parameters
from fastml._inputs.strata import class_strata
from fastml._inputs.vectors import refuse_nonfinite
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array, Container, Data
from fastml.evaluation._settings import THRESHOLD
from fastml.model_selection._scoring import SCORING_MODEL, class_scores

_RULES = {"estimator": SCORING_MODEL, "threshold": THRESHOLD | NONE}


def _offers(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class ThresholdClassifier(Stored, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A two-class model that predicts positive when its score is at or above a threshold.

    `tune_and_test` returns one when it is given costs. scikit-learn's `FixedThresholdClassifier` does
    the same job, but takes the greater of any two labels as positive, and compares float32 scores with
    a rounded threshold. This one asks for `pos_label`, compares exactly, and refuses a score of NaN.

    Parameters
    ----------
    estimator : classifier
        A copy of it is fitted.
    threshold : float, optional
        The least probability of the positive class that flags a row, by default 0.5; without
        `predict_proba`, the least decision value in its favour, by default 0. Infinity flags nobody.
        It can be changed after fitting.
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

    def __init__(self, estimator: Any, *, threshold: float | None = None, pos_label: Any = None) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.pos_label = pos_label

    def fit(self, X: Data, y: Data, **params: Any) -> Self:
        """Fit a copy of `estimator`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.
        y : array-like of shape (n_samples,)
            Labels, of two classes.
        **params
            Passed to the estimator's `fit`; under metadata routing, those that it asks for.

        Returns
        -------
        ThresholdClassifier
            Itself, fitted.
        """
        check_parameters(self, _RULES)
        labels = class_strata(y).labels.tolist()
        if len(labels) != 2:
            raise ValueError(f"A threshold separates 2 classes, but y has {len(labels)}.")
        positive_label(labels, self.pos_label)
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "fit", **params).estimator.fit
        fitted = clone(self.estimator)
        fitted.fit(X, y, **params)
        return self._adopt(fitted)

    def _adopt(self, fitted: Any) -> Self:
        self.estimator_, self.classes_ = fitted, np.asarray(fitted.classes_)
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(fitted, name):
                setattr(self, name, getattr(fitted, name))
        return self

    def predict(self, X: Data) -> Array:
        """Cut the estimator's scores at the threshold.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples,)
            The positive label where a score reaches the threshold, else the other label.
        """
        check_is_fitted(self)
        check_parameters(self, {"threshold": _RULES["threshold"]})
        labels = self.classes_.tolist()
        positive = positive_label(labels, self.pos_label)
        scores, column = class_scores(self.estimator_, X, positive), labels.index(positive)
        refuse_nonfinite(scores.values, "The estimator's score")
        # A Python float would be rounded to the scores' precision.
        threshold = np.float64(scores.usual_threshold if self.threshold is None else self.threshold)
        return self.classes_[np.where(scores.values >= threshold, column, 1 - column)]

    @_offers("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Data) -> Container:
        """The estimator's probabilities, which the threshold does not change.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            A column for each of `classes_`.
        """
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    @_offers("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Data) -> Container:
        """The estimator's decision values, which the threshold does not change.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples,)
            Higher values favour the second of `classes_`.
        """
        check_is_fitted(self)
        return self.estimator_.decision_function(X)

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn that `fit` passes on what the estimator asks for, such as weights.

        Returns
        -------
        MetadataRouter
            The routes.
        """
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        fit_to_fit = MethodMapping().add(caller="fit", callee="fit")
        return router.add(estimator=self.estimator, method_mapping=fit_to_fit)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        tags.classifier_tags.multi_class = False
        return tags
