import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics as reference
from sklearn.exceptions import UndefinedMetricWarning

import fastml.dask as fd
from fastml import metrics
from tests.dask.spread import array, frame

RNG = np.random.default_rng(0)
Y = np.sort(RNG.choice(3, 600, p=[0.6, 0.3, 0.1]))  # so that partitions lack classes
VOTES = RNG.integers(1, 6, (600, 3)) + np.eye(3)[Y]
SCORES, WEIGHTS = VOTES / VOTES.sum(axis=1, keepdims=True), RNG.integers(0, 4, 600) / 3


@pytest.mark.parametrize("average", ["macro", "micro", "weighted", None])
@pytest.mark.parametrize(
    ("name", "options"), [("roc_auc_score", {"multi_class": "ovr"}), ("average_precision_score", {})]
)
def test_each_class_against_the_rest(name, options, average):
    ours, theirs = getattr(fd, name), getattr(reference, name)
    options = {"average": average, **options}
    assert_allclose(ours(array(Y), da.from_array(SCORES, (250, 2)), **options), theirs(Y, SCORES, **options))
    rows = frame(pd.DataFrame(SCORES, columns=list("abc")).assign(y=np.array(list("abc"))[Y], w=WEIGHTS))
    assert_allclose(
        ours(rows.y, rows[list("abc")], sample_weight=rows.w, **options),
        theirs(Y, SCORES, sample_weight=WEIGHTS, **options),
    )


def test_a_class_without_rows():
    options = {"multi_class": "ovr", "average": None, "labels": [0, 1, 2]}
    with pytest.warns(UndefinedMetricWarning):
        expected = metrics.roc_auc_score(Y & 2, SCORES, **options)
    with pytest.warns(UndefinedMetricWarning):
        assert_allclose(fd.roc_auc_score(array(Y & 2), array(SCORES), **options), expected)


@pytest.mark.parametrize(
    ("y", "scores", "options", "message"),
    [
        (Y, SCORES, {"multi_class": "raise"}, "must be 'ovr'"),
        (Y, SCORES, {"multi_class": "ovo"}, "multi_class"),
        (Y, SCORES, {"average": "samples"}, "average"),
        (Y, SCORES, {"labels": [2, 1, 0]}, "sorted"),
        (Y, VOTES, {}, "probabilities"),
        (Y, np.where(SCORES > 0.7, np.nan, SCORES), {}, "NaN"),
        (Y & 2, SCORES, {}, "2 classes"),
        (np.arange(600) // 150, SCORES, {}, "4 classes"),
    ],
)
def test_a_matrix_that_does_not_fit_is_refused(y, scores, options, message):
    with pytest.raises(ValueError, match=message):
        fd.roc_auc_score(array(y), array(scores), **{"multi_class": "ovr", **options})


def test_named_columns_are_read_by_name():
    names = np.array(list("abc"))
    table = pd.DataFrame(SCORES, columns=names).assign(y=names[Y])
    rows, shuffled = frame(table), list("cab")
    for labels in (None, shuffled):
        options = {"multi_class": "ovr", "average": None, "labels": labels}
        expected = metrics.roc_auc_score(table.y, table[shuffled], **options)
        assert_allclose(fd.roc_auc_score(rows.y, rows[shuffled], **options), expected)
    expected = reference.average_precision_score(Y, SCORES)
    assert fd.average_precision_score(rows.y, rows[shuffled]) == pytest.approx(expected)
    with pytest.raises(ValueError, match="named"):
        fd.roc_auc_score(rows.y, rows[shuffled], multi_class="ovr", labels=list("abc"))


def test_the_labels_of_two_classes_are_not_ignored():
    y, scores = array(Y > 0), array(SCORES[:, 0])
    assert fd.roc_auc_score(y, scores, labels=[False, True]) == metrics.roc_auc_score(Y > 0, SCORES[:, 0])
    with pytest.raises(ValueError, match="sorted"):
        fd.roc_auc_score(y, scores, labels=[True, False])


@pytest.mark.parametrize("average", ["macro", "micro", "weighted", None])
@pytest.mark.parametrize("name", ["roc_auc_score", "average_precision_score"])
def test_several_labels(name, average):
    truth = SCORES + np.random.default_rng(1).random(SCORES.shape) > 0.8
    ours = getattr(fd, name)(array(truth), array(VOTES), average=average, sample_weight=array(WEIGHTS))
    assert_allclose(ours, getattr(reference, name)(truth, VOTES, average=average, sample_weight=WEIGHTS))
