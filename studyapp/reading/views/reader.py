"""The pages and images behind a reader's personal link."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from studyapp.reading.access import reader_view
from studyapp.reading.forms import BackgroundForm, ConsentForm, DisplayForm
from studyapp.reading.images import blinded_image
from studyapp.reading.models import Enrolment
from studyapp.reading.queue import viewable_read
from studyapp.reading.screens import image_file, page_context
from studyapp.reading.services.enrolment import reader_decline, reader_erase, reader_withdraw
from studyapp.reading.services.preparation import background_record, consent_record, display_record
from studyapp.reading.views.shared import OWN_REQUEST, leave_page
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
    def withdraw(keep: bool) -> None:
        reader_withdraw(enrolment, keep_answers=keep, reason=OWN_REQUEST, user=None)

    return leave_page(request, enrolment, withdraw=withdraw, erase=reader_erase)
