"""The sections that test the planned comparisons, and the one that says how."""

from analysis.stats import descriptives
from analysis.stats.comparisons import Comparison
from analysis.stats.errors import AnalysisError
from analysis.stats.figures.chart import Chart
from analysis.stats.figures.forest import forest_chart
from analysis.stats.mrmc.scores import MEASURES
from analysis.stats.regression import regress
from analysis.stats.report import roc
from analysis.stats.report.material import Material
from analysis.stats.report.section import Section
from analysis.stats.tables import Table, format_value

FORESTS: dict[str, tuple[str, str, dict[str, object]]] = {
    "correct": ("accuracy", "Difference in accuracy, percentage points", {"style": "points"}),
    "seconds": ("time", "Time ratio (below 1 is faster)", {"style": ".2f", "null": 1}),
}


def summary(section: Section, material: Material) -> None:
    analysis, plan = material.analysis, material.plan
    section.results += analysis.comparisons
    if plan.primary_outcome in MEASURES:
        section.headline = f"The primary outcome, {MEASURES[plan.primary_outcome]}, cannot be tested yet."
        with section.attempt():
            roc.lead_with(section, material, plan.primary_outcome)
    else:
        section.headline = analysis.headline
        section.lead += [
            text for found in analysis.comparisons if found.primary for text in _explain(found, material)
        ]
    section.lead += filter(None, [material.inferred])
    for outcome in dict.fromkeys(found.outcome for found in analysis.comparisons):
        own = [found for found in analysis.comparisons if found.outcome == outcome]
        section.add(_noted(analysis.comparison_table(outcome), outcome, material), _forest(own, material))
        if outcome == "correct":
            section.add(descriptives.level_chart(material.labelled, material.comparisons, outcome))
    section.add(
        descriptives.summary_table(material.labelled, ["arm"], key="by-arm", title="Accuracy and time by arm")
    )


def regression(section: Section, material: Material) -> None:
    options, reads = material.options, material.reads
    has_levels = material.has("level") and reads["level"].nunique() > 1
    # A sequential study's default logit is the marginal one, which takes no covariate.
    with_level = has_levels and (material.plan.design != "sequential" or options.regression or options.pooled)
    outcomes = [name for name in ("correct", "seconds") if material.has(name)]
    wanted = [(outcome, "none") for outcome in outcomes]
    if options.level and options.level != "none":
        wanted += [(outcome, options.level) for outcome in outcomes]
    elif with_level and not options.level and "correct" in outcomes:
        wanted.append(("correct", "covariate"))
    if not outcomes:
        section.add(*material.analysis.tables())  # Raises, naming the columns that are needed.
    if options.pooled and not material.assistance:
        raise AnalysisError(
            "The pooled table needs to know which arms show a model, and which show metadata."
        )
    for pooled in [None, material.assistance] if options.pooled else [None]:
        for outcome, level in sorted(wanted, key=lambda model: model[0]):
            with section.attempt():
                method = options.regression or None
                result = regress(
                    reads, material.plan, outcome=outcome, method=method, level=level, pooled=pooled
                )
                section.results.append(result)
                section.add(_noted(result.table(), outcome, material))


def methods(section: Section, material: Material) -> None:
    section.add(*material.flow)
    sentences, reads = [], material.reads
    if material.has("arm", "correct") or material.has("arm", "seconds"):
        sentences.append(material.analysis.methods)
    if "roc" in material.sections:
        sentences += roc.methods(material)
    described = material.methods or [
        f"{reads['reader'].nunique():,} readers gave {len(reads):,} answers on "
        f"{reads['case'].nunique():,} cases, analysed as a {material.plan.design} design."
    ]
    section.lead += filter(None, [" ".join(material.declarations), *described, " ".join(sentences)])


def _noted(table: Table, outcome: str, material: Material) -> Table:
    return table.with_notes(*material.time_notes) if outcome == "seconds" else table


def _forest(comparisons: list[Comparison], material: Material) -> Chart | None:
    name, axis, look = FORESTS[comparisons[0].outcome]
    labels = [material.plan.name(one.arm, one.baseline) + " (primary)" * one.primary for one in comparisons]
    series = {
        "Readers in general": [one.difference if name == "accuracy" else one.ratio for one in comparisons],
        "These readers only": [one.these_readers for one in comparisons],
    }
    return forest_chart(
        f"{name}-forest", f"The planned comparisons of {name}", labels, series, axis=axis, **look
    )


def _explain(found: Comparison, material: Material) -> list[str]:
    """The primary comparison in the units that clinicians use."""
    if found.arm_mean is None or found.baseline_mean is None:
        return []
    arm, baseline = material.plan.label(found.arm), material.plan.label(found.baseline)
    accuracy = found.outcome == "correct"
    mean, baseline_mean = (
        format_value(value, "percent" if accuracy else ".1f")
        for value in (found.arm_mean, found.baseline_mean)
    )
    seen = f"Readers were right in {mean} of reads" if accuracy else f"A read took {mean} seconds on average"
    seen += f" in “{arm}” and {baseline_mean}"
    basis = f"{found.reads:,} reads" + ", averaged over readers" * (found.method == "orh")
    sentences = ["This is the primary comparison.", f"{seen} in “{baseline}” ({basis})."]
    if found.p is not None:
        sentences.append("The result above is the estimate for readers and cases in general.")
    if (own := found.these_readers) and own.lower is not None:
        value, lower, upper = (
            format_value(n, "points" if accuracy else ".2f") for n in (own.value, own.lower, own.upper)
        )
        who = "this reader" if found.readers == 1 else f"these {found.readers} readers"
        size = f"difference is {value} points" if accuracy else f"time ratio is {value}"
        sentences.append(f"For {who} only, the {size} (95% CI {lower} to {upper}).")
    return [" ".join(sentences)]
