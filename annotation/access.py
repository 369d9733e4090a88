"""Who may open what. To anyone without a role, an audit does not exist."""

from functools import partial

from django.http import HttpRequest

from annotation.models import Annotator, Audit
from studyapp.accounts.access import held_by_link
from studyapp.reading.access import link_guard
from studyapp.studies.views.access import guard


def annotator_of(request: HttpRequest, key: str) -> Annotator | None:
    active = Annotator.objects.filter(has_left=False)
    return held_by_link(active, request, key).select_related("participant", "audit").first()


annotator_view = partial(link_guard, annotator_of)
member_view = partial(guard, Audit.objects.visible_to)
coordinator_view = partial(guard, Audit.objects.coordinated_by)
