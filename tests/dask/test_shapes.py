"""Every shape of classification, under combined options, against the same rows in memory."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit, softmax

import fastml
import fastml.dask as fd
from fastml.dask import _plan, _ranking
from tests.dask.spread import array, assert_same, frame

N = 1400
AREAS = ("roc_auc", "average_precision")
RATES = ("accuracy", "error_rate", "precision", "recall", "specificity", "npv", "f1", "iou", "mcc", "lift")
# The means whose intervals need to know how the classes' errors go together.
CONSERVATIVE = {"classes": AREAS, "labels": AREAS + RATES}


def problem(shape, score_type, rng):
    """Labels in sorted order, so that partitions lack classes, and scores."""
    width = {"vector": 2, "two columns": 2, "classes": 4, "labels": 3}[shape]
    y = np.sort(rng.integers(0, width, N))
    truth = rng.random((N, width)) < 0.3 if shape == "labels" else np.eye(width)[y]
    logits = (rng.normal(size=(N, width)) + truth).round(rng.choice([1, 9]))
    if score_type == "probability":
        logits = expit(logits) if shape == "labels" else softmax(logits, axis=1)
    scores = logits.astype(rng.choice(["f4", "f8"]))
    return truth if shape == "labels" else y, scores[:, 1] if shape == "vector" else scores


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("shape", ["vector", "two columns", "classes", "labels"])
def test_combined_options(shape, seed, monkeypatch):
    rng = np.random.default_rng([seed, len(shape)])
    options = {"score_type": ["probability", "logit", "rank"][seed % 3], "cost_fn": rng.choice([1, 3])}
    options["max_bins"] = 32 if seed >= 6 else None
    y, scores = problem(shape, options["score_type"], rng)
    extras = {
        "sample_weight": rng.random(N) * (rng.random(N) > 0.1),
        "counts": rng.integers(0, 4, N),
        "by": np.where(rng.random(N) < 0.7, 2, rng.integers(0, 4, N)),
    }
    extras = {name: column for name, column in extras.items() if rng.random() < 0.6}
    if shape != "labels" and rng.random() < 0.5:
        ignored = (rng.random(N) < 0.1) | (np.arange(N) < N // 7)  # some whole partitions
        y, options["ignore_label"] = np.where(ignored, 255, y), 255
    if shape != "classes" and rng.random() < 0.5:
        options["threshold"] = 0.3
    monkeypatch.setattr(_plan, "RANGE_ROWS", rng.choice([N // 5, 2 * N]))
    monkeypatch.setattr(_ranking, "EXCHANGE_ENTRIES", int(rng.choice([1, 3 * N, 9 * N])))

    spread = {name: array(column) for name, column in extras.items()}
    ours = pickle.loads(pickle.dumps(fd.evaluate(array(y), array(scores), **spread, **options)))
    expected = fastml.evaluate(y, scores, **extras, **options)
    assert_same(ours, expected, conservative=CONSERVATIVE.get(shape, ()))
    if shape == "classes":
        assert ours.top_k_accuracy(2) == pytest.approx(expected.top_k_accuracy(2))


@pytest.mark.parametrize("max_bins", [None, 32])
def test_score_frames_are_read_by_name_or_by_labels(max_bins):
    y, scores = problem("classes", "probability", np.random.default_rng(0))
    names = np.array(["dog", "ant", "cat", "bee"])
    table = pd.DataFrame(scores, columns=names).assign(y=names[y])
    rows, expected = frame(table), fastml.evaluate(table.y, table[names], max_bins=max_bins)
    assert_same(fd.evaluate(rows.y, rows[list(names)], max_bins=max_bins), expected, conservative=AREAS)
    ours = fd.evaluate(rows.y, array(scores), labels=names, max_bins=max_bins)
    assert_same(ours, fastml.evaluate(table.y, scores, labels=names, max_bins=max_bins), conservative=AREAS)
    in_order = fd.evaluate(rows.y, array(scores[:, names.argsort()]), max_bins=max_bins)
    assert (in_order.labels, in_order.roc_auc) == (sorted(names), pytest.approx(expected.roc_auc))


@pytest.mark.parametrize("class_axis", [None, 0, 1, -1])
def test_masks(class_axis):
    rng = np.random.default_rng(0)
    y = rng.choice([0, 1, 255] if class_axis is None else [0, 1, 2, 255], (9, 6, 5))
    scores = softmax(rng.normal(size=(3, *y.shape)), axis=0)
    scores = scores[0] if class_axis is None else np.moveaxis(scores, 0, class_axis)
    by, options = np.arange(9) % 2, {"class_axis": class_axis, "ignore_label": 255}
    ours = fd.evaluate(da.from_array(y, 4), da.from_array(scores, 2), by=da.from_array(by, 5), **options)
    assert_same(ours, fastml.evaluate(y, scores, by=by, **options), conservative=AREAS)


@pytest.mark.parametrize("shape", ["classes", "labels"])
def test_each_class_has_its_curves(shape):
    y, scores = problem(shape, "probability", np.random.default_rng(1))
    ours, expected = fd.evaluate(array(y), array(scores)), fastml.evaluate(y, scores)
    for label, (fpr, tpr, _) in ours.roc_curve().items():
        assert np.trapezoid(tpr, fpr) == pytest.approx(expected.per_class[label].roc_auc, abs=1e-4)
        found, wanted = (each.per_class[label].calibration_curve() for each in (ours, expected))
        np.testing.assert_allclose(found, wanted, atol=1e-3)
    assert ours.plot(Figure()).axes


@pytest.mark.parametrize(("entries", "n_passes"), [(4 * N, 2), (2 * N, 3)])
def test_classes_share_an_exchange(entries, n_passes, monkeypatch):
    monkeypatch.setattr(_ranking, "EXCHANGE_ENTRIES", entries)
    (y, scores), reads = problem("classes", "probability", np.random.default_rng(0)), []
    fd.evaluate(
        array(y).map_blocks(lambda block: reads.append(len(block)) or block, meta=y[:0]), array(scores)
    )
    assert sum(reads) == n_passes * N
