"""The results page of a 600-read study, and the CSV and analysis of a 100,000-read one, through the server.

python -m benchmarks.results_speed

CPU seconds are the whole server's, and mean more than wall time on a busy machine.
"""

import csv
import io
import re
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psutil

from benchmarks import harness
from tests.support.installation import Installation, wait_for


class Statistician:
    def __init__(self, site: Installation, server: int) -> None:
        from django.test import Client

        from studyapp.accounts.models import User

        client = Client()
        client.force_login(
            User.objects.create_superuser("statistician"), "django.contrib.auth.backends.ModelBackend"
        )
        self.site, self.server = site, psutil.Process(server)
        self.headers = {"Cookie": "; ".join(f"{name}={one.value}" for name, one in client.cookies.items())}

    def open(self, path: str) -> Any:
        return urllib.request.urlopen(urllib.request.Request(self.site.url + path, headers=self.headers))

    def page(self, path: str) -> str:
        return self.open(path).read().decode()

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in [self.server, *self.server.children(True)])

    @contextmanager
    def timing(self, what: str) -> Iterator[None]:
        wall, cpu = time.perf_counter(), self.cpu_seconds()
        yield
        print(
            f"{what:<58}{time.perf_counter() - wall:6.2f} s{self.cpu_seconds() - cpu:7.2f} CPU s", flush=True
        )


def seven_arm_study(site: Installation) -> Any:
    from studyapp.demo.readers import simulated_reader_read, simulated_readers_enrol
    from studyapp.studies.services.lifecycle import study_close
    from tests.support.studies import launched, make_dataset, make_draft

    dataset = make_dataset(site.home / "small", per_class=10)
    study = launched(make_draft(dataset, "seven-arm", per_class=10, positive_classes=["MEL", "BCC"]))
    for reader in simulated_readers_enrol(list(study.seats.all())):
        simulated_reader_read(reader)
    study_close(study, user=None)
    return study


def time_small(user: Statistician, study: Any) -> None:
    url = f"/results/study/{study.pk}/"
    with user.timing("600 reads: first page after the server starts"):
        page = user.page(url)
    with user.timing("  its figures"):
        for figure in re.findall(r'<img src="(/results/[^"]+)"', page):
            user.page(figure)
    for section in re.findall(r'href="(\?section=\w+)"', page)[1:]:
        with user.timing(f"  {section.partition('=')[2]}"):
            user.page(url + section)
    with user.timing("  the first page under other options"):
        user.page(f"{url}?without_slips=on")
    with user.timing("  the first page again"):
        user.page(url)


def time_large(user: Statistician, study: Any, reader: harness.ApiReader) -> None:
    from studyapp.jobs.models import Job

    url = f"/results/study/{study.pk}/"
    with user.timing("100,000 reads: CSV"):
        with user.timing("100,000 reads: the CSV download begins"):
            response = user.open(f"{url}data/reads.csv")
        text = response.read().decode("utf-8-sig")
    assert sum(1 for _ in csv.DictReader(io.StringIO(text))) == 100_000
    with user.timing("100,000 reads: the progress page"):
        assert "<progress" in user.page(url)
    waits, done = [], threading.Event()

    def keep_answering() -> None:
        while reader.state["reads"] and not done.wait(0.5):
            started = time.perf_counter()
            reader.send(reader.next_answer())
            waits.append(1000 * (time.perf_counter() - started))

    answering = threading.Thread(target=keep_answering)
    answering.start()
    with user.timing("100,000 reads: the job, with every section and figure"):
        wait_for(lambda: time.sleep(0.5) or not Job.objects.filter(kind="analyse").get().is_active, 1800)
    done.set()
    answering.join()
    assert "Main results" in user.page(url)
    print(f"A reader's answers meanwhile: {harness.spread(waits)}")


def main() -> None:
    with harness.installation() as site:
        from studyapp.studies.services.lifecycle import results_uncover

        small = seven_arm_study(site)
        dataset = harness.new_dataset(site.home / "large", 1000, (64, 48))
        large, other = (harness.new_draft(dataset, seats=seats, cases=1000) for seats in (100, 2))
        harness.launch_and_invite(large)
        link, _ = harness.launch_and_invite(other)
        harness.fill_answers(large, up_to=1000)
        results_uncover(large, user=None)
        user = Statistician(site, site.serve().pid)
        wait_for(lambda: _is_idle(user))
        time_small(user, small)
        time_large(user, large, harness.ApiReader(site, link))


def _is_idle(user: Statistician) -> bool:
    """The workers start after the web server."""
    before = user.cpu_seconds()
    time.sleep(3)
    return user.cpu_seconds() - before < 0.05


if __name__ == "__main__":
    main()
