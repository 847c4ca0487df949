"""Tables with gaps."""

import numpy as np


def correlated(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1)) * rng.uniform(1, 2, n_columns)


def punched(X, share=0.1, seed=1):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)
