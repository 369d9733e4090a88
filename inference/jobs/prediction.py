"""The job that freezes a model's probabilities on a data set: an aid for each modality, and their vote."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import F, QuerySet
from django.urls import reverse

from inference.availability import engine_errors
from inference.engine.checkpoints import fill_array
from inference.engine.predict import predict
from inference.engine.progress import Progress, part_of
from inference.engine.voting import soft_vote
from inference.images import load_pixels
from inference.jobs.storing import checkpoint_folder, still_there
from inference.models import FrozenOutput, Model, Part
from inference.options import OTHER
from inference.selectors import classes_in, frozen_by, parts_for
from studyapp.cases.aids import prediction_set_freeze
from studyapp.cases.models import Dataset, Image
from studyapp.cases.names import checked_name
from studyapp.common.errors import Refusal
from studyapp.jobs.registry import Outcome
from studyapp.jobs.runner import JobContext

LARGE_PIXELS = 2_000_000
IMAGES_AT_ONCE = 256
ByCase = dict[int, Any]


def freeze_predictions(
    context: JobContext,
    *,
    model_id: int,
    dataset_id: int,
    modality: str,
    exact: bool,
    different_patients: bool,
) -> Outcome:
    model, dataset = still_there(Model, model_id), still_there(Dataset, dataset_id)
    parts = parts_for(model, dataset, modality)
    names = {(code,): f"{model} ({dataset.modality_names[code][:100]})" for code in parts}
    wanted: dict[tuple[str, ...], str] = {**names}
    if len(parts) > 1:
        wanted[tuple(parts)] = f"{model} (soft vote)"
    new = {seen: name for seen, name in wanted.items() if not frozen_by(model, dataset, list(seen))}
    for name in new.values():
        checked_name(name, taken=dataset.predictionsets.all(), kind="an aid")

    results: dict[tuple[str, ...], ByCase] = {}
    for number, (code, part) in enumerate(parts.items()):
        if kept := frozen_by(model, dataset, [code]):
            results[code,] = dict(kept.predictions.values_list("case", "probabilities"))
            continue
        label = f"{dataset.modality_names[code]}: "
        progress = part_of(context.progress, number / len(parts), (number + 1) / len(parts), label)
        with engine_errors():
            results[code,] = _run_part(context, part, dataset, code, exact, progress)
    if len(parts) > 1:
        results[tuple(parts)] = _vote(model, list(parts.values()), list(results.values()))

    context.progress(1, "Freezing")
    classes, card = classes_in(model, dataset), next(iter(parts.values())).card
    has_threshold = card.threshold is not None
    patients = [] if different_patients else model.trained_on_patients
    with transaction.atomic():
        for seen, name in new.items():
            aid = prediction_set_freeze(
                dataset=dataset,
                name=name,
                classes=classes,
                probabilities=results[seen],
                modalities=seen,
                positive_class=classes[model.classes.index(card.positive_class)] if has_threshold else "",
                threshold=card.threshold,
                trained_on_images=model.trained_on_images,
                trained_on_patients=patients,
                user=context.user,
            )
            FrozenOutput.objects.create(model=model, prediction_set=aid)
    lines = [
        f'Froze "{name}" on {len(results[seen]):,} cases.' if seen in new else f'"{name}" was frozen already.'
        for seen, name in wanted.items()
    ]
    if new:
        lines += _cautions(model, dataset, classes, patients)
    return Outcome(
        "\n".join(lines), reverse("analysis:predictions", args=[dataset.pk]), "See how well it does"
    )


def _run_part(
    context: JobContext, part: Part, dataset: Dataset, modality: str, exact: bool, progress: Progress
) -> ByCase:
    images = Image.objects.filter(case__dataset=dataset, modality=modality, rank=0).order_by("pk")
    listed = list(images.values_list("pk", "case"))
    if not listed:
        raise Refusal(f"{dataset} has no {modality} image left.")
    # A brought model should match its makers' own figures, unless large photographs make that slow.
    has_large = images.alias(pixels=F("width") * F("height")).filter(pixels__gt=LARGE_PIXELS).exists()
    exact = exact or not (part.model.training or has_large)
    progress(0, "loading the model")
    classifier = part.load(gradients=False)
    probabilities = fill_array(
        checkpoint_folder(context, listed) / "probabilities.npy",
        (len(listed), len(classifier.card.classes)),
        np.float32,
        lambda start: predict(classifier, _in_chunks(images, listed[start:]), load_pixels, exact=exact),
        lambda done: progress(done / len(listed), f"image {done:,} of {len(listed):,}"),
    )
    return {case: row for (_, case), row in zip(listed, np.array(probabilities), strict=True)}


def _in_chunks(images: QuerySet[Image], listed: list[tuple[int, int]]) -> Iterator[Image]:
    """No query stays open between chunks, and an image deleted meanwhile cannot shift the rows."""
    for start in range(0, len(listed), IMAGES_AT_ONCE):
        wanted = [pk for pk, _ in listed[start : start + IMAGES_AT_ONCE]]
        found = images.in_bulk(wanted)
        if len(found) < len(wanted):
            raise Refusal("Images were deleted from the data set while this job ran. Try again.")
        yield from (found[pk] for pk in wanted)


def _vote(model: Model, parts: list[Part], results: list[ByCase]) -> ByCase:
    cases, missing = sorted(set().union(*results)), np.full(len(model.classes), np.nan)
    stacked = np.array([[rows.get(case, missing) for case in cases] for rows in results])
    vote = soft_vote(stacked, [part.vote_weight for part in parts], model.vote_temperature)
    return dict(zip(cases, vote, strict=True))


def _cautions(model: Model, dataset: Dataset, classes: list[str], patients: list[str]) -> list[str]:
    lines = []
    if foreign := [code for code in classes if code not in dataset.class_names and code != OTHER]:
        lines.append(f"The data set has no class like the model's {', '.join(foreign)}.")
    if not model.trained_on_images:
        return [
            *lines,
            "What this model learned from is not known, so ask its makers whether it saw these cases.",
        ]
    hashes, people = set(model.trained_on_images), set(patients)
    rows = Image.objects.filter(case__dataset=dataset).values_list("case", "sha256", "case__patient")
    seen = {case for case, sha256, patient in rows if sha256 in hashes or patient in people}
    if seen:
        lines.append(
            f"{len(seen):,} cases share an image or a patient id with its training data; studies use the "
            f"other {dataset.cases.count() - len(seen):,}."
        )
    return lines
