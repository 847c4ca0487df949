import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as reference
from sklearn.exceptions import UndefinedMetricWarning

import fastml
from benchmarks import coverage_bootstrap
from fastml import metrics
from fastml.metrics import bootstrap
from fastml.metrics._bootstrap.resampling import resample

RNG = np.random.default_rng(0)
N = 150
TWO, THREE = RNG.integers(0, 2, N), RNG.integers(0, 3, N)
SCORES = np.round(RNG.normal(TWO), 1)
PROBABILITIES = RNG.dirichlet(np.ones(3), N)
LABELS = np.array([RNG.permutation([0, 1, RNG.integers(2)]) for _ in range(N)])
RARE = np.append(THREE[1:], 3)
WEIGHTS, GROUPS = RNG.uniform(0.1, 3, N), RNG.integers(0, 40, N)

CALLS = [
    ("roc_auc_score", TWO, SCORES, {}),
    ("roc_auc_score", TWO, SCORES + RNG.random(N), {}),
    ("roc_auc_score", TWO, SCORES, {"max_fpr": 0.3}),
    ("roc_auc_score", THREE, PROBABILITIES, {"multi_class": "ovr", "average": "weighted"}),
    ("roc_auc_score", THREE, PROBABILITIES, {"multi_class": "ovo", "average": "weighted"}),
    ("roc_auc_score", LABELS, PROBABILITIES, {"average": "micro"}),
    ("roc_auc_score", LABELS, PROBABILITIES, {"average": None}),
    ("average_precision_score", TWO, SCORES, {"pos_label": 0}),
    ("average_precision_score", THREE, PROBABILITIES, {}),
    ("average_precision_score", LABELS, PROBABILITIES, {"average": "samples"}),
    ("log_loss", THREE, PROBABILITIES, {}),
    ("log_loss", TWO, PROBABILITIES[:, 0], {"normalize": False}),
    ("brier_score_loss", TWO, PROBABILITIES[:, 0], {}),
    ("accuracy_score", TWO, SCORES > 0, {}),
    ("f1_score", np.array(["no", "yes"])[TWO], np.where(SCORES > 0, "yes", "no"), {"pos_label": "yes"}),
    ("f1_score", RARE, np.where(SCORES > 1, 0, RARE), {"average": "macro"}),
    ("f1_score", LABELS, PROBABILITIES > 0.3, {"average": "macro"}),
    ("matthews_corrcoef", THREE, PROBABILITIES.argmax(axis=1), {}),
    ("cohen_kappa_score", THREE, PROBABILITIES.argmax(axis=1), {"weights": "linear"}),
    ("jaccard_score", THREE, PROBABILITIES.argmax(axis=1), {"average": "macro"}),
    ("top_k_accuracy_score", THREE, PROBABILITIES, {}),
    ("confusion_matrix", TWO, SCORES > 0, {}),
]


@pytest.mark.filterwarnings("ignore:The bootstrap gives no interval")
@pytest.mark.parametrize(
    "design", [{}, {"sample_weight": WEIGHTS, "groups": GROUPS}], ids=["plain", "survey"]
)
@pytest.mark.parametrize(("name", "y_true", "y_score", "options"), CALLS)
def test_each_sample_is_scikit_learns_metric_of_the_drawn_rows(name, y_true, y_score, options, design):
    if options.get("multi_class") == "ovo":
        design = {**design, "sample_weight": None}
    ours, theirs = (
        bootstrap(metric, y_true, y_score, n_resamples=5, random_state=1, **design, **options)
        for metric in (name, lambda *data, **given: getattr(reference, name)(*data, **given))
    )
    for field in ("estimate", "samples"):
        np.testing.assert_allclose(getattr(ours, field), getattr(theirs, field), rtol=1e-10)


def test_draws_are_multinomial():
    n_units = 2 * 1024 + 77
    draws = resample(np.transpose, n_units, 300, seed=0)
    assert (draws.sum(axis=1) == n_units).all()
    assert stats.chisquare(draws.sum(axis=0)).pvalue > 0.01
    seen = np.bincount(draws.ravel().clip(0, 6)) / draws.size
    np.testing.assert_allclose(seen[:6], stats.binom.pmf(range(6), n_units, 1 / n_units), atol=0.002)
    assert abs(np.corrcoef(draws[:-1].ravel(), draws[1:].ravel())[0, 1]) < 0.005


def test_a_seed_gives_the_same_samples_at_any_thread_count_and_by_any_name():
    samples = []
    for count, metric in enumerate(
        ["roc_auc", "roc_auc_score", partial(metrics.roc_auc_score, max_fpr=1)], 1
    ):
        with fastml.threads(count):
            samples.append(bootstrap(metric, pd.Series(TWO), SCORES.tolist(), random_state=3).samples)
    assert (samples[0] == samples[1:]).all()
    assert (samples[0] != bootstrap("roc_auc", TWO, SCORES, random_state=4).samples).any()


