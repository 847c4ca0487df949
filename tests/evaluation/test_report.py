import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from fastml import compare, evaluate
from fastml._runtime.report import amount, cutoff, share, strict_json
from fastml.evaluation._display.weak_spots import lowest, weak_slices

SCREEN = 50


def calibrated(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    scores = expit(2 * rng.normal(size=n_rows) - 1)
    return rng.random(n_rows) < scores, scores


def words(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (cutoff, 1 / 6, "0.1667"),
        (cutoff, 0.9999987, "0.999999"),
        (cutoff, 2**60 + 1, "1152921504606846977"),
        (cutoff, np.inf, "inf"),
        (share, 0.9999987, "0.9999987"),
        (amount, 12_345_678.9, "12,345,679"),
    ],
)
def test_rounding_does_not_mislead(show, value, text):
    assert show(value) == text


def test_slice_keys_are_readable_and_stay_on_one_line():
    days = np.array(["2024-05-01"] * 4, "M8[ns]")
    result = evaluate([0, 1, 0, 1], [1, 2, 3, 4], by={"<day>": days, "site": ["a\nb", "a\nb", "", ""]})
    report = " ".join(str(result).split())
    assert "2024-05-01 'a\\nb' 2 1.0000" in report
    assert "2024-05-01 '' 2 1.0000" in report
    assert "&lt;day&gt;</th>" in result._repr_html_()


def test_a_tiny_pvalue_is_not_shown_as_zero():
    y = np.arange(400) % 2
    result = compare(y, {"good": y, "poor": np.arange(400)})
    assert "<0.0001" in str(result)
    assert "&lt;0.0001" in result._repr_html_()


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.array([[0.5, np.nan], [-np.inf, 2]], np.float32), [[0.5, None], [None, 2.0]]),
        (np.float64("nan"), None),
        (np.longdouble(1.5), 1.5),
        (np.array(["a", None, np.nan, np.int8(1), b"x"], object), ["a", None, None, 1, "b'x'"]),
        (np.array(["2024-05-01"], "M8[D]"), ["2024-05-01"]),
        ({"a": (np.True_, 1)}, {"a": [True, 1]}),
    ],
)
def test_strict_json(value, expected):
    assert json.dumps(strict_json(value), allow_nan=False) == json.dumps(expected)


def test_the_lowest_are_in_a_stable_order():
    values = np.random.default_rng(0).choice([1, 2, 3, np.nan], 40)
    for most in (0, 1, 15, 39, 50):
        assert lowest(values, most).tolist() == values.argsort(kind="stable")[:most].tolist()


def test_the_report_says_how_the_rows_were_read():
    y, scores = calibrated(4000)
    plain = evaluate(y, scores)
    assert "Scores are read as probabilities. Ranking" in words(plain)
    assert "in total, at 1 per FP" in words(plain)
    assert "chosen on these rows by max_fpr=0.01" in words(plain.at(max_fpr=0.01))
    assert "plainly not calibrated" in words(evaluate(y, scores**3))
    assert "read as logits" in words(evaluate(y, scores, score_type="logit"))
    assert "sampling weights" in words(evaluate(y, scores, sample_weight=scores))
    counted = words(evaluate(y, scores, counts=np.full(4000, 2)))
    assert "identical observations" in counted and "sampling weights" not in counted
    table = pd.DataFrame({"y": [0, 1, 1], "s": [0.2, None, 0.7]})
    assert "Dropped 1 row with" in words(evaluate("y", "s", data=table, drop_missing=True))
    assert "leave out 1 class with no rows" in words(evaluate([0, 1, 0], np.eye(3), labels=[0, 1, 2]))


def test_slices_that_are_surely_worse_come_before_tiny_ones():
    y, scores = calibrated(20_000)
    by = np.array([f"large{i}" for i in range(10)] * 2000, object)
    scores[by == "large3"] = np.random.default_rng(1).permutation(scores[by == "large3"])
    scores[by == "large5"] **= 6  # the same ranking
    y[:60], scores[:60], by[:60] = [0, 1] * 30, [0.6, 0.4] * 30, [f"tiny{i // 2}" for i in range(60)]
    report = str(evaluate(y, scores, by=by))
    listed = {line.split()[0]: line for line in report.split("worse by\n")[1].splitlines()}
    assert "2 slices are surely worse" in report
    assert listed.keys() == {"large3", "large5"}
    assert listed["large3"].endswith("  ROC AUC, log loss") and listed["large5"].endswith("  log loss")


@pytest.mark.parametrize(("n_rows", "n_slices"), [(2000, 2), (4000, 40), (10_000, 1000)])
def test_equal_slices_seldom_stand_out(n_rows, n_slices):
    by = np.arange(n_rows) % n_slices
    results = [evaluate(*calibrated(n_rows, seed), by=by) for seed in range(100)]
    assert sum(weak_slices(result, 1).surely.any() for result in results) <= 6
    assert "No slice is surely worse" in str(results[0])


def test_many_classes_print_the_weakest_and_the_most_confused():
    y = np.arange(3000) % 300
    logits = 5 * np.eye(300)[np.where(y == 17, 42, y)]
    logits[y == 17, 17] = -1
    result = evaluate(y, softmax(logits, axis=1))
    assert "of the class 17 42 10 100.0% The 10 weakest classes" in words(result)
    assert "IoU 17 10 0." in words(result)
    assert f"top-5 accuracy {result.top_k_accuracy(5):.4f}" in words(result)
    assert len(str(result).splitlines()) <= SCREEN


def test_labels_print_macro_and_micro_means():
    y, scores = (column.reshape(-1, 40) for column in calibrated(8000))
    result = evaluate(y, scores)
    assert f"F1 {result.f1:.4f} {result.micro_f1:.4f}" in words(result)
    assert "The 10 weakest labels" in words(result)


def test_a_comparison_prints_signed_differences_and_worse_slices():
    y, scores = calibrated(6000)
    by = np.array(["north", "south", "west"] * 2000)
    result = compare(y, {"old": scores, "new": np.where(by == "west", 1 - scores, scores)}, by={"region": by})
    assert f"new ROC AUC {result['new'].roc_auc - result['old'].roc_auc:.4f} (-0." in words(result)
    assert "The scores of new are plainly not calibrated." in words(result)
    assert "west new ROC AUC -0." in words(result)
    assert "north" not in words(result)


def test_many_models_print_a_screen_and_run_only_its_tests():
    y, scores = calibrated(300)
    noise = np.random.default_rng(1).normal(size=(200, 300))
    result = compare(y, {f"m{i}": scores + noise[i] / (i + 1) for i in range(200)})
    assert len(str(result).splitlines()) <= SCREEN
    assert "190 more models" in words(result) and " m0 0." in words(result)
    assert len(result._tested) == 9
