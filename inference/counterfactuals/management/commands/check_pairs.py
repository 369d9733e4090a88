from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from annotation.models import PairSet
from inference.counterfactuals.services import pair_check_start
from inference.selectors import model_named
from studyapp.common.errors import Refusal


class Command(BaseCommand):
    help = "Score and check imported pairs with a registered model."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--pairs", required=True, metavar="NAME")
        parser.add_argument("--model", required=True)
        parser.add_argument("--modality", default="")
        parser.add_argument("--class", default="", dest="typed_class", metavar="CLASS")
        parser.add_argument("--threshold", type=float, help="default: the model's own, or else 0.5")

    def handle(self, *args: Any, pairs: str, **options: Any) -> None:
        if not (pair_set := PairSet.objects.filter(name__iexact=" ".join(pairs.split())).first()):
            names = ", ".join(f'"{one}"' for one in PairSet.objects.filter(is_imported=True)) or "none"
            raise Refusal(f'There are no pairs named "{pairs}". Imported so far: {names}.')
        job = pair_check_start(
            pair_set=pair_set,
            model=model_named(options["model"]),
            positive_class=options["typed_class"],
            modality=options["modality"],
            threshold=options["threshold"],
            here=True,
        )
        self.stdout.write(job.message)
