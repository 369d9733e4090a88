"""An estimate with its test, and the rules that apply to any such test."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

ALPHA = 0.05
# Below this, a standard error is rounding error in a quantity that did not vary.
NO_VARIATION = 1e-10


@dataclass(frozen=True)
class Effect:
    """A value with its 95% interval and two-sided test. What the data cannot give is None.

    Where there is a test, a `df` of None means that it uses the normal distribution.
    """

    value: float
    se: float | None = None
    df: float | None = None
    lower: float | None = None
    upper: float | None = None
    statistic: float | None = None
    p: float | None = None

    def as_ratio(self) -> "Effect":
        """From the log scale, on which the standard error stays."""
        if self.lower is None or self.upper is None:
            return Effect(math.exp(self.value))
        value, lower, upper = np.exp(np.clip([self.value, self.lower, self.upper], -700, 700)).tolist()
        return replace(self, value=value, lower=lower, upper=upper)

    def within(self, lowest: float, highest: float) -> "Effect":
        if self.lower is None or self.upper is None:
            return self
        return replace(self, lower=max(self.lower, lowest), upper=min(self.upper, highest))


@dataclass(frozen=True)
class NonInferiority:
    """Shown when the whole 95% interval is on the right side of the margin: one-sided, at 2.5%."""

    margin: float
    shown: bool
    p: float | None = None


def critical_value(df: float | None) -> float:
    return float(stdtrit(df or math.inf, 1 - ALPHA / 2))


def wald(value: float, variance: float, df: float = math.inf, null: float = 0.0) -> Effect:
    """The t test and interval, or the bare value where there is no variance or no degree of freedom."""
    value = float(value)
    if not (NO_VARIATION**2 < variance < math.inf and df >= 1):
        return Effect(value)
    se = math.sqrt(variance)
    reach, statistic = critical_value(df) * se, (value - null) / se
    p = float(2 * stdtr(df, -abs(statistic)))
    return Effect(
        value, se, None if math.isinf(df) else float(df), value - reach, value + reach, statistic, p
    )


def non_inferiority(difference: Effect, margin: float | None) -> NonInferiority | None:
    if margin is None or difference.se is None:
        return None
    p = float(stdtr(difference.df or math.inf, -(difference.value + margin) / difference.se))
    return NonInferiority(margin, p < ALPHA / 2, p)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's adjustment. A planned test that could not be done still counts in the family.

    statsmodels has this too, but importing it takes longer than the whole analysis.
    """
    filled = np.array([1.0 if p is None else p for p in p_values])
    order = np.argsort(filled)
    adjusted = np.empty(len(filled))
    adjusted[order] = np.maximum.accumulate(filled[order] * np.arange(len(filled), 0, -1)).clip(max=1)
    return [None if p is None else float(value) for p, value in zip(p_values, adjusted, strict=True)]


def cells(effect: Effect | None, heading: str) -> dict[str, float | None]:
    """A value and its interval, as the columns of a table row."""
    values = (effect.value, effect.lower, effect.upper) if effect else (None, None, None)
    return dict(zip((heading, f"{heading} lower", f"{heading} upper"), values, strict=True))
