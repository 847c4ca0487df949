"""Small tables on which order matters: ties, signed zeros, gaps, offsets and far-flung magnitudes."""

import numpy as np
from hypothesis import strategies as st

POOLS = [
    [-2, -0.0, 0.0, 0.0, 1, 2.5, np.nan],
    [-1e30, -1, -1e-30, 0, 1e-30, 1e-9, 7, 1e30],
    [0, 0, 0, 0, 0, 0, 0, 3, 8],
    1e12 + np.arange(30),
    np.random.default_rng(0).normal(size=200),
    [np.nan],
]


@st.composite
def tables(draw, max_rows=40):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows = draw(st.integers(1, max_rows))
    pools = draw(st.lists(st.sampled_from(POOLS), min_size=1, max_size=3))
    columns = np.transpose([rng.choice(pool, n_rows) for pool in pools])
    return np.array(
        columns, draw(st.sampled_from([np.float64, np.float32])), order=draw(st.sampled_from("CF"))
    )
