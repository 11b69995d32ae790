"""What the benchmark knows of one thing that it measures. Smaller is better in every case."""

from dataclasses import dataclass

from bench.libraries import OURS, PEERS
from bench.methods import Method
from bench.targets import Target
from bench.turns import SharedJob

KIB = 1024
MIB = 1024 * KIB


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    # For the program `measure`, a request is a measurement's name and numbers, as its source describes them.
    request: str
    target: Target | None = None
    method: Method | SharedJob = SharedJob(ranks=2)
    unit: str = "µs"
    # A second request, for what the hardware needs without MPI.
    floor: str | None = None
    libraries: tuple[str, ...] = OURS + PEERS
    # False for an amount that does not vary, which is measured in the first round only.
    every_round: bool = True
    # Peers that are far behind the others and slow to measure, which also get the first round only.
    outclassed: tuple[str, ...] = ()
    # True for a target that holds only while the cores share a cache.
    near_only: bool = False
