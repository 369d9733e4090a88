from dataclasses import dataclass, field


@dataclass(frozen=True)
class Options:
    """What a statistician may choose. Empty means the default, which suits the design."""

    regression: str = ""
    level: str = ""
    pooled: bool = False
    measure: str = ""
    mrmc: str = ""
    fixed: str = ""
    threshold: float | None = None
    column: str = ""
    scale: str = ""

    # A study's reads to count.
    without_slips: bool = False
    finished_only: bool = False
    with_leavers: bool = False

    # A data set's models: score only the cases that all of them can be tested on.
    same_cases: bool = False

    # The plan, for a table that comes without one. A comparison is [arm, baseline].
    comparisons: list[list[str]] = field(default_factory=list)
    primary: list[str] = field(default_factory=list)
    design: str = ""
    margin: float | None = None
    positive: list[str] = field(default_factory=list)
    model_arms: list[str] = field(default_factory=list)
    metadata_arms: list[str] = field(default_factory=list)

    def departures(self, person: str) -> list[str]:
        """That other answers count than were planned, so that no table is taken for the planned one."""
        changes = {
            "without slips": self.without_slips,
            f"finished {person}s only": self.finished_only,
            f"with {person}s who left": self.with_leavers,
        }
        chosen = ", ".join(change for change, made in changes.items() if made)
        return [f"Sensitivity analysis: {chosen}."] if chosen else []
