"""What holds for all the imputers alike."""

from copy import copy
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

import fastml
from fastml.impute import ClassConditionalImputer, EMImputer, KNNImputer, RegressionImputer, SimpleImputer
from tests.estimator_checks import assert_plain_pickle, check_transformer
from tests.impute.data import correlated, punched

N_ROWS = 90
LABELS = np.arange(N_ROWS) % 3


@pytest.fixture(
    params=[
        SimpleImputer(strategy="most_frequent"),
        ClassConditionalImputer(),
        RegressionImputer(),
        KNNImputer(),
        EMImputer(),
    ],
    ids=lambda imputer: type(imputer).__name__,
)
def imputer(request):
    return clone(request.param)


@pytest.fixture
def X():
    return punched(correlated(N_ROWS, 4) + LABELS[:, None])


def mixed_columns():
    """Each column has its gaps in rows of its own."""
    rng = np.random.default_rng(0)
    columns = {
        "number": rng.normal(size=N_ROWS).tolist(),
        "count": rng.integers(0, 9, N_ROWS).tolist(),
        "id": (2**60 + rng.integers(0, 9, N_ROWS)).tolist(),
        "flag": (rng.random(N_ROWS) < 0.5).tolist(),
        "colour": rng.choice(["red", "green", "blue"], N_ROWS).tolist(),
        "size": rng.choice(["S", "M", "L"], N_ROWS).tolist(),
    }
    for j, values in enumerate(columns.values()):
        values[j] = values[j + 10] = None
    return columns


def mixed_pandas():
    dtypes = ["Float64", "Int8", "Int64", "boolean", "string", "category"]
    columns = {
        name: pd.array(values, dtype) for (name, values), dtype in zip(mixed_columns().items(), dtypes)
    }
    return pd.DataFrame(columns, index=np.arange(N_ROWS)[::-1])


def test_estimator_checks(imputer):
    check_transformer(imputer)


def test_pickle(imputer):
    frame = mixed_pandas()
    expected = imputer.set_params(add_indicator=True).fit_transform(frame, LABELS)
    assert_array_equal(assert_plain_pickle(imputer).transform(frame), expected)


def test_every_way_in_gives_the_same(imputer, X, either_path):
    expected = imputer.fit_transform(X, LABELS)
    assert np.isfinite(expected).all()
    assert_array_equal(expected[X == X], X[X == X])
    read_only, names = X.copy(), list("abcd")
    read_only.flags.writeable = False
    for table in [
        np.asfortranarray(X),
        X.repeat(2, axis=1)[:, ::2],
        X.astype(">f8"),
        read_only,
        np.ma.masked_array(np.nan_to_num(X), np.isnan(X)),
        np.where(X == X, X, None).tolist(),
        np.where(X == X, X, pd.NA),
        pd.DataFrame(X, columns=names),
        pd.DataFrame(X, columns=names, dtype="Float64"),
        pl.DataFrame(X, names).fill_nan(None),
        pa.table(dict(zip(names, X.T))),
    ]:
        assert_allclose(imputer.fit_transform(table, LABELS).astype(float), expected, rtol=1e-9)


def test_a_marker_is_a_gap_like_any_other(imputer, X):
    expected = imputer.set_params(add_indicator=True).fit_transform(X, LABELS)
    for marker in (-999, np.inf, "?"):
        marked = X.astype(object if marker == "?" else float)
        marked[1:][np.isnan(X[1:])] = marker
        filled = imputer.set_params(missing_values=marker).fit_transform(marked, LABELS)
        assert_allclose(filled.astype(float), expected, rtol=1e-9)


def test_mixed_columns_work_as_they_are(imputer, either_path):
    columns = mixed_columns()
    filled = imputer.fit_transform(mixed_pandas(), LABELS)
    for values, result in zip(columns.values(), filled.T.tolist()):
        assert [r for v, r in zip(values, result) if v is not None] == [v for v in values if v is not None]
    assert not pd.isna(filled).any()
    assert set(filled[:, 4]) == {"red", "green", "blue"}
    assert all(2**60 <= value < 2**60 + 9 for value in filled[:, 2])
    for table in (pl.DataFrame(columns), pa.table(columns), list(zip(*columns.values()))):
        assert_array_equal(imputer.fit_transform(table, LABELS), filled)


