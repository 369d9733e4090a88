"""Hair removal and lesion segmentation, as published and in our default form."""

from inference.engine.preprocess.steps import Recipe, lesion_mask, preprocess, preview_stages

__all__ = ["Recipe", "lesion_mask", "preprocess", "preview_stages"]
