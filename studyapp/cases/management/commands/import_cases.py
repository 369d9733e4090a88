from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from studyapp.cases.layouts.columns import ROLES
from studyapp.cases.layouts.plan import Choices
from studyapp.cases.names import split_list
from studyapp.common.errors import Refusal
from studyapp.jobs.services import job_run_here


class Command(BaseCommand):
    help = "Import a folder or zip of images, with or without tables, as a data set."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("path", type=Path, metavar="PATH", help="a folder or zip")
        add("--name", required=True, metavar="DATASET", help="a name for the new data set")
        add(
            "--column", action="append", default=[], metavar="HEADING=ROLE", help=f"roles: {', '.join(ROLES)}"
        )
        add("--diagnoses", default="", metavar="A,B,C", help="refuse any other diagnosis")
        add(
            "--look-alikes",
            action="store_true",
            help="the audit's subset of ISIC 2019, Fitzpatrick17k or DDI",
        )
        add("--skip-missing", action="store_true", help="leave out rows whose image is missing")
        add("--credit", default="", help="who collected the images, and their licence")

    def handle(self, *, path: Path, name: str, column: list[str], credit: str, **options: Any) -> None:
        if malformed := [text for text in column if "=" not in text]:
            raise Refusal(f'--column needs HEADING=ROLE, such as "{malformed[0]}=diagnosis".')
        choices = Choices(
            roles={heading: role.strip().lower() for heading, _, role in (c.rpartition("=") for c in column)},
            diagnoses=split_list(options["diagnoses"]),
            look_alikes=options["look_alikes"],
            skip_missing=options["skip_missing"],
        )
        source = str(path.expanduser().resolve())
        params = {"path": source, "name": name, "credit": credit, "choices": asdict(choices)}
        self.stdout.write(job_run_here(kind="import_cases", title=f"Import {name}", params=params).message)
