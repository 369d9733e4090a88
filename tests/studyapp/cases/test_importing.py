import io
import zipfile
from pathlib import Path

import pytest
from django.core.management import call_command
from PIL import Image as Picture

from studyapp.cases import importing
from studyapp.cases.erasure import case_images_delete
from studyapp.cases.models import Case, Dataset, Image
from studyapp.common.errors import Refusal
from studyapp.jobs.runner import Interrupted


@pytest.fixture
def stored_files(settings):
    return lambda: [path for path in Path(settings.MEDIA_ROOT).rglob("*") if path.is_file()]


def test_one_refusal_names_every_bad_row_and_file(files, stored_files):
    table = (
        "Our cases\n"
        "case,image,diagnosis\n"
        "1,a.jpg,melanoma\n"
        "2,missing.jpg,melanoma\n"
        "3,b.jpg,melanomma\n"
        "1,c.jpg,melanoma\n"
        "4,d.jpg,\n"
        "5,a.jpg,naevus\n"
        "6,broken.jpg,naevus\n"
        "7,,naevus\n"
    )
    photos = dict.fromkeys(["a.jpg", "b.jpg", "c.jpg", "d.jpg"])
    problems = files.refusal(
        files.folder({"t.csv": table, "broken.jpg": files.photo()[:-99], **photos})
    ).problems
    expected = [
        'row 4: "missing.jpg" is not among the images',
        'row 5: the diagnosis "melanomma"',
        'row 6: the id "1" is already used by t.csv, row 3',
        "row 7: there is no diagnosis",
        "row 8: a.jpg is already used by t.csv, row 3",
        "broken.jpg is damaged",
        "row 10: no image is named",
    ]
    assert [text for text in expected if not any(text in problem for problem in problems)] == []
    assert len(problems) == len(expected)
    assert (Dataset.objects.count(), Case.objects.count(), stored_files()) == (0, 0, [])


def test_one_broken_image_leaves_no_file_behind(files, stored_files):
    folder = files.folder({**{f"nv/{n}.jpg": None for n in range(20)}, "mel/last.jpg": b""})
    assert [problem.split()[0] for problem in files.refusal(folder).problems] == ["mel/last.jpg"]
    assert stored_files() == []


def test_a_failure_while_saving_leaves_nothing(files, stored_files, monkeypatch):
    def full_disk(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr(importing, "audit_record", full_disk)
    with pytest.raises(OSError, match="No space"):
        files.imported(files.folder({"nv/a.jpg": None, "mel/b.jpg": None}))
    assert (Dataset.objects.count(), Image.objects.count(), stored_files()) == (0, 0, [])


def test_cancelling_leaves_nothing(files, stored_files):
    def cancel_halfway(fraction, text):
        if fraction > 0.5:
            raise Interrupted

    with pytest.raises(Interrupted):
        files.imported(files.folder({f"{n % 2}/{n}.jpg": None for n in range(40)}), progress=cancel_halfway)
    assert (Dataset.objects.count(), stored_files()) == (0, [])


def test_listed_diagnoses_refuse_any_other_and_accept_a_rare_one(files):
    folder = files.with_table("image,dx\na.jpg,nv\nb.jpg,nv\nc.jpg,mel\nd.jpg,Pyogenic granuloma")
    assert "row 5" in str(files.refusal(folder))
    assert "is not one of nv, mel" in str(files.refusal(folder, diagnoses=["nv", "mel"]))
    dataset = files.imported(folder, diagnoses=["pyogenic granuloma", "Naevus", "mel"])
    assert list(dataset.class_names.values()) == ["Pyogenic granuloma", "Naevus", "Melanoma"]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ({"t.csv": "lesion,image,dx\n1,a.jpg,nv\n1,b.jpg,mel"}, 'row 3: "1" is mel here, but nv'),
        ({"t.csv": "case,patient,view,image,dx\n1,p,x,a.jpg,nv\n1,q,y,b.jpg,nv"}, "patient q here, but p"),
        ({"t.csv": "image,dx\nc.jpg,nv", "x/c.jpg": None, "y/c.jpg": None}, "could be x/c.jpg or y/c.jpg"),
        ({"t.csv": "image,dx\nx/d.jpg,nv", "x/c.jpg": None, "y/d.jpg": None}, '"x/d.jpg" is not among'),
        ({"t.csv": "image,MEL,NV\na,1,1\nb,0,1"}, "row 2: exactly one diagnosis"),
        ({"t.csv": "nummer,dx\n1,nv"}, "no column that names the image files"),
        ({"t.csv": "image,dx\na.jpg,kératose".encode("cp1252")}, "CSV UTF-8"),
        ({"nv/c.jpg": None}, "a.jpg is in no diagnosis's folder"),
        ({"skin/nv/c.jpg": None}, "skin/nv/c.jpg is in a folder within a folder"),
    ],
)
def test_what_is_contradictory_or_ambiguous_is_refused(files, contents, cause):
    assert cause in str(files.refusal(files.folder({"a.jpg": None, "b.jpg": None, **contents})))


