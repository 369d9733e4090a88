"""How far readers agree with each other within each arm, and with themselves on repeated cases."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from analysis.stats.agreement import coefficients as rules
from analysis.stats.agreement.coefficients import ChanceTest, Coefficient, Icc
from analysis.stats.errors import AnalysisError
from analysis.stats.reads import KEYS, cannot_assess, check_reads, listed

SCALES = ("nominal", "ordinal", "interval")
MOST_CATEGORIES = 20  # Numbers with more values than this are measurements, not categories.
MOST_VALUES = 1001
MOST_PAIRED_READERS = 60
WEIGHTINGS = ("nominal", "linear", "quadratic")


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    kappa: Coefficient


@dataclass(frozen=True)
class Agreement:
    """One arm's agreement on one column. `pairs` use quadratic weights on measurements, else none."""

    column: str
    arm: str | None
    readers: list[str]
    cases: int
    coefficients: dict[str, Coefficient]
    chance_test: ChanceTest | None = None
    icc: list[Icc] = field(default_factory=list)
    icc_cases: int = 0
    pairs: list[Pair] = field(default_factory=list)
    pair_weights: str = "nominal"
    notes: list[str] = field(default_factory=list)


def analyse_agreement(
    reads: pd.DataFrame, column: str = "rating", *, scale: str | None = None, categories: Sequence[str] = ()
) -> tuple[list[Agreement], list[str]]:
    """The agreement in each arm, and the reason for each arm that has none.

    Text is nominal. Numbers get every coefficient that could fit them, unless `scale` narrows it.
    `categories` adds choices that nobody made, which Gwet's coefficient counts.
    """
    ratings = _ratings(reads, column, scale)
    arms = ratings.groupby("arm", observed=True) if "arm" in ratings else [(None, ratings)]
    is_number = pd.api.types.is_numeric_dtype(ratings["value"])
    if scale is None and is_number and ratings["value"].nunique() > MOST_CATEGORIES:
        scale = "interval"
    results, problems = [], []
    for arm, rows in arms:
        if (rows["case"].value_counts() > 1).sum() < 2:
            where = "" if arm is None else f"{arm}: "
            problems.append(f"{where}Agreement needs two cases or more that several readers answered.")
        else:
            results.append(_agreement(rows, column, arm, scale, categories))
    if not results:
        raise AnalysisError(" ".join(problems) or f'The column "{column}" is empty.')
    return results, problems


def own_agreement(first: pd.DataFrame, repeats: pd.DataFrame) -> dict[str, Coefficient]:
    """Cohen's kappa between each reader's first and second answers to the same case in the same arm."""
    pairs = first.merge(repeats, on=["reader", "case", "arm"], suffixes=("", " again"))
    codes, names = pd.factorize(pd.concat([pairs["answer"], pairs["answer again"]]))
    before, after = codes.reshape(2, -1)
    return {
        str(reader): rules.cohen_kappa(_cross(before[rows], after[rows], len(names)), np.eye(len(names)))
        for reader, rows in pairs.groupby("reader").indices.items()
    }


def _ratings(reads: pd.DataFrame, column: str, scale: str | None) -> pd.DataFrame:
    if column not in reads:
        raise AnalysisError(f'The table has no column named "{column}". Its columns are: {listed(reads)}.')
    is_number = pd.api.types.is_numeric_dtype(reads[column])
    if scale in SCALES[1:] and not is_number:
        raise AnalysisError(f'An {scale} scale needs numbers in "{column}", to give the order.')
    keys, role = [key for key in KEYS if key in reads], "rating" if is_number else "answer"
    checked = check_reads(reads[keys].assign(**{role: reads[column]}))
    given = checked[role].notna() if is_number else ~cannot_assess(checked[role])
    return checked[given].rename(columns={role: "value"})


