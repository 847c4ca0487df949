import itertools
import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit
from sklearn import metrics as reference
from sklearn.exceptions import UndefinedMetricWarning

import fastml
import fastml.dask as fd
from fastml.dask import _exchange, _plan, _ranking
from tests.dask.spread import array, assert_same, frame, scored

Y, SCORES, WEIGHTS = scored()
N = len(Y)
RNG = np.random.default_rng(1)
KINDS = {
    "distinct": SCORES,
    "ties": SCORES.round(1),
    "half are one value": np.where(RNG.random(N) < 0.5, 0.5, SCORES),
    "constant": np.full(N, 0.25),
    "sorted": np.sort(SCORES),
    "both signs and zeros": np.where(abs(SCORES - 0.5) < 0.2, (SCORES - 0.5) * 0.0, SCORES - 0.5),
    "float32": SCORES.astype(np.float32),
    "float16": SCORES.astype(np.float16),
    "big-endian": SCORES.astype(">f8"),
    "big integers": (SCORES * 3000).astype(np.int64) + 2**60,
    "the extreme integers": np.where(SCORES > 0.6, 2**63 - 1, np.where(SCORES < 0.3, -(2**63), Y)),
    "booleans": SCORES > 0.5,
}
# One slice with most of the rows, between many small ones.
SLICES = np.where(RNG.random(N) < 0.6, 20, RNG.integers(0, 40, N))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_equals_the_evaluation_in_memory(kind, weighted):
    scores, weights = KINDS[kind], WEIGHTS if weighted else None
    spread = {"sample_weight": array(weights) if weighted else None, "by": array(SLICES)}
    ours = fd.evaluate(array(Y), array(scores), cost_fn=2, **spread)
    assert_same(ours, fastml.evaluate(Y, scores, cost_fn=2, sample_weight=weights, by=SLICES))


@pytest.mark.parametrize("weights", [None, WEIGHTS, WEIGHTS * 1e200, WEIGHTS - 0.1])
def test_areas_equal_scikit_learns(weights):
    scores, spread = KINDS["half are one value"], None if weights is None else array(weights)
    plain = None if weights is None else weights / weights.max()
    auc = fd.roc_auc_score(array(Y), array(scores), sample_weight=spread)
    precision = fd.average_precision_score(array(Y), array(scores), sample_weight=spread)
    library = reference if weights is None or weights.min() >= 0 else fastml.metrics
    assert auc == pytest.approx(library.roc_auc_score(Y, scores, sample_weight=plain), rel=1e-12)
    assert precision == pytest.approx(
        library.average_precision_score(Y, scores, sample_weight=plain), rel=1e-12
    )


def test_ten_rows_worked_by_hand():
    y = array([1, 1, -1, 1, 1, -1, -1, 1, -1, -1])
    scores = array([0.99, 0.98, 0.72, 0.70, 0.65, 0.51, 0.39, 0.24, 0.11, 0.01])
    assert fd.roc_auc_score(y, scores) == 0.8
    for costs, expected in [({}, (0.65, 2)), ({"cost_fn": 5}, (0.24, 3)), ({"cost_fp": 5}, (0.98, 3))]:
        result = fd.evaluate(y, scores, **costs)
        assert (result.best_threshold, result.best_cost) == expected


