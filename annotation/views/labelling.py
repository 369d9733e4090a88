"""The pages and images behind an annotator's personal link."""

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotation.access import annotator_view
from annotation.images import blinded_member
from annotation.models import Annotator, Mark
from annotation.queue import open_turns, page_context
from annotation.services.annotators import annotator_erase, annotator_withdraw
from studyapp.reading.forms import LeaveForm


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
    form = LeaveForm(request.POST or None, label_suffix="")
    if not form.is_valid():
        return render(request, "reading/leave.html", {"form": form, "back": annotator.get_absolute_url()})
    keep = form.cleaned_data["answers"] == "keep"
    with transaction.atomic():
        annotator_withdraw(annotator, keep_labels=keep, reason="their own request, on their page", user=None)
        if form.cleaned_data["erase"]:
            annotator_erase(annotator, user=None)
    return render(request, "reading/left.html", {"kept": keep, "erased": form.cleaned_data["erase"]})
