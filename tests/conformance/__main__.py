"""Run the test modules that the installed scikit-learn ships against fastml.

    python -m tests.conformance [AREA or NAME ...] [-- PYTEST OPTIONS]

It fails if under 95% of the test functions pass, if one fails that its area's file in areas/ doesn't
list, or if one passes that it does list.
"""

import os
import sys

import pytest

from tests.conformance.ledger import read_areas
from tests.conformance.plugin import SKLEARN, Conformance


def main(arguments):
    cut = arguments.index("--") if "--" in arguments else len(arguments)
    words, pytest_options = arguments[:cut], arguments[cut + 1 :]
    areas = read_areas()
    known = {word for area in areas for word in (area.name, *area.names)}
    if not known.issuperset(words):
        return f"{__doc__}\nAreas: {', '.join(area.name for area in areas)}"
    plugin = Conformance(areas, words, narrowed=bool(pytest_options))
    options = [
        *("-c", os.devnull, f"--rootdir={SKLEARN}", f"--confcutdir={SKLEARN}"),
        *("--disable-plugin-autoload", "-p", "no:cacheprovider", "--assert=plain"),
        *("-qq", "-rN", "--tb=no", "--disable-warnings"),
    ]
    return pytest.main([*options, *pytest_options, *map(str, plugin.paths)], plugins=[plugin])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
