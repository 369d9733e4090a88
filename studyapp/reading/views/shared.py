"""What the pages of readers and annotators, and their coordinators' pages about them, have in common."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from analysis.stats.writers.delimited import csv_chunks
from studyapp.accounts.access import LINK_COOKIE
from studyapp.accounts.services import audit_record
from studyapp.accounts.views import current_user
from studyapp.common.errors import Refusal
from studyapp.reading.forms import LeaveForm
from studyapp.reading.services.enrolment import Invitee

OWN_REQUEST = "their own request, on their page"


def leave_page(
    request: HttpRequest, person: Any, *, withdraw: Callable[[bool], None], erase: Callable[..., None]
) -> HttpResponse:
    """`withdraw` is told whether their answers may be kept."""
    form = LeaveForm(request.POST or None, label_suffix="")
    if not form.is_valid():
        return render(request, "reading/leave.html", {"form": form, "back": person.get_absolute_url()})
    keep = form.cleaned_data["answers"] == "keep"
    with transaction.atomic():
        withdraw(keep)
        if form.cleaned_data["erase"]:
            erase(person, user=None)
    return render(request, "reading/left.html", {"kept": keep, "erased": form.cleaned_data["erase"]})


@require_POST
def sign_out(request: HttpRequest, person: Any) -> HttpResponse:
    response = render(request, "reading/signed_out.html")
    response.delete_cookie(LINK_COOKIE, path=person.get_absolute_url())
    return response


def previewed_position(request: HttpRequest) -> int:
    """A preview's server remembers nothing, so it goes on from the position that the browser names."""
    try:
        return int(json.loads(request.body)["position"]) if request.body else 0
    except (ValueError, KeyError, TypeError) as error:
        raise Http404 from error


def goes_by_email(request: HttpRequest, invitees: Sequence[Invitee]) -> bool:
    """Whether the coordinator chose e-mail over links to copy. Everyone must then have an address."""
    by_email = "email" in request.POST and settings.CAN_SEND_EMAIL
    if by_email and (unreachable := [person.name for person in invitees if not person.email]):
        raise Refusal("No one was invited.", [f"{name} has no e-mail address." for name in unreachable])
    return by_email


def key_download(request: HttpRequest, work: Model, people: QuerySet, role: str) -> HttpResponse:
    """The one download that names people (rule 7)."""
    audit_record(work, current_user(request), "Downloaded the key from pseudonyms to names.")
    rows = people.values_list("pseudonym", "participant__name", "participant__email")
    headers = {"Content-Disposition": f'attachment; filename="{role}-key.csv"'}
    chunks = csv_chunks([(role, "name", "email"), *rows])
    return HttpResponse(chunks, "text/csv; charset=utf-8", headers=headers)
