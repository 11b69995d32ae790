"""Confidence intervals for ratios. They are worked out on logarithms, where noise of a tenth is alike at any size."""

import functools
import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

CONFIDENCE = 0.95
# An interval, like a median by distance, needs this many samples.
FEWEST_SAMPLES = 3
# The share of the samples that is left out at each end, since an interruption can multiply a time.
TRIMMED_SHARE = 0.2


@dataclass(frozen=True)
class Estimate:
    """A figure and its confidence interval. Without enough samples, the interval has no bounds."""

    value: float
    low: float = 0
    high: float = math.inf

    @staticmethod
    def exactly(value: float) -> "Estimate":
        return Estimate(value, value, value)

    @property
    def is_bounded(self) -> bool:
        return self.high < math.inf

    @property
    def margins(self) -> tuple[float, float]:
        """How far the interval's logarithm reaches down and up."""
        if not self.is_bounded:
            return math.inf, math.inf
        return math.log(self.value / self.low), math.log(self.high / self.value)


def estimate(batches: Sequence[Sequence[float]]) -> Estimate:
    """The trimmed geometric mean of positive samples, with Student's interval from their winsorized variance.

    The samples of a batch come from the same jobs, and share those jobs' luck. Where batches differ by more
    than their samples explain, the excess widens the interval, with the few degrees of freedom that it has.
    """
    groups = [[math.log(sample) for sample in batch] for batch in batches if batch]
    logarithms = sorted(one for group in groups for one in group)
    cut = int(TRIMMED_SHARE * len(logarithms))
    kept = logarithms[cut : len(logarithms) - cut]
    value = math.exp(statistics.fmean(kept))
    if len(logarithms) < FEWEST_SAMPLES:
        return Estimate(value)

    groups = [[min(max(one, kept[0]), kept[-1]) for one in group] for group in groups]
    centre = statistics.fmean(one for group in groups for one in group)
    squares = sum((one - centre) ** 2 for group in groups for one in group)
    variance = squares / (len(kept) * (len(kept) - 1))
    margin = t_quantile(len(kept) - 1) * math.sqrt(variance)
    if len(groups) > 1:
        squares = sum((sum(group) - centre * len(group)) ** 2 for group in groups)
        excess = squares * len(groups) / (len(groups) - 1) / len(kept) ** 2 - variance
        margin = math.hypot(margin, t_quantile(len(groups) - 1) * math.sqrt(max(excess, 0)))
    return _with_margins(value, margin, margin)


def quotient(numerator: Estimate, denominator: Estimate) -> Estimate:
    """The ratio of two figures whose errors are independent."""
    down, up = map(math.hypot, numerator.margins, reversed(denominator.margins))
    return _with_margins(numerator.value / denominator.value, down, up)


def largest(estimates: Iterable[Estimate | None]) -> Estimate | None:
    """The maximum is surely below a limit if all are, and surely above if one is. None if any is unknown."""
    every = list(estimates)
    known = [one for one in every if one is not None]
    if not known or len(known) < len(every):
        return None
    return Estimate(
        max(one.value for one in known), max(one.low for one in known), max(one.high for one in known)
    )


def geometric_mean(groups: Sequence[Sequence[Estimate]]) -> Estimate:
    """Errors within a group, such as a sweep's sizes, may all lean one way. Those of groups are independent."""
    values = [one.value for group in groups for one in group]
    down, up = (
        math.hypot(*(sum(one.margins[side] for one in group) for group in groups)) / len(values)
        for side in (0, 1)
    )
    return _with_margins(statistics.geometric_mean(values), down, up)


@functools.cache
def t_quantile(degrees_of_freedom: int) -> float:
    """The standard errors to each side that hold CONFIDENCE of Student's distribution."""
    # With t = sqrt(degrees) * tan(angle), the density is a power of the angle's cosine.
    steps = 20_000
    step = math.pi / 2 / steps
    density = [math.cos((index + 0.5) * step) ** (degrees_of_freedom - 1) for index in range(steps)]
    remaining = CONFIDENCE * sum(density)
    index = 0
    while remaining > density[index]:
        remaining -= density[index]
        index += 1
    return math.sqrt(degrees_of_freedom) * math.tan((index + remaining / density[index]) * step)


def _with_margins(value: float, down: float, up: float) -> Estimate:
    return Estimate(value, value * math.exp(-down), value * math.exp(up))
