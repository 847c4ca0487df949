"""Generated predictions in Parquet files."""

from pathlib import Path

import numpy as np

N_COUNTRIES = 50


def write_predictions(folder: Path, rows: int, n_files: int) -> None:
    """The columns `fraud` (3% positive), `risk` (float32), `country` (text) and `amount`."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    countries = pa.array([f"country {number}" for number in range(N_COUNTRIES)])
    for number, size in enumerate(np.diff(np.linspace(0, rows, n_files + 1).astype(int))):
        rng = np.random.default_rng(number)
        risk = 1 / (1 + np.exp(4.2 - 1.3 * rng.standard_normal(size, np.float32)))
        columns = {
            "fraud": (rng.random(size, np.float32) < risk).astype(np.int8),
            "risk": risk,
            "country": countries.take(rng.integers(0, N_COUNTRIES, size)),
            "amount": rng.integers(0, 1000, size),
        }
        pq.write_table(pa.table(columns), folder / f"part-{number:04}.parquet")
