"""What a line in the audit trail does to stored results."""

import shutil
from typing import Any

from analysis.job_requests import job_request
from analysis.sources import AuditSource, StudySource, reports_root
from analysis.stats.report.options import Options
from annotation.models import Audit
from studyapp.accounts.models import AuditEvent
from studyapp.studies.models import Study

KINDS = {
    "studies.study": ["study"],
    "annotation.audit": ["audit"],
    "cases.dataset": ["dataset", "predictions"],
}


def renew_results(instance: AuditEvent, **_: Any) -> None:
    """A reader who withdraws may have their answers deleted, so no stored result may outlive an event.

    Once the work is closed, a worker makes its results ahead, so that nobody waits for them.
    """
    model, _colon, pk = instance.subject.partition(":")
    for kind in KINDS.get(model, []):
        shutil.rmtree(reports_root() / f"{kind}-{pk}", ignore_errors=True)
    if instance.actor and (source := _closed(model, pk, instance.actor)) and source.answer_count:
        job_request("analyse", source, Options(), url=source.url, user=instance.actor, join_running=False)


def _closed(model: str, pk: str, user: Any) -> StudySource | AuditSource | None:
    if model == "studies.study":
        study = Study.objects.visible_to(user).filter(pk=pk, state=Study.State.CLOSED).first()
        return StudySource(study) if study else None
    if model == "annotation.audit":
        audit = Audit.objects.visible_to(user).filter(pk=pk, state=Audit.State.CLOSED).first()
        return AuditSource(audit) if audit else None
    return None
