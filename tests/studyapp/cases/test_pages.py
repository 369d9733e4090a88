import json
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from studyapp.accounts.services import audit_trail, user_create
from studyapp.cases.models import Case, Dataset, Image
from studyapp.jobs.models import Job
from studyapp.studies.services.create import study_create


@pytest.fixture
def owner(client, small_set):
    user = user_create(email="owner@example.org", can_create=True)
    small_set.people.add(user)
    client.force_login(user)
    return user


def addresses(dataset):
    pages = ["dataset", "delete", "probabilities", "probabilities_blank", "gallery"]
    return [
        *(reverse(f"cases:{page}", args=[dataset.pk]) for page in pages),
        dataset.cases.first().get_absolute_url(),
        reverse("cases:image", args=[Image.objects.first().pk, "thumbnail"]),
    ]


def test_only_those_it_is_shared_with_see_a_data_set(client, owner, small_set):
    colleague = user_create(email="colleague@example.org", can_create=True)

    def statuses(user):
        client.force_login(user)
        return {client.get(address).status_code for address in addresses(small_set)}

    assert statuses(colleague) == {404}
    assert {client.post(address).status_code for address in addresses(small_set)} == {404}
    assert small_set.name not in client.get(reverse("admin:cases_dataset_changelist")).text
    assert statuses(owner) == {200}
    client.post(small_set.get_absolute_url(), {"share": "Colleague@example.org"})
    assert statuses(colleague) == {200}
    client.post(small_set.get_absolute_url(), {"unshare": owner.pk})
    assert statuses(owner) == {404}
    client.logout()
    assert {client.get(address).status_code for address in addresses(small_set)} == {302}


def test_the_original_with_its_exif_is_not_served(client, owner):
    assert client.get(reverse("cases:image", args=[Image.objects.first().pk, "original"])).status_code == 404


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        ({}, ["c1", "c2", "c3"]),
        ({"truth": "NV"}, ["c2"]),
        ({"search": "P2"}, ["c2", "c3"]),
        ({"search": "3b"}, ["c3"]),
        ({"modality": "clinical", "sex": "male"}, ["c2"]),
        ({"age_from": 32, "age_to": 100}, ["c1", "c3"]),
        ({"age_from": "old"}, []),
        ({"page": "99"}, ["c1", "c2", "c3"]),
    ],
)
def test_gallery_filters(client, owner, small_set, query, keys):
    page = client.get(reverse("cases:gallery", args=[small_set.pk]), query).context["page"]
    assert [case.key for case in page] == keys


def test_the_gallery_filters_by_a_numeric_skin_type(client, owner, files):
    dataset = files.imported(files.with_table("image,dx,fitzpatrick\na.jpg,nv,2.0\nb.jpg,nv,5"), user=owner)
    page = client.get(reverse("cases:gallery", args=[dataset.pk]), {"skin_type": "2"}).context["page"]
    assert [case.key for case in page] == ["a"]


def test_the_gallery_asks_the_same_of_the_database_for_any_number_of_cases(
    client, owner, files, django_assert_max_num_queries
):
    dataset = files.imported(files.folder({f"{n % 2}/{n}.jpg": None for n in range(70)}), user=owner)
    with django_assert_max_num_queries(8):
        assert len(client.get(reverse("cases:gallery", args=[dataset.pk])).context["page"]) == 60


def test_excluding_needs_a_reason_and_can_be_undone(client, owner, small_set):
    address = small_set.cases.get(key="c1").get_absolute_url()
    assert "why the case is unfit" in client.post(address, {"reason": " "}, follow=True).text
    assert "&lt;b&gt;blurred" in client.post(address, {"reason": "<b>blurred"}, follow=True).text
    gallery = client.get(reverse("cases:gallery", args=[small_set.pk]), {"fit": "no"})
    assert [case.key for case in gallery.context["page"]] == ["c1"]
    assert audit_trail(small_set).first().actor == owner
    client.post(address, {"include": ""})
    assert not Case.objects.exclude(excluded_reason="").exists()


@pytest.fixture
def upload(client, owner):
    def post(data, listing=None):
        form = {"name": "Uploaded", "upload": SimpleUploadedFile("mine", data)}
        if listing:
            form["listing"] = SimpleUploadedFile("listing.json", json.dumps(listing).encode())
        return client.post(reverse("cases:import"), form).json()

    return post


