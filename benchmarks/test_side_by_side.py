"""Times each case beside its peers, in one run, and compares their answers."""

import sys
import time
from typing import NamedTuple

import pytest

import fastml
from benchmarks.registry import all_cases
from benchmarks.timings import Timing

MAX_ROUNDS = 300


class Budget(NamedTuple):
    seconds: float  # for the repeats of one contender
    too_slow_to_repeat: float

    def rounds(self, seconds):
        return min(int(self.seconds / seconds), MAX_ROUNDS)

    def best(self, job):
        seconds = timed(job)[0]
        return min([seconds, *(timed(job)[0] for _ in range(self.rounds(seconds)))])


FULL, QUICK = Budget(0.5, 5), Budget(0.08, 0.3)


def timed(job):
    start = time.perf_counter()
    answer = job()
    return time.perf_counter() - start, answer


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=case.name, marks=[pytest.mark.survey] if case.survey else [])
        for case in all_cases().values()
    ],
)
def test_case(case, benchmark, request, record):
    options = request.config.option
    budget = QUICK if options.quick else FULL
    contest = case.build(min(case.rows, options.max_rows))
    ours = contest.ours()  # also compiles
    peer_seconds = {}
    for name, peer in contest.peers.items():
        n_modules = len(sys.modules)
        seconds, theirs = timed(peer)
        imported = len(sys.modules) > n_modules
        if contest.agree:
            contest.agree(ours, theirs)
        del theirs
        if not benchmark.disabled and (imported or seconds < budget.too_slow_to_repeat):
            seconds = min(seconds, budget.best(peer))
        peer_seconds[name] = seconds
    del ours
    if benchmark.disabled:
        return
    first = timed(contest.ours)[0]
    benchmark.pedantic(contest.ours, rounds=max(1 if options.quick else 3, budget.rounds(first)))
    with fastml.threads(1):
        one_thread = None if case.survey else budget.best(contest.ours)
    yardsticks = list(contest.yardsticks if contest.agree else contest.peers)
    floor = contest.floor and (contest.floor[0], budget.best(contest.floor[1]))
    record(
        Timing(case.name, min(first, benchmark.stats.stats.min), one_thread, peer_seconds, yardsticks, floor)
    )
