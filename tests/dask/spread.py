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


def assert_same(ours, expected, *, conservative=()):
    """Compare every metric and interval, of the whole, of each class and of each slice.

    The intervals of the `conservative` metrics need only contain the expected ones.
    """
    found, wanted = ours.to_dict(), expected.to_dict()
    for name in set(conservative) & set(wanted["intervals"]):
        limits = [np.array(each["intervals"].pop(name), float)[:, None] for each in (found, wanted)]
        if "slices" in wanted:
            for i, each in enumerate((found, wanted)):
                of_slices = [each["slices"].pop(f"{name}_{end}") for end in ("low", "high")]
                limits[i] = np.hstack([limits[i], np.array(of_slices, float)])
        assert_array_equal(np.isnan(limits[0]), np.isnan(limits[1]), err_msg=name)
        assert not ((limits[0] - limits[1]) * [[1], [-1]] > 1e-9).any(), name
    _compare(found, wanted, "")


def _compare(found, wanted, name):
    if isinstance(wanted, dict):
        assert list(found) == list(wanted), name
        for key in wanted:
            _compare(found[key], wanted[key], f"{name}.{key}")
    elif isinstance(wanted, list) and wanted and isinstance(wanted[0], dict):
        for pair in zip(found, wanted, strict=True):
            _compare(*pair, name)
    elif any(isinstance(value, float) for value in np.array(wanted, object).ravel()):
        assert_allclose(np.array(found, float), np.array(wanted, float), rtol=1e-9, atol=1e-10, err_msg=name)
    else:
        assert_array_equal(found, wanted, err_msg=name)
