"""R scripts that repeat a study's or an audit's main results from its exported data."""

import json
from importlib.resources import files
from string import Template

from analysis.stats.audit.attributes import RATIO
from analysis.stats.audit.resampling import RESAMPLES
from analysis.stats.marginal import FEWEST_READS
from analysis.stats.mrmc import Mrmc
from analysis.stats.study import ModelUsed, StudyAnalysis


class _Script(Template):
    # R itself uses the dollar sign.
    delimiter = "@@"


def r_script(analysis: StudyAnalysis, data_file: str = "reads.csv", primary: Mrmc | None = None) -> str:
    """The script needs lme4, and a CSV with exactly the reads that were analysed.

    It prints its table and writes it to comparisons-from-r.csv. No result is written into it. Given a
    `primary` multi-reader analysis by a default method, it repeats that too, into mrmc-from-r.csv.
    """
    rows = [
        f"  comparison({_quoted(found.arm)}, {_quoted(found.baseline)}, {_quoted(found.outcome)}, "
        f"{_quoted(found.method or 'none')}, primary = {_flag(found.primary)})"
        for found in analysis.comparisons
    ]
    models = [f"  {outcome} = {_model(outcome, used)}" for outcome, used in analysis.models.items()]
    script = _filled(
        "comparisons.R",
        data_file=_quoted(data_file),
        fewest_reads=FEWEST_READS,
        models=",\n".join(models),
        comparisons=",\n".join(rows),
    )
    if not (primary and primary.differences and primary.fixed is None and primary.method != "delong"):
        return script
    pairs = [
        f"  difference({_quoted(found.arm)}, {_quoted(found.baseline)})" for found in primary.differences
    ]
    return script + _filled(
        "mrmc.R",
        measure=_quoted(primary.measure),
        positive=", ".join(map(_quoted, primary.positive)),
        threshold="NA" if primary.threshold is None else float(primary.threshold),
        method=primary.method,
        differences=",\n".join(pairs),
    )


def audit_script() -> str:
    """Reads data/labels.csv and data/marks.csv, and needs no R package."""
    return _filled("audit.R", resamples=RESAMPLES, ratio=RATIO)


def _filled(name: str, **values: object) -> str:
    return _Script(files(__package__).joinpath(name).read_text(encoding="utf-8")).substitute(values)


def _model(outcome: str, used: ModelUsed) -> str:
    terms = ["0", "arm", *["period"] * used.period]
    terms += [f"(1 | {term})" for term in used.random_terms if not (used.by_arm and term == "reader:arm")]
    formula = f"{'log(seconds)' if outcome == 'seconds' else outcome} ~ {' + '.join(terms)}"
    return f"fit_model({formula},\n    by_arm = {_flag(used.by_arm)}, penalised = {_flag(used.penalised)})"


def _quoted(text: str) -> str:
    # A JSON string is an R string, so a label can never become code.
    return json.dumps(text, ensure_ascii=False)


def _flag(value: bool) -> str:
    return str(value).upper()
