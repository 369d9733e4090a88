"""The sentences that state a result. Accuracy, time and the multi-reader measures share them."""

from analysis.stats.effects import ALPHA, Effect, NonInferiority
from analysis.stats.tables import format_value

# For each outcome: how a finding begins, and how its numbers are printed.
FINDINGS = {
    "correct": ("accuracy differed by {} percentage points", "points"),
    "seconds": ("the time ratio was {}", ".2f"),
    "auc": ("the AUC differed by {}", "+.3f"),
    "sensitivity": ("sensitivity differed by {} percentage points", "points"),
    "specificity": ("specificity differed by {} percentage points", "points"),
}


def finding(outcome: str, effect: Effect) -> str:
    """Such as "the time ratio was 0.85 (95% CI 0.75 to 0.96; p = 0.012)"."""
    opening, style = FINDINGS[outcome]
    value, lower, upper = (format_value(end, style) for end in (effect.value, effect.lower, effect.upper))
    if effect.p is None:
        return opening.format(value)
    p = "< 0.001" if effect.p < 0.001 else f"= {effect.p:.3f}"
    return f"{opening.format(value)} (95% CI {lower} to {upper}; p {p})"


def margin_in_words(outcome: str, margin: float) -> str:
    """In the units in which that outcome's results are printed."""
    if outcome == "auc":
        return f"{margin:g} in the AUC"
    return f"{100 * margin:g}" + ("% more time" if outcome == "seconds" else " percentage points")


def conclusion(outcome: str, p: float, verdict: NonInferiority | None) -> str:
    """What a reader might otherwise get wrong. A plain significant result needs nothing."""
    if verdict:
        shown = "shown" if verdict.shown else "not shown"
        return f"Non-inferiority was {shown} at a margin of {margin_in_words(outcome, verdict.margin)}."
    if p < ALPHA:
        return ""
    no_effect = 1 if outcome == "seconds" else 0
    return f"The interval includes {no_effect}, so the study neither shows a difference nor rules one out."


def lower_first(name: str) -> str:
    """For the middle of a sentence; abbreviations such as BMI keep their capitals."""
    return name if name[:2].isupper() else name[:1].lower() + name[1:]
