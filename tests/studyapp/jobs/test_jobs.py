import time
from datetime import timedelta

import pytest
from django.utils import timezone

from studyapp.common.errors import Refusal
from studyapp.jobs import registry
from studyapp.jobs.models import Job
from studyapp.jobs.runner import job_execute
from studyapp.jobs.services import job_cancel, job_resume, job_run_here, job_start, jobs_resend_stale

pytestmark = pytest.mark.django_db(transaction=True)
LONG_AGO = timezone.now() - timedelta(minutes=5)


@pytest.fixture
def handle(monkeypatch):
    """Registers a function as the job kind "test"."""

    def register(handler):
        monkeypatch.setattr(registry, "test_handler", handler, raising=False)
        monkeypatch.setitem(
            registry.kinds, "test", registry.JobKind("studyapp.jobs.registry.test_handler", "quick")
        )

    return register


def start(**params):
    return Job.objects.get(pk=job_start(kind="test", title="Test", params=params).pk)


def test_a_message_that_arrives_twice_runs_the_job_once(handle):
    calls = []
    handle(lambda context, word: calls.append(word) or registry.Outcome("Finished", "/next/"))
    job = start(word="hello")
    job_execute(job.pk)
    assert (calls, job.state, job.message, job.result_url) == (["hello"], "done", "Finished", "/next/")
    assert not job.scratch.exists()


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (Refusal("Bad table", ["Row 2"]), "Bad table\n- Row 2"),
        (OSError(28, "No space left"), "No space left"),
        (KeyError("x"), "went wrong"),
    ],
)
def test_a_failure_says_why(handle, error, message):
    def fail(context):
        raise error

    handle(fail)
    with pytest.raises(Refusal, match=message):
        job_run_here(kind="test", title="Test", params={})
    assert Job.objects.get().state == "failed"


def test_a_cancelled_job_resumes_from_its_checkpoint(handle):
    def work(context):
        checkpoint = context.scratch / "half"
        if checkpoint.exists():
            return registry.Outcome("Resumed")
        checkpoint.touch()
        job_cancel(context.job)
        for _ in range(1000):
            context.progress(0.5, "Working")
            time.sleep(0.02)

    handle(work)
    job = start()
    assert job.state == "cancelled"
    job_resume(job)
    assert Job.objects.get().message == "Resumed"


def test_shutdown_puts_the_job_back_in_the_queue(handle):
    handle(lambda context: context.progress(0.1))
    job = Job.objects.create(kind="test")
    job_execute(job.pk, should_stop=lambda: True)
    assert Job.objects.get().state == "waiting"


@pytest.mark.parametrize(
    ("row", "outcome"),
    [
        ({"state": "running", "heartbeat_at": LONG_AGO}, "done"),
        ({"state": "waiting", "heartbeat_at": LONG_AGO}, "done"),
        ({"state": "running", "heartbeat_at": LONG_AGO, "crashes": 2}, "failed"),
        ({"state": "running", "heartbeat_at": LONG_AGO, "cancel_requested": True}, "cancelled"),
        ({"state": "running"}, "running"),
    ],
)
def test_a_killed_worker_or_lost_message_is_noticed(handle, row, outcome):
    handle(lambda context: registry.Outcome("Finished"))
    Job.objects.create(kind="test", **row)
    jobs_resend_stale()
    assert Job.objects.get().state == outcome


def test_a_worker_thought_dead_cannot_overwrite_its_successor(handle):
    def superseded(context):
        Job.objects.update(attempt=2, message="The successor is at work")
        return registry.Outcome("Stale")

    handle(superseded)
    assert start().message == "The successor is at work"
