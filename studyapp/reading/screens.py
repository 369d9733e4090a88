"""All that a browser is told about a read. Whatever is not built here cannot reach a reader (rule 2)."""

from typing import Any

from studyapp.cases.models import Image, Overlay, Prediction
from studyapp.reading.frozen import kept_once_launched
from studyapp.studies.models import Arm, ArmAid, Question, Read, Study

OTHER = "Other diagnoses"


@kept_once_launched
def questions_for(study: Study) -> list[dict[str, Any]]:
    def choices(question: Question) -> list[tuple[Any, str]]:
        if question.kind == Question.Kind.DIAGNOSIS:
            return list(study.class_names.items())
        if question.kind == Question.Kind.CONFIDENCE:
            return list(enumerate(question.options, start=1))
        return [(option, option) for option in question.options]

    return [{"kind": q.kind, "text": q.text, "choices": choices(q)} for q in study.questions.all()]


def page_context(study: Study, base_url: str) -> dict[str, Any]:
    """For the reading page's template, which never gets the study itself."""
    return {
        "title": study.public_title,
        "instructions": study.instructions,
        "questions": questions_for(study),
        "base_url": base_url,
        "is_pilot": study.is_pilot,
        "is_generated": study.dataset.is_generated,
    }


def screen_header(study: Study, read: Read) -> dict[str, Any]:
    """What may be known of a read before it is started."""
    return {
        "position": read.position,
        "number": read.number,
        "out_of": read.out_of,
        "session": read.period if study.design == Study.Design.CROSSOVER else None,
        "second_look": read.stage == 2,
        "practice": read.kind == Read.Kind.PRACTICE,
        "time_limit": read.arm.time_limit,
    }


def screen_of(study: Study, read: Read, base_url: str) -> dict[str, Any]:
    arm, case, dataset = read.arm, read.study_case.case_id, study.dataset
    shown = Image.objects.filter(case=case, rank=0).values_list("modality", "pk", "full", "screen")
    images = {modality: (pk, full != screen) for modality, pk, full, screen in shown}
    mapped = set()
    if arm.overlay_set_id:
        mapped = set(
            Overlay.objects.filter(overlay_set=arm.overlay_set_id, image__case=case).values_list(
                "image", flat=True
            )
        )

    def view(slot: int, modality: str) -> dict[str, Any]:
        pk, has_larger = images[modality]
        url = f"{base_url}images/{read.position}/{slot}/"
        return {
            "name": dataset.modality_names[modality],
            "screen": url + "screen",
            "full": url + "full" if has_larger else None,
            "overlay": url + "overlay" if pk in mapped else None,
        }

    names = dataset.metadata_names
    screen = screen_header(study, read) | {
        "images": [view(slot, modality) for slot, modality in enumerate(arm.modalities)],
        "metadata": [
            {"name": names.get(code, code), "value": _as_text(read.study_case.case.metadata.get(code))}
            for code in arm.metadata_fields
        ],
        "aids": _aids(study, arm, case),
    }
    if read.kind == Read.Kind.PRACTICE and (read.stage == 2 or study.design != Study.Design.SEQUENTIAL):
        screen["feedback"] = study.class_names[read.study_case.truth]
    return screen


def image_file(read: Read, slot: int, rendition: str) -> str | None:
    """The stored name of one of a read's files, if its arm shows it."""
    if slot >= len(read.arm.modalities):
        return None
    image = Image.objects.filter(case=read.study_case.case_id, modality=read.arm.modalities[slot], rank=0)
    if rendition == "overlay":
        maps = Overlay.objects.filter(overlay_set=read.arm.overlay_set_id, image__in=image)
        return maps.values_list("file", flat=True).first()
    return image.values_list(rendition, flat=True).first() if rendition in {"screen", "full"} else None


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "Not recorded" if value in (None, "") else str(value)


@kept_once_launched
def _study_aids(study: Study) -> list[tuple[int, int, str, list[str]]]:
    aids = ArmAid.objects.filter(arm__study=study)
    return list(aids.values_list("arm", "prediction_set", "caption", "prediction_set__classes"))


def _aids(study: Study, arm: Arm, case: int) -> list[dict[str, Any]]:
    aids = [aid[1:] for aid in _study_aids(study) if aid[0] == arm.pk]
    if not aids:
        return []
    frozen = Prediction.objects.filter(case=case, prediction_set__in=[pk for pk, *_ in aids])
    values = dict(frozen.values_list("prediction_set", "probabilities"))
    offered = study.class_names
    return [
        {"caption": caption, **_advice(dict(zip(classes, values[pk], strict=True)), offered, arm.aid_style)}
        for pk, caption, classes in aids
    ]


def _advice(probabilities: dict[str, float], offered: dict[str, str], style: str) -> dict[str, Any]:
    if style == Arm.AidStyle.TOP_CLASS:
        return {"top": offered.get(max(probabilities, key=probabilities.__getitem__), "Another diagnosis")}
    # Classes that the study does not offer are pooled, never rescaled away: the bars are what the model said.
    bars = [(name, probabilities[code]) for code, name in offered.items() if code in probabilities]
    if rest := [value for code, value in probabilities.items() if code not in offered]:
        bars.append((OTHER, sum(rest)))
    return {"bars": [{"name": label, "probability": round(value, 3)} for label, value in bars]}
