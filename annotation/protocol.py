"""Everything that was fixed when an audit started. Its hash is the audit's fingerprint."""

from typing import Any

from annotation.models import Audit
from annotation.models.audits import SET_SIZE

SETTINGS = (
    *("public_title", "instructions", "only_shared", "pairs_per_set"),
    *("control_percent", "repeat_percent", "free_text_pairs", "seed"),
)
SET_FACTS = ("name", "model_name", "dataset_name", "modality", "generator", "target_name", "threshold")
ITEM_FACTS = {
    "set": "pair__pair_set__name",
    "number": "pair__number",
    "source": "pair__source",
    "sha256": "pair__sha256",
    "kind": "kind",
    "control_member": "control_member",
}


def protocol_of(audit: Audit) -> dict[str, Any]:
    """Each annotator's order and sides follow from the seed, the items and their pseudonym."""
    items = audit.items.values_list("size", *ITEM_FACTS.values())
    return {
        "question": f"Which looks more {audit.quality}?",
        "set_size": SET_SIZE,
        **{name: getattr(audit, name) for name in SETTINGS},
        "pair_sets": list(audit.pair_sets.order_by("pk").values(*SET_FACTS)),
        "items": [
            dict(zip(ITEM_FACTS, facts, strict=True)) | ({"size": size} if size else {})
            for size, *facts in items
        ],
    }
