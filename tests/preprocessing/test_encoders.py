import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal
from sklearn import preprocessing as theirs
from sklearn.exceptions import DataConversionWarning

from fastml.preprocessing import BinaryEncoder, LabelEncoder, OneHotEncoder, OrdinalEncoder
from tests.estimator_checks import assert_plain_pickle, check_transformer, dense

ENCODERS = [OneHotEncoder, OrdinalEncoder, BinaryEncoder]
AGES = ["child", "teen", "adult", "senior"]
WORDS = np.array(["pear", "", "fig", "Fig", "é", "plum", nan], object)
WAYS = {
    "integers": lambda picks: picks * 1000 - 2000,
    "column-major": lambda picks: np.asfortranarray(picks, np.int8),
    "floats": lambda picks: np.array([0.1, -7, 0, 1e30, 2.5, 3, nan], np.float32)[picks],
    "text": lambda picks: WORDS.astype(str)[picks],
    "objects": lambda picks: WORDS[picks],
    "mixed frame": lambda picks: pd.DataFrame(
        {f"c{j}": WORDS[column] if j % 2 else column for j, column in enumerate(picks.T)}
    ),
}
POOLING = st.fixed_dictionaries(
    {"min_frequency": st.sampled_from([None, 3, 0.25]), "max_categories": st.sampled_from([None, 1, 2, 4])}
)


@st.composite
def train_and_test(draw):
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    n_rows, n_columns = draw(st.integers(1, 40)), draw(st.integers(1, 3))
    way = WAYS[draw(st.sampled_from(list(WAYS)))]
    return way(7 - rng.geometric(0.3, (n_rows, n_columns)).clip(max=7)), way(
        rng.integers(0, 7, (9, n_columns))
    )


def column(values, dtype=None):
    return np.array(values, dtype).reshape(-1, 1)


def assert_same_values(ours, reference):
    assert ours.dtype == reference.dtype
    assert pd.DataFrame(ours, dtype=object).equals(pd.DataFrame(reference, dtype=object))


def assert_same_encoder(ours, reference, train, test):
    assert_array_equal(dense(ours.fit_transform(train)), dense(reference.fit_transform(train)), strict=True)
    for mine, other in zip(ours.categories_, reference.categories_, strict=True):
        assert_same_values(mine, other)
    assert_array_equal(ours.get_feature_names_out(), reference.get_feature_names_out())
    with warnings.catch_warnings(action="ignore"):
        assert_array_equal(dense(ours.transform(test)), dense(reference.transform(test)))


class TestAgainstScikitLearn:
    @given(
        data=train_and_test(),
        pooling=POOLING,
        drop=st.sampled_from([None, "first", "if_binary"]),
        handle_unknown=st.sampled_from(["ignore", "infrequent_if_exist"]),
        sparse_output=st.booleans(),
    )
    def test_one_hot(self, either_path, data, pooling, drop, handle_unknown, sparse_output):
        options = {"drop": drop, "handle_unknown": handle_unknown, "sparse_output": sparse_output, **pooling}
        ours, reference = OneHotEncoder(**options), theirs.OneHotEncoder(**options)
        assert_same_encoder(ours, reference, *data)
        assert_array_equal(ours.drop_idx_, reference.drop_idx_)
        if ours.feature_groups_ and not (drop and any(pooling.values())):
            hot = ours.transform(data[0])
            assert_same_values(ours.inverse_transform(hot), reference.inverse_transform(hot))

    @given(data=train_and_test(), pooling=POOLING, missing=st.sampled_from([nan, -2]))
    def test_ordinal(self, either_path, data, pooling, missing):
        options = {"handle_unknown": "use_encoded_value", "unknown_value": -1, **pooling}
        ours = OrdinalEncoder(encoded_missing_value=missing, **options)
        reference = theirs.OrdinalEncoder(encoded_missing_value=missing, **options)
        assert_same_encoder(ours, reference, *data)
        if not any(pooling.values()):
            codes = ours.transform(data[1])
            assert_same_values(ours.inverse_transform(codes), reference.inverse_transform(codes))

    @given(data=train_and_test())
    def test_labels(self, either_path, data):
        y = np.asarray(data[0])[:, -1].astype(np.asarray(data[0]).dtype)
        ours, reference = LabelEncoder(), theirs.LabelEncoder()
        ranks = reference.fit_transform(y)
        assert_array_equal(ours.fit_transform(y), ranks, strict=True)
        assert_array_equal(ours.transform(y), ranks, strict=True)
        assert pd.Series(ours.inverse_transform(ranks), dtype=object).fillna(0).tolist() == (
            pd.Series(y, dtype=object).fillna(0).tolist()
        )

    @pytest.mark.parametrize("encoder", ENCODERS)
    def test_estimator_checks(self, encoder):
        lenient = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
        if encoder is OneHotEncoder:
            lenient = {"handle_unknown": "ignore"}
        check_transformer(encoder(**lenient))


