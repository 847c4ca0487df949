"""More than 2^31 rows, in narrow dtypes. It takes a few minutes and about 16 GB.

The rows are a short pattern repeated, so every figure follows from the pattern's own.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics as theirs

from fastml import metrics, stats
from fastml.model_selection import KFold, StratifiedKFold, fold_ids

pytestmark = pytest.mark.slow

# So few rows are positive or flagged that the true negatives alone number more than 2^31.
REPEATS = 2_300_001
rng = np.random.default_rng(0)
LABELS = (rng.permutation(1000) < 20).astype(np.int8)
SCORES = (rng.integers(0, 200, 1000) + 50 * LABELS).astype(np.uint8)
N_ROWS = REPEATS * len(LABELS)


def repeated(pattern):
    return np.tile(pattern, REPEATS)


def counted(values, value):
    return sum(np.count_nonzero(part == value) for part in np.array_split(values, 64))


def test_confusion_matrix():
    guess = (SCORES >= 197).astype(np.int8)
    expected = theirs.confusion_matrix(LABELS, guess) * REPEATS
    assert expected.max() > 2**31
    assert_array_equal(metrics.confusion_matrix(repeated(LABELS), repeated(guess)), expected)


def test_given_thresholds():
    thresholds = [240, 0, 100.5]
    *found, _ = metrics.confusion_matrix_at_thresholds(
        repeated(LABELS), repeated(SCORES), thresholds=thresholds
    )
    expected = [theirs.confusion_matrix(LABELS, cut <= SCORES).ravel() * REPEATS for cut in thresholds]
    assert_array_equal(np.transpose(found), expected)


def test_roc_auc_score():
    found = metrics.roc_auc_score(repeated(LABELS), repeated(SCORES))
    assert_allclose(found, theirs.roc_auc_score(LABELS, SCORES), rtol=1e-13)


def test_moments():
    moments = stats.Moments().update(repeated(SCORES))
    assert (moments.count, moments.missing, moments.min, moments.max) == (N_ROWS, 0, min(SCORES), max(SCORES))
    assert_allclose([moments.mean, moments.var()], [[SCORES.mean()], [SCORES.var()]], rtol=1e-12)


@pytest.mark.parametrize("shuffle", [False, True])
def test_plain_folds(shuffle):
    folds = fold_ids(KFold(7, shuffle=shuffle, random_state=0 if shuffle else None), range(N_ROWS))
    assert [counted(folds, fold) for fold in range(7)] == [(N_ROWS + 6 - fold) // 7 for fold in range(7)]
    assert set(folds[-1000:].tolist()) == (set(range(7)) if shuffle else {6})


def test_stratified_folds():
    y = repeated(LABELS)
    folds = fold_ids(StratifiedKFold(3), y, y)
    # Each fold takes a third of each class, in order: here, a third of the repeats.
    for fold, third in enumerate(np.split(folds, 3)):
        assert counted(third, fold) == len(third)
