"""Generated lesions, small, and a small network that learns to tell two kinds apart."""

import numpy as np
import torch

from inference.engine.card import Card
from inference.engine.classifier import Classifier
from inference.engine.networks import SmallNetwork
from studyapp.demo.lesions.camera import Skin, dermoscopy
from studyapp.demo.lesions.tissue import GROWERS


def small_card(**changes):
    settings = {
        "library": "dermstudy",
        "networks": ("small",),
        "classes": ("Naevus", "Melanoma"),
        "width": 32,
        "height": 32,
        "crop": "centre",
        "crop_fraction": 1,
        "interpolation": "bilinear",
        "mean": (0.5, 0.5, 0.5),
        "std": (0.25, 0.25, 0.25),
        "channel_order": "RGB",
        "output": "logits",
        "threshold": None,
    }
    return Card(**settings | changes)


def lesions(classes, count, *, seed):
    """Images of 128 x 96 pixels, and the index of each one's class."""
    rng = np.random.default_rng(seed)
    labels = [number % len(classes) for number in range(count)]
    images = []
    for label in labels:
        skin = Skin(fitzpatrick=int(rng.integers(1, 5)), sun_damage=rng.uniform(0.1, 0.6), hairs=0)
        images.append(np.asarray(dermoscopy(rng, GROWERS[classes[label]](rng), skin).reduce(5)))
    return images, labels


def fitted_classifier(card, images, labels, *, steps):
    torch.manual_seed(0)
    classifier = Classifier(card, [SmallNetwork(len(card.classes))]).requires_grad_(True).train()
    batch = classifier.to_tensor([classifier.frame(image).pixels for image in images])
    truth = torch.tensor(labels, device=batch.device)
    adam = torch.optim.Adam(classifier.parameters(), 2e-3)
    for step in range(steps):
        rows = torch.randperm(len(batch))[:16]
        relit = (batch[rows].flip(2 + step % 2) * (0.8 + 0.4 * torch.rand(()))).clamp(0, 1)
        adam.zero_grad()
        torch.nn.functional.cross_entropy(classifier(relit), truth[rows], label_smoothing=0.1).backward()
        adam.step()
    return classifier.requires_grad_(False).eval()


def as_is(source, side):
    """The loader for images that are already in memory."""
    return source
