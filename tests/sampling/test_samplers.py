from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import RandomState
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestNeighbors

from fastml import sampling
from fastml.model_selection import cross_val_score, tune_and_test
from fastml.sampling import (
    EditedNearestNeighbours,
    OutlierRemover,
    RandomOverSampler,
    RandomSampler,
    RandomUnderSampler,
    StratifiedSampler,
)
from tests.estimator_checks import assert_plain_pickle, dense

pytestmark = pytest.mark.usefixtures("either_path")

Y = RandomState(0).permutation(np.repeat([5, 1, 3], [60, 30, 10]))
X = RandomState(0).standard_t(3, (100, 3)) + Y[:, None]
RANDOM = [RandomSampler(), StratifiedSampler(), RandomOverSampler(), RandomUnderSampler()]
ALL = [*RANDOM, EditedNearestNeighbours(), OutlierRemover()]


def counts(sampler, y):
    return Counter(np.asarray(sampler.fit_resample(y, y)[1]).tolist())


@pytest.mark.parametrize("sampler", ALL, ids=repr)
class TestEverySampler:
    @pytest.mark.parametrize(
        "way", [np.array, np.asfortranarray, np.ndarray.tolist, pd.DataFrame, pl.DataFrame, sparse.csc_array]
    )
    def test_only_picks_rows(self, sampler, way):
        sampler, given = clone(sampler), way(X)
        picked, labels = sampler.fit_resample(given, pd.Series(Y.astype(str), name="kind"))
        assert type(picked) is type(given) and labels.name == "kind" and sampler.n_features_in_ == 3
        assert sampler.sample_indices_.dtype == np.intp
        assert_array_equal(dense(picked), X[sampler.sample_indices_])
        assert_array_equal(labels.astype(int), Y[sampler.sample_indices_])

    def test_pickles_plainly_and_survives_bad_input(self, sampler):
        sampler = clone(sampler).fit(pd.DataFrame(X, columns=list("abc")), Y)
        before = vars(assert_plain_pickle(sampler))
        with pytest.raises(ValueError, match="X has 100, y has 99"):
            sampler.fit_resample(X[:, :2], Y[1:])
        assert_equal(vars(sampler), before)
        assert sampler.get_feature_names_out().tolist() == list("abc")


@pytest.mark.parametrize("sampler", [*RANDOM, OutlierRemover()], ids=repr)
def test_odd_columns_come_back_unconverted(sampler):
    frame = pd.DataFrame({"id": [2**53 + 1] * 6, "wait": pd.to_timedelta([None] * 6), "text": "a", "v": 0.5})
    sampler = clone(sampler)
    picked, _ = sampler.fit_resample(frame, [0, 0, 0, 0, 1, 1])
    pd.testing.assert_frame_equal(picked, frame.take(sampler.sample_indices_), check_exact=True)


class TestBalancing:
    @pytest.mark.parametrize(
        ("kind", "strategy", "expected"),
        [
            (RandomOverSampler, "auto", {5: 60, 1: 60, 3: 60}),
            (RandomOverSampler, "minority", {5: 60, 1: 30, 3: 60}),
            (RandomOverSampler, "not minority", {5: 60, 1: 60, 3: 10}),
            (RandomOverSampler, {1: 99}, {5: 60, 1: 99, 3: 10}),
            (RandomUnderSampler, "auto", {5: 10, 1: 10, 3: 10}),
            (RandomUnderSampler, "majority", {5: 10, 1: 30, 3: 10}),
            (RandomUnderSampler, lambda y: {y.max(): 7}, {5: 7, 1: 30, 3: 10}),
        ],
    )
    def test_strategies(self, kind, strategy, expected):
        assert counts(kind(sampling_strategy=strategy), Y) == expected

    @pytest.mark.parametrize(
        ("ratio", "rows"), [(0.57, 171), (np.float32(0.57), 171), (1 / 3, 100), (0.105, 31)]
    )
    def test_a_ratio_is_never_a_row_short(self, ratio, rows):
        assert counts(RandomOverSampler(sampling_strategy=ratio), [0] * 300 + [1] * 10)[1] == rows

    def test_nor_is_its_inverse(self):
        assert counts(RandomUnderSampler(sampling_strategy=0.07), [0] * 300 + [1] * 7)[0] == 100

    def test_one_hot_labels(self):
        _, labels = RandomUnderSampler().fit_resample(X, np.eye(6)[Y])
        assert_array_equal(labels.sum(axis=0), [0, 10, 0, 10, 0, 10])


