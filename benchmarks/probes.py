"""The probes' agreement with colour-science, and their cost beside it and beside a model's forward pass.

Times are CPU milliseconds an image on one thread. A probe's includes its share of the conversions
that its steps have in common.
"""

from functools import partial

import numpy as np
import torch
from PIL import Image

from benchmarks.table import Peer, Run, least_cpu_seconds, record
from inference.engine.classifier import Classifier
from inference.engine.networks import build_network
from inference.engine.probes.catalogue import PROBES, Probe
from inference.engine.probes.recolouring import Recolouring
from tests.support.colour_reference import colour_grid, reference
from tests.support.small_lesions import lesions, small_card

MODELS = [
    ("dermstudy", "small", 80, 64),
    ("timm", "resnet18", 224, 224),
    ("timm", "vit_small_patch16_224", 224, 224),
]


def measure(run: Run) -> None:
    torch.set_num_threads(1)
    colours = np.concatenate([colour_grid(range(0, 256, run.pick(51, 15, 5))), colour_grid(range(24))])
    recolouring = Recolouring(torch.tensor(colours.T[:, None], dtype=torch.float32))
    lesion = Image.fromarray(lesions(["Melanoma"], 1, seed=0)[0][0])
    srgb = np.asarray(lesion.resize((224, 224))) / 255
    for probe in PROBES:
        ours = (recolouring.under(probe.key, step)[:, 0].T.numpy() for step in probe.steps)
        theirs = (reference(colours, probe.key, step) for step in probe.steps)
        error = max(np.abs(one - other).max() for one, other in zip(ours, theirs, strict=True))
        print(f"    {probe.name} differs by at most {255 * error:.3f} levels on {len(colours):,} colours")
        peer = Peer(
            "colour-science", 1000 * least_cpu_seconds(partial(reference, srgb, probe.key, probe.steps[1]))
        )
        record(probe.name, probe_time(srgb, probe), "CPU ms", size="224 x 224", peer=peer)

    for library, name, width, height in run.pick(MODELS[:1], MODELS[:2], MODELS):
        card = small_card(library=library, networks=(name,), width=width, height=height)
        classifier = Classifier(card, [build_network(card, name)])
        pixels = np.asarray(lesion.resize((width, height)))
        batch = classifier.to_tensor([pixels] * classifier.hardware.batch_size(width, height))
        forward = 1000 * least_cpu_seconds(partial(classifier.probabilities, batch)) / len(batch)
        times = [probe_time(pixels / 255, probe) for probe in PROBES]
        mean = np.average(times, weights=[len(probe.steps) for probe in PROBES])
        record("The mean probe, as a share of a forward pass", 100 * mean / forward, "%", size=name)


def probe_time(srgb: np.ndarray, probe: Probe) -> float:
    image = torch.tensor(srgb, dtype=torch.float32).permute(2, 0, 1)

    def every_step() -> None:
        recolouring = Recolouring(image)
        for step in probe.steps:
            recolouring.under(probe.key, step)

    return 1000 * least_cpu_seconds(every_step) / len(probe.steps)
