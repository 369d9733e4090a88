"""A pair set's checks, counted. Every share is of all the pairs attempted, failures included."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean

from annotation.models import PairSet

CHECKS = {
    "is_valid": ("Valid", "The model places the two images on either side of its threshold."),
    "is_robust": ("Robust", "Still valid after JPEG compression, and after rescaling."),
    "is_visible": ("Visible", "A region differs by a colour difference that a person can see."),
}


@dataclass(frozen=True)
class Check:
    name: str
    meaning: str
    passed: int | None  # None: it was not made.
    percent: float | None


@dataclass(frozen=True, kw_only=True)
class Summary:
    attempted: int
    usable: int
    checks: list[Check]
    unnatural_percent: float | None
    shares: list[tuple[str, float]]  # Each part's mean share in the usable pairs, in percent, largest first.
    problems: list[tuple[str, int]]


def summary_of(pair_set: PairSet) -> Summary:
    rows = list(pair_set.pairs.values(*CHECKS, "unnatural_share", "shares", "problem"))
    checks = []
    for name, (title, meaning) in CHECKS.items():
        was_made = any(row[name] is not None for row in rows) and pair_set.threshold is not None
        passed = sum(bool(row[name]) for row in rows)
        checks.append(
            Check(title, meaning, *((passed, 100 * passed / len(rows)) if was_made else (None, None)))
        )
    usable = [row for row in rows if not row["problem"]]
    shared_out = [row["shares"] for row in usable if row["shares"]]
    totals: dict[str, float] = defaultdict(float)
    for shares in shared_out:
        for part, share in shares.items():
            totals[part] += 100 * share / len(shared_out)
    unnatural = [row["unnatural_share"] for row in rows if row["unnatural_share"] is not None]
    return Summary(
        attempted=len(rows),
        usable=len(usable),
        checks=checks,
        unnatural_percent=100 * fmean(unnatural) if unnatural else None,
        shares=sorted(totals.items(), key=lambda part: -part[1]),
        problems=Counter(row["problem"] for row in rows if row["problem"]).most_common(),
    )
