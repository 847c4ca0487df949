"""The differences of a comparison, and the gate that rests on them."""

import json
import pickle

import numpy as np
import pytest

import fastml

rng = np.random.default_rng(0)
N_ROWS = 3000
y, site = rng.integers(2, size=N_ROWS), np.array(["north", "south", "west"])[rng.integers(3, size=N_ROWS)]
margin = 2 * y - 1 + rng.normal(size=N_ROWS)
old = 1 / (1 + np.exp(-2 * margin))
new = np.where(site == "south", rng.random(N_ROWS), old)  # broken in one place
METRICS = ["roc_auc", "average_precision", "log_loss", "brier_score", "accuracy", "expected_cost"]


def compare(**options):
    return fastml.compare(y, {"old": old, "new": new}, **options)


@pytest.mark.parametrize("baseline", ["old", "new"])
def test_a_difference_is_the_model_less_the_baseline(baseline):
    extras = {"by": {"site": site}, "sample_weight": 1 + y, "groups": np.arange(N_ROWS) // 3}
    comparison, model = compare(baseline=baseline, **extras), {"old": "new", "new": "old"}[baseline]
    alone = {name: fastml.evaluate(y, scores, **extras) for name, scores in (("old", old), ("new", new))}
    assert comparison.pairs["difference"][0] > 0  # read first, so that one direction is its mirror
    overall, sliced = comparison.differences, comparison.slice_differences
    assert list(sliced) == ["model", "metric", "site", "difference", "low", "high", "pvalue"]
    assert overall["metric"].tolist() == METRICS and set(overall["model"]) == {model}
    for i, name in enumerate(METRICS):
        expected = getattr(alone[model], name) - getattr(alone[baseline], name)
        assert overall["low"][i] < overall["difference"][i] == pytest.approx(expected)
        assert overall["difference"][i] < overall["high"][i]
        expected = alone[model].slices[name] - alone[baseline].slices[name]
        assert sliced["difference"][sliced["metric"] == name] == pytest.approx(expected, abs=1e-9)


def test_regressions_name_the_place_and_respect_margins():
    comparison = compare(by={"site": site})
    found = comparison.regressions()
    assert {(each["metric"], str(each["slice"])) for each in found} == {
        (name, str(place)) for name in METRICS for place in (None, {"site": "south"})
    }
    assert [each["pvalue"] for each in found] == sorted(each["pvalue"] for each in found)
    assert [each["slice"] for each in comparison.regressions(roc_auc=0.25)] == [{"site": "south"}]
    assert comparison.regressions(roc_auc=0.6, log_loss=2) == []
    assert compare(by=site, baseline="new").regressions() == []


def test_a_metric_may_go_by_any_of_its_names():
    comparison = compare()
    found = comparison.regressions(roc_auc_score=0.01, brier_score_loss=0)
    assert len(found) == 2 and found == comparison.regressions(roc_auc=0.01, brier_score=0)


@pytest.mark.parametrize(
    ("margins", "message"),
    [
        ({"roc_acu": 0}, "roc_acu"),
        ({"f1": 0}, "f1"),
        ({"neg_log_loss": 0}, "neg_log_loss"),
        ({"roc_auc": -0.1}, "roc_auc"),
        ({"roc_auc": np.nan}, "roc_auc"),
        ({"roc_auc": 0, "roc_auc_score": 1}, "two margins"),
        ({"log_loss": 0}, "'margin' has no log_loss"),
        ({"accuracy": 0}, "needs a threshold"),
    ],
)
def test_a_gate_that_cannot_be_checked_is_an_error(margins, message):
    with pytest.raises(ValueError, match=message):
        fastml.compare(y, {"old": old, "margin": margin}).regressions(**margins)


def test_a_gate_on_an_undefined_metric_is_an_error():
    with pytest.warns(UserWarning, match="class"):
        comparison = fastml.compare(0 * y, {"old": old, "new": new})
    with pytest.raises(ValueError, match="undefined"):
        comparison.regressions(roc_auc=0)
    assert json.dumps(comparison.to_dict(), allow_nan=False)


def test_keys_never_hide_another_column():
    comparison = compare(by={"model": site, "key_model": y * 0, "low": y * 0 + 7})
    table = comparison.slice_differences
    assert set(table["model"]) == {"new"} and set(table["key_key_model"]) == set(site)
    assert set(table["key_model"]) == {0} and set(table["key_low"]) == {7}
    places = [each["slice"] for each in comparison.regressions(roc_auc=0.25)]
    assert places == [{"model": "south", "key_model": 0, "low": 7}]


@pytest.mark.parametrize("multilabel", [False, True])
def test_several_classes_or_labels(multilabel):
    logits = np.random.default_rng(1).normal(size=(2, N_ROWS, 4))
    truth = logits[0] + logits[1] > 0 if multilabel else (logits[0] + logits[1]).argmax(axis=1)
    models = {"old": logits[0], "new": logits[0][::-1]}
    comparison = fastml.compare(truth, models, score_type="logit", by=site)
    table = comparison.differences
    expected = [getattr(comparison["new"], m) - getattr(comparison["old"], m) for m in table["metric"]]
    assert table["difference"] == pytest.approx(expected)
    assert len(comparison.regressions(roc_auc_ovr=0.1)) == 4
    assert json.dumps(comparison.to_dict(), allow_nan=False)
    with pytest.raises(ValueError, match="needs two classes"):
        comparison.regressions(expected_cost=0)


def test_any_names_and_keys_give_strict_json():
    days = np.datetime64("2026-03-01") + np.arange(N_ROWS) % 2
    by = {"day": days, "size": np.where(site == "west", np.nan, 1.0)}
    comparison = fastml.compare(y, {("tree", 1): old, np.int64(2): new}, by=by)
    found = json.loads(json.dumps(comparison.to_dict(), allow_nan=False))
    assert len(found["slice_differences"]["day"]) == 4 * len(METRICS) and found["ranking"][1] == 2


def test_many_models_are_set_against_the_baseline_alone():
    comparison = fastml.compare(y[:200], {i: np.roll(margin[:200], i) for i in range(200)})
    assert not comparison._tested
    assert len(str(comparison).splitlines()) < 80 and comparison.regressions()
    assert len(comparison.differences["model"]) == len(comparison._tested) == 2 * 199


def test_a_pickle_holds_the_rows_once_and_keeps_them_paired():
    comparison = compare(by=site, groups=np.arange(N_ROWS) % 500, baseline="new")
    loaded = pickle.loads(pickle.dumps(comparison))
    assert loaded["old"]._whole.sample is loaded["new"]._whole.sample
    assert loaded.to_dict() == comparison.to_dict() == pickle.loads(pickle.dumps(loaded)).to_dict()
    assert pickle.loads(pickle.dumps(loaded["new"])).roc_auc == comparison["new"].roc_auc
