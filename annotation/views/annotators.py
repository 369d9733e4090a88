"""The coordinator's pages about annotators."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from annotation.access import coordinator_view
from annotation.forms import RemoveForm
from annotation.models import Annotator, Audit
from annotation.services import annotators as services
from studyapp.accounts.views import current_user, full_url
from studyapp.common.pages import admin_page, refusals_as_messages
from studyapp.jobs.services import job_start
from studyapp.reading.views.shared import key_download


def show_links(request: HttpRequest, audit: Audit, annotators: list[Annotator]) -> HttpResponse:
    user = current_user(request)
    links = [(each, full_url(request, services.annotator_link(each, user=user))) for each in annotators]
    return admin_page(request, "annotation/links.html", "Personal links", audit=audit, links=links)


def send_emails(request: HttpRequest, audit: Audit, annotators: list[Annotator]) -> HttpResponse:
    site = full_url(request, "/").rstrip("/")
    params = {"audit": audit.pk, "annotators": [annotator.pk for annotator in annotators], "site": site}
    title = f"E-mail the annotators of {audit}"
    return redirect(job_start(kind="email_annotators", title=title, params=params, user=request.user))


@coordinator_view
def annotator_page(request: HttpRequest, audit: Audit, annotator_pk: int) -> HttpResponse:
    annotator = get_object_or_404(audit.annotators, pk=annotator_pk)
    action, user = request.POST.get("action"), current_user(request)
    remove = RemoveForm(request.POST if action == "remove" else None)
    with refusals_as_messages(request):
        if action == "link":
            return show_links(request, audit, [annotator])
        if action == "email" and settings.CAN_SEND_EMAIL:
            return send_emails(request, audit, [annotator])
        if action == "revoke":
            services.annotator_links_revoke(annotator, user=user)
            messages.success(request, "Their links no longer work.")
        elif action == "erase":
            services.annotator_erase(annotator, user=user)
            messages.success(request, "Their name and e-mail address are erased.")
        elif remove.is_valid():
            keep, reason = remove.cleaned_data["labels"] == "keep", remove.cleaned_data["reason"]
            services.annotator_withdraw(annotator, keep_labels=keep, reason=reason, user=user)
            messages.success(request, f"{annotator} has left. Anyone you invite starts from the first pair.")
            return redirect(audit)
    return admin_page(
        request,
        "annotation/annotator.html",
        f"Annotator {annotator}",
        audit=audit,
        annotator=annotator,
        link=annotator.participant.invitations.valid().order_by("expires_at").last(),
        remove=remove,
        can_email=settings.CAN_SEND_EMAIL,
    )


@require_POST
@coordinator_view
def key_file(request: HttpRequest, audit: Audit) -> HttpResponse:
    return key_download(request, audit, audit.annotators.all(), "annotator")
