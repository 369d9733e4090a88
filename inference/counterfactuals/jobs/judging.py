"""The checks of the engine, as the findings that a pair set keeps."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from annotation.models import PairSet
from annotation.pairs.services import Findings
from annotation.pairs.summary import summary_of
from inference.engine.checkpoints import replacing
from inference.engine.counterfactuals.checks import ColourRange, check_pair
from inference.engine.counterfactuals.interface import Target
from inference.engine.counterfactuals.kid import FEWEST_PAIRS, Describer, kid
from inference.engine.errors import EngineError
from inference.models import Part
from studyapp.cases.models import Dataset, Image
from studyapp.cases.pixels import load_image

COLOUR_IMAGES = 500
KID_PAIRS = 500


def target_of(
    part: Part, own_class: str, threshold: float | None = None, *, gradients: bool = True
) -> Target:
    target = Target.of(part.load(gradients=gradients), own_class, threshold)
    is_copy = part.card.library == "onnx" and target.classifier.differentiable
    return replace(target, original=part.load(gradients=False)) if is_copy else target


def real_images(dataset: Dataset | None, modality: str, count: int) -> list[Image]:
    """In order of their hashes, which is as good as random."""
    images = Image.objects.filter(case__dataset=dataset)
    if dataset and modality in dataset.modality_names:
        images = images.filter(modality=modality)
    return list(images.order_by("sha256")[:count])


def colour_range(images: Iterable[Image]) -> ColourRange:
    paths = (Path(image.thumbnail.path) for image in images)
    return ColourRange(np.asarray(load_image(path, min_side=96)) for path in paths if path.exists())


def findings_for(
    target: Target,
    benign: np.ndarray,
    malignant: np.ndarray,
    *,
    original: np.ndarray | None,
    colours: ColourRange | None,
) -> Findings:
    checks = check_pair(target, benign, malignant, colours)
    return Findings(
        original_score=None if original is None else float(target.scores([original])[0]),
        benign_score=checks.benign_score,
        malignant_score=checks.malignant_score,
        is_robust=checks.robust,
        is_visible=checks.visible,
        unnatural_share=checks.unnatural_share,
        problem=checks.problem,
    )


def findings_save(path: Path, findings: Findings) -> None:
    with replacing(path) as unfinished:
        unfinished.write_text(json.dumps(asdict(findings)))


def findings_load(path: Path) -> Findings:
    return Findings(**json.loads(path.read_text()))


def kid_of(
    files: Sequence[tuple[Path, Path, Path]],
    dataset: Dataset | None,
    between_pairs: Callable[[], None],
) -> tuple[float | None, list[str]]:
    """For (real, benign, malignant) files: the mean for the two members, or a note on why there is none."""
    if dataset is None or dataset.is_generated:
        return None, ["KID was not measured: there are no real images to compare with."]
    if len(files) < FEWEST_PAIRS:
        return None, [f"KID was not measured: it needs {FEWEST_PAIRS} pairs."]
    try:
        describe = Describer()
    except EngineError:
        return None, ["KID was not measured: its network, DINOv2, could not be downloaded."]
    features = []
    for paths in files[:KID_PAIRS]:
        between_pairs()
        features.append(describe([np.asarray(load_image(path)) for path in paths]))
    real, benign, malignant = np.stack(features, 1)
    return (kid(real, benign) + kid(real, malignant)) / 2, []


def lines_about(pair_set: PairSet) -> list[str]:
    summary = summary_of(pair_set)
    counts = [
        f"{check.passed:,} {check.name.lower()}" for check in summary.checks if check.passed is not None
    ]
    return [
        f'"{pair_set}": {", ".join(counts) or "none usable"}, of {summary.attempted:,} pairs.',
        *(f"{count:,} failed: {problem}" for problem, count in summary.problems[:10]),
    ]
