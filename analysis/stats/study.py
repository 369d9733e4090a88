"""The default analysis of a study: its planned comparisons and regression tables, in words and tables."""

from dataclasses import dataclass, replace

import pandas as pd

from analysis.stats.comparisons import Comparison, Outcome, outcomes_of, with_holm
from analysis.stats.effects import ALPHA, cells
from analysis.stats.errors import AnalysisError
from analysis.stats.plan import Plan, make_plan
from analysis.stats.reads import check_reads, counted
from analysis.stats.regression import default_regression
from analysis.stats.regression_results import Regression
from analysis.stats.tables import Table
from analysis.stats.threads import on_one_thread
from analysis.stats.wording import conclusion, finding, lower_first

METHOD_NOTES = {
    ("correct", "mixed"): (
        "Baseline and arm are the accuracies as observed. The rest is from the mixed logit: the difference is "
        "averaged over readers and cases in general, so it need not equal the gap between those two, and the "
        "odds ratio is for the same reader and case."
    ),
    ("correct", "orh"): (
        "The paired difference in accuracy, by the Obuchowski-Rockette-Hillis method. The odds ratio is of "
        "the two mean accuracies."
    ),
    ("seconds", "mixed"): (
        "The mean seconds are as recorded. The ratio is from the linear mixed model of log seconds, and so "
        "compares geometric means; below 1 is faster."
    ),
}
THESE_READERS = (
    "“These readers only” is the {} for the people who took part, on new cases. "
    "It says nothing of other readers."
)


@dataclass(frozen=True)
class ModelUsed:
    """What other software needs to be told in order to fit the same mixed model."""

    random_terms: list[str]
    by_arm: bool
    period: bool
    penalised: bool


@dataclass(frozen=True)
class StudyAnalysis:
    """`problems` says why a part is missing, and `left_out` which reads each outcome lacks."""

    plan: Plan
    comparisons: list[Comparison]
    regressions: list[Regression]
    problems: list[str]
    headline: str
    methods: str
    models: dict[str, ModelUsed]
    left_out: dict[str, list[str]]

    def tables(self) -> list[Table]:
        outcomes = dict.fromkeys(found.outcome for found in self.comparisons)
        return [
            *map(self.comparison_table, outcomes),
            *(regression.table() for regression in self.regressions),
        ]

    def comparison_table(self, outcome: str) -> Table:
        own = [found for found in self.comparisons if found.outcome == outcome]
        accuracy = outcome == "correct"
        means = ("Baseline", "Arm") if accuracy else ("Baseline, mean s", "Arm, mean s")
        rows, notes = [], [METHOD_NOTES[outcome, found.method] for found in own if found.method]
        for found in own:
            name = self.plan.name(found.arm, found.baseline) + (" (primary)" if found.primary else "")
            row = {"Comparison": name, "Readers": found.readers, means[0]: found.baseline_mean}
            row[means[1]] = found.arm_mean
            row |= cells(found.difference, "Difference, points") if accuracy else {}
            row |= cells(found.ratio, "Odds ratio" if accuracy else "Time ratio") | {"p": found.p}
            if not all(other.primary for other in own):
                row["Holm p"] = found.holm_p
            rows.append(row | cells(found.these_readers, "These readers only"))
        notes += _degrees_of_freedom(own)
        if "Holm p" in rows[0]:
            family = sum(not found.primary for found in self.comparisons)
            notes.append(f"Holm p allows for the {counted(family, 'secondary test')} of accuracy and time.")
        notes.append(THESE_READERS.format("difference in points" if accuracy else "time ratio"))
        notes += [
            f"{self.plan.name(found.arm, found.baseline)}: "
            + lower_first(conclusion(outcome, found.p, found.non_inferiority))
            for found in own
            if found.non_inferiority and found.p is not None
        ]
        notes += [*(note for found in own for note in found.notes), *self.left_out[outcome]]
        formats = dict.fromkeys(means, "percent" if accuracy else ".1f") | {"p": "p", "Holm p": "p"}
        formats |= {"Difference, points": "points", "Odds ratio": ".2f", "Time ratio": ".2f"}
        formats["These readers only"] = "points" if accuracy else ".2f"
        name = "accuracy" if accuracy else "time"
        title = f"{name.capitalize()}: each arm against its own baseline"
        return Table(f"{name}_comparisons", title, pd.DataFrame(rows), formats, notes)


