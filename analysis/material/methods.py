"""The methods paragraphs of a paper, written from the study's own settings."""

from collections import Counter
from collections.abc import Iterable
from importlib.metadata import version

import pandas as pd
from django.utils.text import get_text_list

from analysis.material.flow import left_out
from analysis.stats.reads import counted
from analysis.stats.report.material import Material
from analysis.stats.wording import lower_first, margin_in_words
from studyapp.accounts.services import audit_trail
from studyapp.cases.models import OverlaySet, PredictionSet
from studyapp.studies.models import Arm, Question, Study

SCHEDULES = {
    Study.Design.ROTATING.value: "Each reader read each case once, and arms rotated over readers and cases "
    "as a Latin square within each group.",
    Study.Design.CROSSOVER.value: "Each reader read each case in every arm of their group, in separate "
    "sessions {washout}.",
    Study.Design.SEQUENTIAL.value: "Each reader answered each case unaided; that answer was locked, the aid "
    "appeared, and they answered again. The aided time is that of both answers together.",
    Study.Design.PARALLEL.value: "Each group of readers read the cases in one arm only.",
}
# By design, and by whether the arms come in blocks.
ORDERS = {
    (Study.Design.ROTATING.value, False): "Arms were interleaved.",
    (Study.Design.ROTATING.value, True): "Arms came in blocks, in counterbalanced order.",
    (
        Study.Design.CROSSOVER.value,
        False,
    ): "Each session mixed the arms in equal shares, counterbalanced over readers and cases.",
    (Study.Design.CROSSOVER.value, True): "Each session had one arm, in counterbalanced order.",
}


def methods_paragraphs(study: Study, material: Material, every: pd.DataFrame) -> list[str]:
    """`every` holds all the answers, with the reasons why some do not count."""
    parts = _people_and_cases(study, material), _design(study, material), _handling(study, material, every)
    return [" ".join(filter(None, sentences)) for sentences in parts]


def _people_and_cases(study: Study, material: Material) -> list[str]:
    assert material.cases is not None
    levels = material.reads.drop_duplicates("reader")["level"].value_counts(sort=False)
    truths = Counter(material.cases.truth)
    groups = material.reads["group"].nunique()
    practice = study.cases.filter(is_practice=True).count()
    return [
        f"{counted(int(levels.sum()), 'reader')} ({_tally(levels.items())})"
        + (f" in {groups} groups" if groups > 1 else "")
        + f" gave {counted(len(material.reads), 'analysed answer')} in a {study.design} reader study.",
        f"It had {counted(len(material.cases.truth), 'case')}"
        + f" of {counted(material.cases.patients.nunique(), 'patient')}" * _names_patients(material)
        + f" from the data set “{study.dataset}” "
        f"({_tally((name, truths[name]) for name in material.classes)}).",
        f"Readers first saw {counted(practice, 'practice case')}; those answers were not analysed."
        * bool(practice),
        f"Source of the images: {study.dataset.credit.strip().rstrip('.')}." * bool(study.dataset.credit),
    ]


def _design(study: Study, material: Material) -> list[str]:
    label = material.plan.label
    arms = "; ".join(f"“{label(arm.code)}” showed {_shown(arm)}" for arm in study.arms.all())
    washout = (
        f"at least {counted(study.washout_days, 'day')} apart" if study.washout_days else "with no washout"
    )
    return [
        f"There {'was 1 arm' if study.arms.count() == 1 else f'were {study.arms.count()} arms'}: {arms}.",
        SCHEDULES[study.design].format(washout=washout),
        ORDERS.get((study.design, study.arms_in_blocks), ""),
        f"The cases were split by class into {study.case_subsets} parts, and each reader read one."
        * (study.case_subsets > 1),
        f"Case order was shuffled for each reader (seed {study.seed}).",
        f"In each session {counted(study.repeats, 'case')} came twice, and the first answer counted."
        * bool(study.repeats),
        f"For each case, readers gave {_listed(_asked(one, material) for one in study.questions.all())}.",
        "They were not shown a study case's reference diagnosis, or one another's answers.",
        "Time ran from the appearance of the images to the answer, less time paused or hidden.",
    ]


