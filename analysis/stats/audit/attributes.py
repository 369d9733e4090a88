"""What a classifier relies on: each attribute's share of pairs, and its predominant side."""

from dataclasses import dataclass

import pandas as pd

from analysis.stats.audit.counting import BENIGN, DIFFERENT, MALIGNANT
from analysis.stats.audit.resampling import Resampler
from analysis.stats.intervals import Estimate

NEITHER = "neither"
RATIO = 2


@dataclass(frozen=True)
class Attribute:
    """Shares are of labels, which is the mean over annotators and pairs.

    `size` is the share on the predominant side or, with none, the mean of the two sides.
    """

    name: str
    side: str
    size: Estimate
    malignant: Estimate
    benign: Estimate
    different: float


def predominant_side(malignant: float, benign: float) -> str:
    """At least twice as many marks as the other side. Nought against nought is no side."""
    if malignant == benign:
        return NEITHER
    return MALIGNANT if malignant >= RATIO * benign else BENIGN if benign >= RATIO * malignant else NEITHER


def ranked_attributes(labels: pd.DataFrame, findings: pd.DataFrame) -> list[Attribute]:
    """Those marked at least once in these labels, largest first."""
    resampler = Resampler(labels)
    places = resampler.places(findings)
    towards, attributes = findings["towards"].to_numpy(), []
    for name, rows in findings.groupby("attribute").indices.items():
        sums = {side: resampler.sums(places[rows], towards[rows] == side) for side in (MALIGNANT, BENIGN)}
        shares = {side: resampler.share(sums[side]) for side in sums}
        side = predominant_side(sums[MALIGNANT].sum(), sums[BENIGN].sum())
        size = shares.get(side) or resampler.share((sums[MALIGNANT] + sums[BENIGN]) / 2)
        different = float((towards[rows] == DIFFERENT).sum() / len(labels))
        attributes.append(Attribute(str(name), side, size, shares[MALIGNANT], shares[BENIGN], different))
    return sorted(
        attributes, key=lambda attribute: (-attribute.size.value, -attribute.different, attribute.name)
    )


def example_pairs(findings: pd.DataFrame, attribute: Attribute, count: int, shown: set[str]) -> pd.Series:
    """The pairs in which most annotators saw it on its side, with their number. New pairs come first."""
    agreeing = findings[(findings["attribute"] == attribute.name) & (findings["towards"] == attribute.side)]
    votes = agreeing.groupby("pair").size()
    return votes[sorted(votes.index, key=lambda pair: (-votes[pair], pair in shown))[:count]]
