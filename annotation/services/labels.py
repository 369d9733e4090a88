"""What an annotator's browser writes. Every call is safe to repeat (rule 1)."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.models import Annotator, Audit, Label, Mark, Term, Turn
from annotation.vocabulary import term_key, tidy
from studyapp.common.errors import Refusal

MAX_MARKS = 50
REJECTIONS = (Label.Verdict.ARTEFACT, Label.Verdict.CANNOT_ASSESS)


def remaining_turns(annotator: Annotator) -> QuerySet[Turn]:
    """A pair whose case was withdrawn has no images, and is passed over."""
    unlabelled = annotator.turns.filter(position__gt=annotator.position)
    return unlabelled.exclude(item__pair__benign="").order_by("position")


@transaction.atomic
def label_store(
    annotator: Annotator,
    *,
    client_id: UUID,
    position: int,
    milliseconds: int,
    verdict: str,
    marks: Sequence[Mapping[str, str]] = (),
    comment: str = "",
) -> bool:
    """Store the label of the current pair. False: another label of it came first, and stands.

    Each mark has `words` and a `direction`.
    """
    # The lock makes simultaneous copies of one label take turns.
    locked = Annotator.objects.select_for_update(of=["self"], no_key=True).filter(pk=annotator.pk)
    annotator.position, has_left, state = locked.values_list("position", "has_left", "audit__state").get()
    if has_left:
        raise Refusal("You no longer take part in this audit.")
    if position <= annotator.position:
        return annotator.labels.filter(client_id=client_id, turn__position=position).exists()

    # Its case may have been withdrawn while it was on the screen, so it need not be among the remaining.
    turn = annotator.turns.filter(position=position).first()
    is_next = position == annotator.position + 1
    if turn is None or (not is_next and remaining_turns(annotator).filter(position__lt=position).exists()):
        raise Refusal("This is not your current pair.")
    if annotator.labels.filter(client_id=client_id).exists():
        raise Refusal("This id already names another label.")
    if marks and verdict in REJECTIONS:
        raise Refusal("A pair that is rejected, or cannot be assessed, takes no marks.")
    label = Label.objects.create(
        client_id=client_id,
        annotator=annotator,
        turn=turn,
        verdict=verdict,
        comment=comment,
        milliseconds=milliseconds,
        received_at=timezone.now(),
        is_late=state == Audit.State.CLOSED,
    )
    # Two spellings of one term in one direction are one mark.
    distinct = {(term_key(mark["words"]), mark["direction"]): tidy(mark["words"]) for mark in marks}
    terms = _terms(annotator.audit_id, {key: words for (key, _), words in distinct.items()})
    Mark.objects.bulk_create(
        Mark(label=label, term_id=terms[key], words=words, direction=direction)
        for (key, direction), words in distinct.items()
    )
    annotator.position, annotator.last_label_at = position, label.received_at
    annotator.save(update_fields=["position", "last_label_at"])
    return True


def slip_flag(annotator: Annotator, *, position: int) -> None:
    """Mark the last label as a slip of the hand. It stays as given."""
    label = annotator.labels.filter(turn__position=position)
    if not (label if position == annotator.position else label.filter(is_slip=True)).update(is_slip=True):
        raise Refusal("Only your last answer can be marked as a slip.")


def _terms(audit_id: int, names: dict[str, str]) -> dict[str, int]:
    """The id of each key's term, which is made if the words are new."""
    known = Term.objects.filter(audit=audit_id, key__in=names).values_list("key", "pk")
    if new := sorted(names.keys() - dict(known).keys()):
        made = [Term(audit_id=audit_id, key=key, name=names[key]) for key in new]
        Term.objects.bulk_create(made, ignore_conflicts=True)  # A colleague may type them at this moment.
        return dict(known.all())
    return dict(known)
