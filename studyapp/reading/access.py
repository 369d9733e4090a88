from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from studyapp.accounts.access import held_by_link
from studyapp.accounts.views import link_needed
from studyapp.reading.models import Enrolment


def enrolment_of(request: HttpRequest, key: str) -> Enrolment | None:
    active = Enrolment.objects.filter(status=Enrolment.Status.ACTIVE)
    return held_by_link(active, request, key).select_related("participant", "study__dataset").first()


def reader_view(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Calls the view with the enrolment in place of the URL's key."""

    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest, key: str, **kwargs: Any) -> HttpResponse:
        enrolment = enrolment_of(request, key)
        return view(request, enrolment, **kwargs) if enrolment else link_needed(request)

    return guarded
