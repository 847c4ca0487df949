"""The conjunctions that hold in each row. A sparse row walks their prefix tree.

Terms are numbered by length, then lexicographically; the first are the features themselves. Those
that extend term t are `children[t]` up to `children[t + 1]`, and `factors` is each term's last feature.
"""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

# Beyond this many children for each feature of a row, it is quicker to search among them.
_SCAN_RATIO = 16


@kernel
def fill_truth(rows: Array, parents: Array, factors: Array, out: Array) -> None:
    """Write every term of each dense row: the features, then each term as its parent times a feature."""
    n_features = rows.shape[1]
    for i in range(len(rows)):
        for j in range(n_features):
            out[i, j] = rows[i, j]
        for term in range(np.uint64(n_features), np.uint64(len(factors))):
            out[i, term] = out[i, np.uint64(parents[term])] * out[i, np.uint64(factors[term])]


@kernel
def count_shared(terms: Array, term_ends: Array, features: Array, feature_ends: Array, counts: Array) -> None:
    """For each term and feature, count the rows of two CSR matrices that have both."""
    for i in range(len(term_ends) - 1):
        row = features[feature_ends[i] : feature_ends[i + 1]]
        for term in terms[term_ends[i] : term_ends[i + 1]]:
            for feature in row:
                counts[np.uint64(term), np.uint64(feature)] += 1


@kernel
def true_terms(
    features: Array,
    offsets: Array,
    children: Array,
    factors: Array,
    present: Array,
    queue: Array,
    sizes: Array,
    out: Array,
) -> None:
    """Count each CSR row's true terms into `sizes`, and list them in order if `out` isn't empty.

    `present` is a zero for each feature, and `queue` has room for all the terms and one more.
    """
    written = 0
    for i in range(len(sizes)):
        row = features[offsets[i] : offsets[i + 1]]
        for k in range(len(row)):
            present[row[k]], queue[k] = 1, row[k]
        head, tail = 0, len(row)
        while head < tail and children[queue[head]] < len(factors):
            first, last = children[queue[head]], children[queue[head] + 1]
            head += 1
            if last - first <= _SCAN_RATIO * len(row):
                for term in range(np.uint64(first), np.uint64(last)):
                    queue[np.uint64(tail)] = term
                    tail += present[np.uint64(factors[term])]
                continue
            for feature in row:
                child, count = first, last - first
                while count > 1:
                    half = count >> 1
                    child += half if factors[child + half] <= feature else 0
                    count -= half
                queue[tail] = child
                tail += factors[child] == feature
        for feature in row:
            present[feature] = 0
        sizes[i] = tail
        if len(out):
            target = out[written:]
            for k in range(tail):
                target[k] = queue[k]
            written += tail
