"""A card as users give it: a published one by name, or a JSON file."""

import json
from typing import Any

from inference.engine.published_cards import PUBLISHED_CARDS
from studyapp.common.errors import Refusal

MAX_CARD_BYTES = 1_000_000


def published_card(name: str, threshold: float | None) -> dict[str, Any]:
    settings = with_threshold(PUBLISHED_CARDS[name][1], threshold)
    if "threshold" not in settings:
        raise Refusal(
            f"No threshold was published for {name}. State the probability from which it calls "
            f"{settings['positive_class']}, such as 0.5 (--threshold on the command line)."
        )
    return settings


def card_from_file(contents: bytes, threshold: float | None) -> dict[str, Any]:
    if len(contents) > MAX_CARD_BYTES:
        raise Refusal("A card file may hold 1 MB.")
    try:
        settings = json.loads(contents)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"The card file is not JSON: {error}.") from None
    if not isinstance(settings, dict):
        raise Refusal('The card file must hold one JSON object, as in {"library": "timm", ...}.')
    return with_threshold(settings, threshold)


def with_threshold(settings: dict[str, Any], threshold: float | None) -> dict[str, Any]:
    return settings if threshold is None else settings | {"threshold": threshold}
