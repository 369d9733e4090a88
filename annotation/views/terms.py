"""Merging terms. The page shows no model and no direction, so that no merge is chosen for its result."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from annotation.access import coordinator_view
from annotation.forms import MergeForm
from annotation.models import Audit, Term
from annotation.services.terms import attributes_of, term_offer, term_unmerge, terms_merge
from studyapp.accounts.views import current_user
from studyapp.common.pages import admin_page, refusals_as_messages

TERMS_PER_PAGE = 200


@coordinator_view
def terms(request: HttpRequest, audit: Audit) -> HttpResponse:
    every = list(audit.terms.annotate(uses=Count("marks")).order_by("pk"))
    if request.method == "POST":
        with refusals_as_messages(request):
            _change(request, audit, {str(term.pk): term for term in every})
        return redirect(request.get_full_path())

    resolved = attributes_of(every)
    merged: dict[Term, list[tuple[Term, bool]]] = {}
    for term in (term for term in every if term.merged_into_id):
        attribute, is_opposite = resolved[term.pk]
        merged.setdefault(attribute, []).append((term, is_opposite))
    roots = [term for term in every if not term.merged_into_id]
    attributes = {term: merged.get(term, []) for term in roots if term.group or term in merged}
    loose = sorted(
        (term for term in roots if term.uses and term not in attributes), key=lambda term: term.key
    )
    return admin_page(
        request,
        "annotation/terms.html",
        "Terms and attributes",
        audit=audit,
        form=MergeForm(label_suffix=""),
        page=Paginator(loose, TERMS_PER_PAGE).get_page(request.GET.get("page")),
        attributes=attributes.items(),
    )


def _change(request: HttpRequest, audit: Audit, by_id: dict[str, Term]) -> None:
    user, posted = current_user(request), request.POST
    if term := by_id.get(posted.get("undo", "")):
        term_unmerge(term, user=user)
        messages.success(request, f"“{term}” stands alone again.")
    elif term := by_id.get(posted.get("toggle", "")):
        term_offer(audit, name=term.name, is_listed=not term.is_listed, user=user)
    elif "add" in posted:
        term_offer(audit, name=posted["add"], user=user)
        messages.success(request, "Annotators are offered it when they next open their page.")
    else:
        ticked = [by_id[pk] for pk in posted.getlist("term") if pk in by_id]
        is_opposite = "is_opposite" in posted
        target = terms_merge(
            audit, terms=ticked, into=posted.get("into", ""), is_opposite=is_opposite, user=user
        )
        messages.success(request, f"Merged into “{target}”.")
