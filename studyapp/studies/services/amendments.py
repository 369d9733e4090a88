"""The only changes to a launched study. Each has a reason, and a line in the audit trail."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.template.defaultfilters import pluralize

from studyapp.accounts.models import User
from studyapp.accounts.services import audit_record
from studyapp.cases.erasure import case_images_delete
from studyapp.common.errors import Refusal
from studyapp.studies.checklist import MAX_READS, planned_size
from studyapp.studies.freeze import freeze_record
from studyapp.studies.models import Group, Study, StudyCase
from studyapp.studies.schedule import schedule_store
from studyapp.studies.services.design import seats_append


@contextmanager
def amendment(
    study: Study, user: User | None, text: str, reason: str, *, refreeze: bool = True
) -> Iterator[None]:
    if not reason.strip():
        raise Refusal("An amendment needs a reason.")
    with transaction.atomic():
        if Study.objects.select_for_update(no_key=True).get(pk=study.pk).is_draft:
            raise Refusal("A draft needs no amendment: change it directly.")
        yield
        note = f" The fingerprint is now {freeze_record(study).fingerprint}." if refreeze else ""
        audit_record(study, user, f"Amendment: {text}. Reason: {reason.strip().rstrip('.')}.{note}")


def seats_add(study: Study, *, group: Group, level: str, count: int, reason: str, user: User | None) -> None:
    if study.state == Study.State.CLOSED:
        raise Refusal("The study is closed.")
    seats = Counter(study.seats.values_list("group", flat=True)) + Counter({group.pk: count})
    if planned_size(study, seats, list(study.arms.all())) > MAX_READS:
        raise Refusal(f"A study holds at most {MAX_READS:,} reads.")
    level = next((known for known in study.levels if known.casefold() == level.casefold()), level)
    with amendment(
        study, user, f"added {count} seat{pluralize(count)} for “{level}” to group {group}", reason
    ):
        schedule_store(study, seats_append(study, [(group.name, level)] * count))


def instructions_correct(study: Study, *, instructions: str, reason: str, user: User | None) -> None:
    with amendment(study, user, "corrected the instructions", reason):
        study.instructions = instructions
        study.save(update_fields=["instructions"])


def truth_correct(study: Study, *, case: StudyCase, truth: str, reason: str, user: User | None) -> None:
    names = study.class_names
    if truth not in names or truth == case.truth:
        raise Refusal("Choose another of the study’s diagnoses.")
    text = f"corrected the diagnosis of the case {case} from {names[case.truth]} to {names[truth]}"
    with amendment(study, user, text, reason):
        case.truth = truth
        case.save(update_fields=["truth"])


def case_withdraw(
    study: Study, *, case: StudyCase, delete_images: bool, reason: str, user: User | None
) -> None:
    """Readers skip the case from now on, and its answers leave the analysis."""
    text = f"withdrew the case {case}" + (" and deleted its images" if delete_images else "")
    with amendment(study, user, text, reason):
        case.is_withdrawn = True
        case.save(update_fields=["is_withdrawn"])
        if delete_images:
            running = [Study.State.OPEN, Study.State.PAUSED]
            if case.case.uses.filter(is_withdrawn=False, study__state__in=running).exists():
                raise Refusal(
                    "Another running study shows this case. Withdraw it there before deleting its images."
                )
            for use in case.case.uses.exclude(study=study).exclude(study__state=Study.State.DRAFT):
                audit_record(
                    use.study, user, f"The images of the case {case} were deleted from the data set."
                )
            case_images_delete(case.case)
