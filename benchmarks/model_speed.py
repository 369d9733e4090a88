"""Each model feature from its command and from its page, with the tiny network on generated lesions.

So this times all that is around a network. A page starts the same job as its command, so the large
inputs go through the commands alone.
"""

import csv
import itertools
from pathlib import Path

from PIL import Image, ImageChops

from benchmarks import harness
from benchmarks.browser import Staff, chromium
from benchmarks.table import Run, stopwatch
from studyapp.demo.lesions.folder import write_lesions
from tests.support.installation import Installation

# What it makes, of what; its command and page; and how many, small, in a quick run, and ten times the usual.
LIMITED = [
    ("Six heat maps", "images", "explain", "/explanations/", (1, 5, 100)),
    ("Counterfactuals", "pairs", "counterfactuals", "/counterfactuals/new/", (2, 10, 1000)),
    ("Colour probes", "images", "probe", "/probes/new/", (5, 50, 1000)),
]


def write_variants(lesions: Path, folder: Path, count: int) -> Path:
    """A few lesions, each shifted many ways, because growing thousands would take longer than the rest."""
    rows = list(csv.DictReader((lesions / "cases.csv").read_text(encoding="utf-8").splitlines()))
    for number, row in enumerate(itertools.islice(itertools.cycle(rows), count)):
        (folder / row["diagnosis"]).mkdir(parents=True, exist_ok=True)
        with Image.open(lesions / row["dermoscopy"]) as image:
            shifted = ImageChops.offset(image, *divmod(number // len(rows), 25))
        shifted.save(folder / row["diagnosis"] / f"{number}.jpg", quality=90)
    return folder


def time_commands(run: Run, site: Installation, name: str, *, is_small: bool) -> None:
    """The data set and the model are both named for their size."""
    data = ("--dataset", name)
    recipe = ("--recipe", "small", "--epochs", run.pick(1, 2, 10))
    harness.time_command(site, "Train", "train", *data, "--name", name, *recipe, size=name)
    harness.time_command(site, "Predict", "predict", *data, "--model", name, size=name)
    for what, unit, command, _, (small, quick, tenfold) in LIMITED:
        limit = small if is_small else run.pick(small, quick, tenfold)
        harness.time_command(
            site, what, command, *data, "--model", name, "--limit", limit, size=f"{limit} {unit}"
        )
    steps = 2 if is_small else run.pick(2, 20, 200)
    generator = ("--model", name, "--name", name, "--recipe", "reduced", "--steps", steps)
    harness.time_command(
        site, "Train a generator", "train_generator", *data, *generator, size=f"{steps} steps"
    )


def time_pages(run: Run, staff: Staff, dataset: int, size: str) -> None:
    from inference.models import Model

    def time_job(what: str, size: str, path: str, **fields: object) -> None:
        staff.open(path)
        with stopwatch(what, size=size, through="browser"):
            staff.submit(**fields)
            staff.wait_for_job()

    epochs = run.pick(1, 2, 10)
    time_job("Train", size, f"/models/train/?dataset={dataset}", name="Page", recipe="small", epochs=epochs)
    model = Model.objects.get(name="Page")
    time_job("Predict", size, model.get_absolute_url(), dataset=dataset)
    for what, unit, _, page, (limit, *_) in LIMITED:
        time_job(what, f"{limit} {unit}", f"{page}?model={model.pk}", limit=limit, dataset=dataset)


def measure(run: Run) -> None:
    write_lesions(run.work / "lesions", per_class=2)
    with harness.installation(run.work) as site, chromium() as browser:
        from studyapp.cases.importing import dataset_import

        harness.settled(site.serve())
        for count in run.sizes(50, 5000, quick=500):
            folder = write_variants(run.work / "lesions", run.work / str(count), count)
            dataset = dataset_import(path=folder, name=f"{count:,} images")
            time_commands(run, site, dataset.name, is_small=count == 50)
            if count == 50:
                time_pages(run, Staff(browser, site), dataset.pk, dataset.name)
