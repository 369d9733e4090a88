"""The pages and images behind a reader's personal link."""

from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from studyapp.accounts.access import LINK_COOKIE
from studyapp.reading.access import reader_view
from studyapp.reading.forms import BackgroundForm, ConsentForm, DisplayForm, LeaveForm
from studyapp.reading.images import blinded_image
from studyapp.reading.models import Enrolment
from studyapp.reading.queue import viewable_read
from studyapp.reading.screens import image_file, page_context
from studyapp.reading.services.enrolment import reader_decline, reader_erase, reader_withdraw
from studyapp.reading.services.preparation import background_record, consent_record, display_record
from studyapp.studies.models import Study

STEP_FORMS = {"consent": ConsentForm, "background": BackgroundForm, "display": DisplayForm}


@reader_view
def home(request: HttpRequest, enrolment: Enrolment) -> HttpResponse:
    step, study = enrolment.pending_step, enrolment.study
    study.refresh_from_db(fields=["instructions"])  # An amendment may have corrected them.
    if step is None or study.state == Study.State.CLOSED:
        context = page_context(study, enrolment.get_absolute_url())
        return render(request, "reading/read.html", {**context, "key": enrolment.participant.key})
    if step == "consent" and "decline" in request.POST:
        reader_decline(enrolment)
        return render(request, "reading/declined.html")
    form = STEP_FORMS[step](enrolment, request.POST if request.POST.get("step") == step else None)
    if not form.is_valid():
        context = {"form": form, "step": step, "title": study.public_title, "consent": study.consent_text}
        return render(request, "reading/prepare.html", context)
    if isinstance(form, BackgroundForm):
        background_record(enrolment, form.answers())
    elif isinstance(form, DisplayForm):
        display_record(enrolment, passed=not form.gave_up)
    else:
        consent_record(enrolment)
    return redirect(enrolment)


@reader_view
def image(
    request: HttpRequest, enrolment: Enrolment, position: int, slot: int, rendition: str
) -> HttpResponse:
    read = viewable_read(enrolment, position)
    return blinded_image(image_file(read, slot, rendition) if read else None)


@reader_view
def leave(request: HttpRequest, enrolment: Enrolment) -> HttpResponse:
    form = LeaveForm(request.POST or None, label_suffix="")
    if not form.is_valid():
        return render(request, "reading/leave.html", {"form": form, "back": enrolment.get_absolute_url()})
    keep = form.cleaned_data["answers"] == "keep"
    with transaction.atomic():
        reader_withdraw(enrolment, keep_answers=keep, reason="their own request, on their page", user=None)
        if form.cleaned_data["erase"]:
            reader_erase(enrolment, user=None)
    return render(request, "reading/left.html", {"kept": keep, "erased": form.cleaned_data["erase"]})


@require_POST
def sign_out(request: HttpRequest, person: Any) -> HttpResponse:
    response = render(request, "reading/signed_out.html")
    response.delete_cookie(LINK_COOKIE, path=person.get_absolute_url())
    return response
