"""`data=` gives the result of the same columns in memory, or an error that says where."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastml
from tests.sources import SOURCES

rng = np.random.default_rng(0)
N = 300
Y = rng.integers(0, 2, N)
COLUMNS = {
    "y": Y,
    "old": (Y + 3 * rng.random(N)) / 4,
    "new": (Y + 2 * rng.random(N)) / 3,
    "w": rng.random(N),
    "n": rng.integers(1, 4, N),
    "user": np.array([f"u{i}" for i in rng.integers(0, 40, N)]),
    "country": rng.choice(np.array(["FR", "NA", None]), N),
    "week": rng.choice([9, 10], N),
}
TABLE = pa.table(COLUMNS)
BY = {name: COLUMNS[name] for name in ("country", "week")}


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        ours, theirs = list(ours.values()), list(theirs.values())
    if isinstance(theirs, list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert ours == (pytest.approx(theirs, rel=1e-7, abs=1e-12) if isinstance(theirs, float) else theirs)


def with_values(**changes):
    """The table with `name=(row, value)`."""
    columns = TABLE.to_pydict()
    for name, (row, value) in changes.items():
        columns[name][row] = value
    return pa.table(columns)


@pytest.mark.parametrize("kind", SOURCES)
def test_evaluate(kind, tmp_path, either_path):
    data = SOURCES[kind](TABLE, tmp_path)
    ours = fastml.evaluate("y", "new", data=data, sample_weight="w", groups="user", by=list(BY))
    theirs = fastml.evaluate(Y, COLUMNS["new"], sample_weight=COLUMNS["w"], groups=COLUMNS["user"], by=BY)
    assert_same(ours.to_dict(), theirs.to_dict())


@pytest.mark.parametrize("kind", SOURCES)
def test_compare(kind, tmp_path):
    ours = fastml.compare("y", ["old", "new"], data=SOURCES[kind](TABLE, tmp_path), counts="n", by=list(BY))
    theirs = fastml.compare(Y, {name: COLUMNS[name] for name in ("old", "new")}, counts=COLUMNS["n"], by=BY)
    assert_same(ours.to_dict(), theirs.to_dict())


@pytest.mark.parametrize("classes", [["cat", "dog", "owl"], [0, 1, 2]])
@pytest.mark.parametrize("kind", SOURCES)
def test_score_columns_named_after_the_classes_are_read_by_name(kind, classes, tmp_path):
    scores, y = rng.dirichlet([1, 1, 1], N), rng.choice(classes, N)
    table = pa.table({"y": y} | dict(zip(map(str, classes), scores.T)))
    ours = fastml.evaluate("y", [str(classes[j]) for j in (2, 0, 1)], data=SOURCES[kind](table, tmp_path))
    assert ours.roc_auc == pytest.approx(fastml.evaluate(y, scores).roc_auc)


def test_fixed_memory(tmp_path):
    low, high = fastml.evaluate(
        "y", "new", data=SOURCES["Parquet"](TABLE, tmp_path), max_bins=8
    ).roc_auc_bounds
    assert low < fastml.evaluate(Y, COLUMNS["new"]).roc_auc < high


@pytest.mark.parametrize("kind", SOURCES)
def test_incomplete_rows_are_refused_or_counted(kind, tmp_path, either_path):
    table = with_values(new=(170, None), y=(250, None), old=(3, None))
    place = r"b\.\w+, row 71" if kind in ("Parquet", "CSV", "JSON Lines") else "data, row 170"
    with pytest.raises(ValueError, match=f"{place}: column 'new' has no value.*drop_missing=True"):
        fastml.evaluate("y", "new", data=SOURCES[kind](table, tmp_path))
    result = fastml.evaluate("y", "new", data=SOURCES[kind](table, tmp_path), by="country", drop_missing=True)
    assert (result.n_rows, result.n_dropped) == (N - 2, 2)
    complete = [np.delete(COLUMNS[name], [170, 250]) for name in ("y", "new")]
    assert result.roc_auc == pytest.approx(fastml.evaluate(*complete).roc_auc)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": (222, 19)}, "column 'y' has 3 classes"),
        ({"new": (222, np.inf)}, "column 'new' .*infinity"),
        ({"w": (222, -1)}, "column 'w' .*negative"),
    ],
)
def test_any_refusal_is_traced_to_its_row(change, message, tmp_path, either_path):
    with pytest.raises(ValueError, match=rf"b\.parquet, row 123: {message}"):
        fastml.evaluate(
            "y", "new", data=SOURCES["Parquet"](with_values(**change), tmp_path), sample_weight="w"
        )


def test_no_row_is_blamed_for_a_missing_option():
    with pytest.raises(ValueError, match=r"^data: column 'y' has the labels 'no', 'yes'.*pos_label"):
        fastml.evaluate("y", "s", data=pd.DataFrame({"y": ["no", "yes"], "s": [0, 1]}))


def test_mistakes_are_refused_before_a_row_is_read():
    def batches():
        pytest.fail("A batch was read.")
        yield

    for arguments, error, message in [
        ({"y_true": Y}, TypeError, "y_true must be the name of a column"),
        ({"y_score": "neww"}, ValueError, "Did you mean 'new'"),
        ({"y_score": ["new", "new"]}, ValueError, "each once"),
        ({"groups": "user", "max_bins": 64}, ValueError, "max_bins"),
    ]:
        stream = pa.RecordBatchReader.from_batches(TABLE.schema, batches())
        with pytest.raises(error, match=message):
            fastml.evaluate(**{"y_true": "y", "y_score": "new"} | arguments, data=stream)


def test_no_rows():
    with pytest.raises(ValueError, match="no rows"):
        fastml.evaluate("y", "new", data=TABLE[:0])
    with pytest.raises(ValueError, match="All 1 rows have a missing value"):
        fastml.evaluate("y", "new", data=with_values(y=(0, None))[:1], drop_missing=True)


def test_progress_goes_to_standard_error(capsys):
    fastml.evaluate("y", "new", data=TABLE, progress=True)
    printed = capsys.readouterr()
    assert not printed.out
    assert "300/300" in printed.err


def test_an_index_of_names_is_a_list():
    frame = TABLE.to_pandas()
    ours = fastml.compare("y", frame.columns[1:3], data=frame, by=frame.columns[-2:])
    assert_same(ours.to_dict(), fastml.compare("y", ["old", "new"], data=frame, by=list(BY)).to_dict())


def test_a_column_of_lists_is_refused_with_the_way_to_pass_class_scores(tmp_path):
    lists = pa.table({"y": [0, 1], "scores": [[0.8, 0.2], [0.3, 0.7]]})
    pq.write_table(lists, path := tmp_path / "lists.parquet")
    with pytest.raises(ValueError, match=r"lists.parquet: column 'scores' holds lists.*each class a column"):
        fastml.evaluate("y", "scores", data=path)