class TestBinary:
    @given(data=train_and_test())
    def test_digits_spell_the_one_hot_position(self, either_path, data):
        train, test = data
        binary = BinaryEncoder(handle_unknown="use_encoded_value", unknown_value=nan).fit(train)
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False).fit(train)
        digits, hot = binary.transform(test), one_hot.transform(test)
        for name, own in zip(dict.fromkeys(binary.feature_groups_), binary.categories_):
            bits = digits[:, np.equal(binary.feature_groups_, name)]
            ones = hot[:, np.equal(one_hot.feature_groups_, name)]
            assert bits.shape[1] == max(1, np.ceil(np.log2(len(own))))
            ranks = np.where(ones.any(axis=1), ones.argmax(axis=1), nan)
            assert_array_equal(bits @ 2 ** np.arange(bits.shape[1])[::-1], ranks)
        assert_same_values(binary.inverse_transform(digits), one_hot.inverse_transform(hot))

    @pytest.mark.parametrize("digits", [[1, 1], [0, 0.5], [0, nan]])
    def test_digits_of_no_category_are_refused(self, digits):
        with pytest.raises(ValueError, match="Row 1 of X is not the code of any category of 'x0'"):
            BinaryEncoder().fit(column([5, 6, 7])).inverse_transform([[0, 0], digits])


def test_ages_in_declared_order():
    frame = pd.DataFrame({"age": pd.Categorical(AGES, AGES, ordered=True)})
    for X in (frame, pl.DataFrame({"age": AGES}, {"age": pl.Enum(AGES)})):
        assert OrdinalEncoder().fit_transform(X).tolist() == [[0], [1], [2], [3]]
        assert BinaryEncoder().fit_transform(X).tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
        assert_array_equal(dense(OneHotEncoder().fit_transform(X)), np.eye(4))
        assert BinaryEncoder().fit(X).feature_groups_ == ["age", "age"]


def test_declared_order_of_numbers_applies_to_plain_arrays():
    encoder = OrdinalEncoder().fit(pd.DataFrame({0: pd.Categorical([1, 9, 5], [9, 5, 1], ordered=True)}))
    assert encoder.transform(column([1, 9, 5])).ravel().tolist() == [2, 0, 1]


GAPPY = [
    [["u"], [None], ["v"], [nan]],
    pd.DataFrame({0: pd.array(["u", None, "v", None], "string")}),
    pd.DataFrame({0: pd.Categorical(["u", None, "v", None], ["w", "v", "u"])}),
    pd.DataFrame({0: pd.array([2**53, None, 2**53 + 1, None], "Int64")}),
    pd.DataFrame({0: pd.array([False, None, True, None], "boolean")}),
    pd.DataFrame({0: pd.to_datetime(["2020-01-01", None, "2021-01-01", None]).as_unit("ns")}),
    pl.DataFrame({"c": ["u", None, "v", None]}),
    pl.DataFrame({"c": [2**60, None, 2**60 + 1, None]}),
    pa.table({"c": ["u", None, "v", None]}),
    column(["u", pd.NA, "v", None], object),
    column([-0.0, -nan, 1, nan]),
]


