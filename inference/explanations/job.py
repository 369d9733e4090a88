"""The job that makes heat maps. Each image's results go to the job's folder, from which it resumes."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.db.models import Count
from PIL import Image as Picture

from inference.availability import engine_errors
from inference.engine.checkpoints import replacing
from inference.engine.framing import decode_side
from inference.engine.hardware import Hardware
from inference.engine.saliency.assessment import assess
from inference.engine.saliency.explainer import REFERENCE_IMAGES, Explainer
from inference.engine.saliency.methods import METHODS
from inference.explanations.freezing import Finished, explanation_freeze
from inference.explanations.models import Explanation
from inference.explanations.selectors import cases_in_order, frozen_vote
from inference.images import load_pixels
from inference.jobs.storing import still_there
from inference.models import Model, Part
from inference.selectors import classes_in, frozen_by_part, parts_for, patients_learned_from
from studyapp.cases.models import Dataset, Image
from studyapp.common.errors import Refusal
from studyapp.jobs.registry import Outcome
from studyapp.jobs.runner import JobContext

COMPARED_IMAGES = 50  # of each modality: the curves cost far more than a Grad-CAM map does


def explain_cases(
    context: JobContext,
    *,
    model_id: int,
    dataset_id: int,
    case_ids: list[int],
    methods: list[str],
    modality: str,
    vote: bool,
    different_patients: bool,
    token: str,
) -> Outcome:
    if frozen := Explanation.objects.filter(token=token).first():
        return _outcome(frozen)  # The last attempt died just after freezing.
    model, dataset = still_there(Model, model_id), still_there(Dataset, dataset_id)
    parts = parts_for(model, dataset, modality)
    queues = {code: _image_ids(dataset, code, case_ids) for code in parts}
    todo = {pk for queue in queues.values() for pk in queue if not _facts_file(context.scratch, pk).exists()}
    meter = _Meter(context, total=sum(map(len, queues.values())), left=len(todo))
    left_out: dict[str, str] = {}
    with engine_errors():
        for code, part in parts.items():
            meter.report()
            explainer = _explainer(part, dataset, code, methods, meter.report)
            where = f" on the {dataset.modality_names[code].lower()} images" if len(parts) > 1 else ""
            left_out |= _reasons(explainer, methods, where)
            aid = frozen_vote(model, dataset, parts) if vote else frozen_by_part(part, dataset, code)
            for position, pk in enumerate(queues[code]):
                if pk in todo and (image := Image.objects.filter(pk=pk).first()):
                    prediction = aid and aid.predictions.filter(case=image.case_id).first()
                    facts, overlays = assess(
                        explainer,
                        load_pixels(image, decode_side(part.card)),
                        methods,
                        probabilities=prediction.probabilities if prediction else None,
                        with_curves=position < COMPARED_IMAGES,
                    )
                    _save(context.scratch, pk, facts, overlays)
                    meter.step()

    context.progress(1, "Freezing")
    explanation = Explanation(
        model=still_there(Model, model_id),
        model_name=f"{model.name[:130]} (soft vote)" if vote else model.name,
        dataset=dataset,
        left_out=[f"{subject}: {why}" for subject, why in left_out.items()],
        hardware=str(Hardware.detect()),
        token=token,
    )
    classes = classes_in(model, dataset)
    done = [pk for queue in queues.values() for pk in queue if _facts_file(context.scratch, pk).exists()]
    explanation_freeze(
        explanation=explanation,
        finished=[_load(context.scratch, pk, classes) for pk in done],
        trained_on_images=model.trained_on_images,
        trained_on_patients=patients_learned_from(model, dataset, different_patients=different_patients),
        user=context.user,
    )
    return _outcome(explanation)


class _Meter:
    def __init__(self, context: JobContext, *, total: int, left: int) -> None:
        self.context, self.total, self.left = context, total, left
        self.done_now = 0
        self.started = time.monotonic()
        self.time_left = ""

    def step(self) -> None:
        self.left -= 1
        self.done_now += 1
        minutes = (time.monotonic() - self.started) / self.done_now * self.left / 60
        amount = f"{minutes / 60:.0f} hours" if minutes >= 120 else f"{minutes:.0f} minutes"
        self.time_left = f", about {amount} left" if minutes >= 1.5 else ""
        self.report()

    def report(self) -> None:
        done = self.total - self.left
        self.context.progress(done / max(1, self.total), f"{done:,} of {self.total:,} images{self.time_left}")


def _image_ids(dataset: Dataset, modality: str, case_ids: list[int]) -> list[int]:
    images = Image.objects.filter(case__dataset=dataset, modality=modality, rank=0)
    of_case = dict(images.values_list("case", "pk"))
    return [of_case[case] for case in case_ids if case in of_case]


def _explainer(
    part: Part, dataset: Dataset, modality: str, methods: list[str], between_batches: Callable[[], None]
) -> Explainer:
    classifier = part.load(gradients=any(METHODS[method].needs_gradients for method in methods))
    references = []
    if "expected-gradients" in methods:
        # From the whole data set, so that an image's map does not depend on which others were asked for.
        ids = _image_ids(dataset, modality, cases_in_order(part.model, dataset, [modality]))
        for image in Image.objects.filter(pk__in=ids[: REFERENCE_IMAGES + 1]).order_by("pk"):
            references.append(classifier.frame(load_pixels(image, decode_side(part.card))).pixels)
    return Explainer(classifier, references, between_batches)


def _reasons(explainer: Explainer, methods: list[str], where: str) -> dict[str, str]:
    """Why some methods are left out, with those that share a reason named together."""
    labels: dict[str, list[str]] = {}
    for method in methods:
        if why := explainer.unavailable.get(method):
            labels.setdefault(why, []).append(METHODS[method].label)
    reasons = {f"{', '.join(names)} cannot be used{where}": why for why, names in labels.items()}
    if all(method in explainer.unavailable for method in methods):
        problems = [f"{subject}: {why}" for subject, why in reasons.items()]
        raise Refusal(
            "None of these methods suits this model. LIME and Kernel SHAP suit any model.", problems
        )
    return reasons


def _facts_file(scratch: Path, image_id: int) -> Path:
    return scratch / f"{image_id}.json"


def _save(scratch: Path, image_id: int, facts: dict[str, Any], overlays: dict[str, Any]) -> None:
    for method, pixels in overlays.items():
        Picture.fromarray(pixels).save(scratch / f"{image_id}-{method}.png", compress_level=3)
    # The facts appear whole and last, so an image that has them has everything.
    with replacing(_facts_file(scratch, image_id)) as file:
        file.write_text(json.dumps(facts))


def _load(scratch: Path, image_id: int, classes: list[str]) -> Finished:
    facts = json.loads(_facts_file(scratch, image_id).read_text())
    maps = facts.pop("maps")
    facts["called"] = classes[facts.pop("target")]
    return Finished(image_id, facts, maps, {method: scratch / f"{image_id}-{method}.png" for method in maps})


def _outcome(explanation: Explanation) -> Outcome:
    lines = [
        f'Froze "{aid}" on {aid.overlays.count():,} images.'
        for aid in explanation.overlay_sets.order_by("pk")
    ]
    if blank := explanation.maps.filter(overlay__is_blank=True).count():
        lines.append(f"Blank maps, which no reader will be shown: {blank:,}.")
    calls = explanation.images.order_by().values("image__case").annotate(count=Count("called", distinct=True))
    if split := calls.filter(count__gt=1).count():
        lines.append(
            f"Cases whose images the model calls differently: {split:,}. For an arm that shows the soft vote, "
            "make the maps again and choose to explain the vote (--vote on the command line)."
        )
    return Outcome(
        "\n".join(lines + explanation.left_out), explanation.get_absolute_url(), "See the heat maps"
    )
