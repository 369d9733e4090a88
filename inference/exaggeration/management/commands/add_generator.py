from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from inference.exaggeration.services import generator_add_start
from inference.selectors import model_named


class Command(BaseCommand):
    help = "Add a counterfactual generator that was trained elsewhere."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="the authors' checkpoint, or a generator's weights")
        parser.add_argument("--model", required=True, help="the classifier that it was trained against")
        parser.add_argument("--name", required=True)
        parser.add_argument(
            "--class", default="", dest="positive_class", metavar="CLASS", help="default: melanoma"
        )
        parser.add_argument("--modality", default="", help="needed if the model takes several")
        parser.add_argument(
            "--batch-statistics",
            action="store_true",
            help="normalise each batch of four by its own statistics, as the authors' scripts do",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        job = generator_add_start(
            model=model_named(options["model"]),
            here=True,
            **{
                key: options[key]
                for key in ("name", "file", "positive_class", "modality", "batch_statistics")
            },
        )
        self.stdout.write(job.message)
