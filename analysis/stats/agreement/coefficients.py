"""Agreement coefficients and their intervals.

statsmodels has Cohen's kappa. Its Fleiss' kappa has no standard error and needs complete data, so the
many-reader coefficients follow Gwet's Handbook of Inter-Rater Reliability. They take `counts`, with a row
per case and a column per category, and `weights`, the credit that two categories get for agreeing.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, fdtri, ndtr, stdtrit

from analysis.stats.intervals import Z


@dataclass(frozen=True)
class Coefficient:
    """NaN stands for what the data cannot give. `pa` and `pe` are observed and chance agreement."""

    estimate: float
    se: float
    ci_lower: float
    ci_upper: float
    pa: float
    pe: float
    cases: int


@dataclass(frozen=True)
class ChanceTest:
    estimate: float
    z: float
    p: float
    cases: int


@dataclass(frozen=True)
class Icc:
    type: str
    estimate: float
    F: float
    df1: int
    df2: int
    p: float
    ci_lower: float
    ci_upper: float


def agreement_weights(values: np.ndarray, kind: str) -> np.ndarray:
    """From 1 for the same category down to 0 for the furthest: nominal, linear, quadratic or ratio."""
    if kind == "nominal" or len(values) < 2:
        return np.eye(len(values))
    gap = np.abs(np.subtract.outer(values, values)).astype(float)
    if kind == "ratio":
        gap = np.divide(gap, np.add.outer(values, values), out=gap, where=gap > 0)
    return 1 - (gap / gap.max()) ** (1 if kind == "linear" else 2)


def rank_weights(counts: np.ndarray) -> np.ndarray:
    """Krippendorff's ordinal metric: the squared distance between the categories' mid-ranks."""
    totals = counts[counts.sum(axis=1) > 1].sum(axis=0)
    return agreement_weights(totals.cumsum() - totals / 2, "quadratic")


def percent_agreement(counts: np.ndarray, weights: np.ndarray) -> Coefficient:
    return _beyond_chance(counts, weights, np.zeros(len(counts)), floor=0)


def fleiss_kappa(counts: np.ndarray, weights: np.ndarray) -> Coefficient:
    shares = counts / counts.sum(axis=1, keepdims=True)
    return _beyond_chance(counts, weights, shares @ (weights @ shares.mean(axis=0)))


@np.errstate(invalid="ignore", divide="ignore")
def gwet_ac(counts: np.ndarray, weights: np.ndarray) -> Coefficient:
    """AC1 with nominal weights, AC2 with any other."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    scale = weights.sum() / (len(weights) * (len(weights) - 1))
    return _beyond_chance(counts, weights, scale * (shares @ (1 - shares.mean(axis=0))))


@np.errstate(invalid="ignore", divide="ignore")
def krippendorff_alpha(counts: np.ndarray, weights: np.ndarray) -> Coefficient:
    counts = counts[counts.sum(axis=1) > 1]
    ratings = counts.sum(axis=1)
    usual, surplus = ratings.mean(), ratings / ratings.mean() - 1
    observed = _agreeing_pairs(counts, weights) / (usual * (ratings - 1))
    pa = observed.mean() + (1 - observed.mean()) / ratings.sum()
    chance = counts @ (weights @ counts.mean(axis=0)) / usual**2
    pe = chance.mean()
    uncorrected = (observed.mean() - pe) / (1 - pe)
    influence = (observed - pa * surplus - pe) / (1 - pe)
    influence -= 2 * (1 - uncorrected) * (chance - pe * surplus - pe) / (1 - pe)
    return _with_interval(pa, pe, influence)


@np.errstate(invalid="ignore", divide="ignore")
def fleiss_chance_test(counts: np.ndarray) -> ChanceTest:
    """Fleiss, Nee and Landis's test of kappa = 0, on the cases that have the most ratings."""
    ratings = counts.sum(axis=1).max()
    complete = counts[counts.sum(axis=1) == ratings]
    kappa = fleiss_kappa(complete, np.eye(counts.shape[1])).estimate
    share = complete.mean(axis=0) / ratings
    spread = share * (1 - share)
    variance = 2 * (1 - (spread * (1 - 2 * share)).sum() / spread.sum() ** 2)
    z = kappa / np.sqrt(variance / (len(complete) * ratings * (ratings - 1)))
    return ChanceTest(kappa, float(z), float(2 * ndtr(-abs(z))), len(complete))


