import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import RandomState
from numpy.testing import assert_array_equal, assert_equal
from sklearn import model_selection as theirs
from sklearn.naive_bayes import GaussianNB

from fastml import model_selection as ours

FOLDS = ["KFold", "StratifiedKFold", "GroupKFold"]
REPEATED = ["RepeatedKFold", "RepeatedStratifiedKFold"]
HOLD_OUTS = ["ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit"]

labels = st.lists(st.tuples(st.integers(-2, 11), st.integers(1, 14)), min_size=1, max_size=7).flatmap(
    lambda runs: st.permutations([label for label, count in runs for _ in range(count)])
)
sizes = st.sampled_from([None, None, 0.07, 0.3, 0.5, 0.7, 1, 7])


def outcome(module, name, y, seed, **options):
    """The splits and the generator's final state, or None if the request is refused; and the warnings."""
    rng = RandomState(seed)
    if name not in FOLDS or options.setdefault("shuffle", True):
        options["random_state"] = rng
    groups = y if name.startswith("Group") else None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            splits = list(getattr(module, name)(**options).split(np.zeros(len(y)), y, groups))
        except ValueError:
            return None
    assert all(rows.dtype == np.intp for split in splits for rows in split)
    return splits, rng.get_state(), any("has only" in str(warning.message) for warning in caught)


def assert_same(name, y, seed=0, **options):
    if name == "GroupKFold" and not options.get("shuffle", True):
        pytest.importorskip("sklearn", "1.9", reason="older versions order equal groups by an unstable sort")
    assert_equal(found := outcome(ours, name, y, seed, **options), outcome(theirs, name, y, seed, **options))
    return found


@pytest.mark.usefixtures("either_path")
class TestSameAsScikitLearn:
    @pytest.mark.parametrize("name", FOLDS)
    @given(y=labels, seed=st.integers(0, 99), n_splits=st.integers(2, 6), shuffle=st.booleans())
    def test_folds(self, name, y, seed, n_splits, shuffle):
        assert_same(name, y, seed, n_splits=n_splits, shuffle=shuffle)

    @pytest.mark.parametrize("name", REPEATED)
    @given(y=labels, seed=st.integers(0, 99), n_splits=st.integers(1, 5))
    def test_repeated_folds(self, name, y, seed, n_splits):
        assert_same(name, y, seed, n_splits=n_splits, n_repeats=2)

    @pytest.mark.parametrize("name", HOLD_OUTS)
    @given(y=labels, seed=st.integers(0, 99), test_size=sizes, train_size=sizes)
    def test_hold_outs(self, name, y, seed, test_size, train_size):
        assert_same(name, y * 2, seed, n_splits=2, test_size=test_size, train_size=train_size)

    @pytest.mark.parametrize("name", FOLDS + REPEATED + HOLD_OUTS)
    @pytest.mark.parametrize(
        "form",
        [
            lambda y: y.astype(str),
            lambda y: y.astype(">f4"),
            lambda y: y + 2**60,
            lambda y: pd.Series(y.astype(str)),
            lambda y: pd.Series(pd.Categorical(y, range(20, -1, -1), ordered=True)),
            lambda y: pl.Series(y.astype(str)),
        ],
    )
    def test_forms_of_labels(self, name, form):
        assert assert_same(name, form(RandomState(0).randint(12, size=150)), n_splits=2)

    @pytest.mark.parametrize(
        "form", [np.array, np.ndarray.tolist, pd.DataFrame, pl.DataFrame, lambda y: y[:, :1], lambda y: y / 4]
    )
    def test_several_columns_of_strata(self, form):
        y = RandomState(0).choice([2, 10, -1], (120, 2))
        assert assert_same("StratifiedShuffleSplit", form(y), n_splits=2, test_size=0.3)


@pytest.mark.parametrize("name", FOLDS + HOLD_OUTS)
@pytest.mark.parametrize(("n_rows", "n_classes"), [(300_000, 3), (40_000, 300)])
def test_large_inputs(name, n_rows, n_classes):
    options = {"shuffle": True} if name in FOLDS else {}
    assert assert_same(name, RandomState(0).randint(n_classes, size=n_rows), n_splits=2, **options)


