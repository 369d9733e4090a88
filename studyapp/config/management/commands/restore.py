from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from studyapp.common.terminal import status_line
from studyapp.config.backup import backup_restore


class Command(BaseCommand):
    help = "Fill an empty installation from a backup."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE.zip")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        with status_line() as report:
            backup_restore(file.resolve(), report)
        self.stdout.write(f"Restored {file}. Personal links and passwords work as before.")
