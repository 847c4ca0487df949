"""Input that changes between two passes gives any answer or a ValueError, and never leaves an array."""

from contextlib import suppress

import numpy as np
import pytest
from scipy import sparse

from fastml._inputs import strata
from fastml._inputs.tables import Source
from fastml._primitives.arrays.table import Table
from fastml._primitives.moments.moments import column_moments
from fastml._primitives.selection.order_statistics import order_statistics
from fastml.feature_selection._frequencies import column_frequencies
from fastml.model_selection import StratifiedKFold

pytestmark = pytest.mark.usefixtures("either_path")


@pytest.mark.parametrize("summarize", [column_moments, column_frequencies])
def test_sparse_structure_that_changes_after_it_was_checked(summarize):
    X = sparse.csr_array(np.ones((40, 3)))
    table = Source(X).compressed()
    X.indices[::2], X.indices[1::2] = 2**31 - 1, -(2**31)
    summarize(table)
    X.indptr[5] = 2**30
    with pytest.raises(ValueError, match="changed while"):
        summarize(table)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("refill", [np.nan, np.inf, 0.5, -1e300])
def test_values_that_change_between_counting_and_gathering(weighted, refill):
    X = np.random.default_rng(0).random((400, 3))

    def ranks_of(counts, columns):
        X[:] = refill
        return counts[:, None] * [0, 0.5, 1]

    with suppress(ValueError):
        assert order_statistics(Table.of(X), ranks_of, np.ones(400) if weighted else None).shape == (3, 3)


def test_labels_that_go_missing_after_they_were_checked(monkeypatch):
    y, factorize = np.arange(20.0) % 2, strata.factorize_column

    def late(column):
        y[3] = np.nan
        return factorize(column)

    monkeypatch.setattr(strata, "factorize_column", late)
    with pytest.raises(ValueError, match="changed while"):
        next(StratifiedKFold().split(y, y))