@on_one_thread
def analyse_study(frame: pd.DataFrame, plan: Plan | None = None) -> StudyAnalysis:
    reads = check_reads(frame, ["arm"])
    plan = plan or make_plan(reads)
    outcomes = outcomes_of(reads, plan)
    comparisons = with_holm([found for outcome in outcomes for found in outcome.comparisons()])
    regressions, problems, models = [], [], {}
    for outcome in outcomes:
        try:
            regressions.append(default_regression(outcome))
        except AnalysisError as error:
            problems.append(f"No {'logit' if outcome.name == 'correct' else 'linear'} table. {error}")
        if _uses(comparisons, outcome, "mixed") and not isinstance(model := outcome.model, str):
            models[outcome.name] = ModelUsed(
                model.random_terms, model.by_arm, model.terms.has_period, model.penalised
            )
    return StudyAnalysis(
        plan=plan,
        comparisons=comparisons,
        regressions=regressions,
        problems=problems,
        headline=_headline(plan, comparisons),
        methods=_methods(plan, outcomes, comparisons),
        models=models,
        left_out={outcome.name: outcome.notes for outcome in outcomes},
    )


def _uses(comparisons: list[Comparison], outcome: Outcome, method: str) -> bool:
    return any((found.outcome, found.method) == (outcome.name, method) for found in comparisons)


def _degrees_of_freedom(comparisons: list[Comparison]) -> list[str]:
    tested = [(found.df, found.readers) for found in comparisons if found.df]
    if not tested:
        return []
    low, high = min(df for df, _ in tested), max(df for df, _ in tested)
    span = f"{low:g} degree{'s' * (low > 1)}" if low == high else f"{low:g} to {high:g} degrees"
    among = "a comparison" if all(df == readers - 1 for df, readers in tested) else "the smaller arm"
    return [f"These tests used t with {span} of freedom: the number of readers in {among}, less one."]


def _headline(plan: Plan, comparisons: list[Comparison]) -> str:
    found = next((found for found in comparisons if found.primary), None)
    if found is None:
        if not comparisons:
            return "There is one arm, and so nothing to compare."
        tested = [other.holm_p for other in comparisons if other.holm_p is not None]
        if not tested:
            return "There are not yet enough reads to test any comparison."
        significant = sum(p < ALPHA for p in tested)
        return (
            f"Tests of accuracy and time significant after Holm's adjustment: {significant} of {len(tested)}."
        )
    name, accuracy = plan.name(found.arm, found.baseline), found.outcome == "correct"
    effect = found.difference if accuracy else found.ratio
    if effect is None or found.p is None:
        return " ".join([f"The primary comparison, {name}, cannot be tested.", *found.notes[-1:]])
    after = conclusion(found.outcome, found.p, found.non_inferiority)
    return f"{name}: {finding(found.outcome, replace(effect, p=found.p))}. {after}".strip()


def _methods(plan: Plan, outcomes: list[Outcome], comparisons: list[Comparison]) -> str:
    sentences = ["Each arm was compared with its own baseline, treating readers and cases as random samples."]
    for outcome in outcomes:
        if _uses(comparisons, outcome, "orh"):
            sentences.append(
                "Accuracy was compared by the Obuchowski-Rockette-Hillis method on the cases that a reader "
                "answered in both arms, with jackknife covariances; odds "
                "ratios are of the mean accuracies."
            )
        if _uses(comparisons, outcome, "mixed") and not isinstance(model := outcome.model, str):
            subject = "Correctness" if outcome.name == "correct" else "Time"
            sentences.append(f"{subject} was analysed by {model.description}.")
            if model.by_arm:
                sentences.append("Each arm had its own reader × arm variance.")
            if model.penalised:
                sentences.append(
                    "Because of separation, half a right and half a wrong answer were added for each term."
                )
            if outcome.name == "correct":
                sentences.append("Differences in accuracy were averaged over the random effects.")
    sentences += _degrees_of_freedom(comparisons)
    if primary := next((found for found in comparisons if found.primary), None):
        outcome_name = "accuracy" if primary.outcome == "correct" else "time"
        sentences.append(
            f"The primary comparison was {plan.name(primary.arm, primary.baseline)}, on {outcome_name}."
        )
    if not all(found.primary for found in comparisons):
        sentences.append(
            f"Holm's adjustment covered the {'other ' if primary else ''}tests of accuracy and time."
        )
    sentences.append("Intervals are 95% and p-values two-sided.")
    if plan.margin:
        sentences.append(
            "Non-inferiority required the whole interval to lie on the better side of the margin."
        )
    return " ".join(sentences)
