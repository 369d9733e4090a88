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


def _guard(allowed: Callable[[Any], QuerySet[Study]], view: View) -> View:
    @never_cache
    @staff_member_required
    @wraps(view)
    def guarded(request: HttpRequest, pk: int, **kwargs: Any) -> HttpResponse:
        return view(
            request, get_object_or_404(allowed(request.user).select_related("dataset"), pk=pk), **kwargs
        )

    return guarded


member_view = partial(_guard, Study.objects.visible_to)
coordinator_view = partial(_guard, Study.objects.coordinated_by)
