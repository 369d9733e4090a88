import shutil

from django.conf import settings
from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from studyapp.jobs.models import Job

LOW_DISK_BYTES = 200 * 2**20


@never_cache
def health(request: HttpRequest) -> JsonResponse:
    """For a monitor: 200 while answers can be stored, else 503."""
    checks = {"database": True, "disk": shutil.disk_usage(settings.HOME).free > LOW_DISK_BYTES}
    try:
        Job.objects.exists()
    except DatabaseError:
        checks["database"] = False
    return JsonResponse(checks, status=200 if all(checks.values()) else 503)