def _handling(study: Study, material: Material, every: pd.DataFrame) -> list[str]:
    options, plan = material.options, material.plan
    first, excluded = study.freezes.first(), left_out(every)
    amendments = audit_trail(study).filter(text__startswith="Amendment").count()
    margin = margin_in_words(plan.primary_outcome or "", study.margin) if study.margin else ""
    fixed = "The cases, arms, predictions, schedule and planned comparisons were fixed at launch"
    return [
        f"{fixed} (SHA-256 {first.fingerprint})." if first else "",
        f"{counted(amendments, 'amendment')} followed, each recorded with its reason." * bool(amendments),
        _training(study, material),
        f"The planned comparisons were {_listed(plan.name(*pair) for pair in plan.comparisons)}."
        * (len(plan.comparisons) > 1),
        f"The primary outcome was {lower_first(study.get_primary_outcome_display())}"
        + (f" in {plan.name(*plan.primary)}" if plan.primary else "")
        + (f", with a non-inferiority margin of {margin}." if margin else "."),
        f"Positive meant {get_text_list(list(map(lower_first, material.positive)), 'or')}."
        * bool(material.positive),
        f"Results by arm were first seen on {study.uncovered_at:%Y-%m-%d}, before the study closed."
        if study.uncovered_at
        else "",
        "“Cannot assess” counted as wrong"
        + (", and was left out of the AUC, having no rating." if material.is_rated else "."),
        f"Answers that readers marked as slips were {_fate(not options.without_slips)}.",
        f"Readers who withdrew or were replaced were {_fate(options.with_leavers)}, and the answers of "
        f"other unfinished readers were {_fate(not options.finished_only)}.",
        f"Of {len(every):,} stored answers, {excluded.sum():,} did not count ({_tally(excluded.items())})."
        * bool(len(excluded)),
        f"The study was run in DermStudy, and analysed with its version {version('dermstudy')}.",
    ]


def _names_patients(material: Material) -> bool:
    """Where the source gave no patient id, a case's own id stands in for it."""
    assert material.cases is not None
    return bool((material.cases.patients != material.cases.patients.index).all())


def _training(study: Study, material: Material) -> str:
    """Claims only what launch could check."""
    columns = ("trained_on_images", "trained_on_patients")
    records = [
        *PredictionSet.objects.filter(shown_in__arm__study=study).distinct().values_list(*columns),
        *OverlaySet.objects.filter(arms__study=study).distinct().values_list(*columns),
    ]
    if not records:
        return ""
    if not all(images for images, _ in records):
        return "The training data of at least one model were not available to check against the cases."
    if _names_patients(material) and all(patients for _, patients in records):
        return "No model had been trained on a study image or patient."
    return "No model had been trained on a study image; overlap of patients could not be checked."


def _shown(arm: Arm) -> str:
    parts = [f"{_listed(map(lower_first, arm.modality_names))}"] if arm.modalities else []
    if arm.metadata_fields:
        parts.append(_listed(map(lower_first, arm.metadata_names)))
    if aids := [f"“{aid.prediction_set}”" for aid in arm.aids.select_related("prediction_set")]:
        form = (
            "the class probabilities" if arm.aid_style == Arm.AidStyle.BARS else "the most likely diagnosis"
        )
        parts.append(f"{form} from {_listed(aids)}")
    if arm.overlay_set:
        parts.append(f"the heat maps “{arm.overlay_set}”")
    limit = (
        f", with the images on view for {counted(arm.time_limit, 'second')} at most" if arm.time_limit else ""
    )
    first, *more = parts or ["no image"]
    return first + (f" with {', and '.join(more)}" if more else "") + limit


def _asked(question: Question, material: Material) -> str:
    return {
        Question.Kind.DIAGNOSIS.value: f"one of {len(material.classes)} diagnoses",
        Question.Kind.CONFIDENCE.value: f"their confidence on a {len(question.options)}-point scale",
        Question.Kind.LIKELIHOOD.value: f"a rating from 0 to 100 (“{question.text}”)",
        Question.Kind.MANAGEMENT.value: f"a choice of management ({'; '.join(question.options)})",
        Question.Kind.COMMENT.value: "an optional comment",
    }[question.kind]


def _fate(counts: bool) -> str:
    return "included" if counts else "left out"


def _tally(counts: Iterable[tuple[object, int]]) -> str:
    return "; ".join(f"{lower_first(str(name))}, {count:,}" for name, count in counts if count)


def _listed(names: Iterable[str]) -> str:
    return get_text_list(list(names), "and")
