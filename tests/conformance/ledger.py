"""The files in areas/: which names an area replaces, which modules test them, and what may fail.

A test is written `package/module::function`. Listed like that, at least one of its cases must fail.
Followed by `[pattern]`, with `*` and `?`, it means exactly the cases whose parameters match:

    [[difference]]
    heading = "A heading of docs/differences.md"
    tests = ["preprocessing/test_data::test_this", "preprocessing/test_data::test_that[*float32*]"]
    sklearn = "1.9"  # only if it applies to one version
"""

import re
import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import sklearn

HERE = Path(__file__).parent
DIFFERENCES_PAGE = HERE.parents[1] / "docs" / "differences.md"


@dataclass(frozen=True)
class ExpectedFailure:
    test: str
    heading: str

    @property
    def names_cases(self):
        return "[" in self.test

    def covers(self, case):
        if self.names_cases:
            return fnmatchcase(case, self.test.replace("[", "[[]"))
        return case.partition("[")[0] == self.test


@dataclass
class Area:
    name: str
    names: list[str]
    modules: list[str]
    expected: list[ExpectedFailure]


def read_areas():
    areas = []
    for path in sorted(HERE.glob("areas/*.toml")):
        table = tomllib.loads(path.read_text())
        expected = [
            ExpectedFailure(test, difference["heading"])
            for difference in table.get("difference", [])
            if sklearn.__version__.startswith(difference.get("sklearn", ""))
            for test in difference["tests"]
        ]
        areas.append(Area(path.stem, table["names"], table["modules"], expected))
    return areas


def documented_headings():
    page = DIFFERENCES_PAGE.read_text(encoding="utf-8") if DIFFERENCES_PAGE.exists() else ""
    return set(re.findall(r"^#+ (.+)$", page, re.MULTILINE))
