"""The geometric mean of Ductile's ratios to the best peer, over many cases at one distance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bench.comparison import Comparison, Verdict, judge
from bench.intervals import Estimate, geometric_mean, largest
from bench.samples import Distance


@dataclass(frozen=True)
class Mean:
    title: str
    distance: Distance
    limit: float
    by_abi: Mapping[str, Estimate]
    is_complete: bool

    @property
    def ratio(self) -> Estimate | None:
        return largest(self.by_abi.values())

    @property
    def verdict(self) -> Verdict:
        return judge((self.ratio, self.limit)) if self.is_complete else Verdict.UNDECIDED


def mean_of(subject: str, limit: float, groups: Sequence[Sequence[Comparison]]) -> Mean | None:
    """None if no comparison has a ratio. A group holds comparisons whose errors may be related."""
    known = [[one for one in group if one.ratio] for group in groups]
    points = [one for group in known for one in group]
    if not points:
        return None
    by_abi = {
        abi: geometric_mean([[ratio for one in group if (ratio := one.ratio_of(abi))] for group in known])
        for abi in points[0].abis
    }
    total = sum(map(len, groups))
    title = f"geometric mean of {subject}, {len(points)} of {total} points"
    return Mean(title, points[0].distance, limit, by_abi, is_complete=len(points) == total)