def test_a_zip_with_paths_outside_itself_is_refused(files, tmp_path):
    outside = ["../one.jpg", f"{tmp_path}/two.jpg", "nv/../../three.jpg", "..\\four.jpg", "C:/five.jpg"]
    problems = files.refusal(files.zip(dict.fromkeys(["nv/fine.jpg", *outside]))).problems
    assert problems == [f"{name} points outside the zip." for name in outside]
    assert list(tmp_path.rglob("*.jpg")) == []


def test_a_zip_that_unpacks_beyond_reason_is_refused(files, monkeypatch):
    monkeypatch.setattr("studyapp.cases.sources.EXPANSION_ALWAYS_ALLOWED", 1000)
    assert "100 times its size" in str(files.refusal(files.zip({"a.jpg": bytes(2_000_000)})))


def test_a_zip_with_damaged_contents_names_the_file(files, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.jpg", files.photo())
    (tmp_path / "a.zip").write_bytes((tmp_path / "a.zip").read_bytes().replace(b"JFIF", b"JFIX"))
    assert "a.jpg cannot be unpacked" in str(files.refusal(tmp_path / "a.zip"))


def test_a_path_that_is_no_source(files, tmp_path):
    assert "There is no folder or zip" in str(files.refusal(tmp_path / "absent"))
    assert "is not a zip" in str(files.refusal(files.folder({"t.csv": "a,b"}) / "t.csv"))
    assert "holds no JPEG" in str(files.refusal(files.folder({"t.csv": "a,b"})))


def test_neither_the_file_name_nor_its_exif_is_in_any_copy(files):
    exif = Picture.Exif()
    exif[0x010E] = "melanoma"
    original = files.photo(exif=exif)
    files.imported(files.folder({"melanoma/melanoma_07.jpg": original, "naevus/1.jpg": None}))
    image = Image.objects.get(case__truth="melanoma")
    assert Path(image.original.path).read_bytes() == original
    for copy in (image.full, image.screen, image.thumbnail):
        assert "melanoma" not in copy.name
        assert b"melanoma" not in Path(copy.path).read_bytes()


def test_the_command_reports_what_it_made_and_keeps_names_unique(files):
    folder, output = files.with_table("image,dx,age\na.jpg,nv,3\nb.jpg,mel,4"), io.StringIO()
    call_command("import_cases", folder, name="Clinic", stdout=output)
    assert 'Imported "Clinic": 2 cases, 2 images.' in output.getvalue()
    with pytest.raises(Refusal, match="already a data set"):
        call_command("import_cases", folder, name="clinic ")


def test_erasing_a_case_deletes_its_files_only(small_set, stored_files, django_capture_on_commit_callbacks):
    case = small_set.cases.get(key="c1")
    with django_capture_on_commit_callbacks(execute=True):
        case_images_delete(case)
    assert {str(path) for path in stored_files()} == {image.full.path for image in Image.objects.all()}
    assert (Image.objects.count(), bool(case.excluded_reason)) == (3, True)
