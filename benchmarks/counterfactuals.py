"""Judge constrained edits on real images that were not used to tune them.

    python -m benchmarks.counterfactuals ../shared/data --work /tmp/pairs resnet:ham:100 vit:pad:35 shortcuts

A run is MODEL:IMAGES:COUNT, with resnet or vit, and ham or pad; it writes a contact sheet to the work
folder. "shortcuts" plants three, and looks for each in the pairs; "cast", "background", "blur" and
"clean" each run one of its models. Models are trained on first use.
"""

import argparse
import resource
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps

from benchmarks import harness
from benchmarks.counterfactual_models import SHORTCUTS, images, pixels, trained_model
from benchmarks.table import Run, record, stopwatch
from inference.engine.counterfactuals.checks import ColourRange, check_pair
from inference.engine.counterfactuals.edits.generator import ConstrainedEdits
from inference.engine.counterfactuals.interface import Counterfactual, Target
from inference.engine.training.run import WEIGHTS_FILE

CELL, PER_ROW = (200, 150), 5
FOUND_AT = 0.25  # of the planted change


def pairs_of(target: Target, paths: list[Path]) -> Iterator[Counterfactual]:
    generator = ConstrainedEdits(target)
    for start in range(0, len(paths), generator.batch_size):
        yield from generator.generate([pixels(path) for path in paths[start:][: generator.batch_size]])


def judge(data: Path, work: Path, model: str, source: str, count: int) -> None:
    target, paths = Target.of(trained_model(data, work, model), "mel"), images(data, source)
    colours = ColourRange(map(pixels, paths))
    paths = paths[:count]
    sheet = Image.new("RGB", (PER_ROW * (2 * CELL[0] + 10), -(-len(paths) // PER_ROW) * (CELL[1] + 6)))
    checks, shares = [], []
    wall, cpu = time.perf_counter(), time.process_time()
    for number, pair in enumerate(pairs_of(target, paths)):
        checks.append(check_pair(target, pair.benign, pair.malignant, colours))
        shares.append(pair.shares)
        row, column = divmod(number, PER_ROW)
        for side, member in enumerate((pair.benign, pair.malignant)):
            place = (column * (2 * CELL[0] + 10) + side * CELL[0], row * (CELL[1] + 6))
            sheet.paste(ImageOps.fit(Image.fromarray(member), CELL), place)
        print(f"  {paths[number].stem}: {checks[-1]}", flush=True)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    sheet.save(work / f"{model}-{source}.png")
    counts = {name: sum(getattr(one, name) for one in checks) for name in ("valid", "robust", "visible")}
    mean_shares = {part: np.mean([one.get(part, 0) for one in shares]) for part in max(shares, key=len)}
    print(
        f"{model} on {len(paths)} {source} images: {counts}; "
        f"{np.mean([one.unnatural_share for one in checks]):.2%} of pixels outside the colour range\n"
        f"Shares: {', '.join(f'{part} {share:.0%}' for part, share in mean_shares.items())}\n"
        f"{wall:.0f} s, and {cpu:.0f} s of CPU, on {torch.get_num_threads()} thread(s) "
        f"({target.classifier.hardware}); peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB",
        flush=True,
    )


def look_for_shortcuts(data: Path, work: Path, models: list[str], count: int) -> None:
    """In images that have none planted. Up to `count` are HAM10000's, and as many PAD-UFES-20's."""
    paths = images(data, "ham")[:count] + images(data, "pad")[:count]
    for model in models:
        pairs = list(pairs_of(Target.of(trained_model(data, work, model), "mel"), paths))
        for name in SHORTCUTS if model == "clean" else [model]:
            measure, plant = SHORTCUTS[name].measure, SHORTCUTS[name].plant
            planted = np.array([measure(plant(image)) - measure(image) for image in map(pixels, paths)])
            found = np.array([measure(pair.malignant) - measure(pair.benign) for pair in pairs]) / planted
            print(
                f"{name}, {model} model: right direction in {sum(found > 0)} of {len(paths)} "
                f"({sum(found[:count] > 0)} of HAM10000's {count}), by a quarter of the planted change or more "
                f"in {sum(found >= FOUND_AT)} and the other way in {sum(found <= -FOUND_AT)}; "
                f"median {np.median(found):+.2f} of it",
                flush=True,
            )


def measure(run: Run) -> None:
    """The whole command: start-up, search, checks, KID and storage."""
    data, count = run.real_data(), run.pick(2, 10, 100)
    name, title = ("resnet", "ResNet-18, 224 px") if run.effort == "full" else ("clean", "ResNet-18, 128 px")
    trained_model(data, run.work, name)
    for number, path in enumerate(images(data, "ham")[:count]):
        (folder := run.work / "images" / ("mel", "other")[number % 2]).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)  # The import needs a diagnosis, but a pair does not depend on it.
    with harness.installation(run.work) as site:
        site.run("import_cases", run.work / "images", "--name", "Images")
        files = run.work / name
        site.run("add_model", files / WEIGHTS_FILE, "--card", files / "card.json", "--name", "Model")
        about = {"size": f"{count} pairs", "through": "command"}
        with stopwatch(f"Counterfactuals, {title}", target=run.pick(None, None, 480), **about):
            peak = harness.peak_mib(site, "counterfactuals", "--model", "Model", "--dataset", "Images")
        record("Counterfactuals: peak memory", peak, "MiB", target=3072, **about)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--shortcut-images", type=int, default=60)
    options = parser.parse_intermixed_args()
    for run in options.runs:
        if ":" not in run:
            models = [*SHORTCUTS, "clean"] if run == "shortcuts" else [run]
            look_for_shortcuts(options.data, options.work, models, options.shortcut_images)
        else:
            model, source, count = run.split(":")
            judge(options.data, options.work, model, source, int(count))


if __name__ == "__main__":
    main()
