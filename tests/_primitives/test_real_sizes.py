"""Paths that only many rows, classes or groups take, which tiny chunks don't reach."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import feature_selection, metrics

import fastml
from fastml._primitives.arrays.grid import Grid
from fastml.feature_selection import f_classif
from fastml.metrics import average_precision_score, confusion_matrix, roc_auc_score
from fastml.metrics._inference.design import by_group

LOWEST, HIGHEST = -(2**63), 2**63 - 1


def extreme_keys(rng, n_rows):
    """Keys of any size, a fifth of which crowd the two ends."""
    keys, near = rng.integers(LOWEST, HIGHEST, n_rows), rng.integers(0, 40, n_rows)
    return np.choose(np.minimum(rng.integers(0, 10, n_rows), 2), [LOWEST + near, HIGHEST - near, keys])


SCORES = {
    "spread": lambda rng, n_rows: rng.normal(size=n_rows),
    "tied": lambda rng, n_rows: rng.integers(-3, 4, n_rows) * 0.5,
    "crowded": lambda rng, n_rows: np.where(
        rng.random(n_rows) < 0.01,
        rng.normal(0, 1e300, n_rows),
        0.5 + rng.integers(0, 5000, n_rows) * 2.0**-53,
    ),
    "extreme": extreme_keys,
}


@pytest.mark.parametrize("n_edges", [0, 1, 7, 8, 9, 100, 5000])
def test_a_grid_finds_extreme_keys(n_edges):
    rng = np.random.default_rng(n_edges)
    edges = np.unique(extreme_keys(rng, n_edges))
    keys = np.concatenate([extreme_keys(rng, 3001), edges, edges - 1, edges + 1])
    np.testing.assert_array_equal(Grid(edges).locate(keys, 0), edges.searchsorted(keys, "right"))


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize(("n_rows", "share"), [(40, 0.1), (3000, 0.4), (140_000, 0.002), (140_000, 0.4)])
def test_areas_and_the_cheapest_threshold(kind, n_rows, share):
    rng = np.random.default_rng(0)
    scores, truth = SCORES[kind](rng, n_rows), rng.permutation(n_rows) < share * n_rows
    distinct, ranks = np.unique(scores, return_inverse=True)
    for weights in (None, rng.integers(0, 4, n_rows) * 0.5):
        expected = metrics.roc_auc_score(truth, ranks, sample_weight=weights)
        assert roc_auc_score(truth, scores, sample_weight=weights) == pytest.approx(expected, rel=1e-12)
        expected = metrics.average_precision_score(truth, ranks, sample_weight=weights)
        found = average_precision_score(truth, scores, sample_weight=weights)
        assert found == pytest.approx(expected, rel=1e-12)

    cost_fn = round(1 / share)
    change = np.bincount(ranks, np.where(truth, -cost_fn, 1))[::-1].cumsum()
    assert change.min() < 0
    result = fastml.evaluate(truth, scores, cost_fn=cost_fn)
    assert result.best_threshold == distinct[::-1][change.argmin()]


@pytest.mark.parametrize(
    ("dtype", "lowest", "span"),
    [
        ("i1", -128, 256),
        (">i4", -70_000, 139_000),
        ("i8", LOWEST, 600),
        ("i8", 0, 10**15),
        ("u8", 2**63 - 300, 600),
        ("u8", 2**64 - 600, 600),
    ],
)
def test_rows_are_ordered_by_any_integer_groups(dtype, lowest, span):
    offsets = np.random.default_rng(0).integers(0, span, 140_000)
    offsets[offsets % 5 == 2] = span - 1
    groups = (offsets.astype(object) + lowest).astype(dtype)
    codes, (order,) = by_group(groups, [np.arange(len(groups))])
    np.testing.assert_array_equal(order, offsets.argsort(kind="stable"))
    np.testing.assert_array_equal(np.sign(np.diff(codes)), np.sign(np.diff(offsets[order])))


def test_each_pair_of_three_models_has_its_own_spread():
    rng = np.random.default_rng(0)
    truth, groups = rng.random(3000) < 0.3, rng.integers(-100, 100, 3000)
    scores = {name: (rng.random(3000) + truth * gain) / 2 for name, gain in zip("abc", (0.1, 0.3, 0.5))}
    together = fastml.compare(truth, scores, groups=groups, baseline="a").differences
    for name in "bc":
        alone = fastml.compare(truth, {key: scores[key] for key in ("a", name)}, groups=groups, baseline="a")
        for limit in ("low", "high"):
            found = together[limit][together["model"] == name]
            np.testing.assert_allclose(found, alone.differences[limit], rtol=1e-12)


@pytest.mark.filterwarnings("ignore")
def test_a_loss_that_overflows_in_one_slice_spoils_no_other():
    rng = np.random.default_rng(0)
    truth, sane, groups = rng.random(3000) < 0.4, rng.random(3000) < 0.5, rng.integers(0, 50, 3000)
    logits = np.where(sane, rng.normal(size=3000), 1e308)
    slices = fastml.evaluate(truth, logits, score_type="logit", groups=groups, by=sane).slices
    alone = fastml.evaluate(truth[sane], logits[sane], score_type="logit", groups=groups[sane])
    assert (slices["log_loss_low"][1], slices["log_loss_high"][1]) == pytest.approx(
        alone.interval("log_loss")
    )


@pytest.mark.parametrize("kind", [*SCORES, "ends", "half"])
def test_bins_counted_in_a_window_are_those_that_hashing_finds(kind):
    rng = np.random.default_rng(0)
    truth, scores = rng.random(20_000) < 0.3, SCORES.get(kind, SCORES["spread"])(rng, 20_000)
    scores = scores.clip(0, 1) if kind == "ends" else scores.astype(np.float16) if kind == "half" else scores
    plain, weighted = (
        fastml.evaluate(truth, scores, max_bins=64, threshold=0.3, sample_weight=weights)
        for weights in (None, np.ones(len(truth)))
    )
    for name in (
        "recall",
        "precision",
        "roc_auc",
        "roc_auc_bounds",
        "average_precision",
    ):
        assert getattr(plain, name) == pytest.approx(getattr(weighted, name), rel=1e-12)


@pytest.mark.parametrize(("dtype", "lowest"), [("i8", LOWEST), ("i8", HIGHEST - 699), ("u8", 2**64 - 700)])
@pytest.mark.parametrize("weighted", [False, True])
def test_many_classes_in_one_table(dtype, lowest, weighted):
    rng = np.random.default_rng(0)
    pair = rng.choice(np.flatnonzero(np.arange(700) % 7 != 3), (2, 70_000))
    weights = rng.integers(0, 2, 70_000) * 1.5 if weighted else None
    found = confusion_matrix(*(pair.astype(object) + lowest).astype(dtype), sample_weight=weights)
    np.testing.assert_array_equal(found, metrics.confusion_matrix(*pair, sample_weight=weights))


def test_anova_of_a_sparse_matrix_with_more_class_means_than_values():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 400)) * (rng.random((600, 400)) < 0.05), np.arange(600) % 100
    X[:, 0], X[:, 1] = rng.integers(0, 9, 600), rng.normal(size=600)
    expected = feature_selection.f_classif(X, y)[0]
    expected[1] = feature_selection.f_classif(X[y > 9, 1:2], y[y > 9])[0][0]
    expected[2] = np.nan
    X[:, 0] += 1e6
    X[y <= 9, 1], X[:, 2] = np.nan, 0.1
    with pytest.warns(UserWarning, match="constant"):
        found = f_classif(sparse.csr_array(X), y)[0]
    np.testing.assert_allclose(found, expected, rtol=1e-8)