def test_a_frame_keeps_a_type_for_each_column(imputer):
    frame = mixed_pandas()
    expected = imputer.set_params(add_indicator=True).fit_transform(frame, LABELS)
    filled = imputer.set_output(transform="pandas").transform(frame)
    assert filled.index.equals(frame.index)
    assert list(filled) == [*frame, *(f"missingindicator_{name}" for name in frame)]
    assert filled.dtypes[["number", "id", "colour"]].tolist() == ["float64", "int64", pd.Series(["a"]).dtype]
    assert filled.to_numpy().tolist() == expected.tolist()
    filled = imputer.set_output(transform="polars").transform(pl.DataFrame(mixed_columns()))
    assert filled["number", "id", "colour"].dtypes == [pl.Float64, pl.Int64, pl.String]
    assert list(map(list, filled.rows())) == expected.tolist()


def test_times_are_filled_with_times(imputer):
    times = [None, *[datetime(2020, 1, 1, tzinfo=UTC)] * 8]
    columns = {"when": times, "x": np.arange(9.0)}
    for library, frame in (("pandas", pd.DataFrame(columns)), ("polars", pl.DataFrame(columns))):
        filled = imputer.set_output(transform=library).fit_transform(frame, [0] * 9)
        assert filled["when"].to_list() == times[1:2] * 9
    naive = pd.DataFrame({"when": np.array(["NaT", *["2020-01-01"] * 8], "M8[ns]"), "x": np.arange(9.0)})
    filled = imputer.set_output(transform="default").fit_transform(naive, [0] * 9)
    assert filled[0, 0] == filled[1, 0] == np.datetime64("2020-01-01")


def test_durations_are_filled_with_durations(imputer):
    frame = pd.DataFrame({"wait": np.array(["NaT", *[5] * 8], "m8[ns]"), "x": np.arange(9.0)})
    filled = imputer.set_output(transform="pandas").fit_transform(frame, [0] * 9)
    assert filled["wait"].tolist() == [pd.Timedelta(5, "ns")] * 9


@pytest.mark.parametrize("averaging", [SimpleImputer, ClassConditionalImputer, RegressionImputer, EMImputer])
def test_a_sum_that_overflows_is_refused(averaging):
    X = [[1, 1.7e308], [2, -1.7e308], [4, 1.7e308], [3, nan]]
    with pytest.raises(ValueError, match="Column 1 has values too large"):
        averaging().fit(X, [0] * 4)


def test_one_row_of_gaps_and_unseen_values(imputer):
    columns = mixed_columns()
    imputer.fit(pd.DataFrame(columns, dtype=object), LABELS)
    row = imputer.transform(pd.DataFrame({name: [None] for name in columns}))[0]
    assert row[4] in columns["colour"] and not pd.isna(row).any()
    row = imputer.transform(pd.DataFrame([[None, 1, 5, True, "mauve", None]], columns=list(columns)))[0]
    assert row[1:5].tolist() == [1, 5, True, "mauve"] and not pd.isna(row).any()


def test_a_leading_gap_does_not_change_a_column_type(imputer):
    rows = [[None, 3.0], *([i % 3 == 0, float(i)] for i in range(12))]
    forward = imputer.fit_transform(rows, [0] * 13).astype(float)
    assert_allclose(imputer.fit_transform(rows[::-1], [0] * 13)[::-1].astype(float), forward)


@pytest.mark.filterwarnings("ignore:Skipping features")
def test_empty_columns(imputer, X):
    padded = np.insert(X, 1, nan, axis=1)
    assert_allclose(imputer.fit_transform(padded, LABELS), clone(imputer).fit_transform(X, LABELS))
    assert imputer.get_feature_names_out().tolist() == ["x0", "x2", "x3", "x4"]
    assert imputer.fit_transform(np.full((3, 2), nan), [0, 1, 1]).shape == (3, 0)
    imputer.set_params(keep_empty_features=True).fit(padded, LABELS)
    padded[0, 1] = 7
    assert imputer.transform(padded)[:3, 1].tolist() == [7, 0, 0]


def test_indicators_are_those_of_fit(imputer, X):
    X[:, 2] = np.nan_to_num(X[:, 2])
    imputer.set_params(add_indicator=True).fit(X, LABELS)
    X[0] = nan
    assert_array_equal(imputer.transform(X)[:, 4:], np.isnan(X[:, [0, 1, 3]]))
    assert_array_equal(imputer.indicator_.transform(X), np.isnan(X[:, [0, 1, 3]]))


