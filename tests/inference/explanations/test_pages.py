import subprocess
import sys

import pytest
from django.urls import reverse

from inference.explanations.exports import REPORT_FILES
from inference.explanations.models import Explanation
from studyapp.accounts.models import User
from studyapp.cases.erasure import case_images_delete
from studyapp.jobs.models import Job


def addresses(explanation):
    heat_map = explanation.maps.first()
    return [
        explanation.get_absolute_url(),
        reverse("explanations:case", args=[explanation.pk, heat_map.explained.image.case_id]),
        reverse("explanations:overlay", args=[heat_map.pk]),
        reverse("explanations:picture", args=[heat_map.pk]),
        *(reverse("explanations:file", args=[explanation.pk, name]) for name in REPORT_FILES),
    ]


def test_only_the_data_sets_people_see_its_heat_maps(explain, model, dataset, coordinator_client):
    client, explanation = coordinator_client, explain(limit=1)
    urls = addresses(explanation)
    assert {client.get(url).status_code for url in urls} == {200}

    outsider = User.objects.create_user("outsider", is_staff=True, can_create=True)
    client.force_login(outsider, backend="django.contrib.auth.backends.ModelBackend")
    assert {client.get(url).status_code for url in urls} == {404}
    assert client.post(urls[0]).status_code == 404
    assert "secretcase" not in client.get(reverse("explanations:preview"), {"dataset": dataset.pk}).text
    page = client.post(
        reverse("explanations:new"), {"model": model.pk, "dataset": dataset.pk, "methods": "lime"}
    )
    assert "Redness" not in page.text
    assert Job.objects.filter(kind="explain").count() == Explanation.objects.count() == 1

    client.logout()
    assert {client.get(url).status_code for url in urls} == {302}


def test_a_case_id_stays_text_in_pages_spreadsheets_and_file_names(explain, dataset, coordinator_client):
    explanation = explain(limit=1)
    dataset.cases.filter(pk=explanation.images.get().image.case_id).update(key='=cmd("../<b>")')
    page, case, _, picture, *_ = (coordinator_client.get(url) for url in addresses(explanation)[:4])
    table = coordinator_client.get(reverse("explanations:file", args=[explanation.pk, "maps.csv"]))
    assert "../<b>" not in page.text + case.text
    assert picture.filename.startswith("cmdb-")
    assert b"\"'=cmd(" in table.getvalue()


def test_the_page_outlives_the_withdrawal_of_every_case(explain, coordinator_client):
    explanation = explain(limit=1)
    case_images_delete(explanation.images.get().image.case)
    assert "No images are left" in coordinator_client.get(explanation.get_absolute_url()).text


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, "secretcase"),
        ({"case": " SECRETCASE007 "}, "secretcase007"),
        ({"case": "x"}, "no image of a case"),
    ],
)
def test_the_preview_finds_a_case_or_says_that_it_cannot(dataset, coordinator_client, query, expected):
    assert expected in coordinator_client.get(reverse("explanations:preview"), query).text


def test_what_the_pages_import_leaves_torch_out():
    modules = "inference.engine.preprocess, inference.engine.saliency.methods"
    check = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
