from celery import shared_task
from celery.worker import state

from studyapp.jobs.runner import job_execute


@shared_task(name="dermstudy.run_job")
def run_job(job_id: int) -> None:
    # Celery's signal handler sets this flag at once, but acts on it only between tasks.
    job_execute(job_id, should_stop=lambda: state.should_stop is not None)
