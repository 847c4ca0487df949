"""Times each case beside its peers, in one run, and compares their answers."""

import time

import pytest

from benchmarks.registry import all_cases

SECONDS_PER_CONTENDER = 0.5
MAX_ROUNDS = 300


def timed(job):
    start = time.perf_counter()
    answer = job()
    return time.perf_counter() - start, answer


def rounds_for(seconds):
    return min(int(SECONDS_PER_CONTENDER / seconds), MAX_ROUNDS)


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=case.name, marks=[pytest.mark.survey] if case.survey else [])
        for case in all_cases().values()
    ],
)
def test_case(case, benchmark, request, table):
    rows = min(case.rows, request.config.getoption("--max-rows"))
    contest = case.build(rows)
    ours = contest.ours()  # also compiles
    peer_seconds = {}
    for name, peer in contest.peers.items():
        seconds, theirs = timed(peer)
        if contest.agree:
            contest.agree(ours, theirs)
        del theirs
        if not benchmark.disabled:
            # A first call may include an import, so only a very slow peer goes without a second.
            if seconds < 5:
                seconds = min(seconds, timed(peer)[0])
            peer_seconds[name] = min([seconds, *(timed(peer)[0] for _ in range(rounds_for(seconds)))])
    del ours
    if not benchmark.disabled:
        benchmark.pedantic(contest.ours, rounds=max(3, rounds_for(timed(contest.ours)[0])))
        benchmark.extra_info["peers"] = peer_seconds
        table.append((case, benchmark.stats.stats.min, peer_seconds))
