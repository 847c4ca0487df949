"""Every route of the ranking ends in the same sums, and a misleading sample changes only the route."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics as reference

import fastml
from fastml._primitives.arrays.grid import Grid
from fastml._primitives.arrays.partition import partition, sort_by_code
from fastml._primitives.arrays.runs import Runs
from fastml._primitives.arrays.take import sample_positions
from fastml._primitives.ranking import by_lookup, ranking
from fastml._primitives.ranking.by_lookup import Candidates
from fastml._primitives.ranking.ranking import rank
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.sums import SUMS, Costs, average_precision_of, roc_auc_of
from fastml._runtime.arrays import frozen
from fastml.metrics import average_precision_score, roc_auc_score, roc_curve
from tests import naive

COSTS = Costs(1.0, 3.0)


def ranked(route, rows, monkeypatch, place):
    with monkeypatch.context() as patch:
        if route != "small":
            patch.setattr(ranking, "LARGE_RUN", 1)
            keys = rows.keying.keys(rows.scores)
            found = {
                "rare": Candidates(*np.unique(keys[rows.positives()], return_counts=True)),
                "tied": Candidates(np.unique(keys), None),
            }
            patch.setattr(ranking, "few_pivots", lambda rows: found.get(route))
        if route == "windows":
            patch.setattr(ranking, "_FRUGAL_FROM", 1)
        return rank(rows, costs=COSTS, place=place)


@pytest.mark.parametrize(
    ("route", "place"), [*product(["rare", "tied", "ranges"], [False, True]), ("windows", False)]
)
@given(naive.scored(max_rows=300))
def test_routes_agree(route, place, monkeypatch, case):
    y, scores, weights = case
    rows = Rows(y, 1, scores, weights)
    found, expected = (ranked(each, rows, monkeypatch, place) for each in (route, "small"))
    assert roc_auc_of(found.sums) == pytest.approx(float(naive.auc(y, scores, weights)))
    for name in SUMS.names:
        assert_allclose(found.sums[name], expected.sums[name], rtol=1e-12, atol=1e-12, err_msg=name)
    assert_allclose(*(each.placed.influence[each.placed.steps] for each in (found, expected)), atol=1e-12)
    assert_allclose(found.profile.weights.sum(axis=0), found.sums["weight"][0])


@given(naive.scored(naive.PLAIN_KINDS, max_rows=12))
def test_influences_are_derivatives_by_the_weights(case):
    y, scores, _ = case

    def areas(weights):
        sums = rank(Rows(y, 1, scores, weights)).sums
        return np.concatenate([roc_auc_of(sums), average_precision_of(sums)])

    weights = np.linspace(1, 2, len(y))
    placed = rank(Rows(y, 1, scores, weights), costs=COSTS, place=True).placed
    slopes = [(areas(weights + step) - areas(weights - step)) / 2e-6 for step in 1e-6 * np.eye(len(y))]
    assert_allclose(placed.influence[placed.steps], slopes, atol=1e-7)


@given(naive.scored(max_rows=200), st.lists(st.integers(0, 200), max_size=8))
def test_each_run_is_ranked_by_itself(either_path, case, cuts):
    rows = Rows(case[0], 1, *case[1:])
    bounds = np.sort(np.clip([0, *cuts, len(rows)], 0, len(rows)))
    found = rank(rows, bounds, COSTS, place=True)
    for sums, start, stop in zip(found.sums, bounds, bounds[1:]):
        alone = (
            rank(rows[start:stop], np.array([0, stop - start]), COSTS, place=True) if start < stop else None
        )
        for name in ("weight", "misranked", "precision", "squared_gradient", "separation"):
            assert_allclose(sums[name], alone.sums[name][0] if alone else 0, atol=1e-9)
        if alone:
            influence = found.placed.influence[found.placed.steps[start:stop]]
            assert_allclose(influence, alone.placed.influence[alone.placed.steps], atol=1e-12)


@pytest.mark.parametrize(
    "trap", ["no positive sampled", "only ties sampled", "all positives tied", "one odd value"]
)
def test_a_misleading_sample_costs_only_time(trap):
    rng, n = np.random.default_rng(0), 300_000
    y, scores, sampled = rng.random(n) < 0.4, rng.random(n), sample_positions(n, by_lookup._SAMPLE_ROWS)
    if trap == "no positive sampled":
        y[sampled] = False
    elif trap == "only ties sampled":
        scores[sampled] = 0.5
    elif trap == "all positives tied":
        scores[y] = 0.25
    else:
        scores, y[7] = scores.round(2), True
        scores[7] = 0.123456
    negatives = np.sort(scores[~y])
    wins = sum(negatives.searchsorted(scores[y], side).sum() for side in ("left", "right")) / 2
    for count in (1, 3):
        with fastml.threads(count):
            assert fastml.metrics.roc_auc_score(y, scores) == wins / (y.sum() * len(negatives))


@pytest.mark.parametrize("dtype", ["f2", ">f2", "i1", "u2", "?"])
def test_scores_of_sixteen_bits_are_counted(tiny_chunks, dtype):
    rng = np.random.default_rng(0)
    y, scores = (
        rng.random(200) < 0.4,
        (rng.integers(-9, 9, 200) * (-1.0 if "f" in dtype else 1)).astype(dtype),
    )
    assert fastml.metrics.roc_auc_score(y, scores) == pytest.approx(float(naive.auc(y, scores)))


KEYS = st.one_of(st.integers(-(2**63), 2**63 - 1), st.integers(-9, 9), st.sampled_from([-(2**63), 2**63 - 1]))


@given(st.sets(KEYS, max_size=40), st.lists(KEYS, min_size=1))
def test_a_grid_counts_the_edges_at_or_below_a_key(edges, keys):
    edges = np.array(sorted(edges), np.int64)
    keys = frozen(np.sort(np.concatenate([np.array(keys, np.int64), edges])))
    assert_array_equal(Grid(edges).locate(keys, 0), edges.searchsorted(keys, "right"))
    assert (np.diff(Grid(edges, slack=4).locate(keys, 0).astype(int)) >= 0).all()


@pytest.mark.parametrize("n_codes", [1, 5, 700, 100_000])
def test_sorting_by_code_is_stable(either_path, n_codes):
    codes = np.random.default_rng(0).integers(n_codes, size=900)
    bounds, (order,) = sort_by_code(codes, n_codes, [np.arange(900)])
    assert_array_equal(order, codes.argsort(kind="stable"))
    assert_array_equal(np.diff(bounds), np.bincount(codes, minlength=n_codes))


def test_ids_that_change_between_the_passes_are_refused():
    passes = iter([0, 0, 1, 1])
    with fastml.threads(1), pytest.raises(ValueError, match="changed while"):
        ids = lambda rows: np.full(4, next(passes), np.uint32)  # noqa: E731
        partition([slice(0, 4), slice(4, 8)], ids, 2, [np.arange(8).__getitem__])


def test_pieces_cover_the_runs_and_part_no_group(tiny_chunks):
    bounds, groups = np.array([0, 0, 5, 5, 40, 41, 60]), np.arange(60) // 13
    runs = Runs(bounds, groups)

    def add(piece, table):
        table[:, 0] = np.diff(piece.bounds)

    assert_array_equal(runs.sum(add, 1)[:, 0], np.diff(bounds))
    assert all(piece.rows.start in bounds or piece.rows.start % 13 == 0 for piece in runs.pieces)
    assert len(runs.pieces) > 3


@pytest.mark.parametrize("share", [0.001, 0.03, 0.3])
@pytest.mark.parametrize("decimals", [2, 15])
@pytest.mark.parametrize("dtype", ["f2", "f8"])
def test_every_route_refuses_a_third_label_that_a_sample_misses(share, decimals, dtype):
    rng = np.random.default_rng(0)
    y, scores = (rng.random(400_000) < share).astype(int), rng.random(400_000).round(decimals).astype(dtype)
    assert roc_auc_score(y, scores) == pytest.approx(
        reference.roc_auc_score(y, scores.astype(float)), rel=1e-12
    )
    y[123_457] = 2
    for metric in (roc_auc_score, average_precision_score, roc_curve):
        with pytest.raises(ValueError, match=r"class"):
            metric(y, scores)
