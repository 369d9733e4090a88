"""The job that scores a sample of images under the six probes."""

import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import PIL.Image
from django.db import transaction

from inference.availability import engine_errors
from inference.engine.checkpoints import fill_array
from inference.engine.framing import frame
from inference.engine.probes.catalogue import COLUMNS, PROBES, columns_of, hue_of
from inference.engine.probes.scoring import probe_images, recoloured, tints, uncleaned
from inference.engine.progress import Progress
from inference.images import load_pixels
from inference.jobs.modalities import modalities_in_turn
from inference.jobs.storing import checkpoint_folder, still_there
from inference.models import Model
from inference.probes.models import Example, ProbeRun
from inference.probes.selectors import sampled_images
from inference.selectors import cases_learned_from, classes_in
from studyapp.cases.models import Dataset, Image
from studyapp.jobs.registry import Outcome
from studyapp.jobs.runner import JobContext

EXAMPLES = 3
TILE_WIDTH = 160


def run_probes(context: JobContext, *, model_id: int, dataset_id: int, modality: str, limit: int) -> Outcome:
    model, dataset = still_there(Model, model_id), still_there(Dataset, dataset_id)
    classes = classes_in(model, dataset)
    seen, all_tints = cases_learned_from(model, dataset), {p.key: tints(p) for p in PROBES if p.is_cast}
    runs, shown = [], []
    turns = modalities_in_turn(
        model, dataset, modality, context.progress, lambda code: sampled_images(dataset, code, limit)
    )
    for _, code, part, images, progress in turns:
        run = ProbeRun(
            part=part,
            dataset=dataset,
            modality=code,
            classes=classes,
            cases=[[image.case.key, image.case.patient] for image in images],
            trained_on=sum(image.case_id in seen for image in images),
            tints=all_tints,
        )
        with engine_errors():
            run.probabilities = _scores(context, run, images, progress).astype("<f4").tobytes()
        runs.append(run)
        shown += [(run, image, row) for row, image in enumerate(images[:EXAMPLES])]
    with transaction.atomic():
        still_there(Model, model_id)
        still_there(Dataset, dataset_id)
        for run in runs:
            run.save()
        # A case may have been erased meanwhile. The lock holds off another erasure until these are saved.
        left = set(Image.objects.select_for_update().filter(pk__in=[image.pk for _, image, _ in shown]))
        Example.objects.bulk_create(_example(run, image, row) for run, image, row in shown if image in left)
    lines = [f"Tested {run}: {len(run.cases):,} images." for run in runs]
    return Outcome("\n".join(lines), runs[0].get_absolute_url(), "See the plots")


def _scores(context: JobContext, run: ProbeRun, images: list[Image], progress: Progress) -> np.ndarray:
    classifier = run.part.load(gradients=False)

    def rows_from(start: int) -> Iterator[np.ndarray]:
        first, skipped = divmod(start, COLUMNS)
        return islice(
            chain.from_iterable(probe_images(classifier, images[first:], load_pixels)), skipped, None
        )

    rows = len(images) * COLUMNS
    return fill_array(
        checkpoint_folder(context, [run.modality, *(image.pk for image in images)]) / "probabilities.npy",
        (rows, len(run.classes)),
        np.float32,
        rows_from,
        lambda done: progress(done / rows, f"image {done // COLUMNS:,} of {len(images):,}"),
    )


def _example(run: ProbeRun, image: Image, row: int) -> Example:
    """Nine tiles a probe: the original among eight brightnesses, or before eight casts from red onwards."""
    card = run.part.card
    shape = image.height / image.width if card.crop == "squash" else card.height / card.width
    height = round(TILE_WIDTH * np.clip(shape, 0.5, 1.5))
    small = replace(uncleaned(card), width=TILE_WIDTH, height=height, views=1, interpolation="bicubic")
    pixels = frame(small, load_pixels(image, 2 * TILE_WIDTH)).pixels
    rows, columns = [], []
    for probe in PROBES:
        places = list(range(0, len(probe.steps), 2))
        if probe.is_cast:
            places = np.argsort([hue_of(tint) for tint in run.tints[probe.key]])[::4].tolist()
        tiles = recoloured(pixels, probe, [probe.steps[place] for place in places])
        rows.append(np.hstack([pixels] * probe.is_cast + tiles))
        columns.append([0] * probe.is_cast + [columns_of(probe).start + place for place in places])
    file = io.BytesIO()
    PIL.Image.fromarray(np.vstack(rows)).save(file, "JPEG", quality=95, subsampling=0)
    return Example(run=run, image=image, row=row, columns=columns, tiles=file.getvalue())
