"""Whether one model beats another on the same rows."""

from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.binary import in_safe_range, positive_label, read_classes, read_vector, weights_for
from fastml._inputs.labels import common_dtype, encode_column, factorize_column, read_labels
from fastml._inputs.parameters import BOOLEAN, real
from fastml._inputs.slices import read_groups
from fastml._inputs.vectors import check_lengths
from fastml._primitives.ranking.curves import auc_from
from fastml._primitives.ranking.ranking import Ranking
from fastml._primitives.ranking.summary import summarize_pairs
from fastml._runtime.types import Data
from fastml.metrics._areas import warn_one_class
from fastml.metrics._inference.influence import auc_influence
from fastml.metrics._inference.paired import auc_difference, mcnemar


class DelongResult(NamedTuple):
    """What :func:`delong_test` found. `low` and `high` bound ``difference = auc_a - auc_b``."""

    statistic: float
    pvalue: float
    difference: float
    low: float
    high: float
    auc_a: float
    auc_b: float


class McNemarResult(NamedTuple):
    """What :func:`mcnemar_test` found."""

    statistic: float
    pvalue: float


def delong_test(
    y_true: Data,
    a: Data,
    b: Data,
    *,
    pos_label: Any = None,
    sample_weight: Data = None,
    groups: Data = None,
    confidence: float = 0.95,
) -> DelongResult:
    """DeLong's two-sided test that two scores of the same rows have the same AUC.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        True labels, of two classes.
    a, b : array-like of shape (n_samples,)
        The two models' scores.
    pos_label, sample_weight, groups
        As for :func:`fastml.evaluate`.
    confidence : float, default=0.95
        The level of the interval of the difference.

    Returns
    -------
    DelongResult
        The statistic is a z-score, positive when `a` is better.

    Examples
    --------
    >>> from fastml.metrics import delong_test
    >>> result = delong_test([0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 6], [1, 5, 4, 2, 3, 6])
    >>> round(result.difference, 3), round(result.pvalue, 3)
    (0.333, 0.221)
    """
    real(0, 1, "neither").check(confidence, "confidence", "delong_test")
    classes, scores = read_classes(y_true), {"a": read_vector(a, "a"), "b": read_vector(b, "b")}
    n_rows = check_lengths(y_true=classes, **scores)
    weights = in_safe_range(weights_for(classes, scores["a"], sample_weight, negative_ok=False), rescale=True)
    positive, groups = positive_label(classes.levels, pos_label), read_groups(groups, n_rows)

    aucs, influences = [], []
    for name, own in scores.items():
        rows = classes.rows(positive, own, weights, name)
        ranking = Ranking(rows, keep_rows=True)
        if not (ranking.negatives and ranking.positives):
            warn_one_class()
            return DelongResult(*[np.nan] * 7)
        summary = summarize_pairs(ranking)
        aucs.append(auc_from(summary.misranked, *summary.weight).item())
        influences.append(auc_influence(ranking.placements(), rows, summary))
    difference = auc_difference(aucs[0] - aucs[1], influences[0], influences[1], rows, summary, groups)
    return DelongResult(
        difference.statistic(),
        difference.pvalue(),
        difference.estimate,
        *difference.interval(confidence),
        *aucs,
    )


def mcnemar_test(
    y_true: Data, a: Data, b: Data, *, sample_weight: Data = None, groups: Data = None, exact: bool = True
) -> McNemarResult:
    """McNemar's two-sided test that two sets of predicted labels are right equally often.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        True labels, of any number of classes.
    a, b : array-like of shape (n_samples,)
        The two models' predicted labels.
    sample_weight, groups
        As for :func:`fastml.evaluate`.
    exact : bool, default=True
        Take the p-value from the binomial distribution. With weights or groups it always comes
        from the chi-square distribution.

    Returns
    -------
    McNemarResult
        The statistic is chi-square, with no continuity correction.

    Examples
    --------
    >>> from fastml.metrics import mcnemar_test
    >>> mcnemar_test([1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1])
    McNemarResult(statistic=4.0, pvalue=0.125)
    """
    BOOLEAN.check(exact, "exact", "mcnemar_test")
    truth, guesses = read_labels(y_true, "y_true"), [read_labels(a, "a"), read_labels(b, "b")]
    n_rows = check_lengths(y_true=truth, a=guesses[0], b=guesses[1])
    weights = in_safe_range(weights_for(truth, truth.values, sample_weight, negative_ok=False), rescale=True)
    levels, codes = factorize_column(truth)
    for guess in guesses:
        known = guess.values if guess.categories is None else guess.categories
        common_dtype(**{"y_true": levels, guess.name: known})  # refuses text against numbers
    first, second = (encode_column(guess, levels) == codes for guess in guesses)
    return McNemarResult(*mcnemar(first, second, weights, read_groups(groups, n_rows), exact))
