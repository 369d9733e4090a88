"""The job that makes and checks pairs, with any generator. It resumes from the pairs in its folder."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import PIL.Image
from django.urls import reverse

from annotation.models import PairSet
from annotation.pairs.pictures import LOSSLESS_PIXELS
from annotation.pairs.services import Findings, NewPair, pair_set_freeze
from inference.availability import engine_errors
from inference.counterfactuals.jobs import judging
from inference.counterfactuals.selectors import images_in_order
from inference.engine.counterfactuals.checks import ColourRange
from inference.engine.counterfactuals.edits.generator import ConstrainedEdits
from inference.engine.counterfactuals.interface import Counterfactual, Generator, Target
from inference.engine.errors import EngineError
from inference.engine.progress import Progress
from inference.exaggeration.models import TrainedGenerator
from inference.images import load_pixels
from inference.jobs.modalities import modalities_in_turn
from inference.jobs.storing import still_there
from inference.models import Model, Part
from inference.selectors import cases_learned_from, code_of
from studyapp.cases.models import Dataset, Image
from studyapp.cases.pixels import load_image
from studyapp.cases.renditions import as_jpeg
from studyapp.common.errors import Refusal
from studyapp.jobs.registry import Outcome
from studyapp.jobs.runner import JobContext

PIXELS_AT_ONCE = 50_000_000
DAMAGED = "The stored copy of its image is missing or damaged."


def make_pairs(
    context: JobContext,
    *,
    model_id: int,
    dataset_id: int,
    own_class: str,
    limit: int,
    modality: str,
    threshold: float | None,
    generator_id: int | None,
) -> Outcome:
    model, dataset = still_there(Model, model_id), still_there(Dataset, dataset_id)
    trained = still_there(TrainedGenerator, generator_id) if generator_id else None
    sets = []
    turns = modalities_in_turn(
        model, dataset, modality, context.progress, lambda code: images_in_order(model, dataset, code)[:limit]
    )
    for number, code, part, images, progress in turns:
        marker = context.scratch / f"set-{number}"
        pair_set = PairSet.objects.filter(pk=marker.read_text()).first() if marker.exists() else None
        if not pair_set:
            with engine_errors():
                target = judging.target_of(part, own_class, threshold, gradients=not trained)
                maker = _Maker(context, part, dataset, code, target, images, progress)
                pair_set = maker.freeze(maker.generate(trained))
            marker.write_text(str(pair_set.pk))
        sets.append(pair_set)
    url = sets[0].get_absolute_url() if len(sets) == 1 else reverse("annotation:audits")
    return Outcome("\n".join(line for one in sets for line in judging.lines_about(one)), url, "See the pairs")


@dataclass
class _Maker:
    context: JobContext
    part: Part
    dataset: Dataset
    modality: str
    target: Target
    images: list[Image]
    progress: Progress
    done: int = 0

    def generate(self, trained: TrainedGenerator | None) -> str:
        """Leaves findings for every image in the job's folder, and returns the generator's name."""
        todo = [image for image in self.images if not self._file(image, "findings.json").exists()]
        self.done = len(self.images) - len(todo)
        generator: Generator
        if trained:
            generator = trained.load(self.target)
        else:
            try:
                generator = ConstrainedEdits(self.target, self._report)
            except EngineError as error:
                for image in todo:
                    self._finish(image, Findings(problem=str(error)))
                return ConstrainedEdits.name
        colours = judging.colour_range(
            [*self.images[: judging.COLOUR_IMAGES], *judging.real_images(self.dataset, self.modality, 200)]
        )
        largest = max(image.width * image.height for image in self.images)
        size = max(1, min(generator.batch_size, PIXELS_AT_ONCE // largest))
        for start in range(0, len(todo), size):
            self._report()
            originals = self._load(todo[start : start + size])
            for image, pair in zip(originals, generator.generate(list(originals.values())), strict=True):
                self._keep(image, originals[image], pair, colours)
        return generator.name

    def freeze(self, generator_name: str) -> PairSet:
        model, dataset = self.part.model, still_there(Dataset, self.dataset.pk)
        # A case may have been withdrawn meanwhile, and its pair must not outlive its images.
        left = set(Image.objects.filter(case__dataset=dataset).values_list("pk", flat=True))
        images = [image for image in self.images if image.pk in left]
        files = [
            (Path(image.full.path), self._file(image, "benign"), self._file(image, "malignant"))
            for image in images
            if self._file(image, "malignant").exists()
        ]
        kid, notes = judging.kid_of(files, dataset, lambda: self.progress(0.95, "comparing with real images"))
        if learned := len(cases_learned_from(model, dataset) & {image.case_id for image in images}):
            notes.append(f"The model learned from {learned:,} of these cases; the others were taken first.")
        kind = f" ({dataset.modality_names[self.modality][:60]})" * (len(dataset.modalities) > 1)
        return pair_set_freeze(
            pairs=self._new_pairs(images),
            name=f"{model} on {dataset}{kind}",
            model_name=model.name,
            generator=generator_name[:300],
            target_class=code_of(model, self.target.positive_class, dataset),
            threshold=self.target.threshold,
            dataset=dataset,
            modality=self.modality,
            kid=kid,
            notes=notes,
            user=self.context.user,
        )

    def _load(self, images: list[Image]) -> dict[Image, np.ndarray]:
        loaded = {}
        for image in images:
            try:
                loaded[image] = load_pixels(image, None)
            except Refusal:
                self._finish(image, Findings(problem=DAMAGED))
        return loaded

    def _keep(self, image: Image, original: np.ndarray, pair: Counterfactual, colours: ColourRange) -> None:
        steps = {f"step{number:02}": step for number, step in enumerate(pair.steps)}
        for name, pixels in {"benign": pair.benign, "malignant": pair.malignant, **steps}.items():
            PIL.Image.fromarray(pixels).save(self._file(image, name), "PNG", compress_level=1)
        members = _as_stored(pair.benign), _as_stored(pair.malignant)
        findings = judging.findings_for(self.target, *members, original=original, colours=colours)
        self._finish(image, replace(findings, shares=pair.shares))

    def _finish(self, image: Image, findings: Findings) -> None:
        judging.findings_save(self._file(image, "findings.json"), findings)
        self.done += 1
        self._report()

    def _new_pairs(self, images: list[Image]) -> Iterator[NewPair]:
        for image in images:
            self.progress(0.97, "storing the pairs")
            findings = judging.findings_load(self._file(image, "findings.json"))
            pair = NewPair(case=image.case, source_sha256=image.sha256, findings=findings)
            if (malignant := self._file(image, "malignant")).exists():
                steps = sorted(malignant.parent.glob("step*"))
                benign, original = self._file(image, "benign"), Path(image.screen.path)
                pair = replace(pair, benign=benign, malignant=malignant, original=original, steps=steps)
            yield pair

    def _file(self, image: Image, name: str) -> Path:
        folder = self.context.scratch / str(image.pk)
        folder.mkdir(exist_ok=True)
        return folder / name

    def _report(self) -> None:
        self.progress(0.95 * self.done / len(self.images), f"{self.done:,} of {len(self.images):,} pairs")


def _as_stored(member: np.ndarray) -> np.ndarray:
    """A very large member is stored as a JPEG, and its score must be that of the stored pixels."""
    if member.shape[0] * member.shape[1] <= LOSSLESS_PIXELS:
        return member
    return np.asarray(load_image(as_jpeg(PIL.Image.fromarray(member), 95).data))
