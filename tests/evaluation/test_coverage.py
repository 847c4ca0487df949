"""Simulations: 95% intervals hold the truth about 95% of the time, and 5% tests err about 5% of the time."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from benchmarks.coverage import CASES, FIGURES, Case, coverage, evaluate_trials, false_alarms, relative_width
from fastml import evaluate, metrics

# With this many, a coverage of 95% is measured to within 0.5% (one standard error).
TRIALS = 2000

# Test sets with enough errors of each kind that no interval needs to be cautious.
AMPLE = [
    "1,000 rows, 30% positive",
    "100 rows, 50% positive",
    "negatives thinned 1:100",
    "log-normal weights",
    "200 patients, five visits each",
    "five visits, and thinned 1:100",
    "about 20 positives",
]


@pytest.mark.parametrize("title", CASES)
def test_intervals_cover_and_are_no_wider_than_they_need_be(title):
    trials = evaluate_trials(CASES[title], TRIALS)
    least, most = (0.935, 0.97) if title in AMPLE else (0.92, 0.995)
    for name, share in coverage(CASES[title], trials).items():
        assert least <= share <= most, name
        assert title not in AMPLE or relative_width(trials, name) < 1.1, name


@pytest.mark.parametrize(
    ("case", "least", "most"),
    [
        (Case(300, 0.3), 0.03, 0.07),
        (Case(300, 0.01, thinning=100), 0.03, 0.07),
        (Case(500, 0.3, visits=5), 0.03, 0.07),
        (Case(500, 0.1, visits=5), 0.03, 0.07),
        (Case(500, 0.01, thinning=100, visits=5), 0.03, 0.07),
        (Case(300, 0.05), 0.02, 0.08),  # with 15 positives, the textbook's DeLong test is a little eager
    ],
)
def test_paired_tests_keep_their_size(case, least, most):
    delong, mcnemar = false_alarms(case, 1000)
    assert least <= delong <= most
    assert least <= mcnemar <= most


def test_mcnemar_allows_for_heavy_rows_that_were_not_drawn():
    # One model finds 100 more positives, and flags as many more negatives: on average one row of weight 100.
    y, weights = np.repeat([1, 0], 300), np.repeat([1, 100], 300)
    extra = np.random.default_rng(0).random((300, 600)) < np.where(y, 1 / 3, 1 / 300)
    pvalues = [
        metrics.mcnemar_test(y, flags, np.zeros(600, bool), sample_weight=weights).pvalue for flags in extra
    ]
    assert np.mean(np.less(pvalues, 0.05)) <= 0.05


def test_the_simulated_visits_do_need_groups():
    case = CASES["200 patients, five visits each"]
    y, scores, *_ = case.draw(300, seed=0)
    trials = evaluate(y.ravel(), scores.ravel(), by=np.arange(300).repeat(case.n_rows)).slices
    assert np.mean((trials["roc_auc_low"] <= case.auc) & (case.auc <= trials["roc_auc_high"])) < 0.8


def test_multiclass_intervals_cover():
    rng, sizes = np.random.default_rng(0), (1000, 150)
    y = rng.choice(3, np.prod(sizes), p=[0.6, 0.3, 0.1])
    scores = rng.normal(size=(len(y), 3)) + 1.2 * np.eye(3)[y]
    result = evaluate(y, scores, by=np.arange(sizes[0]).repeat(sizes[1]))
    for name in ("roc_auc", "accuracy"):
        low, high, truth = result.slices[f"{name}_low"], result.slices[f"{name}_high"], getattr(result, name)
        assert 0.93 <= np.mean((low <= truth) & (truth <= high)) <= 0.975, name


@pytest.mark.parametrize("factor", [1e-9, 1 / 3, 1e9])
@pytest.mark.parametrize("visits", [1, 5])
def test_rescaling_the_weights_changes_nothing(factor, visits):
    case = replace(CASES["negatives thinned 1:100"], visits=visits, unevenness=0.5)
    y, a, b, weights, groups = (None if own is None else own[0] for own in case.draw(1, seed=0))

    def everything(weights):
        design = {"sample_weight": weights, "groups": groups}
        result = evaluate(y, a, threshold=0.5, **design)
        tests = metrics.delong_test(y, a, b, **design), metrics.mcnemar_test(y, a > 0.5, b > 0.5, **design)
        return np.concatenate([*map(result.interval, FIGURES), *tests])

    assert_allclose(everything(weights * factor), everything(weights), rtol=1e-9)


@pytest.mark.parametrize("weights", [None, np.full(50, 7.0)])
@pytest.mark.parametrize("found", [0, 13, 20])
def test_equal_weights_give_wilsons_interval(found, weights):
    result = evaluate(np.arange(50) < 20, 1.0 * (np.arange(50) < found), sample_weight=weights)
    assert_allclose(result.interval("recall", 0.9), stats.binomtest(found, 20).proportion_ci(0.9, "wilson"))


def test_a_perfect_auc_is_still_in_doubt():
    few, many = (evaluate(np.arange(2 * n) >= n, np.arange(2 * n)).interval("roc_auc") for n in (10, 1000))
    assert 0.75 < few[0] < 0.9 < 0.995 < many[0] < 1
    assert few[1] == many[1] == 1


def test_one_group_is_no_evidence():
    y, a, b, *_ = (own if own is None else own[0] for own in Case(2000, 0.5).draw(1, seed=0))
    halves = np.arange(2000) % 2
    slices = evaluate(y, a, threshold=0.5, groups=halves, by=halves).slices
    for name in ("roc_auc", "recall"):
        assert_allclose([slices[f"{name}_low"], slices[f"{name}_high"]], [[0, 0], [1, 1]], atol=0.01)
    test = metrics.delong_test(y, a, b + 9 * halves, groups=np.where(y, -1, np.arange(2000)))
    assert (test.pvalue, test.low, test.high) == (1, -1, 1)
