"""The coordinator's page about one reader."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from studyapp.accounts.views import current_user
from studyapp.common.pages import admin_page, refusals_as_messages
from studyapp.reading.models import Answer, Enrolment
from studyapp.reading.services import enrolment as services
from studyapp.reading.views.readers import send_emails, show_links
from studyapp.studies.forms.amendments import ReasonForm
from studyapp.studies.models import Study
from studyapp.studies.views.access import coordinator_view


class RemoveForm(ReasonForm):
    how = forms.ChoiceField(
        label="What happened",
        widget=forms.RadioSelect,
        choices=[
            ("replace", "We are replacing them"),
            ("keep", "They withdrew, and their answers may be kept"),
            ("delete", "They withdrew, and their answers must be deleted. This cannot be undone"),
        ],
    )
    field_order = ["how", "reason"]


class ExcludeForm(ReasonForm):
    position = forms.IntegerField(label="Its position in the table", min_value=1, max_value=2**31 - 1)
    field_order = ["position", "reason"]


@coordinator_view
def reader(request: HttpRequest, study: Study, enrolment_pk: int) -> HttpResponse:
    enrolment = get_object_or_404(Enrolment, study=study, pk=enrolment_pk)
    action = request.POST.get("action")
    remove = RemoveForm(request.POST if action == "remove" else None, auto_id="remove_%s")
    exclude = ExcludeForm(request.POST if action == "exclude" else None, auto_id="exclude_%s")
    with refusals_as_messages(request):
        if action == "link":
            return show_links(request, study, [enrolment])
        if action == "email" and settings.CAN_SEND_EMAIL:
            return send_emails(request, study, [enrolment])
        if done := _act(request, enrolment, remove, exclude):
            messages.success(request, done)
            return redirect(request.path)
    answers = Answer.objects.filter(enrolment=enrolment).select_related("read__study_case__case")
    page = Paginator(answers.prefetch_related("flags").order_by("read__position"), 100).get_page(
        request.GET.get("page")
    )
    return admin_page(
        request,
        "reading/one_reader.html",
        f"Reader {enrolment}",
        study=study,
        enrolment=enrolment,
        link=enrolment.participant.invitations.valid().order_by("expires_at").last(),
        remove=remove,
        exclude=exclude,
        page=page,
        background=list((enrolment.background or {}).items()),
        can_email=settings.CAN_SEND_EMAIL,
    )


def _act(request: HttpRequest, enrolment: Enrolment, remove: RemoveForm, exclude: ExcludeForm) -> str | None:
    user, action = current_user(request), request.POST.get("action")
    if action == "revoke":
        services.reader_links_revoke(enrolment, user=user)
        return "Their links no longer work."
    if action == "erase":
        services.reader_erase(enrolment, user=user)
        return "Their name and e-mail address are erased."
    if exclude.is_valid():
        services.answer_exclude(enrolment, user=user, **exclude.cleaned_data)
        return "The answer is kept, and left out of the analysis."
    if remove.is_valid():
        how, reason = remove.cleaned_data["how"], remove.cleaned_data["reason"]
        if how == "replace":
            services.reader_replace(enrolment, reason=reason, user=user)
        else:
            services.reader_withdraw(enrolment, keep_answers=how == "keep", reason=reason, user=user)
        return (
            f"{enrolment} has left seat {enrolment.seat}. The next person in it starts from the first case."
        )
    return None
