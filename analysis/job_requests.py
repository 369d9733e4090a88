"""Asks a worker for results. The jobs themselves are in `jobs`, which loads pandas."""

from dataclasses import asdict
from typing import Any

from analysis.editions import code_version
from analysis.sources import Source
from analysis.stats.report.options import Options
from studyapp.jobs.models import Job
from studyapp.jobs.services import job_start

TITLES = {"analyse": "Analyse", "archive": "Make the archive of"}


def job_request(
    kind: str, source: Source, options: Options, *, url: str, user: Any, join_running: bool = True
) -> Job:
    """Asking twice starts one job. After a change, one that is running already has read the old data."""
    params = {"kind": source.kind, "pk": str(source.pk), "options": asdict(options), "url": url}
    params["code"] = code_version()
    states = [Job.State.WAITING, *[Job.State.RUNNING] * join_running]
    active = Job.objects.filter(kind=kind, started_by=user, state__in=states)
    job = next((job for job in active if job.params == params), None)
    return job or job_start(kind=kind, title=f"{TITLES[kind]} {source.title}", params=params, user=user)
