import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing as theirs
from threadpoolctl import threadpool_limits

from benchmarks.tables import KINDS, WAYS, table
from fastml._primitives.selection.quantiles import HYNDMAN_FAN_METHODS
from fastml.preprocessing import FixedBinsDiscretizer, KBinsDiscretizer
from tests.estimator_checks import assert_plain_pickle, check_transformer, dense
from tests.strategies_for_columns import tables

pytestmark = pytest.mark.filterwarnings("ignore:Column .*(constant|ties)", "error::RuntimeWarning")

STRATEGIES = ["uniform", "quantile", "kmeans"]
ENCODINGS = ["ordinal", "onehot", "onehot-dense"]
DENSE_WAYS = [way for way in WAYS if way not in ("CSR", "CSC")]


@pytest.fixture(autouse=True, scope="module")
def serial_reference():
    """scikit-learn's k-means spins on a busy machine."""
    with threadpool_limits(1):
        yield


since_1_7 = pytest.mark.skipif(
    not hasattr(theirs.KBinsDiscretizer(), "quantile_method"), reason="scikit-learn 1.7 changed its quantiles"
)


def column(values):
    return np.array(values, float)[:, None]


def ordinal(n_bins, **parameters):
    return KBinsDiscretizer(n_bins, encode="ordinal", **parameters)


def by_searching(X, bin_edges):
    X = np.asarray(X, np.float64)
    codes = [edges[1:-1].searchsorted(values, "right") for edges, values in zip(bin_edges, X.T)]
    return np.where(np.isnan(X), np.nan, np.transpose(codes))


def assert_same_edges(ours, other, rtol=1e-12):
    for mine, reference in zip(ours.bin_edges_, other.bin_edges_, strict=True):
        assert_allclose(mine, reference, rtol=rtol)


def test_patients_ages():
    ages = column([32, 63, 63, 18, 49, 37, 27, 55])
    assert_array_equal(ordinal(3, strategy="uniform").fit(ages).bin_edges_[0], [18, 33, 48, 63])
    assert_array_equal(ordinal(2).fit(ages).bin_edges_[0], [18, 43, 63])


@pytest.mark.parametrize("encode", ENCODINGS)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_equals_scikit_learn(strategy, encode, either_path):
    X, parameters = table(211, 3, "normal"), {"n_bins": [2, 7, 4], "strategy": strategy, "encode": encode}
    method = theirs.KBinsDiscretizer().get_params().get("quantile_method", "warn").replace("warn", "linear")
    ours = KBinsDiscretizer(**parameters, quantile_method=method).fit(X)
    other = theirs.KBinsDiscretizer(**parameters).fit(X)
    assert_same_edges(ours, other, 1e-9)
    codes, expected = ours.transform(2 * X), other.transform(2 * X)
    assert type(codes) is type(expected)
    assert_array_equal(dense(codes), dense(expected))
    assert_allclose(ours.inverse_transform(codes), other.inverse_transform(expected))
    assert_array_equal(ours.get_feature_names_out(), other.get_feature_names_out())
    assert len(ours.feature_groups_) == codes.shape[1]


@since_1_7
@pytest.mark.parametrize("method", HYNDMAN_FAN_METHODS)
def test_quantile_methods_equal_scikit_learn(method):
    X, parameters = table(101, 2), {"n_bins": 8, "quantile_method": method}
    assert_same_edges(KBinsDiscretizer(**parameters).fit(X), theirs.KBinsDiscretizer(**parameters).fit(X))


@pytest.mark.parametrize("kind", ["skewed", "normal", "sorted"])
def test_clusters_equal_scikit_learn_on_longer_columns(kind):
    X, parameters = table(3000, 4, kind), {"n_bins": 8, "strategy": "kmeans"}
    assert_same_edges(
        KBinsDiscretizer(**parameters).fit(X), theirs.KBinsDiscretizer(**parameters).fit(X), 1e-9
    )


@since_1_7
@pytest.mark.parametrize("weights", [None, np.arange(500) % 3])
def test_a_seeded_subsample_is_that_of_scikit_learn(weights):
    X, parameters = table(500, 2), {"n_bins": 4, "subsample": 101, "random_state": 3}
    parameters["quantile_method"] = "averaged_inverted_cdf"
    fits = (
        kind(**parameters).fit(X, sample_weight=weights)
        for kind in (KBinsDiscretizer, theirs.KBinsDiscretizer)
    )
    assert_same_edges(*fits)


