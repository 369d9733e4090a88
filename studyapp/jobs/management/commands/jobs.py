from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from studyapp.common.errors import Refusal
from studyapp.jobs.models import Job
from studyapp.jobs.services import job_cancel, job_resume


class Command(BaseCommand):
    help = "List recent jobs, or cancel or resume one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        action = parser.add_mutually_exclusive_group()
        action.add_argument("--cancel", type=int, metavar="NUMBER")
        action.add_argument("--resume", type=int, metavar="NUMBER", help="go on from its last checkpoint")

    def handle(self, *args: Any, cancel: int | None, resume: int | None, **options: Any) -> None:
        if cancel is None and resume is None:
            for row in Job.objects.all()[:30]:
                self.stdout.write(f"{row.pk:>5}  {row.state:<10}{row.progress:>5.0%}  {row.title}")
            return
        job = Job.objects.filter(pk=cancel or resume or 0).first()
        if job is None:
            raise Refusal(f"There is no job {cancel or resume or 0}. `dermstudy jobs` lists them.")
        if cancel:
            job_cancel(job)
        else:
            job_resume(job, here=True)
            self.stdout.write(job.message)
