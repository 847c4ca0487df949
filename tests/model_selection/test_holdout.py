import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import RandomState
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import sparse
from sklearn import model_selection as theirs

from fastml.model_selection import train_test_split, train_tune_test_split

pytestmark = pytest.mark.usefixtures("either_path")

ROWS = np.arange(200)
Y = (ROWS % 10 == 0).astype(int)


@pytest.mark.parametrize("options", [{}, {"stratify": Y}, {"shuffle": False}])
@pytest.mark.parametrize("sizes", [{}, {"test_size": 0.07}, {"train_size": 31, "test_size": 0.2}])
def test_same_rows_and_state_as_scikit_learn(options, sizes):
    states = RandomState(1), RandomState(1)
    found = train_test_split(ROWS, Y, random_state=states[0], **options, **sizes)
    assert_equal(found, theirs.train_test_split(ROWS, Y, random_state=states[1], **options, **sizes))
    assert_equal(states[0].get_state(), states[1].get_state())


def test_containers_keep_their_kind():
    arrays = ROWS.tolist(), pd.Series(ROWS), pl.DataFrame({"a": ROWS}), sparse.csr_array(ROWS[:, None])
    parts = train_test_split(*arrays, random_state=0)
    for array, train in zip(arrays, parts[::2]):
        assert type(train) is type(array)
        assert_array_equal(np.ravel(train.toarray() if sparse.issparse(train) else np.array(train)), parts[0])


@given(seed=st.integers(0, 99), stratified=st.booleans(), group_size=st.sampled_from([None, 1, 3, 7]))
def test_three_parts_partition_the_rows_and_the_groups(seed, stratified, group_size):
    groups = group_size and RandomState(seed).permutation(ROWS // group_size)
    parts = train_tune_test_split(
        ROWS,
        tune_size=0.3,
        test_size=40,
        stratify=Y if stratified else None,
        groups=groups,
        random_state=seed,
    )
    assert_array_equal(np.sort(np.concatenate(parts)), ROWS)
    assert_allclose(list(map(len, parts)), [100, 60, 40], atol=2 * (group_size or 0))
    if stratified:
        assert_allclose([Y[part].sum() for part in parts], [10, 6, 4], atol=2 if group_size else 0)
    if group_size:
        assert sum(len(set(groups[part])) for part in parts) == len(set(groups))


@pytest.mark.parametrize("seed", range(5))
def test_a_class_in_three_groups_reaches_all_three_parts(seed):
    y = ROWS < 12
    parts = train_tune_test_split(
        y, tune_size=0.1, test_size=0.1, stratify=y, groups=ROWS // 4, random_state=seed
    )
    assert [part.sum() for part in parts] == [4, 4, 4]


@pytest.mark.parametrize("seed", range(5))
def test_one_huge_group_does_not_upset_the_sizes(seed):
    parts = train_tune_test_split(ROWS, groups=np.maximum(ROWS, 99), random_state=seed)
    assert list(map(len, parts)) == [120, 40, 40]


@pytest.mark.parametrize(
    ("groups", "lengths"),
    [(None, [120, 40, 40]), (-(ROWS // 7), [119, 42, 39]), (ROWS.clip(0, 2), [1, 1, 198])],
)
def test_rows_in_time_order(groups, lengths):
    parts = train_tune_test_split(ROWS, groups=groups, shuffle=False)
    assert list(map(len, parts)) == lengths
    assert_array_equal(np.concatenate(parts), ROWS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tune_size": 0.5, "test_size": 0.5}, "take 200 of 200 rows"),
        ({"tune_size": 0}, "tune_size"),
        ({"groups": ROWS % 2}, "3 parts from 2 groups"),
        ({"groups": ROWS % 20, "stratify": Y}, "Class 1 occurs in only 2 group"),
        ({"stratify": ROWS < 2}, "Class True occurs in only 2 row"),
        ({"stratify": Y, "shuffle": False}, "needs shuffle=True"),
        ({"groups": ROWS % 9, "shuffle": False}, "without dividing a group"),
        ({"groups": ROWS[1:]}, "groups has 199"),
    ],
)
def test_impossible_requests_draw_nothing(options, message):
    rng = RandomState(0)
    with pytest.raises(ValueError, match=message):
        train_tune_test_split(ROWS, random_state=rng, **options)
    assert_equal(rng.get_state(), RandomState(0).get_state())


def test_a_generator_is_a_seed_that_advances():
    rng = np.random.default_rng(0)
    first, second = (train_tune_test_split(ROWS, stratify=Y, random_state=rng) for _ in range(2))
    assert_equal(first, train_tune_test_split(ROWS, stratify=Y, random_state=np.random.default_rng(0)))
    assert not np.array_equal(first[0], second[0])


@given(counts=st.lists(st.integers(3, 9), min_size=1, max_size=8), seed=st.integers(0, 99))
def test_a_class_of_three_rows_reaches_all_three_parts(counts, seed):
    y = np.arange(len(counts) + 1).repeat([*counts, 40])
    size = len(counts) + 1 + seed % 3
    parts = train_tune_test_split(y, tune_size=size, test_size=size, stratify=y, random_state=seed)
    assert [(len(part), set(part)) for part in parts] == [
        (n, set(y)) for n in (len(y) - 2 * size, size, size)
    ]
    assert_array_equal(np.sort(np.concatenate(parts)), y)


def test_scikit_learns_rows_come_with_a_warning_if_a_part_lacks_a_class():
    y, options = ROWS < 2, {"test_size": 0.1, "random_state": 0}
    with pytest.warns(UserWarning, match="Class True has 2 rows, but none in 1 of the 2 parts"):
        found = train_test_split(ROWS, stratify=y, **options)
    assert_equal(found, theirs.train_test_split(ROWS, stratify=y, **options))


def test_groups_that_cannot_give_every_part_every_class_warn():
    y, groups = np.tile(np.arange(4), 3), np.arange(4).repeat(3)  # each group lacks another class
    with pytest.warns(UserWarning, match="none in 1 of the 3 parts"):
        train_tune_test_split(y, stratify=y, groups=groups, random_state=0)


def test_a_float_index_is_no_obstacle():
    series = pd.Series(ROWS, index=np.sin(ROWS))
    train, _ = train_test_split(series, random_state=0)
    assert_array_equal(train.index, np.sin(train))


def test_arrow_tables_with_string_views_at_any_depth():
    pytest.importorskip("pyarrow", "18", reason="older versions cannot cast string views")
    text = ["a", "b", None, "d"]
    columns = {"list": [[t] for t in text], "struct": [{"s": [t], "b": b"x"} for t in text]}
    frame = pl.DataFrame(columns).with_columns(
        array=pl.col("list").list.to_array(1), category=pl.Series(text, dtype=pl.Categorical)
    )
    maps = pa.array([[("k", t)] for t in text], pa.map_(pa.string_view(), pa.string_view()))
    table = pa.table(frame).append_column("map", maps)
    train, _, column, _, rows, _ = train_test_split(table, table["struct"], range(4), random_state=0)
    assert train.schema == table.schema
    assert train.to_pylist() == [table.to_pylist()[row] for row in rows]
    assert column.equals(train["struct"])
