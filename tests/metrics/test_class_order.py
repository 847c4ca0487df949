"""Which class a column, a position or a label stands for."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics as theirs

from fastml import metrics

RNG = np.random.default_rng(0)
CODES, PROBABILITIES = RNG.integers(0, 3, 40), RNG.dirichlet(np.ones(3), 40)
SCALE = ["low", "mid", "high"]
OF_MATRICES = ["log_loss", "brier_score_loss", "d2_log_loss_score", "d2_brier_score", "top_k_accuracy_score"]


@pytest.mark.parametrize("name", OF_MATRICES)
@pytest.mark.parametrize(("library", "classes"), [(pd, SCALE), (pl, SCALE), (pd, [2, 0, 1]), (pl, [2, 0, 1])])
def test_a_frame_is_read_by_name(name, library, classes):
    metric, y = getattr(metrics, name), np.array(classes)[CODES]
    frame = library.DataFrame(dict(zip(classes if library is pd else map(str, classes), PROBABILITIES.T)))
    expected = pytest.approx(metric(CODES, PROBABILITIES))
    assert metric(y, frame) == expected
    assert metric(y, frame, labels=classes) == expected
    lacking = CODES % 2
    assert metric(np.array(classes)[lacking], frame) == pytest.approx(
        metric(lacking, PROBABILITIES, labels=[0, 1, 2])
    )


@pytest.mark.parametrize("name", OF_MATRICES)
def test_labels_and_names_are_never_ignored(name):
    metric, y = getattr(metrics, name), np.array(SCALE)[CODES]
    with pytest.raises(ValueError, match="must be sorted"):
        metric(y, PROBABILITIES, labels=SCALE)
    with pytest.raises(ValueError, match="are named"):
        metric(y, pd.DataFrame(PROBABILITIES, columns=SCALE), labels=sorted(SCALE))
    with pytest.raises(ValueError, match="are named"):
        metric(y, pd.DataFrame(PROBABILITIES, columns=["low", "mid", "hihg"]))
    with pytest.raises(ValueError, match="labels doesn't"):
        metric([0, 1], [0.2, 0.6], labels=[1, 2])


def test_a_lone_column_is_about_the_greater_of_the_listed_labels():
    assert metrics.brier_score_loss([1, 1], [0.25, 0.25], labels=[1, 2]) == 0.0625


def test_multilabel_frames_are_aligned_by_name():
    truth = pd.DataFrame({"a": [0, 1, 1], "b": [1, 0, 0]})
    assert metrics.accuracy_score(truth, truth[["b", "a"]]) == 1
    assert metrics.roc_auc_score(truth, truth[["b", "a"]] / 2) == 1
    assert metrics.brier_score_loss(truth, truth[["b", "a"]]) == 0


def test_weighted_kappa_follows_the_declared_scale_with_its_unused_steps():
    scale = ["none", "low", "mid", "high"]
    first, second = RNG.choice([0, 1, 3], (2, 40))
    a, b = (pd.Series(pd.Categorical.from_codes(codes, scale, ordered=True)) for codes in (first, second))
    expected = pytest.approx(1 - ((first - second) ** 2).mean() / ((first[:, None] - second) ** 2).mean())
    counts = pickle.loads(pickle.dumps(metrics.ConfusionCounts().update(a, b)))
    assert metrics.cohen_kappa_score(a, b, weights="quadratic") == expected
    assert (
        metrics.cohen_kappa_score(
            a.tolist(), pl.Series(b.tolist(), dtype=pl.Enum(scale)), weights="quadratic"
        )
        == expected
    )
    assert metrics.ConfusionCounts().merge(counts).cohen_kappa_score(weights="quadratic") == expected
    assert metrics.bootstrap("cohen_kappa", a, b, weights="quadratic", n_resamples=9).estimate == expected
    for other in (b.cat.reorder_categories(sorted(scale)), ["extreme"] * 40):
        with pytest.raises(ValueError, match="one order"):
            metrics.cohen_kappa_score(a, other, weights="linear")


@pytest.mark.parametrize("sides", [([-1, 1, 1], [0, 1, 0]), ([False, True, True], [-1.0, 1.0, -1.0])])
def test_labels_coded_in_two_ways_warn_in_scikit_learns_names_and_are_refused_in_ours(sides):
    for name in ("accuracy_score", "confusion_matrix", "matthews_corrcoef", "hamming_loss"):
        with pytest.warns(UserWarning, match="coded in two ways"):
            np.testing.assert_allclose(getattr(metrics, name)(*sides), getattr(theirs, name)(*sides))
    with pytest.warns(UserWarning, match="coded in two ways"):
        metrics.ConfusionCounts().update(*sides).f1_score(average="micro")
    with pytest.raises(ValueError, match="coded in two ways"):
        metrics.specificity_score(*sides, average="macro")
    with pytest.raises(ValueError, match="coded in two ways"):
        metrics.score_columns("accuracy", sides[0], np.c_[sides])
    with pytest.raises(ValueError, match="coded in two ways"), pytest.warns(UserWarning):
        metrics.bootstrap("accuracy", *sides)


@pytest.mark.filterwarnings("error")
def test_three_classes_from_minus_one_to_one_are_no_mistake():
    assert metrics.accuracy_score([-1, 0, 1], [0, 0, 1]) == 2 / 3
    assert metrics.confusion_matrix([-1, 1], [0, 1], labels=[-1, 0, 1]).trace() == 1
