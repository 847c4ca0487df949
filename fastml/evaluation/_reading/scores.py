"""Scores as an evaluation holds them: copied, checked, and with a row for each class."""

import numpy as np

from fastml._primitives.arrays.order_keys import keying
from fastml._primitives.arrays.order_keys_kernels import key_range
from fastml._primitives.ranking.columns import transposed
from fastml._runtime.arrays import nonfinite_at
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array
from fastml.evaluation._reading.layout import Layout


def kept_vector(scores: Array, layout: Layout, *, copy: bool) -> Array:
    """The kept rows' scores, in native byte order."""
    dtype, scores = scores.dtype.newbyteorder("="), layout.take(scores.reshape(-1))
    if not copy or layout.kept is not None:
        return scores.astype(dtype, copy=False)
    out = np.empty(len(scores), dtype)
    run(lambda rows: np.copyto(out[rows], scores[rows]), row_chunks(len(out)))
    return out


def kept_matrix(scores: Array, layout: Layout, order: list[int] | None) -> Array:
    """A fresh, native matrix of the kept rows, with a row for each class: in `order`, if there is one."""
    if order is None and scores.strides[0] == scores.itemsize:  # each row's classes lie together
        return transposed(layout.take(np.moveaxis(scores, 0, -1).reshape(-1, len(scores))))
    n_kept = layout.n_rows if layout.kept is None else np.count_nonzero(layout.kept)
    out, source = np.empty((len(scores), n_kept), scores.dtype.newbyteorder("=")), order or range(len(scores))
    run(lambda j: np.copyto(out[j], layout.take(scores[source[j]].reshape(-1))), range(len(out)))
    return out


def within_unit_range(scores: Array, weights: Array | None, name: str, layout: Layout) -> bool:
    """Whether the scores of all the rows with weight are in [0, 1]. None may be NaN or infinite."""
    keys, flat = keying(scores.dtype), scores.reshape(-1)
    ends = run(lambda part: key_range(keys.bits(flat[part]), keys.sign_mask), row_chunks(len(flat)))
    lowest, highest = min(low for low, _ in ends), max(high for _, high in ends)
    if max(-lowest, highest) >= keys.infinity:
        place = np.unravel_index(np.isfinite(scores.T).argmin(), scores.T.shape)
        row = place[0] if layout.kept is None else layout.kept.nonzero()[0][place[0]]
        raise nonfinite_at(name, scores.T[place], row)
    if keys.zero <= lowest and highest <= keys.one:
        return True
    if weights is None or weights.all():
        return False
    return not (((scores < 0) | (scores > 1)) & (weights != 0)).any()