def test_bad_input_is_named_and_changes_nothing(imputer, X):
    before = imputer.fit_transform(X, LABELS)
    bad = X.copy()
    bad[5, 2] = -np.inf
    with pytest.raises(ValueError, match="Column 2 contains infinity at row 5"):
        imputer.transform(bad)
    for table in (bad, np.c_[bad.astype(object), ["u"] * N_ROWS]):
        with pytest.raises(ValueError, match="Column 2 contains infinity at row 5"):
            imputer.fit(table, LABELS)
    with pytest.raises(ValueError, match="become text"):
        imputer.fit(X.astype(str), LABELS)
    assert_array_equal(imputer.transform(X), before)


def test_thread_count_changes_no_bit(imputer, X, tiny_chunks):
    original, threaded = X.copy(), imputer.fit_transform(X, LABELS)
    with fastml.threads(1):
        assert_array_equal(imputer.fit_transform(X, LABELS), threaded)
    assert_array_equal(X, original)


@pytest.mark.parametrize("slow", [KNNImputer(), EMImputer(), RegressionImputer(LinearRegression())], ids=repr)
def test_progress_bar_only_on_request(slow, X, capsys):
    slow.fit_transform(X)
    assert capsys.readouterr().err == ""
    slow.set_params(progress=True).fit_transform(X)
    assert type(slow).__name__ in capsys.readouterr().err


@pytest.mark.parametrize("change", [lambda a: a[:1], lambda a: a[..., :1], lambda a: np.concatenate([a, a])])
def test_resized_attributes_are_refused(imputer, X, change):
    imputer.fit(X, LABELS)
    for name in ("statistics_", "classes_", "mean_", "scale_", "correlation_", "precision_"):
        if hasattr(imputer, name):
            edited = copy(imputer)
            setattr(edited, name, change(getattr(imputer, name)))
            with pytest.raises(ValueError, match="has shape"):
                edited.transform(X)


def test_other_edits_that_a_kernel_could_not_follow_are_refused(X):
    with pytest.raises(ValueError, match="n_neighbors"):
        KNNImputer().fit(X).set_params(n_neighbors=0).transform(X)
    knn, by_class = KNNImputer().fit(X), ClassConditionalImputer().fit(X, LABELS)
    for knn.donors_ in (X[:, :2], X[:0]):
        with pytest.raises(ValueError, match="donors_ has shape"):
            knn.transform(X)
    by_class.bayes_["columns"] += 1000
    with pytest.raises(ValueError, match="bayes_"):
        by_class.transform(X)


@pytest.mark.parametrize("way", [np.asarray, np.ma.array, pd.DataFrame])
@pytest.mark.parametrize(("dtype", "marker"), [("f2", -9999), ("f4", np.float64(-99.9)), ("f2", 1e6)])
def test_a_marker_is_rounded_as_the_data_were(imputer, X, way, dtype, marker):
    X = X.astype(dtype)
    with np.errstate(over="ignore"):
        marked = np.where(np.isnan(X), X.dtype.type(marker), X)
    expected = clone(imputer).fit_transform(way(X), LABELS)
    assert_array_equal(imputer.set_params(missing_values=marker).fit_transform(way(marked), LABELS), expected)


@pytest.mark.parametrize("fitted_on", ["pandas", "polars", "another zone"])
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_times_keep_their_zone_across_libraries(imputer, fitted_on, library):
    times = pd.to_datetime(["2020-01-01", "2020-07-02", None, "2020-07-02"] * 9).tz_localize("Europe/Oslo")
    frame = pd.DataFrame({"t": times, "x": [0.0, 1, 1, 1] * 9})
    frames = {"pandas": frame, "polars": pl.from_pandas(frame)}
    frames["another zone"] = frame.assign(t=times.tz_convert("Asia/Tokyo"))
    imputer.set_output(transform=library).fit(frames[fitted_on], frame["x"])
    for rows in (slice(0, 4), slice(2, 3), slice(0, 0)):
        filled = imputer.transform(frames[library][rows])["t"]
        assert list(filled) == list(times.fillna(times[1])[rows])
        assert filled.dtype == frames[library]["t"].dtype


@pytest.mark.parametrize("add_indicator", [False, True])
def test_a_table_without_rows_passes_through(imputer, X, add_indicator):
    for table in (X, np.asfortranarray(X), pd.DataFrame(mixed_columns()), pl.DataFrame(mixed_columns())):
        width = imputer.set_params(add_indicator=add_indicator).fit_transform(table, LABELS).shape[1]
        assert imputer.transform(table[:0]).shape == (0, width)
