"""The pytest plugin that picks scikit-learn's tests of our names, runs them on ours, and counts."""

from collections import defaultdict
from importlib import import_module
from pathlib import Path

import pytest
import sklearn

from fastml.integrations._sklearn import GROUP_OF, shared_names
from tests.conformance import probes, rewrite
from tests.conformance.ledger import documented_headings

SKLEARN = Path(sklearn.__file__).parent
REQUIRED_SHARE = 0.95


def case_of(item):
    """`package/module::function[parameters]`."""
    return item.nodeid.replace("/tests/", "/").replace(".py::", "::")


def function_of(case):
    return case.partition("[")[0]


def reads_private_attribute(excinfo, item):
    """Whether the test itself, and not a library under it, asked for an attribute that is private."""
    error = excinfo.value
    is_private = isinstance(error, AttributeError) and (error.name or "").startswith("_")
    return is_private and not error.name.endswith("__") and excinfo.traceback[-1].path == item.path


class Conformance:
    def __init__(self, areas, words, narrowed):
        self.areas = areas
        self.names = {
            name for area in areas for name in area.names if not words or {area.name, name} & set(words)
        }
        self.modules = sorted({m for area in areas if self.names & set(area.names) for m in area.modules})
        self.paths = [SKLEARN / f"{module.replace('/', '/tests/')}.py" for module in self.modules]
        self.is_full_run = not words and not narrowed
        # Only a run of all an area's tests can show that one of its expected failures is out of date.
        self.whole_areas = [area for area in areas if self.names >= set(area.names) and not narrowed]
        self.expected = [failure for area in areas for failure in area.expected]
        self.reached, self.array_api = set(), set()
        self.passed, self.failed, self.private = set(), {}, set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self):
        # `get_scorer` is meant to hand other names back, so only the metrics behind it are probed.
        probed = {name for area in self.areas for name in area.names} - {"get_scorer"}
        for package in GROUP_OF:
            for name in probed.intersection(import_module(f"sklearn.{package}").__all__):
                probes.forbid_handing_back(package, name)
        self.package_of = {name: package for package in GROUP_OF for name in shared_names(package)}
        for name in probed.intersection(self.package_of):
            probes.record_calls(self.package_of[name], name, self.reached)
        self.uses = {
            module: rewrite.load(f"sklearn.{module.replace('/', '.tests.')}", self.package_of)
            for module in self.modules
        }

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector, name):
        """Collect only the functions that mention one of our names, and none of the array API."""
        used = self.uses.get(case_of(collector).removesuffix(".py"), {}).get(name, set())
        if not used & self.names & self.package_of.keys():
            return []
        if "array_api" in name:
            self.array_api.add((collector.nodeid, name))
            return []
        return None

    def pytest_runtest_logstart(self):
        self.reached.clear()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item, call):
        report = yield
        case = case_of(item)
        if report.failed and call.excinfo:
            is_of_other_names = self.reached and not self.reached & self.names
            if reads_private_attribute(call.excinfo, item):
                self.private.add(function_of(case))
            elif not is_of_other_names:
                self.failed[case] = call.excinfo.exconly().strip().replace("\n", " ")[:200]
            if case not in self.failed or self.is_expected(case):
                report.outcome, report.wasxfail = "skipped", ""
        elif call.when == "call" and not report.skipped and self.reached & self.names:
            self.passed.add(case)
        return report

    def is_expected(self, case):
        return any(failure.covers(case) for failure in self.expected)

    def count(self):
        """How many test functions pass in all their cases, and how many there are."""
        failing = set(map(function_of, self.failed))
        passing = set(map(function_of, self.passed)) - failing - self.private
        return len(passing), len(passing) + len(failing)

    def problems(self):
        unlisted = defaultdict(list)
        for case in self.failed:
            if not self.is_expected(case):
                unlisted[function_of(case)].append(case)
        for cases in unlisted.values():
            yield f"FAILED {cases[0]} (1 of {len(cases)})\n    {self.failed[cases[0]]}"
        for failure in (failure for area in self.whole_areas for failure in area.expected):
            some_pass = failure.names_cases and any(map(failure.covers, self.passed))
            if some_pass or not any(map(failure.covers, self.failed)):
                yield f"LISTED, BUT DOES NOT FAIL {failure.test}"
        if self.is_full_run:
            for name in self.package_of.keys() ^ self.names:
                yield f"{name} must be both implemented and in an area's names"
            for heading in {failure.heading for failure in self.expected} - documented_headings():
                yield f"docs/differences.md has no heading {heading!r}"
            passing, total = self.count()
            if passing < REQUIRED_SHARE * total:
                yield f"Under {REQUIRED_SHARE:.0%} pass"

    def pytest_sessionfinish(self, session):
        self.complaints = list(self.problems())
        if self.complaints:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        passing, total = self.count()
        n_private = len(self.private - set(map(function_of, self.failed)))
        for line in self.complaints:
            terminalreporter.line(line, red=True)
        terminalreporter.line(
            f"scikit-learn {sklearn.__version__}: {passing} of the {total} test functions that reach fastml "
            f"pass ({passing / max(total, 1):.1%}). {n_private + len(self.array_api)} more are left out: "
            f"{len(self.array_api)} of the array API, and {n_private} that read private attributes "
            f"(with those as failures, {passing / max(total + n_private, 1):.1%} pass)."
        )
