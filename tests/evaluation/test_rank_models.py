import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import fastml
from benchmarks.model_tests import RANK_CASES, rank_alarms
from tests.estimator_checks import assert_plain_pickle

NAMES = ["weak", "$\\middling$", "<b>good", "best"]
RESULTS = np.random.default_rng(0).normal([0, 1.6, 2, 4], 1, (20, 4))
TABLE = pd.DataFrame(RESULTS, [f"set {i}" for i in range(20)], NAMES)


def test_ranks_and_tests_are_scipys():
    result = fastml.rank_models(TABLE)
    assert result.mean_ranks == pytest.approx(TABLE.rank(axis=1, ascending=False).mean().to_dict())
    assert list(result.mean_ranks) == NAMES[::-1]
    assert result.friedman_pvalue == pytest.approx(stats.friedmanchisquare(*RESULTS.T).pvalue)
    pairs = [(TABLE[a], TABLE[b]) for a, b in zip(result.pairs["a"], result.pairs["b"])]
    unadjusted = np.sort([stats.wilcoxon(a, b).pvalue for a, b in pairs])
    assert_allclose(np.sort(result.pairs["pvalue"]), np.maximum.accumulate(unadjusted * range(6, 0, -1)))
    assert_allclose(result.pairs["difference"], [(a - b).median() for a, b in pairs])
    assert result.pairs["wins"].tolist() == [(a > b).sum() for a, b in pairs]
    assert fastml.rank_models(-TABLE, higher_is_better=False).mean_ranks == result.mean_ranks


@pytest.mark.parametrize(
    "table",
    [
        TABLE.to_dict("list"),
        TABLE.to_dict(),
        {name: TABLE[name].sort_values() for name in NAMES},
        pl.DataFrame(TABLE.to_dict("list")),
        pa.table(TABLE.to_dict("list")),
    ],
    ids=["lists", "dicts", "series in other orders", "Polars", "Arrow"],
)
def test_every_container_gives_the_same_result(table):
    assert fastml.rank_models(table).to_dict() == fastml.rank_models(TABLE).to_dict()


def test_a_few_differences_among_ties_are_tested_exactly():
    result = fastml.rank_models({"a": [1] * 4 + [0] * 26, "b": [0] * 30})
    assert result.friedman_pvalue == result.pairs["pvalue"] == 0.125
    equal = fastml.rank_models(dict.fromkeys("abc", (1, 2)))
    assert equal.friedman_pvalue == 1 and (equal.pairs["pvalue"] == 1).all()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.assign(best=TABLE.best.drop("set 3")), "model 'best' in row 'set 3' is missing"),
        ({"a": {"x": 1, "y": 2}, "b": {"x": 1}}, "model 'b' in row 'y' is missing"),
        (pl.DataFrame({"a": [1, None], "b": [1, 2]}), "model 'a' in row 1 is missing"),
        (TABLE.reset_index(), "model 'index' in row 0"),
        ({"a": [1, 2, 3], "b": [1, 2]}, "'a' has 3, 'b' has 2"),
        (TABLE[["best", "best"]], "2 models named 'best'"),
        (TABLE[["best"]], "at least 2 models"),
        (TABLE[:1], "at least 2 data sets"),
    ],
)
def test_a_bad_table_is_refused(table, message):
    with pytest.raises(ValueError, match=message):
        fastml.rank_models(table)


def test_report_json_and_pickle():
    result = fastml.rank_models(TABLE)
    assert "best vs <b>good" in repr(result) and "<b>good" not in result._repr_html_()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()
    assert repr(assert_plain_pickle(result)) == repr(result)
    assert repr(fastml.rank_models(dict(enumerate(np.ones((60, 2)))))).count("\n") < 40


def test_the_diagram_joins_the_models_that_do_not_differ():
    result = fastml.rank_models(TABLE)
    figure = result.plot(Figure())
    figure.savefig(io.BytesIO())  # a name read as a formula would fail here
    (bar,) = (line for line in figure.axes[0].lines if len(line.get_xdata()) == 2)
    assert_allclose(bar.get_xdata(), [result.mean_ranks[name] for name in NAMES[2:0:-1]], atol=0.03)
    assert all(name in text.get_text() for name, text in zip(NAMES[::-1], figure.axes[0].texts, strict=True))


def test_equal_models_seldom_differ():
    assert rank_alarms(RANK_CASES[1], trials=200).max() <= 0.075
