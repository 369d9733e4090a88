"""Launching 200 readers x 1,000 cases, then the admin's pages and a backup with a million reads stored.

python -m benchmarks.scale [--backup]
"""

import argparse
import statistics
import time
from typing import Any

from benchmarks import harness
from tests.support.installation import Installation, new_database


def admin_pages(study: Any, draft: Any) -> list[str]:
    base, data = f"/studies/{study.pk}/", f"/data/{study.dataset_id}/"
    return [
        *("/admin/", "/admin/studies/study/", "/admin/cases/dataset/", "/admin/jobs/job/", "/studies/new/"),
        *(data, f"{data}cases/", study.cases.first().case.get_absolute_url(), "/models/"),
        *(base + path for path in ("", "readers/", "schedule/", "cases/", "trail/", "team/", "edit/truth/")),
        f"{base}readers/{study.enrolments.first().pk}/",
        f"/results/study/{study.pk}/",
        *(f"/studies/{draft.pk}/{path}" for path in ("", "edit/cases/", "cases/pick/", "schedule/")),
    ]


def time_pages(site: Installation, link: str, pages: list[str]) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        client = playwright.request.new_context(base_url=site.url)
        client.get(link)
        token = client.storage_state()["cookies"][0]["value"]
        client.post(link, form={"csrfmiddlewaretoken": token})
        for page in pages:
            waits = []
            for _ in range(3):
                started = time.perf_counter()
                response = client.get(page, max_redirects=0, timeout=120_000)
                waits.append((time.perf_counter() - started) * 1000)
            print(
                f"{page:<40}{statistics.median(waits):6.0f} ms (first {waits[0]:.0f}), HTTP {response.status}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backup", action="store_true", help="also back up and restore")
    options = parser.parse_args()
    with harness.installation() as site:
        from studyapp.accounts.models import User
        from studyapp.accounts.services import link_issue
        from studyapp.reading.models import Answer
        from studyapp.studies.services.lifecycle import results_uncover, study_launch

        dataset = harness.new_dataset(site.home / "cases", 1000, (200, 150))
        launches = []
        for _ in range(5):
            study = harness.new_draft(dataset, seats=200, cases=1000)
            started = time.perf_counter()
            study_launch(study, user=None)
            launches.append(time.perf_counter() - started)
            harness.launch_and_invite(study)
            harness.fill_answers(study, up_to=1000)
        results_uncover(study, user=None)
        print(f"Launch of 200 x 1,000: {min(launches):.1f} to {max(launches):.1f} s")
        print(f"With {Answer.objects.count():,} answers stored, the median of three requests:")
        site.serve()
        time.sleep(5)  # Its workers start after it.
        link = link_issue(person=User.objects.create_superuser("timer", password="benchmark"))
        time_pages(site, link, admin_pages(study, harness.new_draft(dataset, seats=200, cases=1000)))
        if options.backup:
            copy = Installation(site.home / "restored", DATABASE_URL=new_database())
            for name, where in (("backup", site), ("restore", copy)):
                started = time.perf_counter()
                where.run(name, site.home / "backup.zip")
                print(f"{name}: {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    main()
