"""The probes' agreement with colour-science, and their cost beside it and beside a model's forward pass.

    python -m benchmarks.probes

Times are CPU milliseconds an image on one thread. A probe's includes its share of the conversions
that its steps have in common.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from PIL import Image

from inference.engine.classifier import Classifier
from inference.engine.networks import build_network
from inference.engine.probes.catalogue import PROBES, Probe
from inference.engine.probes.recolouring import Recolouring
from tests.support.colour_reference import colour_grid, reference
from tests.support.small_lesions import lesions, small_card

MODELS = [
    ("timm", "resnet18", 224, 224),
    ("timm", "vit_small_patch16_224", 224, 224),
    ("dermstudy", "small", 80, 64),
]


def main() -> None:
    torch.set_num_threads(1)
    colours = np.concatenate([colour_grid(range(0, 256, 5)), colour_grid(range(24))])
    recolouring = Recolouring(torch.tensor(colours.T[:, None], dtype=torch.float32))
    lesion = Image.fromarray(lesions(["Melanoma"], 1, seed=0)[0][0])
    srgb = np.asarray(lesion.resize((224, 224))) / 255
    print(f"Largest difference on {len(colours):,} colours at every step, and the time at 224 x 224")
    for probe in PROBES:
        error = max(
            np.abs(
                recolouring.under(probe.key, step)[:, 0].T.numpy() - reference(colours, probe.key, step)
            ).max()
            for step in probe.steps
        )
        ours = probe_time(srgb, probe)
        theirs = milliseconds(partial(reference, srgb, probe.key, probe.steps[1]))
        print(f"{probe.name:18}{255 * error:6.3f} levels{ours:6.2f} ms; colour-science {theirs:.1f} ms")

    for library, name, width, height in MODELS:
        card = small_card(library=library, networks=(name,), width=width, height=height)
        classifier = Classifier(card, [build_network(card, name)])
        pixels = np.asarray(lesion.resize((width, height)))
        batch = classifier.to_tensor([pixels] * classifier.hardware.batch_size(width, height))
        forward = milliseconds(partial(classifier.probabilities, batch)) / len(batch)
        times = [probe_time(pixels / 255, probe) for probe in PROBES]
        mean = np.average(times, weights=[len(probe.steps) for probe in PROBES])
        print(
            f"{name} at {width} x {height}: forward {forward:.2f} ms; probes {mean:.2f}, at most {max(times):.2f}"
        )


def probe_time(srgb: np.ndarray, probe: Probe) -> float:
    image = torch.tensor(srgb, dtype=torch.float32).permute(2, 0, 1)

    def every_step() -> None:
        recolouring = Recolouring(image)
        for step in probe.steps:
            recolouring.under(probe.key, step)

    return milliseconds(every_step) / len(probe.steps)


def milliseconds(work: Callable[[], object]) -> float:
    """The best of three."""
    times = []
    for _ in range(3):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return 1000 * min(times)


if __name__ == "__main__":
    main()
