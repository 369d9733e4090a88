from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from studyapp.accounts.access import held_by_link
from studyapp.accounts.views import link_needed
from studyapp.reading.models import Enrolment

View = Callable[..., HttpResponse]


def enrolment_of(request: HttpRequest, key: str) -> Enrolment | None:
    active = Enrolment.objects.filter(status=Enrolment.Status.ACTIVE)
    return held_by_link(active, request, key).select_related("participant", "study__dataset").first()


def link_guard(find: Callable[[HttpRequest, str], Any], view: View) -> View:
    """Calls the view with the reader or annotator in place of the URL's key."""

    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest, key: str, **kwargs: Any) -> HttpResponse:
        person = find(request, key)
        return view(request, person, **kwargs) if person else link_needed(request)

    return guarded


reader_view = partial(link_guard, enrolment_of)
