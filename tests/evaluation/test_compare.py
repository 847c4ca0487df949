import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from fastml import compare, metrics
from tests import naive


@pytest.fixture
def models():
    rng = np.random.default_rng(0)
    y, best = naive.binormal(rng, 120, 80, 1.5)
    noisy = {
        "fair": best + rng.normal(size=200),
        "best": best,
        "poor": (best + 3 * rng.normal(size=200)).round(),
    }
    return y, noisy


def test_delong_equals_the_textbook(either_path, models):
    y, scores = models
    covariance = naive.delong_covariance(y, scores["best"], scores["poor"])
    error = np.sqrt([1, -1] @ covariance @ [1, -1])
    lead = float(naive.auc(y, scores["best"]) - naive.auc(y, scores["poor"]))
    result = metrics.delong_test(y, scores["best"], scores["poor"])
    assert_allclose(result[:3], [lead / error, 2 * stats.norm.sf(lead / error), lead])
    assert_allclose(result[3:5], stats.norm.interval(0.95, lead, error))
    assert_allclose(metrics.delong_test(y, scores["best"], scores["poor"], sample_weight=[7] * 200), result)
    assert metrics.delong_test(y, scores["best"], 2 * scores["best"])[:2] == (0, 1)


def test_repeating_rows_within_groups_adds_no_evidence(models):
    y, scores = models
    alone = metrics.delong_test(y, scores["best"], scores["fair"])
    repeated = [np.repeat(array, 5) for array in (y, scores["best"], scores["fair"], np.arange(200))]
    assert_allclose(
        metrics.delong_test(*repeated[:3], groups=repeated[3]).statistic, alone.statistic, rtol=0.01
    )
    guesses = [repeated[0], repeated[1] > 0.7, repeated[2] > 0.7]
    once = metrics.mcnemar_test(*(array[::5] for array in guesses), exact=False)
    assert_allclose(metrics.mcnemar_test(*guesses, groups=repeated[3], exact=False), once)
    exact = metrics.mcnemar_test(*(array[::5] for array in guesses))
    assert_allclose(metrics.mcnemar_test(*guesses, groups=repeated[3]), exact, rtol=0.05)


def test_mcnemar():
    y, a, b = ["x"] * 30, ["x"] * 22 + ["y"] * 8, ["y"] * 12 + ["x"] * 13 + ["z"] * 5
    assert_allclose(metrics.mcnemar_test(y, a, b), [81 / 15, stats.binomtest(3, 15).pvalue])
    assert_allclose(metrics.mcnemar_test(y, a, b, exact=False).pvalue, stats.chi2.sf(81 / 15, 1))
    assert metrics.mcnemar_test(y, a, a) == (0, 1)


@pytest.mark.parametrize(
    "options", [{}, {"groups": np.arange(200) % 50, "sample_weight": np.arange(200) % 3}]
)
def test_compare(models, options):
    y, scores = models
    result = compare(y, pd.DataFrame(scores), threshold={"best": 0.7, "fair": 0.8}, **options)
    assert result.ranking == ["best", "fair", "poor"]
    pairs = pd.DataFrame(result.pairs)
    alone = [metrics.delong_test(y, scores[a], scores[b], **options) for a, b in zip(pairs.a, pairs.b)]
    assert_allclose(pairs[["delong_unadjusted", "difference", "low", "high"]], [test[1:5] for test in alone])
    ordered = pairs.sort_values("delong_unadjusted")
    assert_allclose(ordered.delong_pvalue, np.maximum.accumulate(ordered.delong_unadjusted * [3, 2, 1]))
    decided = metrics.mcnemar_test(y, scores["best"] >= 0.7, scores["fair"] >= 0.8, **options).pvalue
    assert_allclose(pairs.mcnemar_pvalue, [decided, np.nan, np.nan])
    assert "best vs poor" in str(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["ranking"] == result.ranking


def test_errors_name_the_model():
    with pytest.raises(ValueError, match=r"scores\['b'\] contains NaN"):
        compare([0, 1], {"a": [0, 1], "b": [0, np.nan]})
    with pytest.raises(ValueError, match="two or more"):
        compare([0, 1], {"a": [0, 1]})