@given(tables(), st.sampled_from(STRATEGIES), st.integers(2, 9))
def test_bins_are_ordered_and_keep_every_column_that_varies(either_path, X, strategy, n_bins):
    bins = ordinal(n_bins, strategy=strategy).fit(X)
    codes = bins.transform(X)
    assert codes.dtype == X.dtype
    assert_array_equal(codes, by_searching(X, bins.bin_edges_))
    for values, own, edges in zip(X.T, codes.T, bins.bin_edges_):
        present = ~np.isnan(values)
        assert (np.diff(edges[:-1]) > 0).all() and edges[-2] <= edges[-1] and len(edges) <= n_bins + 1
        assert (len(set(own[present])) > 1) == (len(set(values[present])) > 1)
        if present.any():
            assert_array_equal(
                ordinal(n_bins, strategy=strategy).fit(values[present, None]).bin_edges_[0], edges
            )


@given(tables(), st.sampled_from(STRATEGIES), st.randoms(use_true_random=False))
def test_weights_count_as_repeats(either_path, X, strategy, random):
    weights = [1] + [random.randrange(4) for _ in X[1:]]
    X = X if strategy != "kmeans" else table(*X.shape)  # where no rounding decides between clusters
    weighted = ordinal(3, strategy=strategy).fit(X, sample_weight=weights)
    assert_same_edges(weighted, ordinal(3, strategy=strategy).fit(X.repeat(weights, axis=0)))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n_bins", "order"), [(3, "C"), (32, "F"), (700, "C")])
def test_lookup_agrees_with_a_search_on_and_around_every_edge(kind, n_bins, order, tiny_chunks):
    bins = ordinal(n_bins).fit(table(700, 2, kind))
    edges = np.concatenate(list(bins.bin_edges_))[:: 1 + n_bins // 100]
    values = np.r_[edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf), np.nan, 1e308, -1e308, 0]
    X = np.array(np.c_[values, values[::-1]], order=order)
    assert_array_equal(bins.transform(X), by_searching(X, bins.bin_edges_))


@pytest.mark.parametrize("way", DENSE_WAYS)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_way_in(way, strategy, either_path):
    X = table(50, 11, missing=0.1).astype(np.float32).astype(float)
    for encode in ("ordinal", "onehot"):
        bins = KBinsDiscretizer(4, strategy=strategy, encode=encode)
        assert_array_equal(dense(bins.fit_transform(WAYS[way](X))), dense(bins.fit_transform(X)))


@pytest.mark.parametrize(
    ("encode", "missing_bin", "expected"),
    [
        ("ordinal", False, [np.nan]),
        ("ordinal", True, [2]),
        ("onehot", False, [0, 0]),
        ("onehot-dense", True, [0, 0, 1]),
    ],
)
def test_a_missing_value_stays_missing_or_has_its_own_bin(encode, missing_bin, expected, either_path):
    bins = KBinsDiscretizer(2, encode=encode, missing_bin=missing_bin)
    codes = bins.fit_transform([[None], [0], [4]])
    assert_array_equal(dense(codes)[0], expected)
    assert len(bins.get_feature_names_out()) == len(expected)
    assert_array_equal(bins.inverse_transform(codes), column([np.nan, 1, 3]))


def test_a_rare_value_keeps_a_bin():
    with pytest.warns(UserWarning, match="Column 0: too many ties"):
        bins = ordinal(4).fit(column([0] * 20 + [1, 5, 7]), sample_weight=[1] * 20 + [0, 1, 1])
    assert_array_equal(bins.bin_edges_[0], [0, 2.5, 7])


def test_ties_at_the_top_have_a_bin_to_themselves():
    assert_array_equal(ordinal(4).fit(column([1, 2, 3, 4] + [5] * 6)).bin_edges_[0], [1, 3, 5, 5])


def test_constant_columns_are_named_in_one_warning():
    with pytest.warns(UserWarning, match="Column 'a', .* and 2 more: constant") as caught:
        bins = ordinal(4).fit(pd.DataFrame(1.0, range(3), list("abcdefg")))
    assert len(caught) == 1
    assert_array_equal(bins.bin_edges_[0], [-np.inf, np.inf])


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1e-300, 0), (5e307, 0), (1, 1e15)])
def test_units_and_offsets_change_no_bin(strategy, unit, offset):
    codes = ordinal(2, strategy=strategy).fit_transform(column([-3, -2, 2, 3]) * unit + offset)
    assert_array_equal(codes, column([0, 0, 1, 1]))


@pytest.mark.parametrize("n_bins", [3, 7, 9, 11, 49])
def test_equal_depth_is_exactly_equal(n_bins):
    codes = ordinal(n_bins).fit_transform(column(range(10 * n_bins)))
    assert_array_equal(np.bincount(codes.ravel().astype(int)), 10)


