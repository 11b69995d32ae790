"""What a case demands of Ductile."""

from dataclasses import dataclass
from typing import Protocol

from bench.intervals import Estimate
from bench.libraries import PEERS, TITLES
from bench.samples import HARDWARE

# A figure, or None if there are too few samples for it, and the most that it may be.
Check = tuple[Estimate | None, float]


class Figures(Protocol):
    """What is known of Ductile's worse ABI in one case at one distance."""

    @property
    def ours(self) -> float | None:
        ...

    @property
    def own_estimate(self) -> Estimate | None:
        ...

    def over_best_of(self, rivals: tuple[str, ...]) -> Estimate | None:
        ...

    def over_own(self, case: str) -> Estimate | None:
        ...


class Target(Protocol):
    def describe(self, unit: str) -> str:
        ...

    def checks(self, figures: Figures) -> list[Check]:
        ...


@dataclass(frozen=True)
class AtMost:
    """An amount, which the median decides."""

    amount: float

    def describe(self, unit: str) -> str:
        return f"{self.amount:g} {unit}"

    def checks(self, figures: Figures) -> list[Check]:
        return [(None if figures.ours is None else Estimate.exactly(figures.ours), self.amount)]


@dataclass(frozen=True)
class RatioAtMost:
    """For a case whose figure is itself a ratio of times, and so has an interval."""

    factor: float

    def describe(self, unit: str) -> str:
        return f"{self.factor:g} {unit}"

    def checks(self, figures: Figures) -> list[Check]:
        return [(figures.own_estimate, self.factor)]


@dataclass(frozen=True)
class TimesPeer:
    """At most `factor` times the best of `peers`."""

    factor: float
    peers: tuple[str, ...] = PEERS

    def describe(self, unit: str) -> str:
        return f"{self.factor:g} × {TITLES[self.peers[0]] if len(self.peers) == 1 else 'best peer'}"

    def checks(self, figures: Figures) -> list[Check]:
        return [(figures.over_best_of(self.peers), self.factor)]


@dataclass(frozen=True)
class TimesOwn:
    """At most `factor` times Ductile's own figure in another case."""

    factor: float
    case: str

    def describe(self, unit: str) -> str:
        return f"{self.factor:g} × own {self.case}"

    def checks(self, figures: Figures) -> list[Check]:
        return [(figures.over_own(self.case), self.factor)]


@dataclass(frozen=True)
class TimesHardware:
    """At most `factor` times the case's floor."""

    factor: float

    def describe(self, unit: str) -> str:
        return f"{self.factor:g} × hardware"

    def checks(self, figures: Figures) -> list[Check]:
        return [(figures.over_best_of((HARDWARE,)), self.factor)]


@dataclass(frozen=True)
class Both:
    first: Target
    second: Target

    def describe(self, unit: str) -> str:
        return f"{self.first.describe(unit)}, {self.second.describe(unit)}"

    def checks(self, figures: Figures) -> list[Check]:
        return self.first.checks(figures) + self.second.checks(figures)