def test_frames_with_text_labels_and_several_keys():
    table = pd.DataFrame(
        {
            "y": np.where(np.sort(Y), "spam", "ham"),  # most partitions have one class
            "score": pd.array(SCORES, "Float64"),
            "country": pd.Categorical(RNG.choice(["se", "br", "in"], N)),
            "age": pd.array(np.where(SLICES == 3, None, SLICES // 10), "Int64"),
        },
        index=RNG.permutation(N),
    )
    spread = frame(table)
    for pick in (
        lambda rows: rows[["country", "age"]],
        lambda rows: [rows.age, rows.country],
        lambda rows: {"where": rows.country},
    ):
        ours = fd.evaluate(spread.y, spread.score, pos_label="spam", by=pick(spread))
        assert_same(ours, fastml.evaluate(table.y, table.score, pos_label="spam", by=pick(table)))
    assert fd.roc_auc_score(spread.y, spread.score) == fastml.metrics.roc_auc_score(table.y, table.score)


@pytest.mark.parametrize("weightless", [SLICES == 20, SLICES == 3, SCORES > 0.7, SCORES < 0.3])
def test_slices_and_ranges_without_weight(weightless):
    weights = np.where(weightless, 0, WEIGHTS)
    ours = fd.evaluate(array(Y), array(SCORES), sample_weight=array(weights), by=array(SLICES))
    assert_same(ours, fastml.evaluate(Y, SCORES, sample_weight=weights, by=SLICES))


def test_a_perfect_model_has_no_errors_from_rounding():
    result = fd.evaluate(array(SCORES >= 0.5), array(SCORES), sample_weight=array(WEIGHTS))
    assert (result.roc_auc, result.recall, result.specificity, result.expected_cost) == (1, 1, 1, 0)
    assert result.best_cost == 0


@pytest.mark.parametrize("kind", ["distinct", "sorted", "half are one value", "constant"])
@pytest.mark.parametrize("fan_out", [128, 3])
def test_no_task_holds_many_of_the_rows(kind, fan_out, monkeypatch):
    held = []

    def joined(sources, join=_exchange.joined):
        held.append(sum(len(piece.truth) for source in sources if source for piece in source.pieces))
        return join(sources)

    monkeypatch.setattr(_exchange, "joined", joined)
    monkeypatch.setattr(_ranking, "joined", joined)
    monkeypatch.setattr(_exchange, "FAN_OUT", fan_out)
    monkeypatch.setattr(_plan, "RANGE_ROWS", N // 12)
    y, scores, slices = (da.from_array(values, N // 40) for values in (Y, KINDS[kind], SLICES))
    assert_same(fd.evaluate(y, scores, by=slices), fastml.evaluate(Y, KINDS[kind], by=SLICES))
    assert max(held) < N / 4


def test_max_bins_is_one_pass_that_bounds_the_auc():
    reads = []
    scores = array(SCORES).map_blocks(lambda block: reads.append(len(block)) or block, meta=SCORES[:0])
    ours = fd.evaluate(array(Y), scores, sample_weight=array(WEIGHTS), by=array(SLICES), max_bins=64)
    streamed = fastml.Evaluator(max_bins=64).update(Y, SCORES, sample_weight=WEIGHTS, by=SLICES).result()
    assert_same(ours, streamed)
    low, high = ours.roc_auc_bounds
    assert low < reference.roc_auc_score(Y, SCORES, sample_weight=WEIGHTS) < high
    assert sum(reads) == N
    assert len(ours.roc_curve()[0]) <= 65


def test_the_result_prints_draws_and_pickles():
    result = fd.evaluate(array(Y), array(SCORES), by=array(SLICES))
    restored = pickle.loads(pickle.dumps(result))
    assert repr(restored) == repr(fastml.evaluate(Y, SCORES, by=SLICES))
    assert_array_equal(restored.roc_curve(), result.roc_curve())
    assert restored.plot(Figure()).axes
    assert f"{result.roc_auc:.3f}"[:-1] in restored.to_html()
    with pytest.raises(ValueError, match="with that threshold"):
        result.at(0.3)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_every_point_of_a_curve_is_exact(kind, weighted):
    scores, weights = KINDS[kind], WEIGHTS if weighted else None
    ours = fd.evaluate(array(Y), array(scores), sample_weight=array(weights) if weighted else None)
    points = np.array(ours.roc_curve(drop_intermediate=False)[:2]).T
    full = np.array(fastml.metrics.roc_curve(Y, scores, sample_weight=weights, drop_intermediate=False)[:2]).T
    nearest = full.sum(axis=1).searchsorted(points.sum(axis=1) - 1e-9)
    assert_allclose(points, full[nearest], atol=1e-9)
    assert np.trapezoid(points[:, 1], points[:, 0]) == pytest.approx(ours.roc_auc, abs=1e-5)


@pytest.mark.parametrize("score_type", ["probability", "logit"])
def test_the_curves_of_many_rows_are_thin_and_close(score_type):
    y, scores, weights = scored(200_000)
    scores = logit(scores) if score_type == "logit" else scores
    ours = fd.evaluate(array(y), array(scores), sample_weight=array(weights), score_type=score_type)
    exact = fastml.evaluate(y, scores, sample_weight=weights, score_type=score_type)
    (*thin, thresholds), (*full, all_thresholds) = (
        ours.precision_recall_curve(),
        exact.precision_recall_curve(),
    )
    assert len(thresholds) < len(y) / 8
    assert_allclose(np.array(thin)[:, :-1], np.array(full)[:, all_thresholds.searchsorted(thresholds)])
    assert np.abs(np.diff(thin[1])).max() < 0.0011
    assert_allclose(ours.calibration_band(), exact.calibration_band())
    for options in ({}, {"n_bins": 7}, {"strategy": "quantile"}):
        assert_allclose(ours.calibration_curve(**options), exact.calibration_curve(**options), atol=2e-3)


def test_the_areas_do_not_pay_for_curves(monkeypatch):
    monkeypatch.delattr(_ranking, "thinned")
    assert fd.roc_auc_score(array(Y), array(SCORES)) == fastml.metrics.roc_auc_score(Y, SCORES)


def test_groups_gather_the_rows():
    groups = np.arange(N) % 301
    ours = fd.evaluate(array(Y), array(SCORES), groups=array(groups), by=array(SLICES))
    assert_same(ours.at(0.3), fastml.evaluate(Y, SCORES, groups=groups, by=SLICES, threshold=0.3))
    with pytest.raises(ValueError, match="groups needs every row"):
        fd.evaluate(array(Y), array(SCORES), groups=array(groups), max_bins=64)


def test_a_source_that_changes_between_passes_is_refused():
    passes = itertools.count()
    keys = da.from_array(SLICES, N).map_blocks(lambda block: block + next(passes), meta=SLICES[:0])
    with pytest.raises(ValueError, match="computed again"):
        fd.evaluate(da.from_array(Y, N), da.from_array(SCORES, N), by=keys)


def test_one_class():
    zeros = array(np.zeros(N, int))
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(fd.roc_auc_score(zeros, array(SCORES)))
    with pytest.warns(UndefinedMetricWarning):
        assert fd.evaluate(zeros, array(SCORES)).accuracy == np.mean(SCORES < 0.5)
    with pytest.warns(UserWarning, match="No positive"):
        assert fd.average_precision_score(zeros, array(SCORES)) == 0


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"y_score": np.where(np.arange(N) == 3004, np.nan, SCORES)}, r"NaN .* at row 4\.\n.* partition 6"),
        ({"y_score": np.c_[SCORES, SCORES, SCORES]}, "3 columns"),
        ({"y_true": np.where(np.arange(N) < N // 2, Y, 2)}, "3 classes|pos_label"),
        ({"y_true": np.where(np.arange(N) < N // 2, 0, -1)}, "pos_label"),
        ({"sample_weight": np.zeros(N)}, "zero on every row"),
        ({"sample_weight": WEIGHTS - 0.1}, "negative"),
        ({"sample_weight": WEIGHTS * 1e200}, "limits"),
    ],
)
def test_bad_input_is_refused(changed, message):
    arguments = {"y_true": Y, "y_score": SCORES} | changed
    with pytest.raises(ValueError, match=message):
        fd.evaluate(**{name: array(values) for name, values in arguments.items()})
