"""Simulations: 95% intervals hold the truth about 95% of the time, and 5% tests err about 5% of the time."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from benchmarks import coverage, coverage_regressions
from benchmarks.coverage_cases import CASES, MEAN_CASES, Case, Classes
from fastml import compare, evaluate, metrics

# Test sets with enough errors of each kind that no interval needs to be cautious.
AMPLE = ["1,000 rows, 30% positive", "100 rows, 50% positive", "200 patients, five visits each"]
KINDS = {
    "binary": Case(120, 0.3),
    "multiclass": Classes(120, 3),
    "multilabel": Classes(120, 3, multilabel=True),
}


@pytest.mark.parametrize("title", CASES | MEAN_CASES)
def test_intervals_cover_and_tests_keep_their_size(title):
    case = (CASES | MEAN_CASES)[title]
    n_trials = 1000 if title in CASES else 600 if case.n_classes == 3 else 150
    noise = 2.5 * np.sqrt(0.06 * 0.94 / n_trials)
    comparison = coverage.compare_trials(case, case.draw(n_trials, seed=0))
    for name, share in coverage.coverage(case, comparison["a"]).items():
        assert share >= 0.94 - noise, name
        if title in AMPLE:
            assert share <= 0.96 + noise, name
            assert name == "expected_cost" or coverage.relative_width(comparison["a"].slices, name) < 1.2, (
                name
            )
    for name, share in coverage.false_alarms(comparison).items():
        assert (0.04 - noise if title in AMPLE else 0) <= share <= 0.055 + noise, name


@pytest.mark.parametrize(
    "title", ["negatives thinned 1:100", "log-normal weights", "30 patients, five visits each"]
)
def test_the_band_covers_and_mcnemar_keeps_its_size(title):
    trials = CASES[title].draw(500, seed=0)
    evaluation = coverage.compare_trials(CASES[title], trials)["a"]
    assert coverage.band_coverage(CASES[title], trials, evaluation) >= 0.93
    assert 0.01 <= coverage.mcnemar_false_alarms(CASES[title], trials) <= 0.07


@pytest.mark.parametrize("title", coverage_regressions.NULLS)
def test_equal_models_raise_no_alarm(title):
    assert coverage_regressions.false_alarms(*coverage_regressions.NULLS[title], 15) <= 1 / 15


def test_a_loss_in_one_country_is_found_although_the_overall_auc_rises():
    assert list(coverage_regressions.power(400, 10).values()) == [1, 1, 0]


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
    comparison = coverage.compare_trials(case, case.draw(300, seed=0)._replace(groups=None))
    assert coverage.coverage(case, comparison["a"])["roc_auc"] < 0.8


def everything(case, trial, **design):
    """All the limits and p-values of a trial."""
    result = compare(
        trial.y,
        {"a": case.probabilities(trial.a), "b": case.probabilities(trial.b)},
        **case.options,
        **design,
    )
    limits = result["a"].to_dict()["intervals"]
    total = limits.pop("expected_cost", None) and result["a"].expected_cost  # it grows with the weights
    scale = np.where(result.differences["metric"] == "expected_cost", total or 1, 1)
    tests = (
        result.differences["low"] / scale,
        result.differences["high"] / scale,
        result.differences["pvalue"],
    )
    of_class = [each.interval("recall") for each in (result["a"].per_class or {}).values()]
    return np.concatenate([*limits.values(), *of_class, *tests, result.pairs["mcnemar_pvalue"]])


@pytest.mark.parametrize("visits", [1, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_only_the_ratios_of_weights_matter_and_counts_are_repeats(kind, visits):
    case = replace(KINDS[kind], visits=visits, unevenness=0.5)
    (trial,) = case.draw(1, seed=0).each()
    counts = np.arange(case.n_rows) % 4

    def of(trial, weights, counts=None):
        return everything(case, trial, sample_weight=weights, groups=trial.groups, counts=counts)

    for factor in 1e-9, 1 / 3, 1e9:
        assert_allclose(of(trial, trial.weights * factor), of(trial, trial.weights), rtol=1e-8)
        assert_allclose(of(trial, np.full(case.n_rows, factor)), of(trial, None), rtol=1e-8)
    repeated = trial.map(lambda part: part.repeat(counts, axis=0))
    assert_allclose(of(trial, None, counts), of(repeated, None), rtol=1e-8)
    assert_allclose(of(trial, trial.weights, counts), of(repeated, repeated.weights), rtol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
def test_repeating_rows_within_their_groups_adds_no_evidence(kind):
    case = replace(KINDS[kind], n_rows=600, visits=2)
    (trial,) = case.draw(1, seed=0).each()
    repeated = trial.map(lambda part: part.repeat(5, axis=0))
    once, often = (everything(case, each, groups=each.groups) for each in (trial, repeated))
    assert_allclose(often, once, rtol=0.02, atol=1e-3)


@pytest.mark.parametrize("weights", [None, np.full(50, 7.0)])
@pytest.mark.parametrize("found", [0, 13, 20])
def test_equal_weights_give_wilsons_interval(found, weights):
    result = evaluate(np.arange(50) < 20, 1.0 * (np.arange(50) < found), sample_weight=weights)
    assert_allclose(result.interval("recall", 0.9), stats.binomtest(found, 20).proportion_ci(0.9, "wilson"))


def test_a_perfect_auc_is_still_in_doubt():
    few, many = (evaluate(np.arange(2 * n) >= n, np.arange(2 * n)).interval("roc_auc") for n in (10, 1000))
    assert 0.75 < few[0] < 0.9 < 0.995 < many[0] < 1
    assert few[1] == many[1] == 1


@pytest.mark.parametrize("design", [{}, {"sample_weight": [1, 2, 3, 4]}, {"groups": [0, 1, 0, 1]}])
@pytest.mark.parametrize(
    "y", [np.array([0, 0, 1, 1]), np.array([0, 1, 2, 2]), np.eye(2, dtype=int)[[0, 0, 1, 1]]]
)
def test_four_rows_prove_nothing(y, design):
    perfect = 1.0 * (np.eye(3)[y] if y.max() == 2 else y)
    tied = np.full_like(perfect, 1 / 3)
    result = compare(y, {"perfect": perfect, "tied": tied, "wrong": np.roll(perfect, 2, axis=0)}, **design)
    assert (result.differences["pvalue"] > 0.05).all()
    assert (result.differences["low"] < 0).all()
    assert (result.differences["high"] > 0).all()
    assert not result.regressions()
    for evaluation in result.evaluations.values():
        for name in evaluation.to_dict()["intervals"]:
            if not np.isnan(value := getattr(evaluation, name)):
                low, high = evaluation.interval(name)
                assert low - 1e-12 <= value <= high + 1e-12, name
                assert high - low > 0.2, name


def test_no_estimated_variance_still_leaves_an_interval():
    y = np.arange(200) % 2
    found = compare(y, {"tied": np.full(200, 0.5), "perfect": 1.0 * y}).differences
    assert (found["high"] - found["low"] > 0.01).all()
    assert (found["pvalue"] > 0).all()


def test_one_group_is_no_evidence():
    ((y, a, b, *_),) = Case(2000, 0.5).draw(1, seed=0).each()
    halves = np.arange(2000) % 2
    models = {"a": stats.norm.cdf(a), "b": stats.norm.cdf(b / 9)}
    result = compare(y, models, groups=halves, by=halves)
    slices = result["a"].slices
    for name in ("roc_auc", "average_precision", "recall", "brier_score"):
        assert_allclose([slices[f"{name}_low"], slices[f"{name}_high"]], [[0, 0], [1, 1]], atol=0.01)
    assert (result.slice_differences["pvalue"] > 0.5).all()
    test = metrics.delong_test(y, a, b + 9 * halves, groups=np.where(y, -1, np.arange(2000)))
    assert (test.pvalue, test.low, test.high) == (1, -1, 1)