def test_no_seed_means_the_global_generator():
    np.random.seed(5)
    found = list(ours.KFold(shuffle=True).split(range(20)))
    assert_equal(found, list(theirs.KFold(shuffle=True, random_state=5).split(range(20))))


@pytest.mark.parametrize("name", FOLDS + REPEATED + HOLD_OUTS)
@pytest.mark.parametrize("routing", [False, True])
def test_serves_as_cv(name, routing):
    X, y = RandomState(0).randn(60, 2), np.arange(60) % 2
    options = {"n_splits": 2, "random_state": 0} | ({"shuffle": True} if name in FOLDS else {})
    groups = {"groups": np.arange(60) // 4} if name.startswith("Group") else {}
    cv, reference = (
        pickle.loads(pickle.dumps(getattr(ours, name)(**options))),
        getattr(theirs, name)(**options),
    )
    assert repr(cv) == repr(reference)
    with sklearn.config_context(enable_metadata_routing=routing):
        passed = {"params": groups} if routing else groups
        scores = [ours.cross_val_score(GaussianNB(), X, y, cv=each, **passed) for each in (cv, reference)]
    assert_array_equal(*scores)


def test_a_subclass_may_override_scikit_learns_hook():
    class Alternating(ours.KFold):
        def _iter_test_indices(self, X, y=None, groups=None):
            yield from (np.arange(start, len(X), 2) for start in (0, 1))

    assert_array_equal(ours.fold_ids(Alternating(2), np.zeros(4)), [0, 1, 0, 1])


def test_unused_groups_warn():
    with pytest.warns(UserWarning, match="KFold ignores groups"):
        ours.KFold(2).split(range(4), groups=range(4))


@pytest.mark.parametrize(
    ("cv", "y", "groups", "message"),
    [
        (ours.KFold(7), None, None, "7 folds from 6 rows"),
        (ours.KFold(2), [0, 1], None, "X has 6, y has 2"),
        (ours.StratifiedKFold(4), [0, 1] * 3, None, "4 folds from 3 rows"),
        (ours.StratifiedKFold(2), [0.5, 1] * 3, None, "continuous"),
        (ours.StratifiedKFold(2), None, None, "y is needed"),
        (ours.GroupKFold(3), None, [0, 1] * 3, "3 folds from 2 groups"),
        (ours.GroupKFold(2), None, ["a", "b", None] * 2, "missing value .* row 2"),
        (ours.ShuffleSplit(test_size=4, train_size=3), None, None, "6 rows: they give 3 to train on and 4"),
        (ours.StratifiedShuffleSplit(test_size=3), list("aaaaab"), None, "'b' occurs in only 1 row"),
        (ours.StratifiedShuffleSplit(test_size=2), list("aabbcc"), None, "2 rows .* 3 classes"),
    ],
)
def test_impossible_requests_give_the_numbers(cv, y, groups, message):
    with pytest.raises(ValueError, match=message):
        next(cv.split(range(6), y, groups))


class TestFoldIds:
    @pytest.mark.usefixtures("either_path")
    @pytest.mark.parametrize("name", FOLDS)
    def test_agrees_with_the_splits(self, name):
        y = np.arange(90) % 9
        data = (y, y, y if name == "GroupKFold" else None)
        found, expected = (
            ours.fold_ids(getattr(module, name)(4, shuffle=True, random_state=1), *data)
            for module in (ours, theirs)
        )
        assert_array_equal(found, expected, strict=True)

    @pytest.mark.parametrize(("n_splits", "dtype"), [(2, np.uint8), (256, np.uint8), (257, np.uint16)])
    def test_smallest_type(self, n_splits, dtype):
        assert_array_equal(
            ours.fold_ids(n_splits, range(n_splits)), np.arange(n_splits, dtype=dtype), strict=True
        )

    @pytest.mark.parametrize(
        "cv", [ours.ShuffleSplit(random_state=0), ours.RepeatedKFold(), ours.TimeSeriesSplit()]
    )
    def test_refuses_what_is_no_partition(self, cv):
        with pytest.raises(ValueError, match="do not partition the 30 rows"):
            ours.fold_ids(cv, np.zeros(30))
