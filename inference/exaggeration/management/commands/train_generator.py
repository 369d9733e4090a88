from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from inference.engine.counterfactuals.exaggeration.recipes import RECIPES
from inference.exaggeration.selectors import generator_named
from inference.exaggeration.services import generator_training_start
from inference.selectors import model_named
from studyapp.cases.names import dataset_named


class Command(BaseCommand):
    help = "Train the published counterfactual generator against a model."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--model", required=True)
        parser.add_argument("--dataset", required=True)
        parser.add_argument("--name", required=True)
        parser.add_argument(
            "--class", default="", dest="positive_class", metavar="CLASS", help="default: melanoma"
        )
        parser.add_argument("--modality", default="", help="needed if the model takes several")
        parser.add_argument("--recipe", choices=RECIPES, default="published", help="reduced needs no GPU")
        parser.add_argument("--steps", type=int, metavar="N", help="instead of the recipe's own length")
        parser.add_argument("--seed", type=int, default=0)

    def handle(self, *args: Any, **options: Any) -> None:
        job = generator_training_start(
            model=model_named(options["model"]),
            dataset=dataset_named(options["dataset"]),
            here=True,
            **{
                key: options[key] for key in ("name", "positive_class", "modality", "recipe", "steps", "seed")
            },
        )
        self.stdout.write(f"{job.message}\nIts sample sheets are in {generator_named(options['name']).path}.")
