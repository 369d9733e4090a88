"""Tables and heat maps of agreement. Each takes the arms' results for one column."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from analysis.stats.agreement.analysis import Agreement
from analysis.stats.agreement.coefficients import Coefficient
from analysis.stats.figures.chart import Chart
from analysis.stats.intervals import Estimate
from analysis.stats.tables import Table

NAMES = {
    "percent_agreement": "Observed agreement",
    "cohen_kappa": "Cohen's kappa",
    "cohen_kappa_linear": "Cohen's kappa, linear weights",
    "cohen_kappa_quadratic": "Cohen's kappa, quadratic weights",
    "fleiss_kappa": "Fleiss' kappa",
    "gwet_ac1": "Gwet's AC1",
    "gwet_ac2_linear": "Gwet's AC2, linear weights",
    "gwet_ac2_quadratic": "Gwet's AC2, quadratic weights",
    "krippendorff_nominal": "Krippendorff's alpha, nominal",
    "krippendorff_ordinal": "Krippendorff's alpha, ordinal",
    "krippendorff_interval": "Krippendorff's alpha, interval",
    "krippendorff_ratio": "Krippendorff's alpha, ratio",
}
ICC_NAMES = {
    "ICC1": "ICC(1,1): one-way, one reader",
    "ICC2": "ICC(2,1): agreement, one reader",
    "ICC3": "ICC(3,1): consistency, one reader",
    "ICC1k": "ICC(1,k): one-way, the mean",
    "ICC2k": "ICC(2,k): agreement, the mean",
    "ICC3k": "ICC(3,k): consistency, the mean",
}
INTERVALS = (
    'Intervals allow for other cases, read by these same readers. "Cannot assess" counts as no answer. '
    "A dash stands where the answers vary too little to give a number."
)


def agreement_tables(results: Sequence[Agreement], subject: str) -> list[Table]:
    """The coefficients, the ICCs and the pairs of readers, as far as there are any."""
    key = f"agreement-{results[0].column}"
    notes = [note for result in results for note in result.notes]
    coefficients = [
        _arm(result)
        | {"Coefficient": name, "Readers": len(result.readers)}
        | _cells(result.coefficients[code])
        for result in results
        for code, name in NAMES.items()
        if code in result.coefficients
    ]
    iccs = [
        _arm(result)
        | {"Form": ICC_NAMES[icc.type], "Cases": result.icc_cases}
        | Estimate(icc.estimate, icc.ci_lower, icc.ci_upper).columns("ICC")
        | {"F": icc.F, "df1": icc.df1, "df2": icc.df2, "p": icc.p}
        for result in results
        for icc in result.icc
    ]
    pairs = [
        _arm(result) | {"Reader": pair.first, "Other reader": pair.second} | _cells(pair.kappa)
        for result in results
        for pair in result.pairs
    ]
    icc_notes = ["Shrout and Fleiss's forms, on the cases that every reader in the arm rated."]
    tables = [
        Table(key, f"Agreement on {subject}", pd.DataFrame(coefficients), notes=[*notes, INTERVALS]),
        Table(
            f"{key}-icc",
            f"Intraclass correlations of {subject}",
            pd.DataFrame(iccs),
            {"F": ".2f", "p": "p"},
            icc_notes + ([] if coefficients else notes),
        ),
        Table(
            f"{key}-pairs", f"Agreement of each pair on {subject}", pd.DataFrame(pairs), {}, [_kappa(results)]
        ),
    ]
    return [table for table in tables if len(table.frame)]


def heat_map(results: Sequence[Agreement], subject: str) -> Chart | None:
    panels = []
    for result in results:
        kappas = {frozenset([pair.first, pair.second]): pair.kappa.estimate for pair in result.pairs}
        values = [[kappas.get(frozenset([one, other])) for other in result.readers] for one in result.readers]
        if kappas:
            panels.append(
                {
                    "title": result.arm or "",
                    "rows": result.readers,
                    "columns": result.readers,
                    "values": values,
                }
            )
    caption = f"{_kappa(results)} Grey where two readers share no cases; below 0 is shaded as 0."
    title, data = f"Reader by reader: {subject}", {"panels": panels, "counted": False}
    return Chart(f"agreement-{results[0].column}", title, "matrices", data, caption) if panels else None


def consistency_table(readers: Mapping[str, Coefficient]) -> Table:
    rows = [
        {"Reader": reader, "Repeated cases": kappa.cases, "Same answer": kappa.pa}
        | Estimate(kappa.estimate, kappa.ci_lower, kappa.ci_upper).columns("Cohen's kappa")
        for reader, kappa in readers.items()
    ]
    notes = [
        "Second answers are used only here. A reader may remember the first, which flatters consistency."
    ]
    title = "Each reader's agreement with their own first answer"
    return Table("consistency", title, pd.DataFrame(rows), {"Same answer": "percent"}, notes)


def _arm(result: Agreement) -> dict[str, Any]:
    return {} if result.arm is None else {"Arm": result.arm}


def _cells(one: Coefficient) -> dict[str, Any]:
    return (
        {"Cases": one.cases}
        | Estimate(one.estimate, one.ci_lower, one.ci_upper).columns("Estimate")
        | {"SE": one.se}
    )


def _kappa(results: Sequence[Agreement]) -> str:
    return (
        "Cohen's kappa, with quadratic weights."
        if results[0].pair_weights == "quadratic"
        else "Cohen's kappa."
    )
