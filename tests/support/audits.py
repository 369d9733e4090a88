"""Small pair sets and audits, made through the real services."""

import uuid

import numpy as np
from django.test import Client

from annotation.pairs.services import Findings, NewPair, pair_set_freeze
from annotation.services.annotators import annotator_link, annotators_enrol
from annotation.services.audits import audit_start
from annotation.services.labels import label_store, remaining_turns
from studyapp.reading.services.enrolment import Invitee

SHARES = {"Colour balance": 0.75, "Texture": 0.25}


def members(number, size=(64, 48)):
    """The malignant member is the redder, and the noisier: unpadded, its file would be the larger."""
    noise = np.random.default_rng(number).integers(0, 40, (size[1], size[0], 3))
    benign = np.broadcast_to(np.array([100, 120, number % 200]), noise.shape)
    return benign.astype(np.uint8), (benign + noise + [60, 0, 0]).astype(np.uint8)


def make_pairs(model="Secretnet", *, count=6, invalid=(), dataset=None, size=(64, 48), **options):
    cases = list(dataset.cases.order_by("pk")) if dataset else []

    def pairs():
        for index in range(count):
            benign, malignant = members(index, size)
            high = 0.4321 if index in invalid else 0.8765
            yield NewPair(
                case=cases[index] if cases else None,
                source="" if cases else f"source{index:03}",
                benign=benign,
                malignant=malignant,
                findings=Findings(benign_score=0.1234, malignant_score=high, shares=SHARES),
            )

    defaults = {
        "generator": "Hiddengen",
        "target_class": "melanoma",
        "threshold": 0.5,
        "dataset_name": "Archive",
    }
    return pair_set_freeze(pairs=pairs(), model_name=model, dataset=dataset, **defaults | options)


def make_audit(*pair_sets, user=None, **design):
    design = {"seed": 7, "control_percent": 0, "repeat_percent": 0} | design
    return audit_start(name="secretaudit", pair_sets=pair_sets or [make_pairs()], user=user, **design)


def enrol(audit, name="Ann Example", email=""):
    return annotators_enrol(audit, [Invitee(name, email)])[0]


def signed_in(annotator):
    client = Client()
    client.get(annotator_link(annotator, keep_earlier=True))
    return client


def label_next(annotator, count=None, *, say=lambda turn: ("malignant", {})):
    """`say` gives a verdict and {words: direction} for a turn, naming members where the page has sides."""
    done = []
    while len(done) != count and (turn := remaining_turns(annotator).first()):
        verdict, marked = say(turn)
        sides = {"malignant": turn.malignant_side, "benign": "B" if turn.malignant_side == "A" else "A"}
        directions = {member: f"{side.lower()}_more" for member, side in sides.items()}
        label_store(
            annotator,
            client_id=uuid.uuid4(),
            position=turn.position,
            milliseconds=5000,
            verdict=sides.get(verdict, verdict),
            marks=[{"words": words, "direction": directions.get(way, way)} for words, way in marked.items()],
        )
        done.append(turn)
    return done
