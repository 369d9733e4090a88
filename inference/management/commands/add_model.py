from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from inference.cards import MAX_CARD_BYTES, card_from_file, published_card
from inference.engine.published_cards import PUBLISHED_CARDS
from inference.services import model_add_start
from studyapp.cases.names import dataset_named
from studyapp.common.errors import Refusal


class Command(BaseCommand):
    help = "Register a model from elsewhere: safetensors, state dicts or ONNX."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        parser.add_argument("--name", required=True)
        parser.add_argument("--card", required=True, help=f"a JSON file, or {', '.join(PUBLISHED_CARDS)}")
        parser.add_argument("--threshold", type=float, help="in place of the card's")
        parser.add_argument("--modality", default="", help="the images that it takes, such as dermoscopic")
        link = parser.add_mutually_exclusive_group()
        link.add_argument("--dataset", help="let this data set's people use the model")
        link.add_argument(
            "--trained-on", metavar="DATASET", help="the same, and keep its cases out of studies"
        )

    def handle(self, *args: Any, card: str, threshold: float | None, **options: Any) -> None:
        if card.lower() in PUBLISHED_CARDS:
            settings = published_card(card.lower(), threshold)
        elif Path(card).is_file():
            with Path(card).open("rb") as file:
                settings = card_from_file(file.read(MAX_CARD_BYTES + 1), threshold)
        else:
            raise Refusal(f"{card} is neither a file nor a published card ({', '.join(PUBLISHED_CARDS)}).")
        dataset = options["dataset"] or options["trained_on"]
        job = model_add_start(
            name=options["name"],
            card=settings,
            files=options["files"],
            modality=options["modality"],
            dataset=dataset_named(dataset) if dataset else None,
            trained_on_dataset=bool(options["trained_on"]),
            here=True,
        )
        self.stdout.write(job.message)
