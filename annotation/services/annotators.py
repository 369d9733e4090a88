"""Annotators joining and leaving. The audit trail gets pseudonyms only."""

from collections.abc import Sequence

from django.db import transaction

from annotation.models import Annotator, Audit, Turn
from annotation.ordering import order_for
from studyapp.accounts.models import Participant, User
from studyapp.accounts.services import audit_record, link_issue, links_revoke, participant_erase
from studyapp.common.errors import Refusal
from studyapp.reading.services.enrolment import Invitee

MAX_ANNOTATORS = 200


@transaction.atomic
def annotators_enrol(
    audit: Audit, invitees: Sequence[Invitee], *, is_simulated: bool = False, user: User | None = None
) -> list[Annotator]:
    """Everyone or no one. Each gets their own stored order of all the audit's pairs."""
    if Audit.objects.select_for_update(no_key=True).get(pk=audit.pk).state == Audit.State.CLOSED:
        raise Refusal("The audit is closed.")
    earlier = audit.annotators.count()
    if earlier + len(invitees) > MAX_ANNOTATORS:
        raise Refusal(f"An audit may have up to {MAX_ANNOTATORS} annotators.")
    taken = audit.annotators.exclude(has_left=True, position=0).values_list("participant__email", flat=True)
    addresses = [email.casefold() for email in [*taken, *(person.email for person in invitees)] if email]
    if twice := {p.email.casefold() for p in invitees if addresses.count(p.email.casefold()) > 1}:
        problems = [f"{email} is listed twice, or takes part already." for email in sorted(twice)]
        raise Refusal("No one was invited.", problems)
    annotators = []
    for number, person in enumerate(invitees, earlier + 1):
        annotator = audit.annotators.create(
            participant=Participant.objects.create(name=person.name, email=person.email),
            pseudonym=f"E{number:02}",  # For expert: A and B are the images.
            is_simulated=is_simulated,
        )
        Turn.objects.bulk_create(
            Turn(annotator_id=annotator.pk, position=position, item_id=item, malignant_side=side)
            for position, (item, side) in enumerate(order_for(audit, annotator.pseudonym), 1)
        )
        audit_record(audit, user, f"Added the {'simulated ' * is_simulated}annotator {annotator}.")
        annotators.append(annotator)
    if is_simulated:
        audit.has_simulated_annotators = True
        audit.save(update_fields=["has_simulated_annotators"])
    return annotators


@transaction.atomic
def annotator_link(annotator: Annotator, *, user: User | None = None, keep_earlier: bool = False) -> str:
    """The path of a new personal link."""
    if annotator.has_left:
        raise Refusal(f"{annotator} has left the audit.")
    audit_record(annotator.audit, user, f"Made a link for {annotator}.")
    destination = annotator.get_absolute_url()
    return link_issue(person=annotator.participant, destination=destination, keep_earlier=keep_earlier)


@transaction.atomic
def annotator_links_revoke(annotator: Annotator, *, user: User | None) -> None:
    links_revoke(annotator.participant)
    audit_record(annotator.audit, user, f"Revoked the links of {annotator}.")


@transaction.atomic
def annotator_withdraw(annotator: Annotator, *, keep_labels: bool, reason: str, user: User | None) -> None:
    """Labels that are kept are flagged, and out of the default analysis."""
    if not reason.strip():
        raise Refusal("An amendment needs a reason.")
    annotator.has_left = True
    annotator.save(update_fields=["has_left"])
    links_revoke(annotator.participant)
    if not keep_labels:
        terms = annotator.audit.terms
        own_words = list(
            terms.filter(marks__label__annotator=annotator, is_listed=False).values_list("pk", flat=True)
        )
        annotator.labels.all().delete()
        attributes = terms.exclude(merged_into=None).values("merged_into")
        terms.filter(pk__in=own_words, marks=None, group="").exclude(pk__in=attributes).delete()
    fate = "kept" if keep_labels else "deleted"
    text = f"Amendment: {annotator} left, and their labels were {fate}. Reason: {reason.strip().rstrip('.')}."
    audit_record(annotator.audit, user, text)


@transaction.atomic
def annotator_erase(annotator: Annotator, *, user: User | None) -> None:
    participant_erase(annotator.participant, work=annotator.audit, pseudonym=annotator.pseudonym)
    audit_record(annotator.audit, user, f"Erased the name and e-mail address of {annotator}.")
