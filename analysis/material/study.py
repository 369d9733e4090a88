"""A study's answers, plan, cases and aids."""

from dataclasses import replace

import pandas as pd

from analysis.material.cases import cases_of, class_names, model_output, scoring_notes
from analysis.material.flow import flow_tables
from analysis.material.methods import methods_paragraphs
from analysis.stats.errors import AnalysisError
from analysis.stats.plan import Plan, make_plan
from analysis.stats.reads import check_reads, counted
from analysis.stats.report.material import Material, declarations_of
from analysis.stats.report.options import Options
from studyapp.cases.models import Case, PredictionSet
from studyapp.reading import frames
from studyapp.studies.models import Arm, Question, Study

CODEBOOK = frames.CODEBOOK | {
    "generated": "1 if the lesions are generated images, of no real patient",
    "pilot": "1 if the study is a pilot",
}
OUTCOMES = {Study.Outcome.ACCURACY.value: "correct", Study.Outcome.TIME.value: "seconds"}
QUESTION_COLUMNS = {
    Question.Kind.CONFIDENCE.value: "confidence",
    Question.Kind.LIKELIHOOD.value: "rating",
    Question.Kind.MANAGEMENT.value: "management",
}
LEAVERS = ["reader replaced", "reader withdrew"]


def study_reads(study: Study, options: Options) -> pd.DataFrame:
    """Every answer as it is exported. Under these options, the ones that count have no `excluded`."""
    reads = frames.reads_frame(study).assign(
        generated=int(study.dataset.is_generated), pilot=int(study.is_pilot)
    )
    if options.with_leavers:
        reads.loc[reads["excluded"].isin(LEAVERS), "excluded"] = ""
    if options.finished_only:
        finished = [row["reader"] for row in frames.readers_table(study) if row["finished"]]
        reads.loc[(reads["excluded"] == "") & ~reads["reader"].isin(finished), "excluded"] = (
            "reader unfinished"
        )
    if options.without_slips:
        reads.loc[(reads["excluded"] == "") & (reads["slip"] == 1), "excluded"] = "marked as a slip"
    return reads


def study_material(study: Study, options: Options, every: pd.DataFrame | None = None) -> Material:
    """`every` is `study_reads`, for a caller who exports the very rows that were analysed."""
    every = study_reads(study, options) if every is None else every
    counting = every[every["excluded"] == ""]
    if counting.empty:
        raise AnalysisError(
            "There are no answers to analyse yet." if every.empty else "Every answer is left out."
        )
    names, arms = class_names(study.dataset), list(study.arms.select_related("baseline", "group"))
    reads = _named(counting, names).assign(
        arm=pd.Categorical(counting["arm"], _arm_order(arms)),
        management=counting["management"].replace("", None),  # "Cannot assess" comes with none.
        level=pd.Categorical(
            counting["level"], list(dict.fromkeys([*study.levels, *counting["level"].unique()]))
        ),
    )
    interim = ["Interim results: the study is not closed."] * (study.state != Study.State.CLOSED)
    material = Material(
        study.name,
        check_reads(reads),
        _plan(study, arms, counting),
        options,
        declarations=[*declarations_of(counting), *options.departures("reader"), *interim],
        classes=[names[code] for code in study.class_names],
        positive=[names[code] for code in study.positive_classes],
        repeats=_named(every[every["excluded"] == "repeated case"], names),
    )
    material.questions = {
        QUESTION_COLUMNS[question.kind]: (question.text, question.options)
        for question in study.questions.filter(kind__in=QUESTION_COLUMNS)
    }
    _add_cases_and_aids(material, study, arms)
    readers = frames.readers_table(study)
    material.flow = flow_tables(study, every, readers)
    material.methods = methods_paragraphs(study, material, every)
    if study.design == Study.Design.SEQUENTIAL:
        material.time_notes = [
            "An aided time includes the unaided look before it, so it is always the longer."
        ]
    analysed = set(counting["reader"])
    if unfinished := sum(not row["finished"] and row["reader"] in analysed for row in readers):
        material.cautions.append(f"The answers of {counted(unfinished, 'unfinished reader')} are included.")
    return material


def _named(reads: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    return reads.assign(**{column: reads[column].map(names) for column in ("truth", "answer", "advice")})


def _arm_order(arms: list[Arm]) -> list[str]:
    """Each baseline, followed by the arms compared with it."""
    return list(dict.fromkeys(code for arm in arms for code in ((arm.baseline or arm).code, arm.code)))


def _plan(study: Study, arms: list[Arm], reads: pd.DataFrame) -> Plan:
    pairs = {arm.pk: (arm.code, arm.baseline.code) for arm in arms if arm.baseline}
    names = [arm.name.casefold() for arm in arms]
    return make_plan(
        reads,
        comparisons=list(pairs.values()),
        primary=pairs.get(study.primary_arm_id or 0),
        primary_outcome=OUTCOMES.get(study.primary_outcome, study.primary_outcome),
        design=study.design,
        margin=study.margin,
        labels={
            arm.code: arm.name
            if names.count(arm.name.casefold()) == 1 and len(arms) < 3
            else f"{arm.name} ({arm.code})"
            for arm in arms
        },
    )


def _add_cases_and_aids(material: Material, study: Study, arms: list[Arm]) -> None:
    uses = study.cases.filter(is_practice=False, is_withdrawn=False)
    cases = Case.objects.filter(pk__in=uses.values("case"))
    known = cases_of(study.dataset, cases, shown=[code for arm in arms for code in arm.modalities])
    corrected = pd.Series(dict(uses.values_list("case__key", "truth"))).map(class_names(study.dataset))
    material.cases = replace(known, truth=corrected[known.truth.index])

    shown_in: dict[int, list[str]] = {}
    for code, pk in study.arms.exclude(aids=None).values_list("code", "aids__prediction_set"):
        shown_in.setdefault(pk, []).append(code)
    material.model_notes = ["On this study's cases."]
    for aid in PredictionSet.objects.filter(pk__in=shown_in).select_related("dataset").order_by("pk"):
        material.models.append(model_output(aid, cases, arms=shown_in[aid.pk]))
        material.model_notes += scoring_notes(material.models[-1], material.classes)
    aided = {code for codes in shown_in.values() for code in codes}
    assistance = {
        "Model": [arm.code for arm in arms if arm.code in aided or arm.overlay_set_id],
        "Metadata": [arm.code for arm in arms if arm.metadata_fields],
    }
    material.assistance = {kind: codes for kind, codes in assistance.items() if codes}
