import numpy as np
import pytest
import sklearn
from numpy.random import RandomState
from numpy.testing import assert_array_equal, assert_equal
from packaging.version import Version
from sklearn import model_selection as theirs

from fastml._primitives.shuffling.stratified_groups import _pairwise_sum
from fastml.model_selection import StratifiedGroupKFold, fold_ids

# Older versions shuffle the groups' counts and not the groups, which undoes the stratification.
SHUFFLES = [False, True] if Version(sklearn.__version__) >= Version("1.8") else [False]


@pytest.mark.filterwarnings("ignore:.*[Cc]lass")
@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("shuffle", SHUFFLES)
@pytest.mark.parametrize(("n_classes", "n_splits"), [(1, 3), (1, 10), (2, 5), (3, 10), (12, 3), (300, 4)])
def test_same_indices_and_state_as_scikit_learn(n_classes, n_splits, shuffle):
    for seed in range(3):  # small groups make many ties
        rng, states = RandomState(seed), (RandomState(seed), RandomState(seed))
        y, groups = rng.randint(n_classes, size=max(150, 4 * n_classes)), rng.randint(60, size=1200)
        found, expected = (
            list(kind(n_splits, shuffle, state if shuffle else None).split(y, y, groups[: len(y)]))
            for kind, state in zip((StratifiedGroupKFold, theirs.StratifiedGroupKFold), states)
        )
        assert_equal(found, expected)
        assert_equal(states[0].get_state(), states[1].get_state())


def test_sums_are_numpys_to_the_last_bit():
    values = RandomState(0).random(3000)
    for size in (*range(1, 300), 1029, 3000):
        assert _pairwise_sum(values[:size], np.empty((64, 2))) == values[:size].sum()


def test_a_fold_without_a_class_warns():
    y, groups = np.arange(30) < 6, np.arange(30) // 3
    with pytest.warns(UserWarning, match="Class True has 6 rows, but none in 1 of the 3 parts"):
        folds = fold_ids(StratifiedGroupKFold(3), y, y, groups)
    assert_array_equal(folds, folds[::3].repeat(3))


@pytest.mark.parametrize(("groups", "message"), [(None, "groups is needed"), ([0, 1] * 6, "from 2 groups")])
def test_impossible_requests(groups, message):
    with pytest.raises(ValueError, match=message):
        next(StratifiedGroupKFold(3).split(np.zeros(12), np.arange(12) % 2, groups))
