"""Samples the cases in rounds, each with fresh jobs, and marks the samples that are pairs."""

import math
import sys
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bench.case import Case
from bench.comparison import Comparison
from bench.methods import Contender, Method, OwnJob, absence_for
from bench.samples import DISTANCES, HARDWARE, Distance, Sample, Series
from bench.turns import SharedJob, Taken, Wanted
from tools.outside.commands import Failure

# By the case's name, then the library's.
Results = dict[str, dict[str, Series]]


def run_rounds(cases: Sequence[Case], contenders: Sequence[Contender], rounds: int) -> Iterator[Results]:
    """Yields all that is known after each round."""
    results: Results = {case.name: {} for case in cases}
    for number in range(rounds):
        print(f"Round {number + 1} of {rounds}", file=sys.stderr)
        first = number % len(contenders)
        in_order = [*contenders[first:], *contenders[:first]]
        for group in _by_method(cases):
            for _ in range(_replays(group) or 1):
                _take_batch(group, in_order, results, is_first=number == 0)
        yield results


def fill_gaps(
    cases: Sequence[Case], contenders: Sequence[Contender], results: Results, far_from: float, seconds: float
) -> None:
    """The cores' distance cannot be chosen, so this probes it and samples the cases that lack pairs at it."""

    def lacks(case: Case, distance: Distance) -> bool:
        series = results[case.name]
        is_classed = any(sample.trips for one in series.values() for sample in one.samples)
        comparison = Comparison(case, distance, series, far_from)
        if not is_classed or comparison.has_failed or not _due(case, contenders, results):
            return False
        lacks_pairs = comparison.ours and comparison.best_peer and not comparison.ratio
        return None in comparison.medians.values() or bool(lacks_pairs)

    def has_gaps(group: list[Case]) -> bool:
        return any(lacks(case, distance) for case in group for distance in DISTANCES)

    deadline = time.monotonic() + seconds
    waiting = deque(group for group in _by_method(cases) if has_gaps(group))
    if waiting and seconds:
        print(f"Filling gaps in near and far, for at most {seconds:g} s", file=sys.stderr)
    while waiting and time.monotonic() < deadline:
        group = waiting.popleft()
        probes = OwnJob(ranks=2).sample(contenders[0], ["bare-trip"])["bare-trip"].samples
        if not probes:
            return
        distance = probes[-1].distance(far_from)
        if distance in DISTANCES and (gaps := [case for case in group if lacks(case, distance)]):
            _take_batch(group if _replays(group) else gaps, contenders, results, deadline=deadline)
        if has_gaps(group):
            waiting.append(group)


def _by_method(cases: Sequence[Case]) -> Iterable[list[Case]]:
    groups: dict[Method | SharedJob, list[Case]] = defaultdict(list)
    for case in cases:
        groups[case.method].append(case)
    return groups.values()


def _replays(group: list[Case]) -> int:
    return group[0].method.replays if isinstance(group[0].method, SharedJob) else 0


def _due(
    case: Case, contenders: Sequence[Contender], results: Results, is_first: bool = False
) -> list[Contender]:
    return [
        one
        for one in contenders
        if (name := one.library.name) in case.libraries
        and (is_first or (case.every_round and name not in case.outclassed))
        and not results[case.name].get(name, Series()).absence
    ]


def _take_batch(
    group: list[Case],
    contenders: Sequence[Contender],
    results: Results,
    is_first: bool = False,
    deadline: float = math.inf,
) -> None:
    """Samples cases that have the same method once with every library."""
    due = [(case, those) for case in group if (those := _due(case, contenders, results, is_first))]
    if not due:
        return
    wanted: dict[str, list[Contender]] = defaultdict(list)
    for case, those in due:
        wanted[case.request] += [one for one in those if one not in wanted[case.request]]
        if case.floor and those[0] not in wanted[case.floor]:
            wanted[case.floor].append(those[0])

    start = time.monotonic()
    method = group[0].method
    if isinstance(method, SharedJob):
        taken = method.sample_in_turns(wanted, deadline)
    else:
        taken = _one_after_another(method, wanted, contenders)
    subject = f"{due[0][0].name} and {len(due) - 1} more" if due[1:] else due[0][0].name
    print(f"  {subject}: {time.monotonic() - start:.1f} s", file=sys.stderr)

    # The clock keeps batches apart even in a run that is continued later.
    batch = time.time_ns()
    for case, those in due:
        for name in (one.library.name for one in those):
            new = taken[name].get(case.request, Series())
            series = results[case.name].setdefault(name, Series())
            series.samples += _in_batch(batch, new)
            series.absence = new.absence
        if case.floor:
            floor = taken[those[0].library.name].get(case.floor, Series())
            results[case.name].setdefault(HARDWARE, Series()).samples += _in_batch(batch, floor)


def _in_batch(batch: int, series: Series) -> list[Sample]:
    return [replace(sample, turn=(batch, place)) for place, sample in enumerate(series.samples)]


def _one_after_another(method: Method, wanted: Wanted, contenders: Sequence[Contender]) -> Taken:
    taken: Taken = {}
    for contender in contenders:
        if requests := [request for request, those in wanted.items() if contender in those]:
            try:
                taken[contender.library.name] = dict(method.sample(contender, requests))
            except Failure as failure:
                print(failure, file=sys.stderr)
                taken[contender.library.name] = {
                    one: Series(absence=absence_for(failure)) for one in requests
                }
    return taken
