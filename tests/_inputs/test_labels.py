import numpy as np
import pandas as pd
import pytest

from fastml._inputs.columns import read_column
from fastml._inputs.labels import count_categories, encode_column, factorize_column, read_labels
from fastml._primitives.counting.factorize import MISSING, UNKNOWN

SIZES = pd.Categorical(["small", None, "large"], ["small", "medium", "large"], ordered=True)


def test_only_used_categories_count_and_only_counts_follow_a_declared_order():
    column = read_column(pd.Categorical(["S", None, "L", "S"], ["S", "M", "L"], ordered=True), "y")
    assert [part.tolist() for part in factorize_column(column)] == [["L", "S"], [1, MISSING, 0, 1]]
    assert [part.tolist() for part in count_categories(column)] == [["S", "L"], [2, 1]]


def test_encoding_tells_missing_from_unknown():
    assert encode_column(read_column(SIZES, "y"), np.array(["large"])).tolist() == [UNKNOWN, MISSING, 0]
    assert encode_column(read_column([5, None, 7], "y"), np.array([7.0])).tolist() == [UNKNOWN, MISSING, 0]


def test_strings_among_numbers_have_no_order():
    with pytest.raises(TypeError, match=r"y must be uniformly.*int \(1\) and str \('a'\)"):
        factorize_column(read_column([1, "a"], "y"))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([1.0, 0.5, np.nan], "scores: row 1 is 0.5"),
        (pd.Categorical([1.0, 0.5]), "scores: row 1 is 0.5"),
        ([1.0, np.nan, 0.5], "missing value.*row 1"),
        ([1.0, -np.inf], "infinity: row 1"),
        (SIZES, "missing value.*row 1"),
    ],
)
def test_what_is_no_label_is_refused(either_path, data, message):
    with pytest.raises(ValueError, match=message):
        read_labels(data, "y")