def test_one_outlier_among_many_rows_sets_the_range():
    X = np.zeros((400_000, 1), np.float32)
    X[123] = 9
    assert ordinal(2, strategy="uniform").fit(X).bin_edges_[0][-1] == 9


def test_an_outlier_leaves_the_other_clusters_their_values():
    codes = ordinal(3, strategy="kmeans").fit_transform(column([-1e12, 0, 0, 1, 1]))
    assert_array_equal(codes, column([0, 1, 1, 2, 2]))


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("encode", ENCODINGS)
def test_infinity_is_named_and_changes_nothing(strategy, encode, either_path):
    good = pd.DataFrame({"a": [1.0, 2, 3], "b": [4.0, 5, 6]})
    bins = KBinsDiscretizer(2, strategy=strategy, encode=encode).fit(good)
    edges = bins.bin_edges_
    for method in (bins.fit, bins.transform):
        with pytest.raises(ValueError, match="Column 'b' contains infinity at row 1"):
            method(good.replace(5, np.inf))
    assert bins.bin_edges_ is edges


@pytest.mark.parametrize("n_bins", [1, 2**40, [2], [2, 1], [2, 2.5], [2, np.nan], [[2, 2]]])
def test_bad_numbers_of_bins(n_bins):
    with pytest.raises(ValueError, match="n_bins"):
        ordinal(n_bins).fit(table(5, 2))


def test_too_many_edges_are_refused_at_once():
    with pytest.raises(ValueError, match="over the limit"):
        ordinal(2**24).fit(np.zeros((1, 100_000)))
    with pytest.raises(ValueError, match="limit of 4,096"):
        ordinal(5000, strategy="kmeans").fit([[1]])


@pytest.mark.parametrize("code", [-1, 2, np.inf])
def test_inverse_of_a_bin_that_does_not_exist(code):
    with pytest.raises(ValueError, match="Column 0 has bins 0 to 1, but row 1 is"):
        ordinal(2).fit(column([1, 2, 3])).inverse_transform(column([0, code]))


@pytest.mark.parametrize(
    "bins",
    [
        KBinsDiscretizer(),
        ordinal(3, strategy="uniform"),
        FixedBinsDiscretizer([-1, 0, 1], encode="onehot-dense"),
    ],
    ids=repr,
)
def test_estimator_checks(bins):
    check_transformer(bins)
    assert_plain_pickle(bins.fit(table(9, 2)))


class TestFixed:
    people = pd.DataFrame({"age": [-1, 30, 200], "pulse": [50, np.nan, 90]})

    @pytest.mark.parametrize(
        "edges",
        [
            [[0, 30, 60, 120], [-np.inf, 60, np.inf]],
            {"pulse": [-np.inf, 60, np.inf], "age": np.array([0, 30, 60, 120])},
            {0: (0, 30, 60, 120), 1: [-np.inf, 60, np.inf]},
        ],
    )
    def test_edges_for_each_column(self, edges):
        bins = FixedBinsDiscretizer(edges, encode="ordinal")
        codes = bins.fit_transform(self.people)
        assert_array_equal(codes, [[0, 0], [1, np.nan], [2, 1]])
        assert_array_equal(bins.inverse_transform(codes), [[15, 60], [45, np.nan], [90, 60]])

    def test_labels_name_the_columns(self):
        bins = FixedBinsDiscretizer([0, 60, 120], labels={"age": ["young", "senior"]}, missing_bin=True)
        names = bins.fit(self.people).get_feature_names_out()
        assert list(names) == ["age_young", "age_senior", "age_nan", "pulse_0.0", "pulse_1.0", "pulse_nan"]

    @pytest.mark.parametrize(
        ("edges", "labels", "message"),
        [
            ([1], None, "at least two edges"),
            ([0, 2, 2], None, "2.0 follows 2.0"),
            ([0, np.nan], None, "increasing"),
            (["a", "b"], None, "must hold numbers"),
            ([[0, 1]], None, "1 lists, but X has 2 columns"),
            ({"age": [0, 1]}, None, "Column 'pulse' needs at least two edges"),
            ({"height": [0, 1]}, None, "'height', which is not a column"),
            ([0, 1, 2], ["only"], "needs 2 different labels"),
            ([0, 1, 2], ["same", "same"], "needs 2 different labels"),
        ],
    )
    def test_bad_parameters(self, edges, labels, message):
        with pytest.raises(ValueError, match=message):
            FixedBinsDiscretizer(edges, labels=labels).fit(self.people)
