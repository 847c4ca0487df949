import re
from importlib import import_module
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[1] / "docs" / "differences.md"


@pytest.mark.parametrize(
    "module", ["metrics", "preprocessing", "impute", "feature_selection", "model_selection"]
)
def test_the_docs_say_which_names_are_ours_and_the_rest_are_scikit_learns(module):
    ours, theirs = import_module(f"fastml.{module}"), import_module(f"sklearn.{module}")
    cells = re.search(rf"^\| `{module}` \|(.*)\|(.*)\|$", PAGE.read_text(), re.MULTILINE).groups()
    replaced, new = (set(re.findall(r"`(\w+)`", cell)) for cell in cells)
    assert replaced == set(ours.__all__) & set(theirs.__all__)
    assert new == set(ours.__all__) - replaced
    for name in set(theirs.__all__) & vars(theirs).keys() - replaced:
        assert getattr(ours, name) is getattr(theirs, name)
