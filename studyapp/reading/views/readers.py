"""The coordinator's pages about a study's readers."""

from collections import Counter
from dataclasses import replace
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from studyapp.accounts.views import current_user, full_url
from studyapp.common.pages import admin_page, refusals_on_form
from studyapp.reading.invitees import invitees_from
from studyapp.reading.mail import emails_start
from studyapp.reading.models import Enrolment
from studyapp.reading.monitoring import seat_reports
from studyapp.reading.services.enrolment import reader_link, readers_enrol
from studyapp.reading.views.shared import goes_by_email, key_download
from studyapp.studies.models import Study
from studyapp.studies.views.access import coordinator_view


class InviteForm(forms.Form):
    people = forms.CharField(
        max_length=500_000,
        widget=forms.Textarea({"rows": 4, "placeholder": "Name, e-mail address, level"}),
        help_text="One person a line: a name, an e-mail address or both, then their level. You can paste rows "
        "from a spreadsheet. Each gets a free seat of their level, by chance.",
    )
    level = forms.ChoiceField(label="Level of those whose line gives none", required=False)

    def __init__(self, data: Any, levels: list[str]) -> None:
        super().__init__(data, label_suffix="")
        # With several levels none is assumed: a wrong one would go into the tables unnoticed.
        unset = [("", "Choose")] if len(levels) > 1 else []
        self.fields["level"].choices = [*unset, *zip(levels, levels, strict=True)]  # type: ignore[attr-defined]


def show_links(request: HttpRequest, study: Study, enrolments: list[Enrolment]) -> HttpResponse:
    links = [(each, full_url(request, reader_link(each, user=current_user(request)))) for each in enrolments]
    return admin_page(request, "reading/links.html", "Personal links", study=study, links=links)


def send_emails(request: HttpRequest, study: Study, enrolments: list[Enrolment]) -> HttpResponse:
    site = full_url(request, "/").rstrip("/")
    return redirect(emails_start(study, enrolments, site=site, user=current_user(request)))


@coordinator_view
def readers(request: HttpRequest, study: Study) -> HttpResponse:
    form = InviteForm(request.POST or None, study.levels)
    if form.is_valid():
        with refusals_on_form(form):
            invitees = [
                replace(person, level=person.level or form.cleaned_data["level"])
                for person in invitees_from(form.cleaned_data["people"], study.levels)
            ]
            by_email = goes_by_email(request, invitees)
            enrolments = readers_enrol(study, invitees, user=current_user(request))
            return (send_emails if by_email else show_links)(request, study, enrolments)
    reports = seat_reports(study)
    return admin_page(
        request,
        "reading/readers.html",
        "Readers",
        study=study,
        form=form,
        reports=reports,
        tally=Counter(report.status for report in reports).most_common(),
        free=Counter(report.seat.level for report in reports if report.status == "free").most_common(),
        to_remind=sum(report.needs_reminder for report in reports),
        can_email=settings.CAN_SEND_EMAIL,
    )


@require_POST
@coordinator_view
def remind(request: HttpRequest, study: Study) -> HttpResponse:
    due = [report.enrolment for report in seat_reports(study) if report.needs_reminder]
    if due and settings.CAN_SEND_EMAIL and study.state == Study.State.OPEN:
        return send_emails(request, study, due)
    messages.warning(request, "There is no one to remind.")
    return redirect("reading:readers", study.pk)


@require_POST
@coordinator_view
def key_file(request: HttpRequest, study: Study) -> HttpResponse:
    return key_download(request, study, study.enrolments.all(), "reader")
