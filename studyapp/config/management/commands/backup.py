from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from studyapp.common.terminal import status_line
from studyapp.config.backup import backup_write


class Command(BaseCommand):
    help = "Save the whole installation as one zip. Readers can go on reading."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE.zip")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        with status_line() as report:
            backup_write(file.resolve(), report)
        self.stdout.write(f"Saved {file}. It holds names and images: keep it as safe as the server.")