@pytest.mark.parametrize("X", GAPPY)
def test_every_spelling_of_a_gap_is_one_category(X):
    assert_array_equal(OrdinalEncoder().fit_transform(X).ravel(), [0, nan, 1, nan])
    encoder = OneHotEncoder(sparse_output=False)
    hot = encoder.fit_transform(X)
    assert_array_equal(hot, np.eye(3)[[0, 2, 1, 2]])
    with warnings.catch_warnings(action="ignore"):
        assert_array_equal(encoder.transform(encoder.inverse_transform(hot)), hot)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_big_integers_come_back_exactly_beside_floats(encoder):
    frame = pd.DataFrame({"id": [2**53 + 1, 2**53], "share": [0.5, 0.25]})
    fitted = encoder().fit(frame)
    assert fitted.inverse_transform(fitted.transform(frame)).tolist() == [[2**53 + 1, 0.5], [2**53, 0.25]]


@pytest.mark.parametrize(("values", "dtype"), [([False, True], "boolean"), ([2**60, 2**61], "Int64")])
def test_a_gap_does_not_rename_booleans_or_large_ids(values, dtype):
    encoder = OneHotEncoder().fit(pd.DataFrame({"c": pd.array([*values, None], dtype)}))
    assert encoder.get_feature_names_out().tolist() == [f"c_{value}" for value in [*values, nan]]
    assert list(map(repr, encoder.inverse_transform(np.eye(3))[:2, 0])) == list(map(repr, values))


def test_dates_come_back_exactly_beside_finer_ones():
    frame = pd.DataFrame({"old": np.array(["1500-01-01"], "M8[s]"), "new": np.array([1], "M8[ns]")})
    assert OrdinalEncoder().fit(frame).inverse_transform([[0, 0]])[0, 0] == np.datetime64("1500-01-01")


def test_values_match_across_types_only_if_equal():
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1).fit(
        column([-1, 2, 2**53 + 1])
    )
    assert encoder.transform(column([2.0, 2.5, 2.0**53, -1])).ravel().tolist() == [1, -1, -1, 0]
    assert encoder.transform(column([2**64 - 1, 2], np.uint64)).ravel().tolist() == [-1, 1]
    assert encoder.transform(column(["2"])).ravel().tolist() == [-1]


def test_listed_categories_are_not_truncated_to_the_type_of_the_data():
    assert OrdinalEncoder(categories=[[0.5, 1, 1.5, 2]]).fit_transform(column([1, 2])).tolist() == [[1], [3]]
    tenths = OrdinalEncoder(categories=[[0.1, 0.2]])
    assert tenths.fit_transform(column([0.2], np.float32)).tolist() == [[1]]


def test_categories_listed_in_a_nullable_column_are_not_rounded():
    encoder = OrdinalEncoder(categories=[pd.array([2**60, 2**60 + 1, None], "Int64")])
    assert_array_equal(encoder.fit_transform([[2**60 + 1], [None]]), [[1], [nan]])


@pytest.mark.parametrize(("share", "infrequent"), [(0.07, None), (0.071, [0])])
def test_a_share_that_is_just_met_is_frequent(share, infrequent):
    encoder = OneHotEncoder(min_frequency=share).fit(column([0] * 7 + [1] * 93))
    assert encoder.infrequent_categories_ == [infrequent]


def test_none_can_be_listed_with_a_rank():
    encoder = OrdinalEncoder(categories=[[None, "low", "high"]])
    assert encoder.fit_transform(column(["high", nan, None], object)).ravel().tolist() == [2, 0, 0]


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize(("seen", "unseen", "text"), [("a", "z", "'z'"), (1, 7, "7"), (1.0, nan, "nan")])
def test_an_unseen_value_is_named_with_its_column(either_path, encoder, seen, unseen, text):
    fitted = encoder().fit(pd.DataFrame({"p": [seen], "q": [seen]}))
    with pytest.raises(ValueError, match=f"Column 'q' holds {text} at row 2"):
        fitted.transform(pd.DataFrame({"p": [seen] * 3, "q": [seen, seen, unseen]}))


def test_the_warning_says_what_became_of_unseen_values():
    encoder = OneHotEncoder(handle_unknown="warn", min_frequency=2).fit([[1, 1], [1, 1], [2, 1]])
    with pytest.warns(UserWarning, match=r"\[0\] .* the infrequent category.*\[1\] .* all zeros"):
        assert dense(encoder.transform([[9, 9]])).tolist() == [[0, 1, 0]]


