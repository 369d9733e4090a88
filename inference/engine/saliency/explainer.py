"""All the chosen methods for one classifier, image by image."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from inference.engine.classifier import Classifier
from inference.engine.errors import EngineError
from inference.engine.saliency.gradcam import grad_cam
from inference.engine.saliency.gradients import expected_gradients, gradient_saliency, integrated_gradients
from inference.engine.saliency.layers import Layer, find_layer
from inference.engine.saliency.methods import METHODS
from inference.engine.saliency.score import Score, plain_skin
from inference.engine.saliency.superpixels import MaskedScores, find_superpixels, score_masks

REFERENCE_IMAGES = 16


@dataclass(frozen=True)
class Attribution:
    values: np.ndarray  # per pixel of the model's input; positive speaks for the class
    seconds: float  # LIME and Kernel SHAP each count the masked images that they share


class Explainer:
    """`references` are other images, framed for this classifier: the baselines of Expected Gradients."""

    def __init__(
        self,
        classifier: Classifier,
        references: Sequence[np.ndarray] = (),
        between_batches: Callable[[], None] = lambda: None,
    ) -> None:
        self.classifier = classifier
        self.references = references
        self.score = Score(classifier, between_batches=between_batches)
        self.layers: list[Layer] = []
        self.unavailable: dict[str, str] = {}  # method -> why
        if not classifier.differentiable:
            needing = [code for code, method in METHODS.items() if method.needs_gradients]
            self.unavailable = dict.fromkeys(needing, classifier.why_not_differentiable)
            return
        if len(references) < 2:
            self.unavailable["expected-gradients"] = "There are no other images to compare with."
        blank = classifier.to_tensor(
            np.zeros((1, classifier.card.height, classifier.card.width, 3), np.uint8)
        )
        try:
            self.layers = [find_layer(member, classifier.normalise(blank)) for member in classifier.members]
        except EngineError as error:
            self.unavailable["grad-cam"] = str(error)

    def explain(self, pixels: np.ndarray, target: int, methods: Iterable[str]) -> dict[str, Attribution]:
        """Why the model gives class number `target` to framed `pixels`, by each method that is available."""
        image = self.classifier.to_tensor([pixels])
        self.score.target = target
        methods = [method for method in methods if method not in self.unavailable]
        found = {}
        if by_masks := {"lime", "kernel-shap"}.intersection(methods):
            found = self._by_masks(pixels, image, by_masks)
        for method in methods:
            if method not in found:
                start = time.perf_counter()
                values = self._by_gradients(pixels, image, method).cpu().numpy()
                found[method] = Attribution(values, time.perf_counter() - start)
        return {method: found[method] for method in methods}

    def _by_gradients(self, pixels: np.ndarray, image: Tensor, method: str) -> Tensor:
        if method == "grad-cam":
            return grad_cam(self.score, image, self.layers)
        if method == "integrated-gradients":
            return integrated_gradients(self.score, image, plain_skin(image))
        if method == "expected-gradients":
            others = [other for other in self.references if not np.array_equal(other, pixels)] or [pixels]
            return expected_gradients(self.score, image, self.classifier.to_tensor(others[:REFERENCE_IMAGES]))
        return gradient_saliency(self.score, image)

    def _by_masks(self, pixels: np.ndarray, image: Tensor, methods: set[str]) -> dict[str, Attribution]:
        start = time.perf_counter()
        superpixels = find_superpixels(pixels)
        scores = score_masks(self.score, image, plain_skin(image), superpixels).filled_in()
        seconds = time.perf_counter() - start
        areas = np.bincount(superpixels.ravel())
        fits = {"lime": MaskedScores.lime, "kernel-shap": MaskedScores.kernel_shap}
        return {
            method: Attribution((fits[method](scores) / areas)[superpixels], seconds) for method in methods
        }
