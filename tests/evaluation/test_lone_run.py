"""The whole's metrics are worked out on scalars and the slices' on arrays, by the same formulas."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from fastml import compare, evaluate
from fastml.metrics._inference import elementwise

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")


@pytest.mark.parametrize("name", ["maximum", "minimum", "fmax", "fmin"])
def test_scalars_are_compared_as_numpy_compares_them(name):
    for a, b in product(np.array([np.nan, -np.inf, 0, 1, np.inf]), repeat=2):
        assert_equal(found := getattr(elementwise, name)(a, b), getattr(np, name)(a, b))
        assert type(found) is np.float64  # which, unlike a float, divides by zero


@pytest.mark.parametrize(("n_rows", "share"), [(4, 0.5), (30, 0), (30, 0.1), (500, 0.4)])
@pytest.mark.parametrize(
    "options", [[], ["sample_weight"], ["groups"], ["sample_weight", "counts", "groups"]]
)
def test_a_lone_slice_is_the_whole(n_rows, share, options):
    rng = np.random.default_rng(n_rows)
    y = rng.random(n_rows) < share
    old, new = (rng.random((2, n_rows)) + y) / 2
    given = {
        "sample_weight": rng.lognormal(size=n_rows),
        "counts": rng.integers(1, 4, n_rows),
        "groups": np.arange(n_rows) // 2,
    }
    given = {name: given[name] for name in options} | {"by": np.zeros(n_rows, int), "threshold": 0.4}

    result = evaluate(y, old, **given)
    for name in result.to_dict()["intervals"]:
        of_slice = [result.slices[column].item() for column in (name, f"{name}_low", f"{name}_high")]
        assert_allclose(of_slice, [getattr(result, name), *result.interval(name)], 1e-9, 1e-12, err_msg=name)

    comparison = compare(y, {"old": old, "new": new}, **given)
    for column in ("difference", "low", "high", "pvalue"):
        assert_allclose(comparison.slice_differences[column], comparison.differences[column], 1e-9, 1e-12)


def test_editing_what_was_returned_changes_no_later_answer():
    rng = np.random.default_rng(0)
    result = evaluate(rng.integers(3, size=60), rng.dirichlet(np.ones(3), 60), by=np.arange(60) % 2)
    text, thresholds = str(result), result.best_threshold.copy()
    for returned in (result.best_threshold, result.confusion_matrix, *result.slices.values()):
        returned[...] = 0
    assert str(result) == text
    assert_equal(result.best_threshold, thresholds)