@pytest.mark.parametrize(
    ("sampler", "y", "message"),
    [
        (RandomOverSampler(sampling_strategy={5: 59}), Y, "59 rows of class 5, which has 60"),
        (RandomOverSampler(sampling_strategy={5: 10**30}), Y, "limit"),
        (RandomOverSampler(sampling_strategy=0.5), Y, "needs 2 classes, but y has 3"),
        (RandomOverSampler(sampling_strategy="majority"), Y, "sampling_strategy"),
        (RandomUnderSampler(sampling_strategy={3: 11}), Y, "11 rows of class 3, which has 10"),
        (RandomUnderSampler(sampling_strategy={"3": 1}), Y, "'3', which does not occur"),
        (RandomUnderSampler(), Y * 0, "only 1 class"),
        (RandomUnderSampler(), Y / 2, "continuous"),
        (RandomUnderSampler(), np.ones((100, 2)), "one-hot"),
        (RandomSampler(101), Y, "101 of 100 rows"),
        (StratifiedSampler(2), Y, "2 rows .* 3 classes"),
        (EditedNearestNeighbours(n_neighbors=100), Y, "100 rows by 100 other"),
        (OutlierRemover("zscore", threshold=0), None, "Each of the 100 rows"),
    ],
)
def test_impossible_requests_give_the_numbers(sampler, y, message):
    with pytest.raises(ValueError, match=message):
        sampler.fit_resample(X, y)


class TestRandomSamples:
    def test_size_order_and_replacement(self):
        rows, no_labels = RandomSampler(0.57).fit_resample(range(100))
        assert len(rows) == 57 and rows == sorted(set(rows)) and no_labels is None
        assert len(RandomSampler(2.5, replacement=True).fit(X).sample_indices_) == 250

    def test_every_row_has_the_same_chance(self):
        rng, y = RandomState(0), np.arange(20) % 4 == 0
        for sampler in (RandomSampler(8, random_state=rng), StratifiedSampler(8, random_state=rng)):
            drawn = np.concatenate([sampler.fit(y, y).sample_indices_ for _ in range(300)])
            assert_allclose(np.bincount(drawn) / 300, 0.4, atol=0.11)

    @pytest.mark.filterwarnings("ignore:A proportional sample")
    @given(sizes=st.lists(st.integers(1, 30), min_size=1, max_size=6), data=st.data())
    def test_allocations(self, sizes, data):
        y, total = np.repeat(range(len(sizes)), sizes), data.draw(st.integers(len(sizes), sum(sizes)))

        def drawn(**options):
            rows = StratifiedSampler(total, **options).fit(y, y).sample_indices_
            assert len(rows if options.get("replacement") else set(rows)) == total
            return np.bincount(y[rows], minlength=len(sizes))

        assert (abs(drawn() - np.divide(sizes, len(y)) * total) < 1).all()
        even = drawn(allocation="equal")
        assert ((even == sizes) | (even >= even.max() - 1)).all()
        assert np.ptp(drawn(allocation="equal", replacement=True)) <= 1

    def test_a_class_left_out_warns(self):
        with pytest.warns(UserWarning, match="leaves out 1 rare class"):
            counts(StratifiedSampler(10), [0] * 99 + [1])


