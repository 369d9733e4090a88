"""Kills the server, a worker and the broker, and fills the disk, while simulated readers answer.

python -m benchmarks.resilience [--kills N] [--small-disk FOLDER]

Needs redis-server. FOLDER is a file system that may be filled, such as a 300 MB tmpfs; the installation
then lives there. To fill PostgreSQL's disk too, start it with its data in the same folder.
"""

import argparse
import shutil
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any

import psutil

from benchmarks import harness
from tests.support.installation import Installation, free_port, wait_for

READERS = 20
SMALL_DISK_BYTES = 2**30


class Readers:
    """Like the browser's outbox, each sends one answer again and again until it is acknowledged."""

    def __init__(self, site: Installation, links: list[str]) -> None:
        self.acknowledged: list[str] = []
        self.failures = 0
        self.stopping = threading.Event()
        self.threads = [
            threading.Thread(target=self._read, args=[harness.ApiReader(site, link)]) for link in links
        ]
        for thread in self.threads:
            thread.daemon = True
            thread.start()

    def _read(self, reader: harness.ApiReader) -> None:
        answer = reader.next_answer()
        while not self.stopping.wait(0.5):
            try:
                reader.send(answer)
            except ConnectionError:
                self.failures += 1
                continue
            self.acknowledged.append(answer["id"])
            if not reader.state["reads"]:
                return
            answer = reader.next_answer()

    def wait_for_more(self, count: int) -> None:
        target = len(self.acknowledged) + count
        wait_for(lambda: len(self.acknowledged) >= target, 120)

    def report(self) -> None:
        from django.db import connection

        from studyapp.reading.models import Answer

        self.stopping.set()
        for thread in self.threads:
            thread.join()
        connection.close()
        rows = list(Answer.objects.values_list("client_id", "read"))
        lost = set(self.acknowledged) - {client_id.hex for client_id, _ in rows}
        doubled = len(rows) - len({read for _, read in rows})
        print(
            f"{len(self.acknowledged):,} answers acknowledged, {len(rows):,} stored, {self.failures:,} requests"
        )
        print(f"failed and were repeated. Lost: {len(lost)}. Doubled: {doubled}.")


def kill_server(site: Installation, server: Any, readers: Readers, kills: int) -> Any:
    chance = Random(0)
    for _ in range(kills):
        readers.wait_for_more(chance.randint(5, 30))
        site.kill(server)
        server = site.serve()
    print(f"Killed the server {kills} times")
    return server


def start_import(site: Installation, name: str) -> Any:
    from studyapp.jobs.services import job_start

    params = {"path": str(site.home / "many"), "name": name}
    return job_start(kind="import_cases", title=name, params=params)


def fresh(job: Any) -> Any:
    from django.db import DatabaseError, connection

    try:
        job.refresh_from_db()
    except DatabaseError:
        connection.close()
    return job


def report_job(job: Any) -> None:
    from studyapp.cases.models import Case

    wait_for(lambda: not fresh(job).is_active, 300)
    cases = Case.objects.filter(dataset__name=job.title).count()
    print(f"{job.title}: {job.state} at attempt {job.attempt}, {cases} cases. {job.message.splitlines()[0]}")


def fill_disk(site: Installation, readers: Readers, folder: Path) -> None:
    job = start_import(site, "Full disk")
    wait_for(lambda: fresh(job).progress > 0)
    filler, failures = folder / "filler", readers.failures
    with filler.open("wb", buffering=0) as file:
        for _ in range(100):  # For 20 s, taking whatever is freed.
            with suppress(OSError):
                while file.write(bytes(2**16)):
                    pass
            time.sleep(0.2)
    print(f"With the disk full, {readers.failures - failures} answers had to wait; healthy: {site.is_up()}")
    filler.unlink()
    readers.wait_for_more(50)
    report_job(job)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--small-disk")
    options = parser.parse_args()
    if options.small_disk and shutil.disk_usage(options.small_disk).total > SMALL_DISK_BYTES:
        parser.error("--small-disk must be a file system of its own, of at most 1 GiB")
    port = free_port()
    redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    broker = subprocess.Popen(redis, stdout=subprocess.DEVNULL)
    try:
        with harness.installation(
            options.small_disk, CELERY_BROKER_URL=f"redis://127.0.0.1:{port}/0"
        ) as site:
            dataset = harness.new_dataset(site.home / "cases", 3000, (64, 48))
            links = harness.launch_and_invite(harness.new_draft(dataset, seats=READERS, cases=3000))
            harness.write_cases(site.home / "many", 2000, (200, 150))
            server = site.serve(stderr=subprocess.DEVNULL)
            readers = Readers(site, links)

            worker = site.start("worker", stderr=subprocess.DEVNULL)
            job = start_import(site, "Killed worker")
            wait_for(lambda: fresh(job).progress > 0)
            site.kill(worker)
            worker = site.start("worker", stderr=subprocess.DEVNULL)
            report_job(job)

            psutil.Process(worker.pid).suspend()  # So that the message is still in the broker when it dies.
            job = start_import(site, "Restarted broker")
            broker.kill()
            broker.wait()
            broker = subprocess.Popen(redis, stdout=subprocess.DEVNULL)
            psutil.Process(worker.pid).resume()
            report_job(job)

            if options.small_disk:
                fill_disk(site, readers, Path(options.small_disk))
            kill_server(site, server, readers, options.kills)
            readers.wait_for_more(READERS)
            readers.report()
    finally:
        broker.kill()


if __name__ == "__main__":
    main()