@np.errstate(invalid="ignore", divide="ignore")
def cohen_kappa(table: np.ndarray, weights: np.ndarray) -> Coefficient:
    """`table` counts one reader's categories against the other's. The SE is the large-sample one."""
    from statsmodels.stats.inter_rater import cohens_kappa

    cases = int(table.sum())
    pa = float((table * weights).sum() / cases)
    pe = float(table.sum(axis=1) @ weights @ table.sum(axis=0) / cases**2)
    if pe > 1 - 1e-12:
        return Coefficient(math.nan, math.nan, math.nan, math.nan, pa, pe, cases)
    result = cohens_kappa(table, weights=1 - weights)
    kappa, se = float(result.kappa), math.sqrt(max(result.var_kappa, 0))
    return Coefficient(kappa, se, *_limits(kappa, Z, se, floor=-1), pa, pe, cases)


@np.errstate(invalid="ignore", divide="ignore")
def intraclass_correlations(ratings: np.ndarray) -> list[Icc]:
    """Shrout and Fleiss's six, from a complete matrix with a row per case and a column per reader."""
    cases, readers = ratings.shape
    within = ratings - ratings.mean(axis=1, keepdims=True)
    between_cases = readers * ratings.mean(axis=1).var(ddof=1)
    between_readers = cases * ratings.mean(axis=0).var(ddof=1)
    within_df, error_df = cases * (readers - 1), (cases - 1) * (readers - 1)
    error = ((within - within.mean(axis=0)) ** 2).sum() / error_df

    def with_limits(df: float) -> np.ndarray:
        """The between-case mean square, then scaled to its lower and upper limits."""
        return between_cases * np.array([1, 1 / fdtri(cases - 1, df, 0.975), fdtri(df, cases - 1, 0.975)])

    def single(between: np.ndarray, noise: float, bias: float = 0) -> np.ndarray:
        return (between - noise) / (between + (readers - 1) * noise + bias)

    bias = readers * (between_readers - error) / cases
    absolute = single(np.array(between_cases), error, bias)
    parts = (
        readers * absolute * between_readers,
        (cases + (cases * readers - cases - readers) * absolute) * error,
    )
    satterthwaite = sum(parts) ** 2 / (parts[0] ** 2 / (readers - 1) + parts[1] ** 2 / error_df)
    one_way = (within**2).sum() / within_df
    forms = [
        ("ICC1", single(with_limits(within_df), one_way), one_way, within_df),
        ("ICC2", single(with_limits(satterthwaite), error, bias), error, error_df),
        ("ICC3", single(with_limits(error_df), error), error, error_df),
    ]
    forms += [(name + "k", readers * icc / (1 + (readers - 1) * icc), *test) for name, icc, *test in forms]  # type: ignore[misc]
    return [
        Icc(
            name,
            value,
            float(f),
            cases - 1,
            df,
            float(fdtrc(cases - 1, df, f)),
            _ordered(lower, value),
            upper,
        )
        for name, icc, noise, df in forms
        for f, (value, lower, upper) in [(between_cases / noise, icc.tolist())]
    ]


def _ordered(lower: float, value: float) -> float:
    """Spearman and Brown's formula changes sign where a limit passes -1 / (readers - 1)."""
    return -math.inf if lower > value + 1e-12 else lower


def _agreeing_pairs(counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (counts * (counts @ weights - 1)).sum(axis=1)


@np.errstate(invalid="ignore", divide="ignore")
def _beyond_chance(
    counts: np.ndarray, weights: np.ndarray, chance: np.ndarray, floor: float = -1
) -> Coefficient:
    """`chance` is each case's part in chance agreement. A case with one rating informs only that."""
    ratings = counts.sum(axis=1)
    paired = ratings > 1
    observed = _agreeing_pairs(counts, weights) / np.maximum(ratings * (ratings - 1), 1)
    pa, pe = observed[paired].mean(), chance.mean()
    influence = paired * (observed - pe) / (1 - pe) / paired.mean()
    influence -= 2 * (1 - influence.mean()) * (chance - pe) / (1 - pe)
    return _with_interval(pa, pe, influence, floor)


def _with_interval(pa: float, pe: float, influence: np.ndarray, floor: float = -1) -> Coefficient:
    cases = len(influence)
    estimate = float((pa - pe) / (1 - pe)) if pe < 1 - 1e-12 else math.nan
    se = float(influence.std(ddof=1) / math.sqrt(cases)) if cases > 1 and estimate == estimate else math.nan
    limits = _limits(estimate, float(stdtrit(cases - 1, 0.975)), se, floor)
    return Coefficient(estimate, se, *limits, float(pa), float(pe), cases)


def _limits(estimate: float, critical: float, se: float, floor: float) -> tuple[float, float]:
    """No interval where every case gave the same evidence: one of no width would claim certainty."""
    if not se > 1e-7:
        return math.nan, math.nan
    return max(estimate - critical * se, min(floor, estimate)), min(estimate + critical * se, 1)
