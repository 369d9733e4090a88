"""The sections that describe the readers: accuracy and time, agreement, and reliance on the aid."""

from analysis.stats import descriptives
from analysis.stats import reliance as advice
from analysis.stats.agreement.analysis import analyse_agreement, own_agreement
from analysis.stats.agreement.tables import agreement_tables, consistency_table, heat_map
from analysis.stats.confusion import confusion_chart, confusion_table
from analysis.stats.descriptives import summary_table
from analysis.stats.report.material import Material
from analysis.stats.report.section import Section

MOST_CLASSES = 60
SUBJECTS = {"answer": "the diagnosis", "rating": "the rating", "management": "management"}


def readers(section: Section, material: Material) -> None:
    reads = material.labelled
    if "level" in reads:
        section.add(
            summary_table(reads, ["arm", "level"], key="by-level", title="Accuracy and time by arm and level")
        )
    if "seconds" in reads:
        section.add(descriptives.level_chart(reads, material.comparisons, "seconds"))
        if material.assistance:
            arms = {
                kind: list(map(material.plan.label, codes)) for kind, codes in material.assistance.items()
            }
            section.add(descriptives.assistance_table(reads, arms))
    section.add(summary_table(reads, ["reader", "arm"], key="by-reader", title="Accuracy and time by reader"))
    if "truth" in reads:
        section.add(
            summary_table(reads, ["truth", "arm"], key="by-class", title="Accuracy and time by true class")
        )
    if material.has("truth", "answer") and reads[["truth", "answer"]].nunique().max() <= MOST_CLASSES:
        matrices = descriptives.confusion_matrices(reads, material.classes)
        names = {"key": "readers-confusion", "title": "The readers' confusion matrices"}
        section.add(confusion_chart(matrices, **names), confusion_table(matrices, **names, source="Arm"))
    for column, (text, choices) in material.questions.items():
        if column in reads:
            section.add(descriptives.question_table(reads, column, text, choices))


def agreement(section: Section, material: Material) -> None:
    options, reads = material.options, material.labelled
    columns = [options.column] if options.column else [name for name in SUBJECTS if name in reads]
    for column in columns or ["rating"]:
        with section.attempt():
            # In a study, the rating is a likelihood, however few values its readers used.
            scale = (
                "interval" if column == "rating" and column in material.questions else options.scale or None
            )
            results, problems = analyse_agreement(
                reads if column in reads else material.reads,
                column,
                scale=scale if column not in ("answer", "management") or len(columns) == 1 else None,
                categories=material.classes if column == "answer" else (),
            )
            section.results += results
            section.problems += [problem for problem in problems if problem not in section.problems]
            subject = SUBJECTS.get(column, column)
            tables = agreement_tables(results, subject)
            section.add(*tables[:1], heat_map(results, subject), *tables[1:])
    if len(material.repeats):
        answers = [
            frame.assign(
                arm=frame["arm"].astype(str), answer=frame["answer"].fillna(descriptives.CANNOT_ASSESS)
            )
            for frame in (material.reads, material.repeats)
        ]
        if kappas := own_agreement(*answers):
            section.add(consistency_table(kappas))


def reliance(section: Section, material: Material) -> None:
    reads = material.labelled
    if material.plan.design == "sequential" and material.comparisons:
        section.add(advice.switches_table(reads, material.comparisons, material.advice))
    if material.advice:
        table = advice.reliance_table(reads, material.advice)
        section.add(table, advice.reliance_chart(table))