class TestEditing:
    @pytest.mark.filterwarnings("ignore:.*would remove every row")
    @pytest.mark.parametrize("offset", [0, 1e9])
    def test_against_all_distances(self, offset):
        points = np.c_[X, np.zeros((100, 20))]  # wide enough that the search is by brute force
        distances = ((X[:, None] - X) ** 2).sum(axis=2) + np.diag([np.inf] * 100)
        agreed = (Y[distances.argsort(axis=1)[:, :3]] == Y[:, None]).all(axis=1)
        rows = EditedNearestNeighbours().fit(points + offset, Y).sample_indices_
        assert_array_equal(np.sort(rows), np.flatnonzero(agreed | (Y == 3)))

    def test_a_row_is_not_its_own_neighbour(self):
        points, y = [[0], [0], [5], [6], [20], [21]], [0, 1, 0, 0, 1, 1]
        for search in (1, NearestNeighbors(n_neighbors=2, metric="manhattan")):
            sampler = EditedNearestNeighbours(sampling_strategy=[0, 1], n_neighbors=search)
            assert_array_equal(sampler.fit(points, y).sample_indices_, [2, 3, 4, 5])

    def test_a_class_is_never_lost(self):
        with pytest.warns(UserWarning, match="every row of 1 class.* such as True"):
            _, y = EditedNearestNeighbours(sampling_strategy="all").fit_resample(np.c_[:20], np.r_[:20] == 0)
        assert y.sum() == 1


class TestOutliers:
    @pytest.mark.parametrize("method", ["iqr", "zscore"])
    @pytest.mark.parametrize(
        "way", [np.array, np.asfortranarray, pl.DataFrame, sparse.csr_array, sparse.csc_array]
    )
    def test_against_numpy(self, method, way):
        values = X + np.array([0, 50, 0])
        values[::7, 0], values[5::9, 0], values[3, 1] = np.nan, 0, 0
        if method == "iqr":
            low, high = np.nanquantile(values, [0.25, 0.75], axis=0)
            margin = 1.5 * (high - low)
        else:
            low, high, margin = (
                np.nanmean(values, axis=0),
                np.nanmean(values, axis=0),
                1.5 * np.nanstd(values, 0),
            )
        remover = OutlierRemover(method, threshold=1.5).fit(way(values))
        assert_allclose([remover.lower_, remover.upper_], [low - margin, high + margin])
        outside = (values < low - margin) | (values > high + margin)
        assert_array_equal(remover.sample_indices_, np.flatnonzero(~outside.any(axis=1)))

    @pytest.mark.parametrize("method", ["iqr", "zscore"])
    def test_only_quantities_are_judged(self, method):
        age = pd.array([*range(20, 58), None, 999], "Int64")
        frame = pd.DataFrame({"name": "x", "age": age, "rare": np.r_[:40] == 1, "same": 0.1, "empty": np.nan})
        assert_array_equal(OutlierRemover(method).fit(frame).sample_indices_, range(39))

    def test_a_class_is_never_lost(self):
        values, y = np.c_[[*range(9), 999]], np.r_[:10] // 9
        with pytest.warns(UserWarning, match="every row of 1 class"):
            assert len(OutlierRemover().fit(values, y).sample_indices_) == 10
        assert len(OutlierRemover(keep_classes=False).fit(values, y).sample_indices_) == 9
        assert len(OutlierRemover().fit(values, y + 0.5).sample_indices_) == 9

    @pytest.mark.parametrize("way", [list, pd.Series, pl.Series])
    def test_nor_when_some_rows_have_no_label(self, way):
        values, y = np.c_[[-999, *range(8), 999]], way([None, *"aaaaaaaa", "b"])
        with pytest.warns(UserWarning, match="every row of 1 class.* such as 'b'"):
            assert_array_equal(OutlierRemover().fit(values, y).sample_indices_, range(1, 10))


