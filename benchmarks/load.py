"""250 simulated readers, each answering every 5 s and fetching the next image, for two minutes.

python -m benchmarks.load [--seconds N] [--busy]

The readers run on the same cores as the server. --busy imports and backs up throughout.
"""

import argparse
import itertools
import threading
import time
from collections import Counter
from random import Random

from benchmarks import harness
from tests.support.installation import Installation

READERS = 250
PACE_SECONDS = 5


def read(
    reader: harness.ApiReader, first: float, end: float, waits: list[float], errors: Counter[str]
) -> None:
    for due in itertools.takewhile(lambda due: due < end, itertools.count(first, PACE_SECONDS)):
        time.sleep(max(0, due - time.perf_counter()))
        try:
            reader.send(reader.next_answer())
            waits.append((time.perf_counter() - due) * 1000)  # From when it was due, so a backlog counts.
            reader.fetch_ahead()
        except ConnectionError as error:
            errors[str(error)] += 1


def import_and_back_up(site: Installation, end: float) -> None:
    rounds = 0
    while time.perf_counter() < end:
        rounds += 1
        site.run("import_cases", site.home / "many", "--name", f"Import {rounds}")
        site.run("backup", site.home / f"backup-{rounds}.zip")
    print(f"Meanwhile: {rounds} import(s) of 10,000 images, each followed by a backup")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--busy", action="store_true")
    options = parser.parse_args()
    with harness.installation() as site:
        from studyapp.reading.models import Answer

        cases = 5 * (options.seconds // 25 + 2)
        study = harness.new_draft(harness.new_dataset(site.home / "cases", cases), seats=READERS, cases=cases)
        links = harness.launch_and_invite(study)
        if options.busy:
            harness.write_cases(site.home / "many", 10_000, (200, 150))
        site.serve()
        readers = [harness.ApiReader(site, link) for link in links]
        waits: list[float] = []
        errors: Counter[str] = Counter()
        start, chance = time.perf_counter() + 3, Random(0)
        end = start + options.seconds
        threads = [
            threading.Thread(
                target=read, args=(reader, start + chance.uniform(0, PACE_SECONDS), end, waits, errors)
            )
            for reader in readers
        ]
        for thread in threads:
            thread.start()
        if options.busy:
            import_and_back_up(site, end)
        for thread in threads:
            thread.join()
        print(
            f"{len(waits):,} answers acknowledged, {Answer.objects.count():,} stored: {harness.spread(waits)}"
        )
        print(f"Errors: {dict(errors) or 'none'}")


if __name__ == "__main__":
    main()
