import numpy as np
import pytest

from fastml._primitives.ranking.radix_sort import radix_sort, spare_size

WORDS = {
    "spread": lambda rng, n: rng.integers(-(2**63), 2**63, n),
    "ties": lambda rng, n: rng.integers(0, 6, n),
    "clusters within clusters": lambda rng, n: rng.integers(0, 2**62, n) >> rng.choice([0, 20, 40, 55], n),
    "geometric": lambda rng, n: np.int64(1) << rng.integers(0, 63, n),
    "reversed": lambda rng, n: np.append(2**62, np.arange(n)[::-1])[:n],
    "narrow": lambda rng, n: rng.integers(-(2**31), 2**31, n).astype(np.int32),
}


@pytest.mark.parametrize("size", [0, 1, 16, 17, 300, 40_000])
@pytest.mark.parametrize("kind", WORDS)
def test_words_are_sorted_by_score_with_their_payload(kind, size):
    given = WORDS[kind](np.random.default_rng(size), size)
    words, order = given.copy(), np.arange(size)
    radix_sort(words, order, 1, np.empty(spare_size(size, True), np.int64))
    assert (words >> 1 == np.sort(given) >> 1).all()
    assert (words == given[order]).all()
    assert (np.sort(order) == np.arange(size)).all()
