from argparse import ArgumentParser, ArgumentTypeError
from dataclasses import fields
from typing import Any

from django.core.management import BaseCommand

from inference.engine.training.recipes import RECIPES
from inference.options import STEPS, TrainingOptions
from inference.services import training_start
from studyapp.cases.names import dataset_named, split_list


def share_or_number(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") and float(text[:-1]) < 100 else float(text)
    except ValueError:
        raise ArgumentTypeError("give a share such as 0.2 or 20%, or a number such as 10") from None


class Command(BaseCommand):
    help = "Train and register a classifier."

    def add_arguments(self, parser: ArgumentParser) -> None:
        listed: dict[str, Any] = {"type": split_list, "action": "extend", "metavar": "A,B"}
        parser.add_argument("--dataset", required=True)
        parser.add_argument("--name", required=True, help="of the new model")
        recipes = "; ".join(f"{name} = {recipe.title}" for name, recipe in RECIPES.items())
        parser.add_argument("--recipe", choices=RECIPES, help=recipes)
        parser.add_argument("--classes", **listed, help="default: all that are large enough to split")
        parser.add_argument(
            "--positive", dest="positive_class", metavar="CLASS", help="tell this class from the rest, pooled"
        )
        parser.add_argument("--modalities", **listed, help="default: all")
        parser.add_argument(
            "--hold-out",
            type=share_or_number,
            help="a share of each class (0.3) or a number of its patients (15); "
            "default: a fifth, raised to 10 patients or a third of a small class",
        )
        parser.add_argument("--seed", type=int, help="default: 0")
        parser.add_argument("--networks", **listed, help="timm names, alexnet or vgg16; the best is kept")
        parser.add_argument("--size", type=int, help="the side in pixels of the network's input")
        parser.add_argument("--epochs", type=int)
        parser.add_argument("--learning-rate", type=float)
        parser.add_argument("--hair-removal", choices=STEPS)
        parser.add_argument("--segmentation", choices=STEPS)

    def handle(self, *args: Any, dataset: str, name: str, **given: Any) -> None:
        stated = {f.name: given[f.name] for f in fields(TrainingOptions) if given.get(f.name) is not None}
        options = TrainingOptions(**stated)
        job = training_start(dataset=dataset_named(dataset), name=name, options=options, here=True)
        self.stdout.write(job.message)
        self.stdout.write(f'Next: dermstudy predict --model "{name}" --dataset "{dataset}"')
