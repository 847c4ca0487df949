"""All products of features, degree after degree, each in lexicographic order.

The products of one degree that begin with feature j are that feature times the last few products of
the degree below: `lengths[degree - 1, j]` of them. So each costs one multiplication.
"""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel(inline=True)
def _scale(source: Array, start: int, count: int, factor: float, target: Array, at: int) -> None:
    for k in range(np.uint64(count)):
        target[np.uint64(at) + k] = source[np.uint64(start) + k] * factor


@kernel
def expand_rows(rows: Array, lengths: Array, bias: int, first_kept: int, lower: Array, out: Array) -> None:
    """Write each row's bias, its products from `first_kept` on, and those of the highest degree.

    `lower` has room for the products of all the other degrees, and starts with a one.
    """
    top, n_features = len(lengths) - 1, rows.shape[1]
    width, flat = out.shape[1], out.reshape(-1)
    for i in range(len(rows)):
        n_copied = n_features if top else 0  # degree one, without a call for each single product
        for j in range(n_copied):
            lower[1 + j] = rows[i, j]
        filled = 1 + n_copied
        for degree in range(1, top):
            end = filled
            for j in range(n_features):
                _scale(lower, end - lengths[degree, j], lengths[degree, j], rows[i, j], lower, filled)
                filled += lengths[degree, j]
        at = i * width
        _scale(lower, 0, bias, lower[0], flat, at)
        _scale(lower, first_kept, filled - first_kept, lower[0], flat, at + bias)
        at += bias + filled - first_kept
        for j in range(n_features):
            _scale(lower, filled - lengths[top, j], lengths[top, j], rows[i, j], flat, at)
            at += lengths[top, j]


@kernel
def expand_columns(
    columns: Array, lengths: Array, bias: int, first_kept: int, lower: Array, out: Array, first_row: int
) -> None:
    """The same with every array transposed, for the rows of `out` from `first_row` on."""
    top, n_rows = len(lengths) - 1, columns.shape[1]
    if bias:
        _scale(lower[0], 0, n_rows, lower[0, 0], out[0], first_row)
    term = 1
    for degree in range(top + 1):
        end = term
        for j in range(len(columns)):
            for parent in range(end - lengths[degree, j], end):
                place = bias + term - first_kept
                target = out[place, first_row:] if degree == top else lower[term]
                source, factors = lower[parent], columns[j]
                for i in range(n_rows):
                    target[i] = source[i] * factors[i]
                if degree < top and term >= first_kept:
                    _scale(target, 0, n_rows, lower[0, 0], out[place], first_row)
                term += 1


@kernel
def expand_stored(
    stored: tuple[Array, Array, Array],
    n_features: int,
    repeats: bool,
    degree_ends: Array,
    terms: Array,
    work: tuple[Array, Array, Array],
    out: tuple[Array, Array],
) -> None:
    """The products of the stored values of CSR rows, and their columns.

    `degree_ends[d]` is the column after the last of degree d, or negative if that degree is left out.
    A product's place is tracked as its distance from that end. Multiplying by feature j adds the
    number of products of the new degree that use only later features.
    """
    (values, indices, offsets), (distances, lengths, later), (products, columns) = stored, work, out
    written = 0
    for i in range(len(offsets) - 1):
        first, n_stored = offsets[i], offsets[i + 1] - offsets[i]
        terms[0], distances[0] = 1, 1
        for a in range(n_stored):
            lengths[a], later[a] = 1, 1
        start, end = 0, 1
        for degree in range(len(degree_ends)):
            if degree:
                start = end
                for a in range(n_stored):
                    choices = n_features - indices[first + a] - 1 + (degree - 1 if repeats else 1 - degree)
                    later[a] = _times_ratio(later[a], choices, degree)
                    value, shift = values[first + a], later[a]
                    for k in range(np.uint64(start - lengths[a]), np.uint64(start)):
                        terms[np.uint64(end)] = terms[k] * value
                        distances[np.uint64(end)] = distances[k] + shift
                        end += 1
                remaining = end - start
                for a in range(n_stored):
                    length = lengths[a]
                    lengths[a] = remaining if repeats else remaining - length
                    remaining -= length
            if degree_ends[degree] >= 0:
                for k in range(np.uint64(start), np.uint64(end)):
                    products[np.uint64(written)] = terms[k]
                    columns[np.uint64(written)] = degree_ends[degree] - distances[k]
                    written += 1


@kernel(inline=True)
def _times_ratio(count: int, numerator: int, denominator: int) -> int:
    """`count * numerator / denominator`, a whole number, without overflow on the way."""
    if denominator == 1:
        return count * numerator
    return count // denominator * numerator + count % denominator * numerator // denominator
