"""What a reader's browser writes. Every call is safe to repeat (rule 1)."""

from typing import Any
from uuid import UUID

from django.db import IntegrityError, transaction
from django.utils import timezone

from studyapp.common.errors import Refusal
from studyapp.reading.models import Answer, Enrolment, Flag
from studyapp.reading.queue import arms_of, remaining_reads, seconds_left, standing_of, washout_end
from studyapp.reading.screens import questions_for
from studyapp.studies.models import Question, Read, Study

EMPTY = (None, "")


@transaction.atomic
def answer_store(
    enrolment: Enrolment,
    *,
    client_id: UUID,
    position: int,
    milliseconds: int,
    cannot_assess: bool = False,
    unseen: bool = False,
    **values: Any,
) -> bool:
    """Store the answer to the reader's current read. False: another answer to it came first, and stands.

    `values` are by question kind: diagnosis, confidence, likelihood, management and comment.
    """
    # The lock makes simultaneous copies of one answer take turns.
    locked = Enrolment.objects.select_for_update(of=["self"], no_key=True).filter(pk=enrolment.pk).order_by()
    facts = locked.values_list(
        "position", "period", "last_answer_at", "quick_answers", "status", "study__state"
    )
    enrolment.position, enrolment.period, enrolment.last_answer_at, quick, status, state = facts.get()
    if status != Enrolment.Status.ACTIVE:
        raise Refusal("You no longer take part in this study.")
    if position <= enrolment.position:
        return enrolment.answers.filter(client_id=client_id, read__position=position).exists()

    read = _answerable_read(enrolment, position)
    answer = Answer(
        client_id=client_id,
        enrolment=enrolment,
        read=read,
        cannot_assess=cannot_assess,
        milliseconds=milliseconds,
        received_at=timezone.now(),
        is_late=state == Study.State.CLOSED,
        **_checked_values(enrolment.study, values, cannot_assess),
    )
    try:
        answer.save(force_insert=True)
    except IntegrityError as error:
        raise Refusal("This id already names another answer.") from error
    if unseen and read.arm.time_limit:
        answer.flags.create(kind=Flag.Kind.UNSEEN)
    enrolment.position, enrolment.period, enrolment.last_answer_at = position, read.period, answer.received_at
    enrolment.quick_answers = quick + answer.is_quick
    enrolment.save(update_fields=["position", "period", "last_answer_at", "quick_answers"])
    return True


def read_start(enrolment: Enrolment, *, position: int) -> tuple[Read, float]:
    """Start the current read's viewing limit, unless it runs already. Returns the seconds that remain."""
    reads = standing_of(enrolment).reads
    if not reads or reads[0].position != position or not reads[0].arm.time_limit:
        raise Refusal("This is not your current case, or it has no viewing limit.")
    _, is_first = enrolment.showings.get_or_create(read=reads[0], defaults={"started_at": timezone.now()})
    return reads[0], reads[0].arm.time_limit if is_first else seconds_left(enrolment, reads[0])


def slip_flag(enrolment: Enrolment, *, position: int) -> None:
    """Mark the last answer as a slip of the hand. It stays as given."""
    answer = enrolment.answers.filter(read__seat=enrolment.seat_id, read__position=position).first()
    if answer and answer.flags.filter(kind=Flag.Kind.SLIP).exists():
        return
    if answer is None or position != enrolment.position:
        raise Refusal("Only your last answer can be marked as a slip.")
    answer.flags.get_or_create(kind=Flag.Kind.SLIP)


def _answerable_read(enrolment: Enrolment, position: int) -> Read:
    # Its case may have been withdrawn while it was on the screen, so it need not be among the remaining.
    found = Read.objects.filter(seat=enrolment.seat_id, position=position)
    read = next(iter(found), None)
    skips = (
        position > enrolment.position + 1
        and remaining_reads(enrolment).filter(position__lt=position).exists()
    )
    if read is None or skips or enrolment.pending_step or washout_end(enrolment, read.period):
        raise Refusal("This is not your current case.")
    read.arm = arms_of(enrolment.study)[read.arm_id]
    if read.arm.time_limit and not enrolment.showings.filter(read=read).exists():
        raise Refusal("This case has not been shown yet.")
    return read


def _checked_values(study: Study, values: dict[str, Any], cannot_assess: bool) -> dict[str, Any]:
    given = {kind: value for kind, value in values.items() if value not in EMPTY}
    questions = {question["kind"]: question for question in questions_for(study)}
    problems = [f"This study does not ask for “{kind}”." for kind in given if kind not in questions]
    for kind, question in questions.items():
        allowed = (
            range(101) if kind == Question.Kind.LIKELIHOOD else [value for value, _ in question["choices"]]
        )
        if kind == Question.Kind.COMMENT:
            continue
        if cannot_assess and kind in given:
            problems.append(f"“{question['text']}” cannot be answered together with “cannot assess”.")
        elif not cannot_assess and given.get(kind) not in allowed:
            problems.append(f"“{question['text']}” needs one of its choices.")
    if problems:
        raise Refusal("The answer is not valid.", problems)
    return given
