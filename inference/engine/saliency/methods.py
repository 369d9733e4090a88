"""The methods' names. No torch here, so that the web process can list them."""

from typing import NamedTuple


class Method(NamedTuple):
    label: str
    needs_gradients: bool
    summary: str


METHODS = {
    "grad-cam": Method("Grad-CAM", True, "Coarse regions that the network's last layer relies on. Fast."),
    "lime": Method("LIME", False, "Hides patches at random and fits how much each one matters."),
    "kernel-shap": Method("Kernel SHAP", False, "Shares the score fairly among the same patches."),
    "integrated-gradients": Method(
        "Integrated Gradients", True, "Each pixel's part in the change from plain skin to this image."
    ),
    "expected-gradients": Method(
        "Expected Gradients", True, "Each pixel's part in the change from other cases to this image."
    ),
    "gradient": Method("Gradient saliency", True, "Pixels where a tiny change moves the score most. Fast."),
}