@pytest.mark.parametrize(
    ("encoder", "X", "message"),
    [
        (OrdinalEncoder(dtype=np.int8), column(range(129)), "129 categories is 128, which dtype int8"),
        (OrdinalEncoder(dtype=np.float16), column(range(2051)), "2051 categories"),
        (OrdinalEncoder(dtype=int), column([1, nan]), "encoded_missing_value is nan"),
        (OrdinalEncoder(encoded_missing_value=0), column([1, nan]), "among the codes 0 to 0"),
        (
            OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=1, max_categories=2),
            column([1, 1, 2, 3]),
            "unknown_value=1 is among",
        ),
        (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, dtype="u1"), [[1]], "uint8"),
        (BinaryEncoder(handle_unknown="use_encoded_value", unknown_value=0), [[1]], "known category"),
        (OneHotEncoder(categories=[["1"]], handle_unknown="ignore"), [[1]], "can never equal"),
        (OneHotEncoder(categories=[[None, nan]]), [[None]], "listed twice"),
        (OneHotEncoder(categories=[[1, 2]]), [[3]], "Column 0 holds 3"),
        (OneHotEncoder(dtype=str), [[1]], "dtype must be a boolean, integer or float"),
        (OneHotEncoder(drop=["b"]), [["a"]], "no category 'b'"),
        (OneHotEncoder(), [[1, 2], [3, np.inf]], "Column 1 contains infinity at row 1"),
    ],
)
def test_a_refused_fit_leaves_the_encoder_unfitted(encoder, X, message):
    with pytest.raises(ValueError, match=message):
        encoder.fit(X)
    assert not hasattr(encoder, "categories_")


@pytest.mark.parametrize("code", [-1, 0.5, 2, nan])
def test_a_number_that_is_no_code_has_no_inverse(code):
    with pytest.raises(ValueError, match="Row 0 of X is not the code"):
        OrdinalEncoder().fit([["a"], ["b"]]).inverse_transform([[code]])


def test_inverse_transform_leaves_its_input_alone():
    encoder, codes = OrdinalEncoder().fit(column([1, nan])), column([0, nan])
    encoder.inverse_transform(codes)
    assert_array_equal(codes, column([0, nan]))


@pytest.mark.parametrize("encoder", ENCODERS)
def test_pickles_are_plain(encoder):
    X = pd.DataFrame({"a": ["u", "u", None], "b": [1, 2, 2]})
    fitted = encoder(min_frequency=2).fit(X)
    assert_array_equal(dense(assert_plain_pickle(fitted).transform(X)), dense(fitted.transform(X)))


class TestLabels:
    @pytest.mark.parametrize(("label", "text"), [("c", "'c'"), (None, "nan")])
    def test_an_unseen_label_is_named(self, label, text):
        with pytest.raises(ValueError, match=f"{text} at row 1"):
            assert_plain_pickle(LabelEncoder().fit(["a", "b"])).transform(["a", label])

    def test_a_fraction_is_not_rounded_to_a_label(self):
        with pytest.raises(ValueError, match=r"1\.5 at row 0"):
            LabelEncoder().fit([1, 2]).transform([1.5])

    @pytest.mark.parametrize(("y", "name"), [([1], "y"), (pd.Series([1], name="kind"), "kind")])
    def test_the_output_is_named_after_the_input(self, y, name):
        encoder = LabelEncoder().fit(y)
        assert encoder.get_feature_names_out().tolist() == encoder.feature_groups_ == [name]

    def test_a_table_of_one_column_warns(self):
        with pytest.warns(DataConversionWarning):
            assert LabelEncoder().fit_transform(column([7, 3])).tolist() == [1, 0]


@pytest.mark.parametrize("kind", [pa.date32(), pa.timestamp("ns", "Asia/Tokyo")], ids=str)
def test_times_are_the_same_categories_in_every_library(kind):
    table = pa.table({"at": pa.array([2, 0, None, 1], kind)})
    frames = [table, table.to_pandas(), pl.from_arrow(table)]
    for fitted in frames:
        encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1).fit(fitted[:3])
        for given_later in frames:
            assert_array_equal(encoder.transform(given_later).ravel(), [1, 0, nan, -1])
