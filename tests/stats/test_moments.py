import copy
import json
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from fastml.stats import Moments


@pytest.fixture
def pool():
    """Threads that take turns often."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(4) as executor:
        yield executor
    sys.setswitchinterval(interval)


def test_to_dict_is_the_printed_table_in_json():
    found = Moments().update(pd.DataFrame({"a": [1, 3], "b": np.nan})).to_dict()
    assert json.loads(json.dumps(found, allow_nan=False)) == {
        "column": ["a", "b"],
        "count": [2, 0],
        "missing": [0, 2],
        "mean": [2, None],
        "std": [1, None],
        "min": [1, None],
        "max": [3, None],
    }
    assert Moments().update([[1, 2]]).to_dict()["column"] == [0, 1]
    assert Moments().to_dict() == {name: [] for name in found}


def test_concurrent_updates_lose_nothing_and_readers_change_nothing(pool):
    moments, batch = Moments(), np.ones((3, 50))

    def work(_):
        moments.update(batch).merge(Moments().update(batch))
        return pickle.loads(pickle.dumps(moments)).count[0] % 3, moments.to_dict()["mean"][0]

    assert set(pool.map(work, range(200))) == {(0, 1)}
    assert set(moments.count) == {1200}


def test_two_accumulators_may_merge_each_other_at_once(pool):
    pair = Moments().update([1.0]), Moments().update([1.0])
    for merged in [pool.submit(pair[i % 2].merge, pair[1 - i % 2]) for i in range(40)]:
        assert merged.result(timeout=60).mean == 1


def test_a_copy_goes_its_own_way():
    moments = Moments().update([1.0])
    assert copy.copy(moments).update([3.0]).mean == 2
    assert moments.merge(moments).count == 2
    assert b"lock" not in pickle.dumps(moments)
