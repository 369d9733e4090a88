"""A fitted regression, and its table with the published columns and footers."""

from dataclasses import dataclass, field

import pandas as pd

from analysis.stats.effects import Effect, cells
from analysis.stats.models import term_name
from analysis.stats.tables import Table, format_value

FOOTER_STYLES = {
    "N": "int",
    "Readers": "int",
    "Cases": "int",
    "Log-likelihood": ".2f",
    "REML log-likelihood": ".2f",
    "Classification accuracy": "percent",
    "F": ".2f",
    "F numerator df": "int",
    "F denominator df": "int",
    "p of F": "p",
}


@dataclass(frozen=True)
class Row:
    """`ratio` is the exponentiated coefficient: an odds ratio, or a time ratio in a model of log seconds."""

    name: str
    kind: str
    arm: str | None
    baseline: str | None
    coefficient: Effect
    ratio: Effect | None


@dataclass(frozen=True)
class Regression:
    outcome: str
    method: str
    rows: list[Row]
    footer: dict[str, float]
    notes: list[str]
    variances: dict[str, float] = field(default_factory=dict)
    level: str = "none"
    pooled: bool = False

    def table(self) -> Table:
        ratio = "Odds ratio" if self.outcome == "correct" else "Time ratio"
        by_t = any(row.coefficient.df for row in self.rows)
        records = []
        for row in self.rows:
            effect = row.coefficient
            record = {"Term": row.name, "Coefficient": effect.value, "SE": effect.se}
            record |= {"t": effect.statistic, "df": effect.df} if by_t else {"z": effect.statistic}
            record |= {"p": effect.p, "95% CI lower": effect.lower, "95% CI upper": effect.upper}
            records.append(record | (cells(row.ratio, ratio) if row.ratio else {}))
        whole_df = all(float(row.coefficient.df or 0).is_integer() for row in self.rows)
        formats = {"t": ".2f", "z": ".2f", "df": "int" if whole_df else ".1f", "p": "p", ratio: ".2f"}
        footer = [(name, format_value(value, FOOTER_STYLES.get(name))) for name, value in self.footer.items()]
        footer += [(f"Variance, {term_name(name)}", f"{value:.3f}") for name, value in self.variances.items()]
        seconds = "log seconds" if self.method == "mixed" else "seconds"
        kind = "logit of a correct answer" if self.outcome == "correct" else f"linear model of {seconds}"
        title = f"{self.method.capitalize()} {kind}" + (", baselines pooled" if self.pooled else "")
        key = ["logit" if self.outcome == "correct" else "linear", self.method, *["pooled"] * self.pooled]
        if self.level != "none":
            title += (
                f", with reader level as {'a covariate' if self.level == 'covariate' else 'an interaction'}"
            )
            key += ["level", self.level]
        return Table("_".join(key), title, pd.DataFrame(records), formats, self.notes, footer)
