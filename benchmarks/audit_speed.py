"""An audit of the published size: ten sets of 100 pairs of 600 x 450 pixels, and two annotators.

python -m benchmarks.audit_speed            CPU time of each page, and of storing a label
python -m benchmarks.audit_speed --browser  and the labelling page in Chromium, measured as Label Studio was
"""

import statistics
import sys
import time
import uuid
from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks import harness
from benchmarks.peers import compare
from benchmarks.reading_speed import in_browser
from tests.support.browser import launch_chromium

SETS, PAIRS = 10, 100
SECTIONS = ["relied_on", "examples", "annotators", "parts", "audit_methods"]


def new_audit(user: Any) -> Any:
    """Every pair has the same two files, because writing 2,000 would take longer than all the rest."""
    from annotation.models import Pair
    from annotation.pairs.services import Findings, NewPair, pair_set_freeze
    from annotation.services.audits import audit_start

    skin = (np.random.default_rng(0).normal(0, 2, (450, 600, 3)) + np.array([200, 150, 130])).astype(np.uint8)
    findings = Findings(benign_score=0.1, malignant_score=0.9, shares={"Texture": 0.4, "Shape": 0.6})
    pair = NewPair(benign=skin, malignant=skin - 20, findings=findings)
    sets = []
    for number in range(SETS):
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
            Pair(**first | {"id": None, "number": n, "source": str(n)}) for n in range(2, PAIRS + 1)
        )
    return audit_start(name="Benchmark", pair_sets=sets, user=user)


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


def cpu_ms(request: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    started = time.process_time()
    response = request(*arguments, **options)
    assert response.status_code in (200, 302)
    response.getvalue()
    return (time.process_time() - started) * 1000


def time_pages(audit: Any, user: Any) -> None:
    from django.test import Client

    from studyapp.jobs.models import Job
    from studyapp.jobs.runner import job_execute

    client, home = Client(SERVER_NAME="localhost"), audit.get_absolute_url()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    report = f"/results/audit/{audit.pk}/"
    client.get("/admin/")  # Loads Django's own code.
    asking, started = cpu_ms(client.get, report), time.process_time()
    job_execute(Job.objects.get().pk)
    print(
        f"Asking for the report: {asking:.0f} ms of CPU, then {time.process_time() - started:.1f} s in a worker"
    )
    pages = ["/audits/", "/audits/new/", audit.pair_sets.first().get_absolute_url(), home, f"{home}terms/"]
    pages += [f"{report}?section={section}" for section in SECTIONS]
    pages += [f"{report}relied_on/attributes-1.svg", f"{report}data/marks.csv"]
    for url in pages:
        first, *later = (cpu_ms(client.get, url) for _ in range(4))
        print(f"{url:<50} first {first:5.0f} ms of CPU, then {statistics.median(later):4.0f}")
    inviting = cpu_ms(client.post, home, {"people": "One more"})
    print(f"{'inviting one annotator':<50} {inviting:11.0f} ms of CPU")


def time_labels(annotator: Any, link: str) -> None:
    from django.test import Client

    client, url = Client(SERVER_NAME="localhost"), f"{annotator.get_absolute_url()}api/answers/"
    client.get(link)
    marks = [{"words": words, "direction": "a_more"} for words in ("Hair", "Scale", "own words")]
    label = {"milliseconds": 9000, "verdict": "A", "marks": marks}
    times = [
        cpu_ms(
            client.post, url, label | {"id": uuid.uuid4().hex, "position": n}, content_type="application/json"
        )
        for n in range(1, 51)
    ]
    compare("server CPU per answer", statistics.median(times), "a label")


def main() -> None:
    with harness.installation() as site:
        from annotation.services.annotators import annotator_link, annotators_enrol
        from studyapp.accounts.services import user_create
        from studyapp.reading.services.enrolment import Invitee

        user = user_create(email="coordinator@example.org", can_create=True)
        audit = new_audit(user)
        annotators = annotators_enrol(audit, [Invitee(f"Simulated {n}") for n in range(5)], is_simulated=True)
        for annotator in annotators[:2]:
            fill_labels(annotator)
        time_pages(audit, user)
        time_labels(annotators[2], annotator_link(annotators[2]))
        if "--browser" in sys.argv:
            site.serve()
            time.sleep(5)  # Its workers start after it.
            with sync_playwright() as playwright:
                browser = launch_chromium(playwright)
                for annotator, slow in zip(annotators[3:], (False, True), strict=True):
                    link, labels = annotator_link(annotator), annotator.labels.order_by("pk")
                    in_browser(browser, site, link, labels, slow=slow, keys="a", images=2)


if __name__ == "__main__":
    main()
