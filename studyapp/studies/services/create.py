from typing import Any

from django.db import transaction

from studyapp.accounts.models import User
from studyapp.accounts.services import audit_record
from studyapp.cases.models import Dataset, OverlaySet, PredictionSet
from studyapp.common.errors import Refusal
from studyapp.studies.models import Membership, Study, StudyCase
from studyapp.studies.presets import PRESETS
from studyapp.studies.protocol import protocol_of
from studyapp.studies.protocol_checks import protocol_validated
from studyapp.studies.services.design import seats_append


def study_create(*, name: str, dataset: Dataset, template: str, user: User | None) -> Study:
    return study_from_protocol(PRESETS[template].build(dataset), name=name, dataset=dataset, user=user)


def study_copy(study: Study, *, as_pilot: bool, user: User | None) -> Study:
    """A pilot is a study of its own, so its answers cannot reach the real one's results."""
    protocol = protocol_of(study)
    if as_pilot:
        protocol["settings"]["washout_days"] = 0
    name = f"{'Pilot' if as_pilot else 'Copy'} of {study.name}"[:200]
    return study_from_protocol(protocol, name=name, dataset=study.dataset, user=user, is_pilot=as_pilot)


@transaction.atomic
def study_from_protocol(
    protocol: dict[str, Any], *, name: str, dataset: Dataset, user: User | None, is_pilot: bool = False
) -> Study:
    protocol = protocol_validated(protocol, dataset)
    study = Study.objects.create(name=name, dataset=dataset, is_pilot=is_pilot, **protocol["settings"])
    for question in protocol["questions"]:
        study.questions.create(**question)
    _create_arms(study, protocol["arms"])
    study.primary_arm = study.arms.filter(code=protocol["primary_arm"]).first()
    study.save(update_fields=["primary_arm"])
    seats_append(study, [(seat["group"], seat["level"]) for seat in protocol["seats"]])
    ids = dict(dataset.cases.values_list("key", "pk"))
    StudyCase.objects.bulk_create(
        StudyCase(
            study=study,
            case_id=ids[case["id"]],
            truth=case["truth"],
            stratum=case["truth"],
            is_practice=case["practice"],
        )
        for case in protocol["cases"]
    )
    if user:
        study.memberships.create(user=user, role=Membership.Role.COORDINATOR)
    audit_record(study, user, "Created the study.")
    return study


@transaction.atomic
def study_delete(study: Study) -> None:
    if not Study.objects.select_for_update().get(pk=study.pk).is_draft:
        raise Refusal("A study that was launched cannot be deleted.")
    study.delete()


def _create_arms(study: Study, arms: list[dict[str, Any]]) -> None:
    baselines = {arm["code"]: arm.pop("baseline") for arm in arms}
    for settings in arms:
        aids, overlays = settings.pop("aids"), settings.pop("overlays")
        settings["group"], _ = study.groups.get_or_create(name=settings["group"])
        overlay_set = OverlaySet.objects.filter(dataset=study.dataset, name=overlays).first()
        arm = study.arms.create(overlay_set=overlay_set, **settings)
        for aid in aids:
            predictions = PredictionSet.objects.only("pk").get(dataset=study.dataset, name=aid["predictions"])
            arm.aids.create(prediction_set=predictions, caption=aid["caption"])
    for code, baseline in baselines.items():
        study.arms.filter(code=code).update(baseline=study.arms.filter(code=baseline).first())
