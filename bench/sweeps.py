"""Operations that are measured at every size, and what stands out in their curves."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from bench.case import KIB, MIB, Case
from bench.targets import TimesPeer
from bench.turns import SharedJob

# The largest sizes for one cache line, the ring, a plain memcpy, one chunk, and sending at once.
PROTOCOL_SWITCHES = (40, 232, 2 * KIB, 16 * KIB, 64 * KIB)
POWERS_OF_TWO = tuple(2**power for power in range(3, 27))
# Each protocol switch is also measured 8 bytes above, since an allreduce needs whole doubles.
SIZES = tuple(sorted({*POWERS_OF_TWO, *PROTOCOL_SWITCHES, *(size + 8 for size in PROTOCOL_SWITCHES)}))
COARSE_SIZES = (8, *POWERS_OF_TWO[1::2])
QUICK_SIZES = (8, 256, 2 * KIB, 16 * KIB, 64 * KIB, 512 * KIB, 4 * MIB, 64 * MIB)
# From this ratio on, the best peer counts as ahead of Ductile.
AHEAD_FROM = 1.1
# The most for a ratio at the sizes where Ductile is to lead.
LEAD_LIMIT = 0.7
# The most for the geometric mean of all ratios of MAIN_SWEEPS.
MAIN_MEAN_LIMIT = 0.8
# A step of a curve is a cliff if it is steeper than its neighbours by this factor, or falls by it.
CLIFF_FROM = 1.4

# Times by size.
Curve = Mapping[int, float]


@dataclass(frozen=True)
class Sweep:
    # Also the name of the measurement.
    name: str
    title: str
    # The measurement of what the hardware needs without MPI.
    floor: str | None = None
    sizes: tuple[int, ...] = SIZES
    # The sizes at which Ductile is to lead.
    leads_at: range = range(0)
    method: SharedJob = SharedJob(ranks=2, subject="sweeps")

    def case(self, size: int) -> Case:
        request = f"{self.name}:{size}"
        title = f"{self.title}, {size_in_words(size)}"
        target = TimesPeer(LEAD_LIMIT if size in self.leads_at else AHEAD_FROM)
        return Case(request, title, request, target, self.method, floor=self.floor and f"{self.floor}:{size}")

    @property
    def cases(self) -> list[Case]:
        return [self.case(size) for size in self.sizes]


def _both_forms(untouched: Sweep) -> tuple[Sweep, Sweep]:
    touched = Sweep(f"{untouched.name}-touched", f"{untouched.title}, touched", sizes=untouched.sizes)
    return untouched, touched


MAIN_SWEEPS = (
    *_both_forms(
        Sweep("sweep-ping-pong", "ping-pong", "sweep-hardware", leads_at=range(64 * KIB, 4 * MIB + 1))
    ),
    *_both_forms(Sweep("sweep-stream", "stream")),
    *_both_forms(Sweep("sweep-exchange", "exchange")),
    *_both_forms(Sweep("sweep-allreduce", "allreduce")),
    *_both_forms(Sweep("sweep-broadcast", "broadcast")),
    *_both_forms(Sweep("sweep-all-to-all", "all-to-all")),
)
SWEEPS = (
    *MAIN_SWEEPS,
    Sweep("sweep-allgather", "allgather"),
    Sweep("sweep-put", "put"),
    Sweep("sweep-get", "get"),
    Sweep("sweep-created-put", "put, created window", sizes=COARSE_SIZES),
    Sweep("sweep-created-get", "get, created window", sizes=COARSE_SIZES),
    *_both_forms(Sweep("sweep-alloc-mem", "ping-pong in MPI_Alloc_mem", sizes=COARSE_SIZES)),
    Sweep(
        "sweep-cold",
        "cold ping-pong",
        sizes=tuple(size for size in POWERS_OF_TWO if size <= MIB),
        method=SharedJob(ranks=2, replays=3),
    ),
)


def size_in_words(size: int) -> str:
    for unit, name in ((MIB, "MiB"), (KIB, "KiB")):
        if size >= unit:
            return f"{size // unit} {name}" + (f" + {size % unit}" if size % unit else "")
    return f"{size} B"


def cliffs(curve: Curve) -> list[tuple[int, int]]:
    """The steps, from one size to the next, that are much steeper than both neighbours, or that fall."""
    sizes = sorted(curve)
    found = []
    for smaller, larger in zip(sizes, sizes[1:]):
        # Sizes in between lack samples.
        if larger > 2 * smaller:
            continue
        # A neighbour spans a doubling, since noise would decide the slope of a shorter one.
        below = [(size, smaller) for size in sizes if 2 * size <= smaller][-1:]
        above = [(larger, size) for size in sizes if size >= 2 * larger][:1]
        slope = max([0, *(_slope(curve, *step) for step in below + above)])
        # Nothing excuses a time that grows faster than the size.
        expected = (larger / smaller) ** min(slope, 1)
        growth = curve[larger] / curve[smaller]
        if growth > CLIFF_FROM * expected or growth < 1 / CLIFF_FROM:
            found.append((smaller, larger))
    return found


def _slope(curve: Curve, smaller: int, larger: int) -> float:
    return math.log(curve[larger] / curve[smaller], larger / smaller)