def test_unfamiliar_columns_are_mapped_before_the_import(
    client, upload, files, owner, settings, django_capture_on_commit_callbacks
):
    table = "Foto;Befund;Fall;Person;Alter;Geschlecht;Verdacht\na;mel;1;X;60;w;ja\nb;nv;2;X;61;w;nein"
    address = upload(files.zip({"t.csv": table, "a.jpg": None, "b.jpg": None}).read_bytes())["next"]
    refused = client.post(address, {"name": "Uploaded", "import": ""})
    assert "no column that names the image files" in refused.text
    assert [column["heading"] for column in refused.context["columns"]] == table.split()[0].split(";")
    assert not Job.objects.exists()

    roles = ["image", "diagnosis", "case", "patient", "age", "sex", "withheld"]
    form = {f"role:{c['heading']}": role for c, role in zip(refused.context["columns"], roles, strict=True)}
    assert "2 cases of 1 patient" in client.post(address, {"name": "Uploaded", **form}).text
    with django_capture_on_commit_callbacks(execute=True):
        client.post(address, {"name": "Uploaded", "import": "", **form})
    case = Dataset.objects.visible_to(owner).get(name="Uploaded").cases.get(key="1")
    assert (case.truth, case.patient, case.metadata) == ("mel", "X", {"age": 60, "sex": "female"})
    assert list((Path(settings.MEDIA_ROOT) / "uploads").iterdir()) == []


def test_an_upload_is_its_uploaders_alone(client, upload, files):
    address = upload(files.zip({"mel/a.jpg": None, "nv/b.jpg": None}).read_bytes())["next"]
    assert client.get(address).status_code == 200
    client.force_login(user_create(email="colleague@example.org", can_create=True))
    assert client.get(address).status_code == 404


def test_an_uploaded_folder_meets_the_checks_of_a_zip(client, upload, files, settings):
    photo = files.photo()
    assert "did not arrive whole" in upload(photo, [["mel/a.jpg", len(photo) + 1]])["problems"][0]
    address = upload(photo, [["../a.jpg", len(photo)]])["next"]
    assert "../a.jpg points outside" in client.get(address).text
    client.post(address, {"discard": ""})
    assert list((Path(settings.MEDIA_ROOT) / "uploads").iterdir()) == []


def test_only_those_who_may_start_work_can_import(client, db):
    client.force_login(user_create(email="statistician@example.org"))
    assert {client.get(reverse(page)).status_code for page in ("cases:import", "cases:name_check")} == {403}


def test_the_blank_table_is_accepted_once_filled_in(client, owner, small_set):
    blank = b"".join(client.get(reverse("cases:probabilities_blank", args=[small_set.pk])))
    address = reverse("cases:probabilities", args=[small_set.pk])
    refused = client.post(address, {"name": "Vendor", "table": SimpleUploadedFile("v.csv", blank)})
    assert "v.csv, row 2: BCC has no value" in refused.text
    filled = SimpleUploadedFile("v.csv", blank.replace(b",,,", b",0.2,0.3,0.5"))
    assert "3 of the 3 cases" in client.post(address, {"name": "Vendor", "table": filled}, follow=True).text
    assert "50%" in client.get(small_set.cases.first().get_absolute_url()).text


def test_a_data_set_is_deleted_with_its_files_unless_a_study_uses_it(
    client, owner, small_set, django_capture_on_commit_callbacks
):
    study = study_create(name="Study", dataset=small_set, template="empty", user=owner)
    address, file = reverse("cases:delete", args=[small_set.pk]), Path(Image.objects.first().full.path)
    with django_capture_on_commit_callbacks(execute=True):
        assert "cannot be deleted" in client.post(address, follow=True).text
    assert file.exists()
    study.delete()
    with django_capture_on_commit_callbacks(execute=True):
        client.post(address)
    assert not (file.exists() or Dataset.objects.exists())


def test_an_upload_is_refused_by_its_stated_length_and_still_needs_its_token(coordinator_client):
    coordinator_client.handler.enforce_csrf_checks = True
    url = reverse("cases:import")
    too_long = coordinator_client.post(url, {"name": "Big"}, CONTENT_LENGTH=str(51 * 10**9))
    assert "up to 50 GB" in too_long.json()["problems"][0]
    assert coordinator_client.post(url, {"name": "Small"}).status_code == 403


def test_a_refused_upload_offers_a_new_one_and_no_retry(
    client, upload, files, django_capture_on_commit_callbacks
):
    address = upload(files.zip({"mel/a.jpg": None, "nv/b.jpg": b"damaged"}).read_bytes())["next"]
    with django_capture_on_commit_callbacks(execute=True):
        job = client.post(address, {"name": "Uploaded", "import": ""}).url
    page = client.get(job).text
    assert "nv/b.jpg is damaged" in page and "Upload the files again" in page and "Try again" not in page
