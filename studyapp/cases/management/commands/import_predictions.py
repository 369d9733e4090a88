from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from studyapp.cases.names import dataset_named
from studyapp.cases.vendor_table import prediction_set_import


class Command(BaseCommand):
    help = "Freeze a vendor's table of class probabilities as an aid."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "file", type=Path, metavar="FILE", help='CSV or XLSX: "case" and a column per class'
        )
        parser.add_argument("--dataset", required=True)
        parser.add_argument("--name", required=True, metavar="AID", help="readers never see it")

    def handle(self, *, file: Path, dataset: str, name: str, **options: Any) -> None:
        found = dataset_named(dataset)
        aid = prediction_set_import(dataset=found, name=name, source=file)
        self.stdout.write(
            f'Froze "{aid}" on {aid.predictions.count():,} of the {found.cases.count():,} cases, '
            f"for {', '.join(aid.class_names.values())}."
        )
