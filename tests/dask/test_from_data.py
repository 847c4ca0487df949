"""`data=` of a Dask frame, against the same table in memory."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import fastml
from tests.dask.spread import assert_same, frame, scored

Y, SCORES, WEIGHTS = scored(1400)
ROWS = np.arange(len(Y))
TABLE = pd.DataFrame(
    {"Label": Y, "new": SCORES, "old": SCORES.round(1), "w": WEIGHTS, "user": ROWS % 97, "day": ROWS % 3}
).assign(rest=1 - SCORES, n=ROWS % 4)
# Some partitions have no complete row.
INCOMPLETE = TABLE.assign(new=TABLE.new.mask((ROWS < 200) | (ROWS % 10 == 0)))


@pytest.mark.parametrize("y_score", ["new", ["rest", "new"]])
@pytest.mark.parametrize(
    "options",
    [{}, {"by": ["day", "n"], "sample_weight": "w"}, {"groups": "user"}, {"max_bins": 32, "counts": "n"}],
)
def test_evaluate(y_score, options):
    ours = fastml.evaluate("label", y_score, data=frame(INCOMPLETE), drop_missing=True, **options)
    assert ours.n_dropped == 320
    assert_same(ours, fastml.evaluate("label", y_score, data=INCOMPLETE, drop_missing=True, **options))


def test_compare():
    options = {"groups": "user", "by": "day", "drop_missing": True}
    ours, expected = (
        fastml.compare("label", ["old", "new"], data=data, **options)
        for data in (frame(INCOMPLETE), INCOMPLETE)
    )
    assert repr(ours) == repr(expected)


@pytest.mark.parametrize(
    ("table", "y_score", "options", "message"),
    [
        (TABLE, "neww", {}, "Did you mean 'new'"),
        (INCOMPLETE, "new", {}, "column 'new' has no value in row .*drop_missing"),
        (INCOMPLETE[:200], "new", {"drop_missing": True}, "200 that have a missing value"),
        (TABLE[:0], "new", {}, "no rows"),
    ],
)
def test_bad_data_is_refused(table, y_score, options, message):
    with pytest.raises(ValueError, match=message):
        fastml.evaluate("label", y_score, data=dd.from_pandas(table, npartitions=3), **options)


def test_only_the_named_columns_are_read():
    asked = set()

    def read(part, columns=None):
        asked.update(columns or TABLE)
        return TABLE.iloc[part::2][columns or list(TABLE)]

    result = fastml.evaluate("label", "new", data=dd.from_map(read, [0, 1], meta=TABLE[:0]), by="day")
    assert (result.n_rows, asked) == (len(TABLE), {"Label", "new", "day"})


def test_progress_shows_a_bar(capsys):
    fastml.evaluate("label", "new", data=frame(TABLE), progress=True)
    assert "100%" in capsys.readouterr().err


def test_on_a_cluster(cluster):
    options = {"by": "day", "drop_missing": True}
    ours = fastml.evaluate("label", "new", data=frame(INCOMPLETE), **options)
    assert_same(ours, fastml.evaluate("label", "new", data=INCOMPLETE, **options))
    with pytest.raises(ValueError, match="dashboard"):
        fastml.evaluate("label", "new", data=frame(TABLE), progress=True)