def _agreement(
    rows: pd.DataFrame, column: str, arm: str | None, scale: str | None, categories: Sequence[str]
) -> Agreement:
    values = np.array(sorted({*rows["value"], *categories}))
    ordered = pd.api.types.is_numeric_dtype(rows["value"]) and scale != "nominal"
    measured = scale == "interval"
    case, cases = pd.factorize(rows["case"])
    reader, readers = pd.factorize(rows["reader"], sort=True)
    category = np.searchsorted(values, rows["value"].to_numpy(values.dtype))
    grid = np.full((len(cases), len(readers)), -1)
    grid[case, reader] = category

    notes, found, test, pairs = [], {}, None, []
    pair_weights = "quadratic" if measured else "nominal"
    if len(values) > MOST_VALUES:
        notes.append(
            f"Kappa and alpha take up to {MOST_VALUES:,} different values; round the ratings to get them."
        )
    else:
        counts = _cross(case, category, len(cases), len(values))
        found = _coefficients(counts, values, grid, ordered=ordered, measured=measured)
        test = None if measured else rules.fleiss_chance_test(counts)
        if len(readers) <= MOST_PAIRED_READERS:
            pairs = _pairs(grid, list(readers), rules.agreement_weights(values, pair_weights))
        else:
            notes.append(f"Pairs of readers are compared in arms of up to {MOST_PAIRED_READERS} readers.")
    if ((grid >= 0).sum(axis=1) == 1).mean() > 0.2:
        notes.append(
            "Many cases have a single answer in an arm. They inform chance agreement only, and widen the "
            "intervals; Krippendorff's alpha leaves them out."
        )
    if ordered and scale is None:
        notes.append(
            "The ICCs and the weighted, ordinal, interval and ratio coefficients need an ordered scale."
        )

    complete = grid[(grid >= 0).all(axis=1)] if ordered else grid[:0]
    icc = rules.intraclass_correlations(values[complete].astype(float)) if len(complete) > 1 else []
    if ordered and not icc:
        notes.append("The ICCs need two cases or more that every reader in the arm rated.")
    name = None if arm is None else str(arm)
    return Agreement(
        column, name, list(readers), len(cases), found, test, icc, len(complete), pairs, pair_weights, notes
    )


def _coefficients(
    counts: np.ndarray, values: np.ndarray, grid: np.ndarray, *, ordered: bool, measured: bool
) -> dict[str, Coefficient]:
    kinds = WEIGHTINGS[1:] if measured else WEIGHTINGS if ordered else WEIGHTINGS[:1]
    weights = {kind: rules.agreement_weights(values, kind) for kind in kinds}
    found = {}
    if not measured:
        found["percent_agreement"] = rules.percent_agreement(counts, weights["nominal"])
        found["fleiss_kappa"] = rules.fleiss_kappa(counts, weights["nominal"])
        found["gwet_ac1"] = rules.gwet_ac(counts, weights["nominal"])
        found["krippendorff_nominal"] = rules.krippendorff_alpha(counts, weights["nominal"])
    if grid.shape[1] == 2:
        for kind in kinds:
            name = "cohen_kappa" if kind == "nominal" else f"cohen_kappa_{kind}"
            found[name] = _pairs(grid, ["", ""], weights[kind])[0].kappa
    if ordered:
        for kind in () if measured else WEIGHTINGS[1:]:
            found[f"gwet_ac2_{kind}"] = rules.gwet_ac(counts, weights[kind])
        found["krippendorff_ordinal"] = rules.krippendorff_alpha(counts, rules.rank_weights(counts))
        found["krippendorff_interval"] = rules.krippendorff_alpha(counts, weights["quadratic"])
        if values.min() >= 0:
            found["krippendorff_ratio"] = rules.krippendorff_alpha(
                counts, rules.agreement_weights(values, "ratio")
            )
    return found


def _pairs(grid: np.ndarray, readers: list[str], weights: np.ndarray) -> list[Pair]:
    pairs = []
    for one, other in itertools.combinations(range(len(readers)), 2):
        both = grid[:, [one, other]]
        both = both[(both >= 0).all(axis=1)]
        if len(both) > 1:
            used, codes = np.unique(both, return_inverse=True)
            table = _cross(codes[:, 0], codes[:, 1], len(used))
            pairs.append(
                Pair(readers[one], readers[other], rules.cohen_kappa(table, weights[np.ix_(used, used)]))
            )
    return pairs


def _cross(rows: np.ndarray, columns: np.ndarray, height: int, width: int | None = None) -> np.ndarray:
    width = width or height
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width).astype(float)
