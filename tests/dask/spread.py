"""Ways of cutting data up for Dask, and the comparison of two evaluations."""

from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal


def uneven(n_rows):
    """Sizes of partitions, some of them empty and one of a single row."""
    return tuple(
        np.diff([0, 0, 1, n_rows // 7, n_rows // 3, n_rows // 3, n_rows // 2, n_rows, n_rows]).tolist()
    )


def array(values, sizes=None):
    """An array whose chunk sizes are unknown."""
    values = np.asarray(values)
    ends = np.cumsum([0, *(sizes or uneven(len(values)))])
    shape = (np.nan, *values.shape[1:])
    blocks = [dask.delayed(values[start:stop]) for start, stop in pairwise(ends)]
    return da.concatenate([da.from_delayed(block, shape, values.dtype) for block in blocks])


def frame(table, sizes=None):
    ends = np.cumsum([0, *(sizes or uneven(len(table)))])
    blocks = [dask.delayed(table.iloc[start:stop]) for start, stop in pairwise(ends)]
    return dd.from_delayed(blocks, meta=table.iloc[:0])


def scored(n_rows=6000, seed=0):
    """Labels, probabilities and weights, a tenth of which are zero."""
    rng = np.random.default_rng(seed)
    scores = rng.random(n_rows)
    weights = rng.uniform(0.5, 2, n_rows) * (rng.random(n_rows) > 0.1)
    return (rng.random(n_rows) < scores).astype(np.int64), scores, weights


def assert_same(ours, expected):
    """Compare every figure and interval, of the whole and of each slice."""

    def compare(found, wanted, name):
        if isinstance(wanted, dict):
            assert list(found) == list(wanted), name
            for key in wanted:
                compare(found[key], wanted[key], key)
        elif any(isinstance(value, float) for value in np.array(wanted, object).ravel()):
            found, wanted = np.array(found, float), np.array(wanted, float)
            assert_allclose(found, wanted, rtol=1e-9, atol=1e-10, err_msg=name)
        else:
            assert_array_equal(found, wanted, err_msg=name)

    compare(ours.to_dict(), expected.to_dict(), "")
