"""The pages and images behind an annotator's personal link."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotation.access import annotator_view
from annotation.images import blinded_member
from annotation.models import Annotator, Mark
from annotation.queue import open_turns, page_context
from annotation.services.annotators import annotator_erase, annotator_withdraw
from studyapp.reading.views.shared import OWN_REQUEST, leave_page


@annotator_view
def home(request: HttpRequest, annotator: Annotator) -> HttpResponse:
    own = Mark.objects.filter(label__annotator=annotator, term__is_listed=False)
    words = own.values_list("words", flat=True).distinct().order_by("words")
    context = page_context(annotator.audit, annotator.get_absolute_url(), words)
    return render(request, "annotation/label.html", {**context, "key": annotator.participant.key})


@annotator_view
def image(request: HttpRequest, annotator: Annotator, position: int, side: str, size: str) -> HttpResponse:
    return blinded_member(
        next((t for t in open_turns(annotator) if t.position == position), None), side, size
    )


@annotator_view
def leave(request: HttpRequest, annotator: Annotator) -> HttpResponse:
    def withdraw(keep: bool) -> None:
        annotator_withdraw(annotator, keep_labels=keep, reason=OWN_REQUEST, user=None)

    return leave_page(request, annotator, withdraw=withdraw, erase=annotator_erase)
