"""A scratch installation with studies of a given size, for the benchmarks that go through the server.

It uses SQLite, or a new database on the PostgreSQL server in DATABASE_URL.
"""

import http.client
import itertools
import json
import os
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import django
import numpy as np
import psutil
from PIL import Image

from benchmarks.table import stopwatch
from tests.support.installation import Installation, wait_for

CLASSES = ["MEL", "NV", "BCC", "BKL", "DF"]
PEER_IMAGE_SIZE = (1024, 768)
DIAGNOSIS = {"diagnosis": "NV", "confidence": 3}


@contextmanager
def installation(folder: Path | str | None = None, **environment: str) -> Iterator[Installation]:
    """This process can use its database too. Django is set up once, so there is one for each process."""
    with tempfile.TemporaryDirectory(dir=folder) as home, Installation(home, **environment) as site:
        os.environ.update(site.environment)
        os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"  # For Playwright's event loop.
        site.run("jobs")  # Any command makes the tables.
        django.setup()
        yield site


def write_cases(folder: Path, count: int, size: tuple[int, int] = PEER_IMAGE_SIZE) -> Path:
    """Distinct JPEGs in class folders. At the default size each has about 150 KB, as the peer's had."""
    chance = np.random.default_rng(0)
    grain = chance.normal(0, 8, (size[1], size[0], 1)) + np.array([200, 150, 130])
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

    def __init__(self, site: Installation, link: str, says: dict[str, Any] = DIAGNOSIS) -> None:
        self.says = says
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
        return {"id": uuid.uuid4().hex, "position": position, "milliseconds": 5000, **self.says}

    def send(self, answer: dict[str, Any]) -> None:
        path = f"{self.home}api/answers/?holding={answer['position'] + 1}"
        self.state = json.loads(self.request(path, answer)[1])

    def answer(self) -> None:
        self.send(self.next_answer())

    def fetch_ahead(self) -> None:
        for image in self.state["reads"][-1]["images"]:
            self.request(image["screen"])


def time_command(site: Installation, what: str, *arguments: object, **about: Any) -> None:
    """In a fresh process, so its start-up counts."""
    with stopwatch(what, through="command", **about):
        site.run(*arguments)


def peak_mib(site: Installation, *arguments: object) -> float:
    """Run a command, and watch its memory. The kernel's own peak would include this parent's."""
    with tempfile.TemporaryFile("w+") as errors:
        child, peak = site.start(*arguments, stdout=subprocess.DEVNULL, stderr=errors), 0
        watched = psutil.Process(child.pid)
        while child.poll() is None:
            peak = max(peak, watched.memory_info().rss)
            time.sleep(0.02)
        errors.seek(0)
        assert child.returncode == 0, errors.read()
    return peak / 2**20


def family(process: Any) -> list[psutil.Process]:
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def web_processes(server: Any) -> list[psutil.Process]:
    """Without the workers that run jobs."""
    return family(next(process for process in family(server) if "granian" in process.cmdline()))


def memory_mib(processes: list[psutil.Process]) -> list[float]:
    return [process.memory_info().rss / 2**20 for process in processes]


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def cpu_ms_each(
    processes: list[psutil.Process], actions: Sequence[Callable[[], object]], count: int
) -> float:
    """What these processes spend on an action. The actions take turns, after one round to warm up."""
    for action in actions:
        action()
    before = cpu_seconds(processes)
    for action in itertools.islice(itertools.cycle(actions), count):
        action()
    return (cpu_seconds(processes) - before) * 1000 / count


def settled(server: Any) -> Any:
    """The server, once it is idle. Its workers start after its first response."""

    def is_idle() -> bool:
        before = cpu_seconds(family(server))
        time.sleep(1)
        return cpu_seconds(family(server)) - before < 0.05

    wait_for(is_idle)
    return server


def p95(values: Sequence[float]) -> float:
    return float(np.percentile(values, 95))