class TestBesideImbalancedLearn:
    @pytest.fixture
    def imblearn(self):
        return pytest.importorskip("imblearn", exc_type=ImportError)

    @pytest.mark.parametrize(
        ("name", "options"),
        [
            ("RandomOverSampler", {}),
            ("RandomOverSampler", {"sampling_strategy": {3: 25, 1: 31}}),
            ("RandomUnderSampler", {}),
            ("RandomUnderSampler", {"sampling_strategy": "all"}),
            ("RandomUnderSampler", {"sampling_strategy": {1: 0, 5: 9}}),
            ("RandomUnderSampler", {"replacement": True}),
        ],
    )
    def test_same_draws(self, imblearn, name, options):
        outcomes = []
        for module in (sampling, imblearn.over_sampling if "Over" in name else imblearn.under_sampling):
            sampler = getattr(module, name)(random_state=(rng := RandomState(1)), **options)
            sample = sampler.fit_resample(X, Y)
            outcomes.append(
                (sample, sampler.sample_indices_, dict(sampler.sampling_strategy_), rng.get_state())
            )
        assert_equal(*outcomes)

    @pytest.mark.parametrize(
        "options", [{}, {"kind_sel": "mode", "sampling_strategy": "all", "n_neighbors": 4}]
    )
    def test_same_editing(self, imblearn, options):
        theirs = imblearn.under_sampling.EditedNearestNeighbours(**options)
        assert_equal(EditedNearestNeighbours(**options).fit_resample(X, Y), theirs.fit_resample(X, Y))

    @pytest.mark.parametrize("sampler", ALL, ids=repr)
    def test_in_its_pipeline(self, imblearn, sampler):
        pipeline = imblearn.pipeline.make_pipeline(clone(sampler), GaussianNB()).fit(X, Y)
        assert pipeline[-1].class_count_.sum() == len(pipeline[0].sample_indices_)
        assert len(pipeline.predict(X)) == 100
        assert cross_val_score(pipeline, X, Y, cv=2, error_score="raise").mean() > 0.5

    def test_tuning_samples_only_the_training_rows(self, imblearn):
        pipeline = imblearn.pipeline.make_pipeline(RandomOverSampler(), GaussianNB())
        grid = {"randomoversampler__sampling_strategy": ["auto", "all"]}
        result = tune_and_test(pipeline, grid, X, Y, cv=2, random_state=0)
        assert_array_equal(result.estimator[-1].class_count_, [48, 48, 48])
        assert_array_equal(result.evaluation.confusion_matrix.sum(axis=1), [6, 2, 12])


@pytest.mark.parametrize("replacement", [False, True])
def test_a_large_sample_is_numpys_draw_in_ascending_order(replacement):
    y, ours, theirs = np.zeros(7001, int), RandomState(0), RandomState(0)
    for kind in (RandomSampler, StratifiedSampler):
        rows = kind(5000, replacement=replacement, random_state=ours).fit(y, y).sample_indices_
        assert_array_equal(rows, np.sort(theirs.choice(7001, 5000, replace=replacement)))
    assert_equal(ours.get_state(), theirs.get_state())


@pytest.mark.parametrize("name", sampling.__all__)
def test_samplers_work_in_imbalanced_learns_ensembles(name):
    ensemble = pytest.importorskip("imblearn.ensemble", exc_type=ImportError)
    from imblearn import over_sampling, under_sampling

    y = (np.arange(200) % 5 == 0).astype(int)
    X = np.random.default_rng(0).normal(size=(200, 2)) + 3 * y[:, None]

    def scores(kind):
        model = ensemble.BalancedBaggingClassifier(sampler=kind(), n_estimators=3, random_state=0)
        return model.fit(X, y).predict_proba(X)[:, 1]

    found = scores(getattr(sampling, name))
    assert np.mean((found > 0.5) == y) > 0.9
    if name in ("RandomOverSampler", "RandomUnderSampler"):
        assert_array_equal(found, scores(getattr(over_sampling if "Over" in name else under_sampling, name)))


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_one_hot_labels_give_the_rows_of_dense_ones(kind):
    y, sampler = np.eye(3)[[2, 0, 0, 1, 0, 2]], RandomOverSampler(random_state=0)
    assert_array_equal(sampler.fit(y, kind(y)).sample_indices_, clone(sampler).fit(y, y).sample_indices_)
    y[4, 1] = 0.5
    with pytest.raises(ValueError, match="row 4 is not"):
        sampler.fit(y, kind(y))
