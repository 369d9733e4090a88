"""A study's design as plain data. Templates, copies, protocol files and the freeze all use this form."""

from typing import Any

from studyapp.studies.models import Study

FORMAT = "dermstudy-protocol"
VERSION = 1
SETTINGS = [
    *("design", "arms_in_blocks", "washout_days", "case_subsets", "repeats", "seed", "classes", "levels"),
    *("public_title", "instructions", "consent_text", "questionnaire", "display_check"),
    *("primary_outcome", "positive_classes", "margin"),
]
ARM_SETTINGS = ["code", "name", "modalities", "metadata_fields", "aid_style", "time_limit"]


def protocol_of(study: Study) -> dict[str, Any]:
    cases = study.cases.filter(is_withdrawn=False).values_list(
        "case__key", "truth", "case__truth", "is_practice"
    )
    arms = study.arms.select_related("group", "baseline").order_by("id")
    return {
        "format": FORMAT,
        "version": VERSION,
        "name": study.name,
        "dataset": study.dataset.name,
        "settings": {name: getattr(study, name) for name in SETTINGS},
        "questions": list(study.questions.values("kind", "text", "options")),
        "arms": [
            {
                **{name: getattr(arm, name) for name in ARM_SETTINGS},
                "group": arm.group.name,
                "baseline": arm.baseline.code if arm.baseline else None,
                "overlays": arm.overlay_set.name if arm.overlay_set else None,
                "aids": [
                    {"predictions": name, "caption": caption}
                    for name, caption in arm.aids.values_list("prediction_set__name", "caption")
                ],
            }
            for arm in arms
        ],
        "primary_arm": study.primary_arm.code if study.primary_arm else None,
        "seats": [
            {"group": group, "level": level}
            for group, _, level in sorted(study.seats.values_list("group__name", "number", "level"))
        ],
        "cases": [
            {"id": key, "truth": truth, "corrected": truth != imported, "practice": is_practice}
            for key, truth, imported, is_practice in sorted(cases)
        ],
    }
