"""Whether one model beats another on the same rows."""

from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.binary import positive_label, read_classes, read_vector
from fastml._inputs.column_type import Column
from fastml._inputs.labels import common_dtype, encode_column, factorize_column, read_labels
from fastml._inputs.parameters import BOOLEAN, CONFIDENCE
from fastml._inputs.slices import read_groups
from fastml._inputs.targets import check_coding
from fastml._inputs.vectors import check_lengths, refuse_nonfinite, refuse_zero_weight
from fastml._inputs.weighting import read_weighting
from fastml._primitives.ranking.ranking import rank
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.steps import AUC
from fastml._primitives.ranking.sums import Costs, roc_auc_of
from fastml._runtime.types import Array, Data
from fastml.metrics._areas import warn_one_class
from fastml.metrics._inference.design import Cells, Design, Influence, by_group
from fastml.metrics._inference.paired import area_difference, mcnemar

_GLANCE = 1 << 12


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
    counts: Data = None,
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
    pos_label : label, optional
        As for :func:`fastml.evaluate`.
    sample_weight, counts, groups : array-like of shape (n_samples,), optional
        As for :func:`fastml.evaluate`.
    confidence : float, default=0.95
        The level of the interval of the difference.

    Returns
    -------
    DelongResult
        The statistic is positive when `a` is better. It is referred to the normal distribution or, with
        uneven weights, groups or fewer than 30 rows in a class, to Student's.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988). Comparing the areas under two or more correlated
    receiver operating characteristic curves. Biometrics 44(3).

    Examples
    --------
    >>> from fastml.metrics import delong_test
    >>> result = delong_test([0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 6], [1, 5, 4, 2, 3, 6])
    >>> round(result.difference, 3), round(result.pvalue, 3)
    (0.333, 0.288)
    """
    CONFIDENCE.check(confidence, "confidence", "delong_test")
    classes = read_classes(y_true)
    scores = [read_vector(a, "a", ranks_ok=True), read_vector(b, "b", ranks_ok=True)]
    check_lengths(y_true=classes, a=scores[0], b=scores[1])
    positive = positive_label(classes.labels, pos_label)
    models = [classes.rows(positive, each, None, name) for each, name in zip(scores, "ab")]
    design, (truth, *scores) = _read_design([models[0].positives(), *scores], sample_weight, counts, groups)

    aucs, influences = [], []
    for model, values in zip(models, scores):
        rows = Rows(truth, True, values, design.weights, design.squares)
        try:
            ranking = rank(rows, costs=Costs(1.0, 1.0), place=True)
        except ValueError:
            refuse_nonfinite(model.scores, model.name)  # at its row before any grouping
            raise
        aucs.append(roc_auc_of(ranking.sums)[0])
        influences.append(Influence.on_areas(ranking.influence, truth))
    if np.isnan(aucs[0]):
        warn_one_class()
        return DelongResult(*[np.nan] * 7)
    with np.errstate(all="ignore"):
        cells = Cells.of(*design.count(*[lambda piece: truth[piece.rows]] * 2), lone=True)
        spread = design.spread(influences[0] - influences[1], cells)[AUC]
        test = area_difference(aucs[0] - aucs[1], spread, cells)
        found = test.statistic(), test.pvalue(), test.estimate, *test.interval(confidence, 1)
    return DelongResult(*(value.item() for value in (*found, *aucs)))


def mcnemar_test(
    y_true: Data,
    a: Data,
    b: Data,
    *,
    sample_weight: Data = None,
    counts: Data = None,
    groups: Data = None,
    exact: bool = True,
) -> McNemarResult:
    """McNemar's two-sided test that two sets of predicted labels are right equally often.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        True labels, of any number of classes.
    a, b : array-like of shape (n_samples,)
        The two models' predicted labels.
    sample_weight, counts, groups : array-like of shape (n_samples,), optional
        As for :func:`fastml.evaluate`.
    exact : bool, default=True
        Take the p-value from the binomial distribution. With uneven weights or with groups, the
        chi-square distribution with a continuity correction stands in. False takes it with no correction.

    Returns
    -------
    McNemarResult
        The statistic is chi-square, with no continuity correction.

    References
    ----------
    McNemar (1947). Note on the sampling error of the difference between correlated proportions or
    percentages. Psychometrika 12(2).

    Examples
    --------
    >>> from fastml.metrics import mcnemar_test
    >>> mcnemar_test([1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1])
    McNemarResult(statistic=4.0, pvalue=0.125)
    """
    BOOLEAN.check(exact, "exact", "mcnemar_test")
    truth, guesses = read_labels(y_true, "y_true"), [read_labels(a, "a"), read_labels(b, "b")]
    check_lengths(y_true=truth, a=guesses[0], b=guesses[1])
    right = [_is_right(truth, guess) for guess in guesses]
    design, (first, second) = _read_design(right, sample_weight, counts, groups)
    tables = design.count(lambda piece: first[piece.rows], lambda piece: second[piece.rows])
    return McNemarResult(*mcnemar(Cells.of(*tables, lone=True), exact))


def _is_right(truth: Column, guess: Column) -> Array:
    alike = truth.values.dtype == guess.values.dtype and truth.values.dtype.kind in "biu"
    if alike and truth.categories is None and guess.categories is None:
        right = truth.values == guess.values
        if (right[:_GLANCE] & (truth.values[:_GLANCE] != 1)).any():  # no negative is, under two codings
            return right
    classes, codes = factorize_column(truth)
    known = guess.values if guess.categories is None else guess.categories
    common_dtype(**{"y_true": classes, guess.name: known})  # refuses text against numbers
    guessed = encode_column(guess, classes)
    if len(classes) <= 2 and guessed.min() < 0:
        check_coding(classes.tolist(), factorize_column(guess)[0].tolist(), refuse=True)
    return guessed == codes


def _read_design(
    columns: list[Array], sample_weight: Data, counts: Data, groups: Data
) -> tuple[Design, list[Array]]:
    """The design, and the columns in its order."""
    n_rows = len(columns[0])
    weighting = read_weighting(sample_weight, counts, n_rows, rescale=True)
    refuse_zero_weight(weighting.weights)
    if (codes := read_groups(groups, n_rows)) is None:
        return Design(np.array([0, n_rows]), *weighting[:2]), columns
    codes, (weights, squares, *columns) = by_group(codes, [*weighting[:2], *columns])
    return Design(np.array([0, n_rows]), weights, squares, codes), columns
