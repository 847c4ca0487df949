import numpy as np
import pytest

from fastml import compare, evaluate
from fastml._runtime.report import amount, cutoff, share


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (cutoff, 1 / 6, "0.1667"),
        (cutoff, 0.9999987, "0.999999"),
        (cutoff, 2**60 + 1, "1152921504606846977"),
        (cutoff, np.inf, "inf"),
        (share, 0.9999987, "0.9999987"),
        (amount, 12_345_678.9, "12,345,679"),
    ],
)
def test_rounding_does_not_mislead(show, value, text):
    assert show(value) == text


def test_slice_keys_are_readable_and_stay_on_one_line():
    days = np.array(["2024-05-01"] * 4, "M8[ns]")
    result = evaluate([0, 1, 0, 1], [1, 2, 3, 4], by={"<day>": days, "site": ["a\nb", "a\nb", "", ""]})
    report = " ".join(str(result).split())
    assert "2024-05-01 'a\\nb' 2 1.0000" in report
    assert "2024-05-01 '' 2 1.0000" in report
    assert "&lt;day&gt;</th>" in result._repr_html_()


def test_a_tiny_pvalue_is_not_shown_as_zero():
    y = np.arange(400) % 2
    result = compare(y, {"good": y, "poor": np.arange(400)})
    assert "<0.0001" in str(result)
    assert "&lt;0.0001" in result._repr_html_()
