"""View decorators that turn the URL's id into the study. To anyone without the role it does not exist."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from django.contrib.admin.views.decorators import staff_member_required
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import never_cache

from studyapp.studies.models import Study

View = Callable[..., HttpResponse]


def guard(allowed: Callable[[Any], QuerySet], view: View) -> View:
    """`allowed` gives the rows that a user may open."""

    @never_cache
    @staff_member_required
    @wraps(view)
    def guarded(request: HttpRequest, pk: int, **kwargs: Any) -> HttpResponse:
        return view(request, get_object_or_404(allowed(request.user), pk=pk), **kwargs)

    return guarded


member_view = partial(guard, Study.objects.select_related("dataset").visible_to)
coordinator_view = partial(guard, Study.objects.select_related("dataset").coordinated_by)
