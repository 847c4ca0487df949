import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import cross_val_score

from fastml.impute import ClassConditionalImputer
from tests.impute.data import correlated, punched


@pytest.mark.parametrize("strategy", ["mean", "most_frequent"])
def test_known_classes_give_the_textbook_fill(strategy, either_path):
    X, y = punched(correlated(120, 3).round(), 0.2), np.array(list("uvw") * 40)
    summary = "mean" if strategy == "mean" else lambda column: column.mode()[0]
    expected = pd.DataFrame(X).fillna(pd.DataFrame(X).groupby(y).transform(summary))
    assert_allclose(ClassConditionalImputer(strategy=strategy).fit(X, y).transform(X, classes=y), expected)


@pytest.mark.parametrize("offset", [0, 1e12])
def test_other_columns_choose_the_class(offset, either_path):
    y = np.arange(150) % 3
    X = np.random.default_rng(0).normal(size=(150, 3)) + 30 * y[:, None] + offset
    X[:, 1:] = punched(X[:, 1:], 0.3)
    imputer = ClassConditionalImputer()
    assert_array_equal(imputer.fit_transform(X, y), imputer.transform(X, classes=y))


def test_text_chooses_the_class_and_is_filled():
    rows = [["bark", "bone", 30]] * 10 + [["purr", "fish", 4]] * 12
    imputer = ClassConditionalImputer().fit(rows, ["dog"] * 10 + ["cat"] * 12)
    filled = imputer.transform([["bark", None, None], [None, None, 29], [None] * 3, ["moo", "bone", None]])
    assert filled.tolist() == [rows[0], ["bark", "bone", 29], rows[-1], ["moo", "bone", 30]]


def test_noise_does_not_learn_its_labels():
    rng = np.random.default_rng(0)
    X, y = punched(rng.normal(size=(400, 8)), 0.3), rng.integers(0, 2, 400)
    imputer, model = ClassConditionalImputer(), ExtraTreesClassifier(15, random_state=0)
    honest, leaked = imputer.fit_transform(X, y), imputer.transform(X, classes=y)
    assert_array_equal(honest, imputer.transform(X))
    assert cross_val_score(model, honest, y, cv=3, scoring="roc_auc").mean() < 0.58
    assert cross_val_score(model, leaked, y, cv=3, scoring="roc_auc").mean() > 0.65


@pytest.mark.parametrize("others", ["identifiers", "many columns"])
def test_rows_are_not_recognised(others):
    rng = np.random.default_rng(0)
    y, target = np.arange(200) % 2, rng.normal(size=200)
    target[:100] = nan
    X = pd.DataFrame(
        {"id": np.arange(200).astype(str)} if others == "identifiers" else rng.random((200, 3000))
    )
    imputer = ClassConditionalImputer()
    fills = imputer.fit_transform(np.c_[X, target], y)[:100, -1]
    assert np.mean(fills == imputer.statistics_[y[:100], -1]) < 0.7


def test_a_class_without_a_value_takes_that_of_all():
    X = [[1, "u"], [2, "v"], [6, "v"], [None, None]]
    imputer = ClassConditionalImputer().fit(X, [0, 0, 1, 2])
    assert imputer.transform(X[-1:], classes=[2]).tolist() == [[3, "v"]]


def test_numbers_as_categories():
    X, y = np.array([[1], [1], [7], [nan]]), [0] * 4
    assert ClassConditionalImputer().fit_transform(X, y)[-1] == 3
    for features in ([0], [-1], [True]):
        assert ClassConditionalImputer(categorical_features=features).fit_transform(X, y)[-1] == 1
    with pytest.raises(ValueError, match="categorical_features has 'age'"):
        ClassConditionalImputer(categorical_features=["age"]).fit(X, y)


def test_bad_classes():
    X = [[1.0], [3.0], [5.0]]
    imputer = ClassConditionalImputer().fit(X, ["u", "v", "v"])
    assert imputer.transform([[nan], [nan]], classes=["u", None]).tolist() == [[1], [4]]
    with pytest.raises(ValueError, match="'w' at row 1"):
        imputer.transform(X, classes=["u", "w", "v"])
    with pytest.raises(ValueError, match="X has 3, classes has 1"):
        imputer.transform(X, classes=["u"])
    for y, cause in [(None, "requires y"), ([0, None, 1], "missing"), ([0.5, 1, 2], "continuous")]:
        with pytest.raises(ValueError, match=cause):
            imputer.fit(X, y)
