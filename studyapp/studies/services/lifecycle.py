from django.db import transaction
from django.utils import timezone

from studyapp.accounts.models import User
from studyapp.accounts.services import audit_record
from studyapp.common.errors import Refusal
from studyapp.studies.checklist import launch_problems
from studyapp.studies.freeze import freeze_record
from studyapp.studies.models import Study
from studyapp.studies.schedule import schedule_store
from studyapp.studies.services.design import draft

State = Study.State


def study_launch(study: Study, *, user: User | None) -> None:
    with draft(study):
        study.refresh_from_db()
        if problems := launch_problems(study):
            raise Refusal("The study cannot be launched yet.", problems)
        schedule_store(study, study.seats.all())
        study.state, study.launched_at = State.OPEN, timezone.now()
        study.save(update_fields=["state", "launched_at"])
        audit_record(study, user, f"Launched the study, with fingerprint {freeze_record(study).fingerprint}.")


def study_pause(study: Study, *, user: User | None) -> None:
    _move(study, [State.OPEN], user, "Paused the study.", state=State.PAUSED)


def study_resume(study: Study, *, user: User | None) -> None:
    _move(study, [State.PAUSED], user, "Resumed the study.", state=State.OPEN)


def study_close(study: Study, *, user: User | None) -> None:
    """For good: closing uncovers the results, so reading on afterwards could depend on them."""
    _move(
        study,
        [State.OPEN, State.PAUSED],
        user,
        "Closed the study.",
        state=State.CLOSED,
        closed_at=timezone.now(),
    )


def results_uncover(study: Study, *, user: User | None) -> None:
    if study.results_covered:
        text = "Uncovered the results by arm before closing."
        _move(study, [State.OPEN, State.PAUSED], user, text, uncovered_at=timezone.now())


@transaction.atomic
def _move(study: Study, allowed: list[Study.State], user: User | None, text: str, **changes: object) -> None:
    moved = Study.objects.filter(pk=study.pk, state__in=allowed).update(**changes)
    study.refresh_from_db()
    if not moved:
        raise Refusal(
            f"That cannot be done while the study is {'a draft' if study.is_draft else study.state}."
        )
    audit_record(study, user, text)
