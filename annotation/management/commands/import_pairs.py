from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from annotation.pairs.layouts import SET_COLUMNS
from studyapp.jobs.services import job_run_here


class Command(BaseCommand):
    help = "Import a folder or zip of counterfactual pairs that were made elsewhere."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("path", type=Path, metavar="PATH", help="a folder or zip")
        add("--name", required=True, help="a name for the new set of pairs")
        add("--model", dest="model_name", metavar="NAME", help="the classifier that they were made for")
        add("--dataset", dest="dataset_name", metavar="NAME", help="where their source images come from")
        add("--class", dest="target_class", metavar="NAME", help="what they run towards; default: malignant")
        add("--threshold", type=float, help="the model's, if the table has scores")
        add("--generator", metavar="NAME", help="how they were made")

    def handle(self, *, path: Path, name: str, **options: Any) -> None:
        params = {"path": str(path.expanduser().resolve()), "name": name}
        params |= {fact: options[fact] for fact in SET_COLUMNS if fact in options}
        self.stdout.write(job_run_here(kind="import_pairs", title=f"Import {name}", params=params).message)
