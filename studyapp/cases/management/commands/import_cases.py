from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from studyapp.cases.names import split_list
from studyapp.jobs.services import job_run_here


class Command(BaseCommand):
    help = "Import a folder or zip of images, with or without tables, as a data set."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, metavar="PATH", help="a folder or zip")
        parser.add_argument("--name", required=True, metavar="DATASET", help="a name for the new data set")
        parser.add_argument("--diagnoses", default="", metavar="A,B,C", help="refuse any other diagnosis")
        parser.add_argument(
            "--diagnosis-column",
            default="",
            metavar="HEADING",
            help='if it is not headed "diagnosis" or alike',
        )
        parser.add_argument("--credit", default="", help="who collected the images, and their licence")

    def handle(self, *, path: Path, name: str, diagnoses: str, **options: Any) -> None:
        params = {
            "path": str(path.expanduser().resolve()),
            "name": name,
            "diagnoses": split_list(diagnoses),
            "diagnosis_column": options["diagnosis_column"],
            "credit": options["credit"],
        }
        self.stdout.write(job_run_here(kind="import_cases", title=f"Import {name}", params=params).message)