def test_the_interval_agrees_with_delongs_and_copies_within_a_group_add_nothing():
    plain = bootstrap("roc_auc", TWO, SCORES, n_resamples=4000, random_state=0)
    assert (plain.low, plain.high) == pytest.approx(
        fastml.evaluate(TWO, SCORES).interval("roc_auc"), abs=0.015
    )
    copies = partial(np.repeat, repeats=5)
    grouped = bootstrap(
        "roc_auc", copies(TWO), copies(SCORES), groups=copies(range(N)), n_resamples=4000, random_state=0
    )
    np.testing.assert_allclose(grouped.samples, plain.samples)


def test_the_best_threshold_has_an_interval():
    result = bootstrap(metrics.best_threshold, TWO, SCORES, n_resamples=50, random_state=0, cost_fn=2)
    assert result.estimate.tolist() == list(metrics.best_threshold(TWO, SCORES, cost_fn=2))
    assert result.low[0] <= result.estimate[0] <= result.high[0]


def test_resamples_that_lack_a_class_are_left_out():
    y = np.arange(200) < 5
    with pytest.warns(UndefinedMetricWarning, match="of 1000 resamples"):
        result = bootstrap("recall", y, np.arange(200) < 3, random_state=0)
    assert (result.estimate, result.reason) == (0.6, None)
    assert result.low < 0.24
    assert result.high > 0.88  # Wilson's limits
    assert 0 < np.isnan(result.samples).mean() < 0.02


@pytest.mark.parametrize(
    ("metric", "y_true", "y_score", "estimate", "reason"),
    [
        ("roc_auc", [0, 1] * 30, [0.1, 0.9] * 30, 1, "same value"),
        ("recall", [1] * 3 + [0] * 97, [1] * 3 + [0] * 97, 1, "lack a class"),
        ("roc_auc", [1] * 4 + [0] * 96, [1, 2] * 50, 0.5, "4 independent rows"),
        ("precision", [0, 1] * 30, [0] * 60, np.nan, "undefined on these rows"),
        ("mcc", [0, 1] * 30, [0] * 60, np.nan, "undefined on these rows"),
    ],
)
def test_no_interval_is_given_where_resamples_cannot_show_one(metric, y_true, y_score, estimate, reason):
    with pytest.warns(UndefinedMetricWarning, match=reason):
        result = bootstrap(metric, y_true, y_score, random_state=0)
    np.testing.assert_equal([result.estimate, result.low, result.high], [estimate, np.nan, np.nan])
    assert reason in result.reason
    assert not (result.samples == 0).all()


def test_a_class_without_errors_still_counts_in_the_interval():
    y = np.arange(1000) < 10
    result = bootstrap("balanced_accuracy", y, np.arange(1000) < 20, random_state=0)
    assert result.low == pytest.approx((10 / (10 + 1.96**2) + 980 / 990) / 2, abs=1e-4)


@pytest.mark.parametrize(
    ("title", "metric"),
    [
        ("100 rows, 50% positive", "roc_auc"),
        ("about 10 positives, AUC 0.95", "roc_auc"),
        ("AUC 0.99, 200 rows", "roc_auc"),
        ("groups of very unequal size", "roc_auc"),
        ("thinned, about one false positive", "accuracy"),
    ],
)
def test_intervals_cover(title, metric):
    missed, withheld = coverage_bootstrap.simulate(coverage_bootstrap.CASES[title], metric, 150, 128)
    assert withheld < 0.15
    assert missed / (1 - withheld) <= 0.07


def test_a_negated_name_negates_the_interval():
    loss, negated = (
        bootstrap(name, THREE, PROBABILITIES, random_state=0) for name in ("log_loss", "neg_log_loss")
    )
    assert (negated.estimate, negated.low, negated.high) == (-loss.estimate, -loss.high, -loss.low)


def test_a_random_state_draws_as_a_generator_of_the_same_bits_does():
    seeds = np.random.RandomState(np.random.MT19937(1)), np.random.Generator(np.random.MT19937(1))
    np.testing.assert_array_equal(
        *(bootstrap("roc_auc", TWO, SCORES, random_state=seed).samples for seed in seeds)
    )


def test_a_result_stored_without_a_reason_has_none():
    result = bootstrap("roc_auc", TWO, SCORES, random_state=0)
    del vars(result)["reason"]
    assert pickle.loads(pickle.dumps(result)).reason is None


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        ("auc", {}, "'metric'"),
        ("roc_auc", {"n_resamples": 0}, "'n_resamples'"),
        ("roc_auc", {"groups": [1, 2]}, "groups has 2 rows"),
        ("roc_auc", {"sample_weight": -WEIGHTS}, "must not be negative"),
        (metrics.roc_curve, {}, "shape doesn't depend"),
    ],
)
def test_bad_requests_are_refused(metric, options, message):
    with pytest.raises(ValueError, match=message):
        bootstrap(metric, TWO, SCORES, **options)
