import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError

from fastml._inputs import tables
from fastml._inputs.parameters import ARRAY_LIKE, NONE, InvalidParameterError, integer, one_of, real
from fastml.preprocessing import KBinsDiscretizer, MDLPDiscretizer, MinMaxScaler, RobustScaler, StandardScaler

FRAME = pd.DataFrame({"a": [1, 3], "b": [0.0, 4.0]}, index=[7, 9])


@pytest.mark.parametrize(
    ("rule", "good", "bad"),
    [
        (integer(2), [2, np.int8(9)], [1, 2.0, "2", None]),
        (real(0, 1, "left"), [0, np.float32(0.5)], [1, -1, np.nan, "0"]),
        (real(0), [0, 1e300], [np.inf]),
        (one_of("a", "b") | NONE, ["b", None], ["c", np.array(["a", "b"])]),
        (ARRAY_LIKE, [[1], (1,), np.ones(1)], ["ab", {1: 2}, 1]),
    ],
)
def test_rules(rule, good, bad):
    for value in good:
        rule.check(value, "size", "Thing")
    for value in bad:
        with pytest.raises(InvalidParameterError, match="The 'size' parameter of Thing must be"):
            rule.check(value, "size", "Thing")


def test_a_failed_first_fit_leaves_it_unfitted():
    scaler = StandardScaler()
    with pytest.raises(ValueError, match="infinity"):
        scaler.fit([[np.inf]])
    assert vars(scaler) == vars(StandardScaler())
    with pytest.raises(NotFittedError):
        scaler.transform([[1]])


def test_names_are_checked_across_libraries_and_forgotten_by_a_new_fit():
    scaler = StandardScaler().fit(FRAME)
    with pytest.raises(ValueError, match="unseen at fit time:\n- c\n"):
        scaler.transform(pl.DataFrame({"a": [1], "c": [2]}))
    with pytest.warns(UserWarning, match="does not have valid feature names") as caught:
        scaler.partial_fit([[1, 2]])
    assert caught[0].filename == __file__
    assert scaler.fit([[1, 2]]).get_feature_names_out().tolist() == ["x0", "x1"]
    with pytest.raises(TypeError, match="all strings or none"):
        scaler.fit(FRAME.set_axis(["a", 1], axis=1))


def test_fit_transform_reads_its_input_once(monkeypatch):
    reads = []
    monkeypatch.setattr(tables, "as_array", lambda data, name: reads.append(data) or np.array(data))
    StandardScaler().fit_transform([[1], [2]])
    assert len(reads) == 1


def test_a_subclass_may_change_its_input_between_fit_and_transform():
    class Doubling(MinMaxScaler):
        def transform(self, X):
            X[1][0] *= 2
            return super().transform(X)

    assert Doubling().fit_transform([[0], [1]])[1] == 2


def test_inside_a_column_transformer():
    columns = make_column_transformer((StandardScaler(), ["a"]), (MinMaxScaler(), ["b"]))
    result = columns.set_output(transform="pandas").fit_transform(FRAME)
    assert result.to_dict() == {"standardscaler__a": {7: -1, 9: 1}, "minmaxscaler__b": {7: 0, 9: 1}}


@pytest.mark.parametrize(
    "kind", [StandardScaler, MinMaxScaler, RobustScaler, KBinsDiscretizer, MDLPDiscretizer]
)
def test_integers_that_float64_would_merge_are_refused(kind):
    steps, y = np.arange(10), [0, 1] * 5
    with pytest.raises(ValueError, match=f"Column 'id' holds integers from {2**60} to {2**60 + 9}"):
        kind().fit(pd.DataFrame({"x": steps / 2, "id": 2**60 + steps}), y)
    kind().fit(pd.DataFrame({"nanoseconds": 2**60 + steps * 10**9, "exact": 2**60 + steps * 1024}), y)
