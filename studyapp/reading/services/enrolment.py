"""Readers joining and leaving. The audit trail gets pseudonyms only."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q

from studyapp.accounts.models import Participant, User
from studyapp.accounts.services import LINK_DAYS, audit_record, link_issue, links_revoke, participant_erase
from studyapp.common.errors import Refusal
from studyapp.reading.models import Enrolment, Flag
from studyapp.studies.models import Seat, Study
from studyapp.studies.services.amendments import amendment

ACTIVE = Enrolment.Status.ACTIVE


@dataclass(frozen=True)
class Invitee:
    name: str = ""
    email: str = ""
    level: str = ""


def free_seats(study: Study) -> list[Seat]:
    taken = study.enrolments.filter(status=ACTIVE).values("seat")
    return list(study.seats.exclude(pk__in=taken).select_related("group"))


@transaction.atomic
def reader_enrol(
    seat: Seat, *, name: str = "", email: str = "", is_simulated: bool = False, user: User | None = None
) -> Enrolment:
    study = Study.objects.select_for_update(no_key=True).get(pk=seat.study_id)
    if study.state in {Study.State.DRAFT, Study.State.CLOSED}:
        raise Refusal("Readers can join only between launch and closing.")
    if seat.enrolments.filter(status=ACTIVE).exists():
        raise Refusal(f"Seat {seat} is taken.")
    if (
        email
        and study.enrolments.filter(participant__email__iexact=email)
        .exclude(~Q(status=ACTIVE), position=0)
        .exists()
    ):
        raise Refusal(f"{email} has a seat in this study, or has seen its cases already.")
    enrolment = study.enrolments.create(
        seat=seat,
        participant=Participant.objects.create(name=name, email=email),
        pseudonym=f"R{study.enrolments.count() + 1:03}",
        is_simulated=is_simulated,
    )
    if is_simulated:
        Study.objects.filter(pk=study.pk).update(has_simulated_readers=True)
    audit_record(study, user, f"Gave seat {seat} to {'the simulated reader ' * is_simulated}{enrolment}.")
    return enrolment


@transaction.atomic
def readers_enrol(study: Study, invitees: Sequence[Invitee], *, user: User | None) -> list[Enrolment]:
    """Seat everyone or no one. Each gets a random one of the first free seats of their level.

    Random, so that the coordinator does not choose who gets which arms. First, so that a study
    which never fills is still balanced.
    """
    free = sorted(free_seats(study), key=lambda seat: (seat.number, secrets.randbits(32)))
    seated, problems = {}, []
    for index in sorted(range(len(invitees)), key=lambda _: secrets.randbits(32)):
        invitee = invitees[index]
        seat = next((seat for seat in free if seat.level == invitee.level), None)
        if seat is None:
            why = f"no seat for the level “{invitee.level}” is free" if invitee.level else "give their level"
            problems.append(f"{invitee.name or invitee.email}: {why}.")
        else:
            free.remove(seat)
            seated[index] = seat
    enrolments = []
    for index, seat in sorted(seated.items()):
        try:
            enrolments.append(
                reader_enrol(seat, name=invitees[index].name, email=invitees[index].email, user=user)
            )
        except Refusal as refusal:
            problems.append(str(refusal))
    if problems:
        raise Refusal("No one was invited.", dict.fromkeys(problems))
    return enrolments


@transaction.atomic
def reader_link(enrolment: Enrolment, *, user: User | None = None, keep_earlier: bool = False) -> str:
    """The path of a new personal link."""
    if enrolment.has_left:
        raise Refusal(f"{enrolment} has left the study.")
    audit_record(enrolment.study, user, f"Made a link for {enrolment}.")
    destination = enrolment.get_absolute_url()
    # A crossover's reader comes back by the same link after each washout.
    days = LINK_DAYS + enrolment.study.washout_days * (enrolment.seat.reads.latest("position").period - 1)
    return link_issue(
        person=enrolment.participant, destination=destination, days=days, keep_earlier=keep_earlier
    )


@transaction.atomic
def reader_links_revoke(enrolment: Enrolment, *, user: User | None) -> None:
    links_revoke(enrolment.participant)
    audit_record(enrolment.study, user, f"Revoked the links of {enrolment}.")


def reader_replace(enrolment: Enrolment, *, reason: str, user: User | None) -> None:
    """Free the seat. The next person starts it afresh; the leaver's answers stay, flagged."""
    text = f"took {enrolment} out of seat {enrolment.seat}, to be replaced"
    with amendment(enrolment.study, user, text, reason, refreeze=False):
        if enrolment.has_left:
            raise Refusal(f"{enrolment} has already left the study.")
        _leave(enrolment, Enrolment.Status.REPLACED)


def reader_withdraw(enrolment: Enrolment, *, keep_answers: bool, reason: str, user: User | None) -> None:
    """The reader's own wish, given on their page or passed on by a coordinator."""
    text = f"{enrolment} withdrew, and their answers were {'kept' if keep_answers else 'deleted'}"
    with amendment(enrolment.study, user, text, reason, refreeze=False):
        _leave(enrolment, Enrolment.Status.WITHDREW)
        if not keep_answers:
            enrolment.answers.all().delete()
            enrolment.showings.all().delete()
            enrolment.background = None
            enrolment.save(update_fields=["background"])


@transaction.atomic
def reader_decline(enrolment: Enrolment) -> None:
    """They did not consent, so they never took part. Their seat is free again."""
    _leave(enrolment, Enrolment.Status.DECLINED)
    audit_record(enrolment.study, None, f"{enrolment} declined to take part.")


@transaction.atomic
def reader_erase(enrolment: Enrolment, *, user: User | None) -> None:
    participant_erase(enrolment.participant, work=enrolment.study, pseudonym=enrolment.pseudonym)
    audit_record(enrolment.study, user, f"Erased the name and e-mail address of {enrolment}.")


def answer_exclude(enrolment: Enrolment, *, position: int, reason: str, user: User | None) -> None:
    answer = enrolment.answers.filter(read__position=position).first()
    if answer is None:
        raise Refusal(f"{enrolment} has no answer at position {position}.")
    text = f"excluded the answer of {enrolment} at position {position} (case {answer.read.study_case})"
    with amendment(enrolment.study, user, text, reason, refreeze=False):
        answer.flags.get_or_create(kind=Flag.Kind.EXCLUDED)


def _leave(enrolment: Enrolment, status: Enrolment.Status) -> None:
    enrolment.status = status
    enrolment.save(update_fields=["status"])
    links_revoke(enrolment.participant)
