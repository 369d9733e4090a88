"""95% intervals for descriptive figures."""

import math
from statistics import NormalDist
from typing import NamedTuple

Z = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    """A value and its 95% interval. What the data cannot give is NaN, which tables print as a dash."""

    value: float
    lower: float = math.nan
    upper: float = math.nan

    def columns(self, heading: str) -> dict[str, float]:
        """The three cells of a table row."""
        return {heading: self.value, f"{heading} lower": self.lower, f"{heading} upper": self.upper}


def normal_interval(value: float, variance: float, *, floor: float = -math.inf) -> Estimate:
    reach = Z * math.sqrt(variance)
    return Estimate(float(value), float(max(value - reach, floor)), float(value + reach))


def score_interval(
    share: float, variance: float, independent: float, *, at_most: float = math.inf, critical: float = Z
) -> Estimate:
    """Wilson's interval at the sample size that would give `variance`, as Korn and Graubard propose.

    A perfect score has no variance but is still uncertain: the size is then the number of `independent`
    units behind it. `at_most` keeps a lucky small variance from claiming more observations than there are.
    """
    share = float(share)
    if math.isnan(share) or math.isnan(variance):
        return Estimate(share)
    spread = max(share * (1 - share), 0)
    size = min(spread / variance if min(variance, spread) > 1e-14 else independent, at_most)
    pull = critical**2 / size
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * spread + pull**2 / 4) / (1 + pull)
    return Estimate(
        share, float(max(min(centre - reach, share), 0)), float(min(max(centre + reach, share), 1))
    )
