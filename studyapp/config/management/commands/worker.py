import warnings
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from studyapp.jobs.registry import QUEUES


class Command(BaseCommand):
    help = "Run one worker for background jobs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--queue", choices=QUEUES, help="default: both")

    def handle(self, *args: Any, queue: str | None, **options: Any) -> None:
        from studyapp.config.celery import app

        # A container runs as root, and Celery's warning is about pickled messages, which we never accept.
        warnings.filterwarnings("ignore", message="You're running the worker with superuser")
        # Solo, because CUDA does not survive a fork.
        flags = ["--pool=solo", "--without-gossip", "--without-mingle", "--without-heartbeat"]
        app.worker_main(["--quiet", "worker", *flags, "--queues", queue or ",".join(QUEUES)])
