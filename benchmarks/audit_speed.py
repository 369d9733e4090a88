"""Importing pairs of 600 x 450 pixels, labelling them, and the report on two annotators' labels.

The published audit had ten sets of 100 pairs.
"""

import shutil
import uuid
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from PIL import Image

from benchmarks import harness
from benchmarks.browser import Staff, chromium
from benchmarks.reading_speed import time_api, time_sitting
from benchmarks.table import Run, stopwatch
from tests.support.installation import Installation

SKIN = (np.random.default_rng(0).normal(0, 2, (450, 600, 3)) + np.array([200, 150, 130])).astype(np.uint8)
LABEL = {
    "verdict": "A",
    "marks": [{"words": words, "direction": "a_more"} for words in ("Hair", "Scale", "own words")],
}


def new_audit(user: Any, set_count: int, pairs: int) -> Any:
    """Every pair has the same two files, because writing them all would take longer than all the rest."""
    from annotation.models import Pair
    from annotation.pairs.services import Findings, NewPair, pair_set_freeze
    from annotation.services.audits import audit_start

    findings = Findings(benign_score=0.1, malignant_score=0.9, shares={"Texture": 0.4, "Shape": 0.6})
    pair = NewPair(benign=SKIN, malignant=SKIN - 20, findings=findings)
    sets = []
    for number in range(set_count):
        about: dict[str, Any] = {
            "model_name": f"Model {number // 2}",
            "dataset_name": f"Data set {number % 2}",
        }
        sets.append(
            pair_set_freeze(
                pairs=[pair], generator="G", target_class="mel", threshold=0.5, user=user, **about
            )
        )
        first = sets[-1].pairs.values().get()
        Pair.objects.bulk_create(
            Pair(**first | {"id": None, "number": n, "source": str(n)}) for n in range(2, pairs + 1)
        )
    return audit_start(name=f"{set_count} x {pairs}", pair_sets=sets, user=user)


def fill_labels(annotator: Any) -> None:
    from django.db import transaction
    from django.utils import timezone

    from annotation.models import Label, Mark

    chance, terms = Random(annotator.pk), list(annotator.audit.terms.all())
    common = {"annotator": annotator, "milliseconds": 9000, "received_at": timezone.now()}
    with transaction.atomic():
        labels = Label.objects.bulk_create(
            Label(client_id=uuid.uuid4(), turn=turn, verdict=chance.choice("AB"), **common)
            for turn in annotator.turns.all()
        )
        Mark.objects.bulk_create(
            Mark(label=label, term=term, words=term.name, direction=chance.choice(Mark.Direction.values))
            for label in labels
            for term in chance.sample(terms, 4)
        )
        annotator.position = len(labels)
        annotator.save()


def time_import(site: Installation, staff: Staff, folder: Path, count: int) -> None:
    for member, pixels in (("benign", SKIN), ("malignant", SKIN - 20)):
        (folder / member).mkdir(parents=True)
        Image.fromarray(pixels).save(first := folder / member / "0.png")
        for number in range(1, count):
            shutil.copy(first, first.with_stem(str(number)))
    size, archive = f"{count:,} pairs", Path(shutil.make_archive(str(folder), "zip", folder))
    command = ("import_pairs", folder, "--name", size, "--model", "Theirs", "--dataset", "Theirs")
    harness.time_command(site, "Import pairs", *command, size=size)
    staff.open("/pairs/import/")
    with stopwatch("Import pairs", size=size, through="browser"):
        staff.upload(archive, name=f"{size}, uploaded", model_name="Theirs", dataset_name="Theirs")
        staff.wait_for_job()


def time_report(run: Run, site: Installation, staff: Staff, audit: Any, size: str) -> None:
    with stopwatch("The report, the first time", size=size, through="browser"):
        staff.page.goto(f"/results/audit/{audit.pk}/", wait_until="commit")
        staff.wait_for("a[href^='?section=']")
    pages = staff.page.locator("a[href^='?section=']").evaluate_all("links => links.map(link => link.href)")
    home = audit.get_absolute_url()
    pages += ["/audits/", "/audits/new/", audit.pair_sets.first().get_absolute_url(), home, f"{home}terms/"]
    staff.record_slowest(
        "The slowest page of an audit or its report", pages, size=size, repeats=run.pick(1, 3, 3)
    )
    command = ("export", "--audit", audit.pk, "--out", run.work / "audit.zip")
    harness.time_command(site, "Every table, figure and file", *command, size=size)


def measure(run: Run) -> None:
    with harness.installation(run.work) as site, chromium() as browser:
        from annotation.services.annotators import annotator_link, annotators_enrol
        from studyapp.reading.services.enrolment import Invitee

        server = harness.settled(site.serve())
        staff = Staff(browser, site)
        for count in run.sizes(10, 1000, quick=50):
            time_import(site, staff, run.work / str(count), count)
        for sets, pairs in run.sizes((1, 100), (10, 1000), quick=(10, 100)):
            audit, size = new_audit(staff.user, sets, pairs), f"{sets * pairs:,} pairs"
            people = [Invitee(f"Simulated {number}") for number in range(4)]
            *finished, in_browser, by_api = annotators_enrol(audit, people, is_simulated=True)
            for annotator in finished:
                fill_labels(annotator)
            time_report(run, site, staff, audit, size)
            url, labels = site.url + annotator_link(in_browser), in_browser.labels.order_by("pk")
            count = run.pick(3, 12, 19)  # The page offers a break after 20.
            time_sitting(browser, url, labels, count, size=size, keys="a", images=2)
            time_api(server, [harness.ApiReader(site, annotator_link(by_api), LABEL)], 80, size=size)
