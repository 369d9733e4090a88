"""A scratch installation with studies of a given size, for the benchmarks that go through the server.

It uses SQLite, or a new database on the PostgreSQL server in DATABASE_URL.
"""

import http.client
import json
import os
import statistics
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import django
import numpy as np
from PIL import Image

from tests.support.installation import Installation

CLASSES = ["MEL", "NV", "BCC", "BKL", "DF"]
PEER_IMAGE_SIZE = (1024, 768)


@contextmanager
def installation(folder: str | None = None, **environment: str) -> Iterator[Installation]:
    """This process can use its database too. Django is set up once, so there is one for each process."""
    with tempfile.TemporaryDirectory(dir=folder) as home, Installation(home, **environment) as site:
        os.environ.update(site.environment)
        os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"  # For Playwright's event loop.
        site.run("migrate", "-v0")
        django.setup()
        print(f"On {'PostgreSQL' if site.environment['DATABASE_URL'] else 'SQLite'}, {os.cpu_count()} cores")
        yield site


def write_cases(folder: Path, count: int, size: tuple[int, int] = PEER_IMAGE_SIZE) -> Path:
    """Distinct JPEGs in class folders. At the default size each has about 150 KB, as the peer's had."""
    chance = np.random.default_rng(0)
    grain = chance.normal(0, 5.5, (size[1], size[0], 1)) + np.array([200, 150, 130])
    skin = Image.fromarray(grain.clip(0, 255).astype(np.uint8))
    for number in range(count):
        (folder / CLASSES[number % 5]).mkdir(parents=True, exist_ok=True)
        skin.paste(Image.frombytes("RGB", (16, 16), chance.bytes(768)))
        skin.save(folder / CLASSES[number % 5] / f"{number}.jpg", quality=80)
    return folder


def new_dataset(folder: Path, count: int, size: tuple[int, int] = PEER_IMAGE_SIZE) -> Any:
    from studyapp.cases.aids import prediction_set_freeze
    from studyapp.cases.importing import dataset_import

    dataset = dataset_import(path=write_cases(folder, count, size), name=folder.name)
    rows = {pk: [0.6, 0.1, 0.1, 0.1, 0.1] for pk in dataset.cases.values_list("pk", flat=True)}
    prediction_set_freeze(dataset=dataset, name="Aid", classes=CLASSES, probabilities=rows)
    return dataset


def new_draft(dataset: Any, *, seats: int, cases: int) -> Any:
    from studyapp.studies.services import create, design

    study = create.study_create(name=f"{seats} x {cases}", dataset=dataset, template="two-arm", user=None)
    design.seats_set(study, [("A", "Dermatologist")] * seats)
    design.cases_sample(study, classes=CLASSES, per_class=cases // len(CLASSES))
    return study


def launch_and_invite(study: Any) -> list[str]:
    """Each seat's link."""
    from django.db import transaction

    from studyapp.reading.services.enrolment import reader_enrol, reader_link
    from studyapp.studies.services.lifecycle import study_launch

    if study.is_draft:
        study_launch(study, user=None)
    with transaction.atomic():
        return [reader_link(reader_enrol(seat, is_simulated=True)) for seat in study.seats.all()]


def fill_answers(study: Any, *, up_to: int) -> None:
    """Answer each reader's first reads in one statement, because a million requests would take hours."""
    from django.db import connection
    from django.utils import timezone

    new_id = "lower(hex(randomblob(16)))" if connection.vendor == "sqlite" else "gen_random_uuid()"
    with connection.cursor() as cursor:
        cursor.execute(
            f"""INSERT INTO reading_answer (client_id, enrolment_id, read_id, cannot_assess, diagnosis,
                    confidence, management, comment, milliseconds, received_at, is_late)
                SELECT {new_id}, e.id, r.id, false, CASE WHEN r.id %% 7 < 5 THEN c.truth ELSE 'NV' END,
                    3, '', '', 2000 + r.id %% 9000, CURRENT_TIMESTAMP, false
                FROM reading_enrolment e JOIN studies_read r ON r.seat_id = e.seat_id
                    JOIN studies_studycase c ON c.id = r.study_case_id
                WHERE e.study_id = %s AND r.position <= %s""",
            [study.pk, up_to],
        )
        if connection.vendor != "sqlite":
            cursor.execute("ANALYZE")  # As its autovacuum would have, had the rows come slowly.
    study.enrolments.update(position=up_to, last_answer_at=timezone.now())


class ApiReader:
    """A simulated reader on one kept-alive connection."""

    def __init__(self, site: Installation, link: str) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", site.port, timeout=40)
        self.headers = {"Authorization": f"Bearer {link.split('/')[2]}", "Content-Type": "application/json"}
        self.home = self.request(link)[0].headers["Location"]
        self.state = json.loads(self.request(f"{self.home}api/state/")[1])

    def request(self, path: str, body: Any = None) -> tuple[http.client.HTTPResponse, bytes]:
        try:
            self.connection.request("POST" if body else "GET", path, body and json.dumps(body), self.headers)
            response = self.connection.getresponse()
            content = response.read()
        except (OSError, http.client.HTTPException) as error:
            self.connection.close()
            raise ConnectionError(repr(error)) from error
        if response.status >= 400:
            raise ConnectionError(f"HTTP {response.status}")
        return response, content

    def next_answer(self) -> dict[str, Any]:
        position = self.state["reads"][0]["position"]
        return {
            "id": uuid.uuid4().hex,
            "position": position,
            "milliseconds": 5000,
            "diagnosis": "NV",
            "confidence": 3,
        }

    def send(self, answer: dict[str, Any]) -> None:
        path = f"{self.home}api/answers/?holding={answer['position'] + 1}"
        self.state = json.loads(self.request(path, answer)[1])

    def fetch_ahead(self) -> None:
        for image in self.state["reads"][-1]["images"]:
            self.request(image["screen"])


def spread(milliseconds: Sequence[float]) -> str:
    p95 = statistics.quantiles(milliseconds, n=20, method="inclusive")[-1]
    return (
        f"median {statistics.median(milliseconds):.0f} ms, p95 {p95:.0f} ms, most {max(milliseconds):.0f} ms"
    )
