"""Merging terms into attributes. No mark is ever changed, so every merge can be undone."""

from collections.abc import Iterable, Sequence

from django.db import transaction

from annotation.models import Audit, Term
from annotation.models.audits import MAX_TERM
from annotation.vocabulary import term_key, tidy
from studyapp.accounts.models import User
from studyapp.accounts.services import audit_record
from studyapp.common.errors import Refusal

ADDED_GROUP = "Added for this audit"


def attributes_of(terms: Iterable[Term]) -> dict[int, tuple[Term, bool]]:
    """By each term's id: the attribute that its merges lead to, and whether it means the opposite of that."""
    by_id = {term.pk: term for term in terms}
    resolved = {}
    for pk, attribute in by_id.items():
        is_opposite = False
        while attribute.merged_into_id:
            is_opposite ^= attribute.is_opposite
            attribute = by_id[attribute.merged_into_id]
        resolved[pk] = attribute, is_opposite
    return resolved


@transaction.atomic
def terms_merge(
    audit: Audit, *, terms: Sequence[Term], into: str, is_opposite: bool = False, user: User | None
) -> Term:
    """`into` names an attribute, which is made if it is new."""
    Audit.objects.select_for_update(no_key=True).get(pk=audit.pk)  # Two merges at once could make a loop.
    target = _term_named(audit, into)
    if target.merged_into:
        raise Refusal(f"“{target}” is itself merged into “{target.merged_into}”. Choose that, or undo it.")
    if not (merged := [term for term in terms if term != target]):
        raise Refusal("Tick the terms to merge.")
    audit.terms.filter(pk__in=[term.pk for term in merged]).update(
        merged_into=target, is_opposite=is_opposite
    )
    names = ", ".join(f"“{term}”" for term in merged)
    audit_record(audit, user, f"Merged {names} into “{target}”{', as its opposite' * is_opposite}.")
    return target


@transaction.atomic
def term_unmerge(term: Term, *, user: User | None) -> None:
    if term.merged_into:
        audit_record(term.audit, user, f"Took “{term}” back out of “{term.merged_into}”.")
        term.merged_into, term.is_opposite = None, False
        term.save(update_fields=["merged_into", "is_opposite"])


@transaction.atomic
def term_offer(audit: Audit, *, name: str, is_listed: bool = True, user: User | None) -> None:
    """Put a term on the annotators' list, or take it off. Marks already made stay."""
    term = _term_named(audit, name)
    term.is_listed, term.group = is_listed, term.group or ADDED_GROUP
    term.save(update_fields=["is_listed", "group"])
    audit_record(audit, user, f"Amendment: “{term}” is {'now' if is_listed else 'no longer'} on the list.")


def _term_named(audit: Audit, name: str) -> Term:
    if not 0 < len(name := tidy(name)) <= MAX_TERM or "\0" in name:
        raise Refusal(f"Name the attribute, in up to {MAX_TERM} characters.")
    return audit.terms.get_or_create(key=term_key(name), defaults={"name": name})[0]
