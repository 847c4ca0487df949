import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics as theirs

from fastml import metrics
from fastml.metrics._registry import find

LOSSES = ["log_loss", "brier_score_loss"]


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("form", ["one column", "matrix", "indicators"])
@given(data=st.data())
def test_agrees_with_scikit_learn(either_path, name, form, data):
    if name == "brier_score_loss" and form != "one column":
        pytest.importorskip("sklearn", minversion="1.7", reason="before that it takes only one column")
    n_classes = 2 if form == "one column" else data.draw(st.integers(2, 4))
    n_rows = data.draw(st.integers(n_classes, 60))
    truth = data.draw(arrays(int, n_rows, elements=st.integers(0, n_classes - 1)))
    truth[:n_classes] = range(n_classes)
    odds = data.draw(arrays(int, (n_rows, n_classes), elements=st.integers(0, 9)))
    odds[:, 0] += ~odds.any(axis=1)
    scores = odds / odds.sum(axis=1, keepdims=True)
    weights = data.draw(st.none() | arrays(float, n_rows, elements=st.floats(0.1, 9)))
    arguments = (
        np.eye(n_classes, dtype=int)[truth] if form == "indicators" else 3 * truth + 2,
        scores[:, 1] if form == "one column" else scores,
    )
    ours, expected = (
        getattr(module, name)(*arguments, sample_weight=weights) for module in (metrics, theirs)
    )
    assert ours == pytest.approx(expected, rel=1e-12)
    by_row = find(name).bound({})(*arguments)
    assert np.average(by_row, weights=weights) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_certain_mistakes_cost_one_epsilon_and_never_underflow(dtype):
    truth = np.arange(100_001) % 2
    expected = pytest.approx(-math.log(np.finfo(dtype).eps), rel=1e-12)
    assert metrics.log_loss(truth, (1 - truth).astype(dtype)) == expected
    assert metrics.log_loss(truth, np.eye(2, dtype=dtype)[1 - truth]) == expected


def test_float32_is_summed_in_float64():
    truth, score = np.arange(500_000) % 2, np.float32(0.3)
    exact = (float(score) ** 2 + (1 - float(score)) ** 2) / 2
    assert metrics.brier_score_loss(truth, np.full(len(truth), score)) == pytest.approx(exact, rel=1e-11)


def test_labels_supply_the_absent_classes():
    assert metrics.log_loss(["b"], [[0.2, 0.5, 0.3]], labels=["a", "b", "c"]) == pytest.approx(math.log(2))
    assert metrics.log_loss([1, 1], [0.25, 1], labels=[0, 1], normalize=False) == pytest.approx(math.log(4))
    with pytest.raises(ValueError, match="must be sorted"):
        metrics.log_loss([0, 1], [0.5, 0.5], labels=[1, 0])


@pytest.mark.parametrize(
    ("truth", "pos_label", "expected"),
    [([0], None, 1), ([-1], None, 1), ([1], None, 9), ([5], None, 9), (["a"], "a", 9), (["a"], "b", 1)],
)
def test_the_positive_class_of_one_column(truth, pos_label, expected):
    assert metrics.brier_score_loss(truth, [0.25], pos_label=pos_label) == expected / 16


def test_rows_that_do_not_sum_to_one_warn():
    with pytest.warns(UserWarning, match="do not sum to one"):
        metrics.log_loss([0, 1], [[0.5, 0.5], [0.5, 0.4]])


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize(
    ("truth", "scores", "message"),
    [
        ([0, 1], [0.5, 1.5], "probabilities, but row 1 has 1.5"),
        ([0, 1], [[0.5, 0.5], [-0.5, 1]], "row 1 has -0.5"),
        ([0, 1], [0.5, np.nan], "y_proba contains NaN.*row 1"),
        ([0, 1], [[np.inf, 0], [1, 0]], "infinity at row 0"),
        ([0, 1], ["a", "b"], "y_proba must hold numbers"),
        ([0, 0.5], [0.5, 0.5], "y_true must hold class labels"),
        ([0, 1, 2], [0.5] * 3, "y_true.* 3"),
        ([0, 1], [[0.5, 0.25, 0.25]] * 2, "about 3 classes, but y_true has 2"),
        ([0, 1], [0.5], "unequal"),
    ],
)
def test_errors(name, truth, scores, message):
    with pytest.raises(ValueError, match=message):
        getattr(metrics, name)(truth, scores)


def test_a_mistyped_positive_class_is_refused():
    with pytest.raises(ValueError, match="pos_label='Spam'"):
        metrics.brier_score_loss(["ham", "spam"], [0.1, 0.9], pos_label="Spam")
