"""What measuring yields: samples, each with the distance between the cores, or the reason for having none."""

import enum
import statistics
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from bench.intervals import FEWEST_SAMPLES

# A longer bare trip, in microseconds, means that the two ranks were not running at the same time.
LONGEST_UNDISTURBED_TRIP = 1.0
# The samples of hardware floors stand beside the libraries' under this name.
HARDWARE = "hardware"


class Distance(enum.Enum):
    NEAR = "near"
    FAR = "far"
    UNSTEADY = "unsteady"
    NOT_MEASURED = "not measured"


# The distances at which libraries are compared.
DISTANCES = (Distance.NEAR, Distance.FAR)
# The number of a batch, which is one go of all libraries at a group of cases, and a sample's place in it.
# Two libraries' samples of the same turn are a pair.
Turn = tuple[int, int]


@dataclass(frozen=True)
class Sample:
    value: float
    # The bare trip just before and just after, in microseconds.
    trips: tuple[float, ...] = ()
    turn: Turn = (0, 0)

    def distance(self, far_from: float) -> Distance:
        if not self.trips:
            return Distance.NOT_MEASURED
        if max(self.trips) < far_from:
            return Distance.NEAR
        if min(self.trips) >= far_from and max(self.trips) <= LONGEST_UNDISTURBED_TRIP:
            return Distance.FAR
        return Distance.UNSTEADY


class Absence(enum.Enum):
    UNSUPPORTED = "unsupported"
    FAILED = "failed"
    TIMED_OUT = "timed out"
    GIVEN_UP = "given up"
    NO_MEMORY = "too little memory"
    NO_ROOT = "needs root"


@dataclass
class Series:
    """All that is known of one case on one library."""

    samples: list[Sample] = field(default_factory=list)
    absence: Absence | None = None

    @property
    def has_failed(self) -> bool:
        return self.absence in (Absence.FAILED, Absence.TIMED_OUT, Absence.GIVEN_UP)

    def values(self, distance: Distance, far_from: float) -> list[float]:
        return [sample.value for sample in self.samples if sample.distance(far_from) == distance]

    def by_turn(self, distance: Distance, far_from: float) -> dict[Turn, float]:
        return {sample.turn: sample.value for sample in self.samples if sample.distance(far_from) == distance}

    def median(self, distance: Distance, far_from: float) -> float | None:
        values = self.values(distance, far_from)
        fewest = 1 if distance == Distance.NOT_MEASURED else FEWEST_SAMPLES
        return statistics.median(values) if len(values) >= fewest else None


def by_batch(values: Mapping[Turn, float]) -> list[list[float]]:
    batches = defaultdict(list)
    for (batch, _), value in values.items():
        batches[batch].append(value)
    return list(batches.values())
