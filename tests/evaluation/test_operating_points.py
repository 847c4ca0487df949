"""Thresholds chosen by a rule, against trying every one in exact arithmetic; and calibration."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.calibration import calibration_curve

from fastml import evaluate, metrics

RULES = [
    *({"max_fpr": limit} for limit in (0, 0.1, 0.25, 1)),
    *({"min_recall": limit} for limit in (0, 0.3, 0.9, 1)),
    *({"min_precision": limit} for limit in (0, 0.6, 0.75, 1)),
    *({"top": top} for top in (0, 1, 7, 10**6, 0.1, 0.5, 1.0)),
    {"max_fpr": 0.3, "min_precision": 0.6},
    {"max_fpr": 0.5, "min_recall": 0.5},
    {"max_fpr": 0, "min_recall": 1},
    {"youden": True},
]


def brute_force(y, scores, weights, rule):
    """The highest of the best thresholds, or None. The weights are whole."""
    negatives, positives = int(weights[~y].sum()), int(weights[y].sum())
    limits = {name: Fraction(str(value)) for name, value in rule.items() if name != "youden"}
    found = []
    for threshold in [np.inf, *np.unique(scores[weights > 0])]:
        fp, tp = (int(weights[(scores >= threshold) & side].sum()) for side in (~y, y))
        total = negatives + positives
        wanted = min(limits.get("top", 0) * (total if isinstance(rule.get("top"), float) else 1), total)
        if (
            fp <= limits.get("max_fpr", 1) * negatives
            and tp >= limits.get("min_recall", 0) * positives
            and tp >= limits.get("min_precision", 0) * (fp + tp)
            and fp + tp >= wanted
        ):
            gain = tp * negatives - fp * positives if "youden" in rule else tp
            found.append((0 if rule.keys() & {"top", "min_recall"} else gain, threshold))
    return max(found)[1] if found else None


@pytest.mark.parametrize("seed", range(12))
def test_rules_equal_brute_force(either_path, seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(200) < 40)
    scores = (rng.normal(size=200) + y).round(1 + 5 * (seed % 2))
    whole = rng.integers(0, 4, 200) if seed % 3 else np.ones(200, int)
    # Tenths are rounded in binary, and limits that they meet exactly must still be met.
    weights = [None, whole, whole / 10][seed % 3]
    result = evaluate(y, scores, sample_weight=weights, by=np.arange(200) % 2)
    if seed >= 6:
        assert result.roc_auc > 0.5  # the ranking now has a profile, which `at` uses
    for rule in RULES:
        if seed % 3 == 2 and (type(rule.get("top")) is int):
            continue
        if (expected := brute_force(y, scores, whole, rule)) is None:
            with pytest.raises(ValueError, match="No threshold meets"):
                result.at(**rule)
            continue
        chosen = result.at(**rule)
        assert chosen.threshold == expected, rule
        assert chosen.chosen_by
        assert chosen.slices["tp"].sum() == pytest.approx(chosen.confusion_matrix[1, 1])
        if "top" not in rule:
            assert metrics.best_threshold(y, scores, sample_weight=weights, **rule).threshold == expected


def test_a_rule_on_bins_chooses_a_threshold_that_they_can_answer():
    rng = np.random.default_rng(0)
    y = rng.random(2000) < (scores := rng.random(2000))
    chosen = evaluate(y, scores, max_bins=64, by=y.cumsum() % 3).at(max_fpr=0.1)
    assert chosen.specificity >= 0.9
    assert_allclose(chosen.confusion_matrix, evaluate(y, scores, threshold=chosen.threshold).confusion_matrix)


def test_rules_that_contradict_each_other_are_refused():
    result = evaluate([0, 1], [0.2, 0.7])
    assert result.at(0.1, youden=np.False_).chosen_by is None
    for arguments in ({"threshold": 0.5, "top": 1}, {"top": 1, "max_fpr": 0.1}):
        with pytest.raises(ValueError, match="not both"):
            result.at(**arguments)
    with pytest.raises(ValueError, match="per_class"):
        evaluate(np.eye(2), np.eye(2)).at(max_fpr=0.1)


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_calibration_of_counts_and_logits_is_that_of_the_rows(either_path, strategy):
    rng = np.random.default_rng(0)
    scores, counts = rng.random(300), rng.integers(0, 4, 300)
    y = rng.random(300) < scores
    repeated = y.repeat(counts), scores.repeat(counts)
    expected = calibration_curve(*repeated, n_bins=6, strategy=strategy)
    band = evaluate(*repeated).calibration_band(6, strategy)
    assert (band[0] < expected[0]).all()
    assert (expected[0] < band[1]).all()
    for options in ({"y_score": scores}, {"y_score": logit(scores), "score_type": "logit"}):
        result = evaluate(y, **options, counts=counts)
        assert_allclose(result.calibration_curve(6, strategy), expected)
        assert_allclose(result.calibration_band(6, strategy), band)


def test_the_band_is_the_interval_of_each_bins_rate():
    rng = np.random.default_rng(0)
    scores, extras = rng.random(300), {"groups": rng.integers(0, 40, 300)}
    y = rng.random(300) < scores
    slices = evaluate(y, scores, by=np.ceil(4 * scores), **extras).slices
    expected = slices["observed_rate_low"], slices["observed_rate_high"]
    assert_allclose(evaluate(y, scores, **extras).calibration_band(4), expected)
