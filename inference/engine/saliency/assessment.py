"""Everything that is kept about one image: its overlays, and how good each map is."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from inference.engine.calls import called_classes
from inference.engine.errors import EngineError
from inference.engine.preprocess import lesion_mask, preprocess
from inference.engine.preprocess.images import shrink
from inference.engine.saliency.explainer import Explainer
from inference.engine.saliency.pictures import crop_mask, evidence, overlay
from inference.engine.saliency.quality import curves, random_maps, share_inside

LESION_SEARCH_SIDE = 300


def assess(
    explainer: Explainer,
    pixels: np.ndarray,
    methods: Iterable[str],
    *,
    probabilities: Sequence[float] | None = None,
    with_curves: bool = True,
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Explain what the model calls a whole upright image. Returns facts fit for JSON, and RGBA overlays.

    Give the frozen `probabilities` where there are any, so that the maps explain the very call that
    readers are shown.
    """
    classifier = explainer.classifier
    framed = classifier.frame(pixels)
    if probabilities is None:
        probabilities = classifier.probabilities(classifier.to_tensor([framed.pixels]))[0].tolist()
    if not np.isfinite(probabilities).all():
        raise EngineError("The model gives values that are not numbers. Its weights may be damaged.")
    target = int(called_classes(classifier.card, probabilities))
    attributions = explainer.explain(framed.pixels, target, methods)

    hairless = preprocess(shrink(pixels, LESION_SEARCH_SIDE), hair_removal="default")
    lesion = crop_mask(lesion_mask(hairless), framed.box, framed.pixels.shape)

    def curves_of(heats: list[np.ndarray]) -> dict[str, list[float]] | None:
        return asdict(curves(explainer.score, framed.pixels, heats)) if with_curves else None

    random_curves = curves_of(random_maps(lesion.shape, seed=int(framed.pixels.sum())))
    maps, overlays = {}, {}
    for method, attribution in attributions.items():
        heat = evidence(attribution.values, method)
        is_blank = not heat.any()
        overlays[method] = overlay(heat, framed.box, (pixels.shape[1], pixels.shape[0]))
        maps[method] = {
            "is_blank": is_blank,
            "seconds": attribution.seconds,
            "share_inside": None if is_blank else share_inside(heat, lesion),
            # A blank map tells no more than a random one, and leaving it out would flatter its method.
            "curves": random_curves if is_blank else curves_of([heat]),
        }
    facts = {
        "target": target,
        "probability": probabilities[target],
        "box": framed.box,
        "lesion_share": float(lesion.mean()),
        "random_curves": random_curves,
        "maps": maps,
    }
    return facts, overlays
