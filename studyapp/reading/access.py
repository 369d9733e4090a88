from collections.abc import Callable
from copy import copy
from functools import partial, wraps
from typing import Any

from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from studyapp.accounts.access import held_by_link
from studyapp.accounts.views import link_needed
from studyapp.reading.frozen import kept_once_launched
from studyapp.reading.models import Enrolment
from studyapp.studies.models import Study

View = Callable[..., HttpResponse]
_ACTIVE = (
    Enrolment.objects.filter(status=Enrolment.Status.ACTIVE)
    .select_related("participant")
    .annotate(study_state=F("study__state"), launched_at=F("study__launched_at"))
    .order_by()
)


@kept_once_launched
def _as_launched(study: Study) -> Study:
    return Study.objects.select_related("dataset").get(pk=study.pk)


def enrolment_of(request: HttpRequest, key: str) -> Enrolment | None:
    """Its study has today's state, and is otherwise as this process first saw it after launch."""
    enrolment = next(iter(held_by_link(_ACTIVE, request, key)), None)
    if enrolment:
        enrolment.study = copy(_as_launched(Study(pk=enrolment.study_id, launched_at=enrolment.launched_at)))
        enrolment.study.state = enrolment.study_state
    return enrolment


def link_guard(find: Callable[[HttpRequest, str], Any], view: View) -> View:
    """Calls the view with the reader or annotator in place of the URL's key."""

    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest, key: str, **kwargs: Any) -> HttpResponse:
        person = find(request, key)
        return view(request, person, **kwargs) if person else link_needed(request)

    return guarded


reader_view = partial(link_guard, enrolment_of)
