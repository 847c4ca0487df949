"""What `tune_and_test` returns."""

import math
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

import numpy as np

from fastml._inputs.vectors import shown
from fastml._runtime.report import Report, Section, amount, share, span
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array
from fastml.evaluation import Evaluation

_COLUMNS = "<><"
_LONGEST_VALUE = 70
_CAPTIONS = {"roc_auc": "ROC AUC", "accuracy": "accuracy", "precision": "precision", "recall": "recall"}


@dataclass(frozen=True, repr=False, eq=False)
class TuningResult(Stored, Report):
    """A tuned model and its one test. :func:`tune_and_test` makes it, and it prints as a report.

    With repeats, all but the last three attributes describe the first hold-out. It is not the best
    one, since choosing that would be tuning on test rows.

    Attributes
    ----------
    best_params : dict
        The candidate with the best tuning score; of equals, the first.
    estimator : classifier
        The model, fitted on every row but the test rows. With costs, a :class:`ThresholdClassifier`.
    threshold : float or None
        With costs, the score from which `estimator` predicts positive.
    scoring : str
        The name of the score.
    tuning_score : float
        The winner's mean score on the tuning splits. Having been chosen by it, it flatters.
    candidates : list of (dict, float)
        Every candidate with its mean tuning score, in the order of the grid.
    test_score : float
        The score of `estimator` on the test rows.
    evaluation : Evaluation
        Its other metrics on those rows, with intervals, from the scores that it was tuned on.
    test_indices : ndarray
        The positions of the test rows in `X`.
    learning_time, prediction_time : float
        The seconds that the final fit took, and that predicting the test rows took.
    model_size : int or None
        The bytes in the model's pickle; None if it can't be pickled.
    test_scores : ndarray of shape (repeats,)
        The test score of each hold-out.
    mean_test_score, std_test_score : float
        Their mean, and their standard deviation over ``repeats - 1``, which is NaN for one hold-out.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = [[row] for row in range(40)], [0] * 20 + [1] * 20
    >>> result = tune_and_test(GaussianNB(), {}, X, y, repeats=3, random_state=0)
    >>> result.test_scores, result.evaluation.n_rows
    (array([1., 1., 1.]), 8)
    """

    best_params: dict[str, Any]
    estimator: Any
    threshold: float | None
    scoring: str
    tuning_score: float
    candidates: list[tuple[dict[str, Any], float]]
    test_score: float
    evaluation: Evaluation
    test_indices: Array
    learning_time: float
    prediction_time: float
    model_size: int | None
    test_scores: Array

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"fastml_format": 1} | state)  # 0.1.0 stored the same fields, with no version

    @property
    def mean_test_score(self) -> float:
        return float(self.test_scores.mean())

    @property
    def std_test_score(self) -> float:
        return float(np.std(self.test_scores, ddof=1)) if len(self.test_scores) > 1 else math.nan

    def _sections(self) -> list[Section]:
        chosen = [[name, shorten(shown(value), _LONGEST_VALUE)] for name, value in self.best_params.items()]
        if self.threshold is not None:
            chosen.append(["threshold", f"{self.threshold:.6g}"])
        scores = [["tuning", share(self.tuning_score), ""], ["test", share(self.test_score), ""]]
        if (repeats := len(self.test_scores)) > 1:
            spread = f"standard deviation {share(self.std_test_score)}"
            scores.append([f"mean of {repeats} tests", share(self.mean_test_score), spread])
        size = ["unknown", ""] if self.model_size is None else [amount(self.model_size), "bytes"]
        model = [
            ["learning time", f"{self.learning_time:.3g}", "s"],
            ["prediction time", f"{self.prediction_time:.3g}", "s"],
            ["size", *size],
        ]
        n_test = len(self.test_indices)
        return [
            Section(f"Best of {len(self.candidates):,} candidate(s)", chosen, "<<"),
            Section(f"Score: {self.scoring}", scores, _COLUMNS),
            Section(f"On the {n_test:,} test rows, with 95% intervals", self._metrics(), _COLUMNS),
            Section("Model", model, _COLUMNS),
        ]

    def _metrics(self) -> list[list[str]]:
        metrics, rows = self.evaluation.to_dict(), []
        for name, caption in _CAPTIONS.items():
            interval = span(self.evaluation.interval(name)) if name in metrics["intervals"] else ""
            is_mean = len(self.evaluation.labels) > 2 and name != "accuracy"
            value = share(math.nan if metrics[name] is None else metrics[name])
            rows.append([f"{caption}, mean over classes" if is_mean else caption, value, interval])
        if self.threshold is not None:
            rows.append(["expected cost", amount(metrics["expected_cost"]), ""])
        return rows
