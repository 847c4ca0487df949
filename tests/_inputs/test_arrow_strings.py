"""Short strings get the codes that Arrow itself would give them."""

import numpy as np
import pyarrow as pa
import pytest

from fastml._inputs.arrow_strings import dictionary_encoded

VOCABULARIES = {
    "empty": [""],
    "nuls": ["", "\0", "\0\0", "a", "a\0", "\0a", "\0" * 8, "\0" * 15],
    "prefixes": ["abcdefghijklmno"[:length] for length in range(16)],
    "last byte": ["x" * 14 + end for end in "ab\x0f"] + ["é" * 7, "x" * 7 + "a", "x" * 8 + "a"],
    "16 bytes": ["", "x" * 15, "x" * 16, "x" * 15 + "y"],
    "1024": list(map(str, range(1024))),
    "1025": list(map(str, range(1025))),
    "null": ["a", "", None],
}


@pytest.mark.parametrize("words", VOCABULARIES.values(), ids=VOCABULARIES)
@pytest.mark.parametrize("dtype", [pa.string(), pa.large_string()])
def test_the_same_codes_as_arrow(words, dtype):
    order = np.random.default_rng(0).permutation(5000) % len(words)
    strings = pa.array([words[i] for i in order], dtype)
    for some in (strings, strings[3:-5], strings[2900:]):
        found, expected = dictionary_encoded(some), some.dictionary_encode()
        assert found.dictionary.equals(expected.dictionary)
        assert found.indices.to_pylist() == expected.indices.to_pylist()


@pytest.mark.parametrize("spare", [0, 1, 3])
def test_buffers_may_be_unaligned_and_longer_than_needed(spare):
    strings = pa.array(["ab", "", "c"] * 1000)
    _, offsets, data = strings.buffers()
    padded = pa.py_buffer(bytes(spare) + offsets.to_pybytes() + bytes(spare))[spare:]
    odd = pa.Array.from_buffers(strings.type, len(strings), [None, padded, data])
    assert dictionary_encoded(odd).to_pylist() == strings.to_pylist()
