"""What a reader does before their first case."""

from django.db import transaction
from django.utils import timezone

from studyapp.accounts.services import audit_record
from studyapp.reading.models import Enrolment


@transaction.atomic
def consent_record(enrolment: Enrolment) -> None:
    """The text agreed to is the study's, which launch froze and no amendment changes."""
    enrolment.consented_at = timezone.now()
    enrolment.save(update_fields=["consented_at"])
    audit_record(enrolment.study, None, f"{enrolment} consented.")


def background_record(enrolment: Enrolment, answers: dict[str, str]) -> None:
    enrolment.background = answers
    enrolment.save(update_fields=["background"])


def display_record(enrolment: Enrolment, *, passed: bool) -> None:
    enrolment.display_passed = passed
    enrolment.save(update_fields=["display_passed"])
