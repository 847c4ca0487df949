import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics as reference

import fastml.dask as fd
from tests.dask.spread import array, frame, scored

Y, SCORES, WEIGHTS = scored()


@pytest.mark.parametrize("options", [{}, {"labels": ["owl", "cat"]}, {"normalize": "true"}])
@pytest.mark.parametrize("weighted", [False, True])
def test_confusion_matrix_of_classes_that_only_some_partitions_have(options, weighted):
    rng = np.random.default_rng(0)
    truth, guess = rng.choice(["cat", "dog", "owl"], (2, len(Y)))
    table = pd.DataFrame({"truth": np.sort(truth), "guess": guess, "weight": WEIGHTS})

    def matrix(library, rows):
        weights = rows.weight if weighted else None
        return library.confusion_matrix(rows.truth, rows.guess, sample_weight=weights, **options)

    ours, expected = matrix(fd, frame(table)), matrix(reference, table)
    assert_allclose(ours, expected, rtol=1e-12)
    assert ours.dtype == expected.dtype


@pytest.mark.parametrize(
    ("labels", "pos_label"), [(Y, None), (np.sort(2 * Y - 1), None), (Y + (SCORES > 0.8), 1)]
)
def test_counts_at_thresholds(labels, pos_label):
    thresholds = np.array([0.7, -np.inf, SCORES[5], 0.2, np.inf])
    *counts, given = fd.confusion_matrix_at_thresholds(
        array(labels), array(SCORES), thresholds=thresholds, pos_label=pos_label, sample_weight=array(WEIGHTS)
    )
    flagged, positive = thresholds[:, None] <= SCORES, labels == 1
    cells = ~flagged & ~positive, flagged & ~positive, ~flagged & positive, flagged & positive
    assert_allclose(counts, np.array(cells) @ WEIGHTS, rtol=1e-12)
    assert_array_equal(given, thresholds)


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="thresholds must be given"):
        fd.confusion_matrix_at_thresholds(array(Y), array(SCORES), thresholds=None)
    three = np.where(np.arange(len(Y)) < len(Y) // 2, Y, -1)
    with pytest.raises(ValueError, match="3 classes"):
        fd.confusion_matrix_at_thresholds(array(three), array(SCORES), thresholds=[0.5])
    with pytest.raises(ValueError, match="zero on every row"):
        fd.confusion_matrix_at_thresholds(
            array(Y), array(SCORES), thresholds=[0.5], sample_weight=array(0 * Y)
        )
