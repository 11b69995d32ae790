"""Compares like with like: the samples of one case at one distance, and whether they meet its target."""

import enum
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from bench.case import Case
from bench.intervals import FEWEST_SAMPLES, Estimate, estimate, largest, quotient
from bench.libraries import OURS, PEERS
from bench.samples import HARDWARE, Distance, Series, by_batch
from bench.targets import Check

# The series of another case, by its name.
SeriesOf = Callable[[str], Mapping[str, Series]]


class Verdict(enum.Enum):
    MET = "met"
    MISSED = "MISSED"
    UNDECIDED = "undecided"


def judge(check: Check) -> Verdict:
    figure, limit = check
    if figure is not None and figure.high <= limit:
        return Verdict.MET
    return Verdict.MISSED if figure is not None and figure.low > limit else Verdict.UNDECIDED


def worst(verdicts: Iterable[Verdict | None]) -> Verdict:
    found = set(verdicts)
    return next((one for one in (Verdict.MISSED, Verdict.UNDECIDED) if one in found), Verdict.MET)


@dataclass(frozen=True)
class Comparison:
    case: Case
    distance: Distance
    series: Mapping[str, Series]
    far_from: float
    series_of: SeriesOf = lambda name: {}

    @cached_property
    def medians(self) -> Mapping[str, float | None]:
        """None stands for a library that ran but has too few samples at this distance."""
        medians = {name: one.median(self.distance, self.far_from) for name, one in self.series.items()}
        # A peer that cannot do the case is no rival, but what it has shown before a failure counts.
        for peer in PEERS:
            if peer in medians and self.series[peer].absence and medians[peer] is None:
                del medians[peer]
        return medians

    @property
    def abis(self) -> list[str]:
        return [name for name in OURS if name in self.series]

    @property
    def ours(self) -> float | None:
        """The median of the worse of Ductile's two ABIs."""
        return max(self._all_medians(OURS), default=None)

    @property
    def best_peer(self) -> float | None:
        return min(self._all_medians(PEERS), default=None)

    @cached_property
    def ratio(self) -> Estimate | None:
        return self.over_best_of(PEERS)

    @property
    def own_estimate(self) -> Estimate | None:
        return largest(self._estimate(self.series[abi]) for abi in self.abis)

    def over_best_of(self, rivals: tuple[str, ...]) -> Estimate | None:
        return largest(self.ratio_of(abi, rivals) for abi in self.abis)

    def ratio_of(self, abi: str, rivals: tuple[str, ...] = PEERS) -> Estimate | None:
        """None if any rival that ran lacks pairs, since that one might be the best."""
        divide = self._unpaired if rivals == (HARDWARE,) else self._paired
        return largest(divide(self.series[abi], self.series[one]) for one in rivals if one in self.medians)

    def over_own(self, case: str) -> Estimate | None:
        other = self.series_of(case)
        return largest(self._unpaired(self.series[abi], other.get(abi, Series())) for abi in self.abis)

    @property
    def checks(self) -> list[Check]:
        return self.case.target.checks(self) if self.case.target else []

    @property
    def has_failed(self) -> bool:
        return any(self.series[abi].has_failed for abi in self.abis)

    @property
    def verdict(self) -> Verdict | None:
        if self.case.target is None:
            return None
        return Verdict.MISSED if self.has_failed else worst(map(judge, self.checks))

    def _all_medians(self, libraries: tuple[str, ...]) -> list[float]:
        """Empty if any of them ran but lacks a median."""
        ran = [self.medians[name] for name in libraries if name in self.medians]
        return [] if None in ran else [median for median in ran if median is not None]

    def _paired(self, ours: Series, theirs: Series) -> Estimate | None:
        """From the turns in which both were at this distance."""
        first, second = (one.by_turn(self.distance, self.far_from) for one in (ours, theirs))
        ratios = {turn: first[turn] / second[turn] for turn in first if first[turn] > 0 < second.get(turn, 0)}
        if len(ratios) >= FEWEST_SAMPLES:
            return estimate(by_batch(ratios))
        return self._of_medians(ours, theirs) if self.distance == Distance.NOT_MEASURED else None

    def _unpaired(self, ours: Series, theirs: Series) -> Estimate | None:
        first, second = self._estimate(ours), self._estimate(theirs)
        if first and second and first.is_bounded and second.is_bounded:
            return quotient(first, second)
        return self._of_medians(ours, theirs)

    def _of_medians(self, ours: Series, theirs: Series) -> Estimate | None:
        """A ratio without an interval. It decides only a case that more rounds would not sample again."""
        first, second = (one.median(self.distance, self.far_from) for one in (ours, theirs))
        if first is None or not second:
            return None
        return Estimate(first / second) if self.case.every_round else Estimate.exactly(first / second)

    def _estimate(self, series: Series) -> Estimate | None:
        values = series.by_turn(self.distance, self.far_from)
        return estimate(by_batch(values)) if values and min(values.values()) > 0 else None


def compare(
    case: Case, series: Mapping[str, Series], far_from: float, series_of: SeriesOf = lambda name: {}
) -> list[Comparison]:
    """One comparison for each distance at which some library has a median, and never none."""
    distances = (Distance.NEAR,) if case.near_only else (Distance.NEAR, Distance.FAR, Distance.NOT_MEASURED)
    comparisons = [Comparison(case, distance, series, far_from, series_of) for distance in distances]
    filled = [one for one in comparisons if any(median is not None for median in one.medians.values())]
    return filled or comparisons[-1:]
