"""Comparing models on the same folds."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy import stats
from sklearn.base import is_classifier
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv, cross_validate
from sklearn.utils.multiclass import type_of_target

from fastml._inputs.parameters import BOOLEAN, having, instance
from fastml._inputs.rows import common_rows
from fastml._inputs.strata import class_strata, group_strata
from fastml._inputs.vectors import shown
from fastml._runtime.progress import progress_bar
from fastml._runtime.report import Report, Section, as_text, share, span, strict_json
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array, Data
from fastml.evaluation._model_pairs import LEVEL, all_pairs, check_names, models_section, pairs_section
from fastml.metrics._inference.paired import holm
from fastml.model_selection._dataset import Split, refuse_divided_groups
from fastml.model_selection._scoring import SCORING, scorer_for, scoring_name

_OWNER = "cross_compare"


@dataclass(frozen=True, repr=False, eq=False)
class CrossComparison(Stored, Report):
    """Models scored on the same folds, with a test of each pair. :func:`cross_compare` makes it.

    Attributes
    ----------
    scoring : str
        The name of the score. Higher is better, so a loss is negated.
    scores : dict of ndarray of shape (n_splits,)
        Each model's score on each split, the model with the best mean first.
    learning_times, prediction_times : dict of ndarray of shape (n_splits,)
        The seconds that each fit took, and that predicting and scoring its test rows took.
    pairs : dict of ndarray
        Columns with a row for each pair, in which ``a`` has the better mean score: the ``difference``
        with its 95% interval ``low`` to ``high``, which is not adjusted, and the ``pvalue`` of the
        corrected t-test, adjusted by Holm's method. If a difference is the same on every split, its
        limits are NaN and its test is the sign test.
    """

    scoring: str
    scores: dict[Any, Array]
    learning_times: dict[Any, Array]
    prediction_times: dict[Any, Array]
    pairs: dict[str, Array]

    def to_dict(self) -> dict[str, Any]:
        """The attributes as strict JSON values.

        Returns
        -------
        dict
            Its keys are the attributes' names. Where a model's name is a key, it is text.
        """
        by_model = {
            field: {str(name): values for name, values in getattr(self, field).items()}
            for field in ("scores", "learning_times", "prediction_times")
        }
        return strict_json(vars(self) | by_model)

    def _sections(self) -> list[Section]:
        models = []
        for name, scores in self.scores.items():
            times = (f"{each[name].mean():.3g} s" for each in (self.learning_times, self.prediction_times))
            models.append([as_text(name), share(scores.mean()), share(scores.std(ddof=1)), *times])

        def describe_pair(pair: dict[str, Any]) -> list[str]:
            return [share(pair["difference"]), span((pair["low"], pair["high"]))]

        title = f"{len(models):,} models on {len(scores):,} splits, scored by {as_text(self.scoring)}"
        return [
            models_section(title, ["mean", "std", "learning", "prediction"], models),
            pairs_section("the corrected t-test", self.pairs, ["difference", "95% interval"], describe_pair),
        ]


def cross_compare(
    estimators: Mapping[Any, Any],
    X: Data,
    y: Data,
    *,
    cv: Any = 5,
    scoring: Any = None,
    groups: Data = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> CrossComparison:
    """Cross-validate several estimators on the same folds, and test whether each pair really differs.

    Folds share training rows, so a plain t-test over them finds too many differences. The variance is
    corrected by the ratio of test rows to training rows.

    Parameters
    ----------
    estimators : dict
        Each model's name and its estimator. Only copies are fitted, by scikit-learn's `cross_validate`.
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The features.
    y : array-like of shape (n_samples,)
        The targets.
    cv : int, splitter or iterable of splits, default=5
        As for `cross_validate`: a number gives unshuffled folds, stratified for classifiers. The splits
        are drawn once. Repeated folds give the test more power.
    scoring : str or callable, optional
        A scorer or the name of a metric. The default is each estimator's `score` method.
    groups : array-like of shape (n_samples,), optional
        Rows of one group stay on one side of every split. A splitter that divides a group is refused.
    n_jobs : int, optional
        How many fits run at once, as in scikit-learn.
    progress : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    CrossComparison
        The scores, times and tests. It prints as a report.

    References
    ----------
    C. Nadeau and Y. Bengio, "Inference for the generalization error", Machine Learning 52, 2003.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from sklearn.svm import SVC
    >>> X, y = make_circles(200, noise=0.1, factor=0.5, random_state=0)
    >>> result = cross_compare({"linear": SVC(kernel="linear"), "rbf": SVC()}, X, y)
    >>> result.pairs["a"], result.pairs["pvalue"] < 0.05
    (array(['rbf'], dtype=object), array([ True]))
    """
    instance("a dict of names and estimators", Mapping).check(estimators, "estimators", _OWNER)
    check_names(list(estimators), "estimators")
    for name, estimator in estimators.items():
        having("fit").check(estimator, f"estimators[{shown(name)}]", _OWNER)
    SCORING.check(scoring, "scoring", _OWNER)
    BOOLEAN.check(progress, "progress", _OWNER)
    common_rows(X=X, y=y, groups=groups)
    classifiers = list(map(is_classifier, estimators.values()))
    if scoring is None and any(classifiers) and not all(classifiers):
        raise ValueError(
            "Only some of the estimators are classifiers, so their scores differ in kind. Give scoring."
        )
    has_classes = any(classifiers) and type_of_target(y) in ("binary", "multiclass")
    scorer = scorer_for(scoring, class_strata(y).labels if has_classes else None)
    splits = _splits(cv, X, y, groups, stratify=has_classes)

    runs = {}
    with progress_bar(progress, "Comparing", len(estimators), "model") as advance:
        for name, estimator in estimators.items():
            runs[name] = cross_validate(
                estimator, X, y, cv=splits, scoring=scorer, n_jobs=n_jobs, error_score="raise"
            )
            _check_scores(name, runs[name])
            advance(1)
    names = sorted(runs, key=lambda name: -runs[name]["test_score"].mean())
    scores, learning_times, prediction_times = (
        {name: runs[name][column] for name in names} for column in ("test_score", "fit_time", "score_time")
    )
    n_train, n_test = (sum(map(len, side)) for side in zip(*splits))
    pairs = corrected_t_tests(scores, n_test / n_train)
    return CrossComparison(scoring_name(scoring), scores, learning_times, prediction_times, pairs)


def corrected_t_tests(scores: Mapping[Any, Array], test_to_train: float) -> dict[str, Array]:
    """The columns of `CrossComparison.pairs`, from each model's scores on the same splits."""
    a, b, pairs = all_pairs(list(scores))
    table = np.array(list(scores.values()), np.float64)
    differences, n_splits = table[a] - table[b], table.shape[1]
    mean, std = differences.mean(axis=1), differences.std(axis=1, ddof=1)
    # Scores that move in steps can differ alike on a few splits by luck. That shows no variance, not none.
    rounding = 1e-14 * np.maximum(np.abs(table[a]), np.abs(table[b])).max(axis=1)
    error = np.where(std > rounding, std, np.nan) * np.sqrt(1 / n_splits + test_to_train)
    sign_test = np.where(np.abs(mean) > rounding, 0.5 ** (n_splits - 1), 1)
    pvalues = np.where(std > rounding, 2 * stats.t.sf(np.abs(mean) / error, n_splits - 1), sign_test)
    half_width = stats.t.isf(LEVEL / 2, n_splits - 1) * error
    return pairs | {
        "difference": mean,
        "low": mean - half_width,
        "high": mean + half_width,
        "pvalue": holm(pvalues),
    }


def _splits(cv: Any, X: Data, y: Data, groups: Data, *, stratify: bool) -> list[Split]:
    codes = None if groups is None else group_strata(groups).codes
    if codes is not None and (cv is None or isinstance(cv, Integral)):
        cv = (StratifiedGroupKFold if stratify else GroupKFold)(check_cv(cv).n_splits)
    splitter = check_cv(cv, y, classifier=stratify)
    # A split may be given as two masks, whose lengths say nothing.
    rows = np.arange(common_rows(X=X))
    splits = [(rows[train], rows[test]) for train, test in splitter.split(X, y, groups)]
    if len(splits) < 2:
        raise ValueError(f"The test needs at least 2 splits, but cv gives {len(splits)}.")
    for split in splits:
        refuse_divided_groups(codes, cv, split)
    return splits


def _check_scores(name: Any, run: dict[str, Array]) -> None:
    if "test_score" not in run:
        raise ValueError("scoring must give one number for a split, not a dict.")
    if len(undefined := np.flatnonzero(~np.isfinite(run["test_score"]))):
        raise ValueError(
            f"The score of model {shown(name)} is undefined on split {undefined[0]}, as happens when its "
            "rows lack a class. Use fewer folds, or another scoring."
        )
