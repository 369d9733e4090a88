import csv
import io
from collections import Counter

import openpyxl
import pytest

from studyapp.cases.models import Image


def summary(dataset):
    return {
        case.key: (
            case.truth,
            case.patient,
            [(i.modality, i.source_name) for i in case.images.order_by("pk")],
        )
        for case in dataset.cases.all()
    }


def test_a_column_per_modality(small_set):
    assert summary(small_set) == {
        "c1": ("MEL", "p1", [("clinical", "1a.jpg"), ("dermoscopic", "1b.jpg")]),
        "c2": ("NV", "p2", [("clinical", "2a.jpg"), ("dermoscopic", "2b.jpg")]),
        "c3": ("BCC", "p2", [("dermoscopic", "3b.jpg")]),
    }
    assert small_set.class_names == {"BCC": "Basal cell carcinoma", "MEL": "Melanoma", "NV": "Naevus"}
    assert small_set.cases.get(key="c1").metadata == {"age": 64, "sex": "female"}


def test_a_row_per_image(files):
    table = (
        "Case ID,Modality,File name,Label\n1,Dermoscopy,b.jpg,mel\n1,close-up,a.jpg,Melanoma\n2,OCT,c.jpg,nv"
    )
    dataset = files.imported(files.with_table(table))
    assert list(dataset.modality_names) == ["clinical", "dermoscopic", "oct"]
    assert summary(dataset)["1"] == ("mel", "1", [("dermoscopic", "b.jpg"), ("clinical", "a.jpg")])


def test_further_images_of_a_lesion_get_later_ranks(files):
    dataset = files.imported(files.with_table("lesion_id,image,dx\nL1,a.jpg,nv\nL1,b.jpg,nv\nL2,c.jpg,mel"))
    assert list(dataset.cases.get(key="L1").images.values_list("source_name", "rank")) == [
        ("a.jpg", 0),
        ("b.jpg", 1),
    ]


def test_lesions_numbered_within_each_patient_stay_apart(files):
    dataset = files.imported(files.with_table("patient,lesion,image,dx\nA,1,a.jpg,nv\nB,1,b.jpg,nv"))
    assert sorted(summary(dataset)) == ["A_1", "B_1"]


def test_a_table_from_excel_gives_the_same_as_the_plain_one(files):
    photos = {"é1.jpg": files.photo(), "2.jpg": files.photo()}
    plain = "image,diagnosis,size\né1.jpg,Nævus,0.5\n2.jpg,Nævus,12"
    excel = "\ufeffOur cases;;\r\n;;\r\nImage;DIAGNOSIS;Size\r\nÉ1.JPG; Nævus ;0,5\r\n;;\r\n2;nævus;12,0\r\n"
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["image", "diagnosis", "size"], ["é1.jpg", "Nævus", 0.5], [2, "Nævus", 12]):
        book.active.append(row)
    book.save(saved)
    for name, table in [("a.csv", plain), ("b.csv", excel), ("c.xlsx", saved.getvalue())]:
        images = Image.objects.filter(case__dataset=files.imported(files.folder({name: table, **photos})))
        assert sorted(images.values_list("source_name", "case__truth", "case__metadata")) == [
            ("2.jpg", "Nævus", {"size": 12}),
            ("é1.jpg", "Nævus", {"size": 0.5}),
        ]


def test_an_age_is_not_taken_for_a_file_name(files):
    dataset = files.imported(
        files.folder({"t.csv": "age,id,dx\n2,1,nv\n1,2,mel", "1.jpg": None, "2.jpg": None})
    )
    assert summary(dataset)["1"] == ("nv", "1", [("image", "1.jpg")])


def test_paths_from_another_computer_and_names_that_repeat(files):
    table = "path,dx\nC:\\Photos\\x\\1.jpg,nv\ny/1.jpg,mel\nD:\\old\\2.jpg,nv"
    dataset = files.imported(
        files.folder({"t.csv": table, "x/1.jpg": None, "y/1.jpg": None, "y/2.jpg": None})
    )
    found = Image.objects.filter(case__dataset=dataset).values_list("source_name", "case__truth")
    assert dict(found) == {"x/1.jpg": "nv", "y/1.jpg": "mel", "y/2.jpg": "nv"}


def test_truth_and_metadata_in_separate_tables(files):
    contents = {"truth.csv": "image,MEL,NV\na,1.0,0.0\nb,0,1", "meta.csv": "image,age_approx\nb,30\na,60"}
    dataset = files.imported(files.folder({**contents, "a.jpg": None, "b.jpg": None}))
    assert dict(dataset.cases.values_list("truth", "metadata")) == {"MEL": {"age": 60}, "NV": {"age": 30}}


def test_the_diagnosis_column_can_be_named(files):
    folder = files.with_table("image,Befund\na.jpg,nv\nb.jpg,mel")
    assert "Its headings are: image, Befund" in str(files.refusal(folder))
    assert list(files.imported(folder, roles={"befund": "diagnosis"}).class_names) == ["mel", "nv"]


@pytest.mark.parametrize("make", ["folder", "zip"])
def test_a_folder_for_each_diagnosis(files, make):
    contents = {
        "x/train/melanoma/1.jpg": None,
        "x/test/Melanoma/2.jpg": None,
        "x/test/lichen_planus/1.jpg": None,
    }
    clutter = {"__MACOSX/x/._1.jpg": b"junk", "x/.DS_Store": b"junk", "x/Thumbs.db": b"junk"}
    dataset = files.imported(getattr(files, make)(contents | clutter))
    assert list(dataset.class_names.values()) == ["Lichen planus", "Melanoma"]
    assert sorted(summary(dataset)) == ["2", "test/lichen_planus/1", "train/melanoma/1"]


@pytest.mark.parametrize(
    "pattern", ["{dx}/{view}/7.jpg", "{view}/{dx}/7.jpg", "{dx}/7/{view}.jpg", "{dx}/7_{view}.jpg"]
)
def test_folders_pair_the_views_of_a_lesion(files, pattern):
    names = [pattern.format(dx=dx, view=view) for dx in ("mel", "nv") for view in ("clinical", "dermoscopy")]
    dataset = files.imported(files.folder(dict.fromkeys(names)))
    assert [(case.truth, case.images.count()) for case in dataset.cases.order_by("truth")] == [
        ("mel", 2),
        ("nv", 2),
    ]


def test_images_alone_are_unlabelled_and_say_so(files):
    dataset = files.imported(files.folder({"a.jpg": None, "b.png": files.photo("PNG")}))
    assert dataset.class_names == {"unlabelled": "No diagnosis"}
    assert "cannot serve for training" in dataset.notes[0]


def test_a_heic_among_jpegs(files):
    pytest.importorskip("pillow_heif")
    dataset = files.imported(files.folder({"nv/a.jpg": None, "mel/IMG_1.HEIC": files.photo("HEIF")}))
    assert (dataset.cases.get(key="IMG_1").images.get().width, dataset.cases.count()) == (16, 2)


def test_a_duplicate_is_noted_whatever_its_name_or_comment(files):
    photo = files.photo()
    commented = photo[:2] + b"\xff\xfe\x00\x04hi" + photo[2:]
    dataset = files.imported(files.folder({"mel/a.jpg": photo, "nv/b.jpg": commented, "nv/c.jpg": None}))
    assert "The same image is in cases a (mel), b (nv)." in dataset.notes


HAM_TABLE = (
    "lesion_id,image_id,dx,dx_type,age,sex,localization,dataset\n"
    "HAM_1,ISIC_1,mel,histo,80.0,male,scalp,vidir_modern\n"
    "HAM_1,ISIC_2,mel,histo,80.0,male,scalp,vidir_modern\n"
    "HAM_2,ISIC_3,nv,follow_up,,unknown,lower extremity,vidir_molemax\n"
)


def ham_from_kaggle(files):
    parts = {f"HAM10000_images_part_{part}/ISIC_{n}.jpg": None for part, n in [(1, 1), (2, 2), (1, 3)]}
    copies = {f"copy/{name.lower()}": None for name in list(parts)[:1]}
    return files.folder({"HAM10000_metadata.csv": HAM_TABLE, "hmnist_8_8_L.csv": b"\xff", **parts, **copies})


def ham_from_dataverse(files):
    return files.zip(
        {
            "HAM10000_metadata": HAM_TABLE,
            "HAM10000_images_part_1.zip": files.zip({"ISIC_1.jpg": None, "ISIC_3.jpg": None}).read_bytes(),
            "HAM10000_images_part_2.zip": files.zip({"ISIC_2.jpg": None}).read_bytes(),
            "ISIC2018_Task3_Test_GroundTruth.csv": HAM_TABLE.replace("HAM_", "HAMTEST_"),
        }
    )


@pytest.mark.parametrize("download", [ham_from_kaggle, ham_from_dataverse])
def test_ham10000_as_downloaded(files, download):
    dataset = files.imported(download(files))
    assert dataset.class_names == {"mel": "Melanoma", "nv": "Naevus"}
    assert (list(dataset.modality_names), list(dataset.metadata_names)) == (
        ["dermoscopic"],
        ["age", "sex", "site"],
    )
    assert dataset.cases.get(key="HAM_1").images.count() == 2
    assert dataset.cases.get(key="HAM_2").metadata == {"site": "lower extremity"}
    assert "CC BY-NC" in dataset.credit


def test_a_users_own_table_in_that_layout_gets_no_borrowed_credit(files):
    photos = dict.fromkeys(["ISIC_1.jpg", "ISIC_2.jpg", "ISIC_3.jpg"])
    assert files.imported(files.folder({"t.csv": HAM_TABLE.replace("HAM_", "L"), **photos})).credit == ""


def test_milk10k(files, shared):
    dataset = files.imported(shared / "data/milk10k")
    with (shared / "data/milk10k/MILK10k_Training_GroundTruth.csv").open() as file:
        published = {
            row["lesion_id"]: code for row in csv.DictReader(file) for code in row if row[code] == "1.0"
        }
    assert dict(dataset.cases.values_list("key", "truth")) == published
    assert Counter(Image.objects.values_list("modality", flat=True)) == {"clinical": 400, "dermoscopic": 400}
    assert summary(dataset)["IL_0006407"][2][0] == (
        "clinical",
        "MILK10k_Training_Input/IL_0006407/ISIC_2729538.jpg",
    )
    assert list(dataset.metadata_names) == ["age", "sex", "site", "skin_tone"]
    assert "MILK study team" in dataset.credit


def test_pad_ufes_20(files, shared):
    photos = {
        f"images/{file.name}": files.photo("PNG") for file in (shared / "data/clinical/images").iterdir()
    }
    dataset = files.imported(
        files.folder({"metadata.csv": (shared / "data/clinical/metadata.csv").read_bytes(), **photos})
    )
    assert set(Counter(dataset.cases.values_list("truth", flat=True)).values()) == {10}
    assert dataset.cases.values("patient").distinct().count() == 60
    assert {"age", "itch"} < set(dataset.metadata_names)
    # Only biopsied lesions have a skin type or a diameter there.
    assert not {"biopsed", "skin_type", "diameter_1"} & set(dataset.metadata_names)
    assert dataset.cases.filter(metadata__has_key="skin_type").exists()


@pytest.mark.parametrize("table", [{}, {"t.csv": "image,dx\nramp.jpg,nv\nramp.png,nv\nb.jpg,mel"}])
def test_one_name_in_two_formats_is_two_cases(files, table):
    contents = {"nv/ramp.jpg": None, "nv/ramp.png": files.photo("PNG"), "mel/b.jpg": None}
    assert files.imported(files.folder(contents | table)).cases.count() == 3


def test_a_photo_in_an_unknown_format_is_not_dropped_in_silence(files):
    dataset = files.imported(files.folder({"nv/a.jpg": None, "mel/b.jpg": None, "mel/c.CR2": b"raw"}))
    assert "mel/c.CR2" in dataset.notes[0]


def test_a_table_without_diagnoses_beside_folders_that_name_them(files):
    table = {"t.csv": "image,patient\na.jpg,p\nb.jpg,p"}
    dataset = files.imported(files.folder({"melanoma/a.jpg": None, "nevus/b.jpg": None, **table}))
    assert sorted(dataset.cases.values_list("truth", "patient")) == [("melanoma", "p"), ("nevus", "p")]
    by_clinic = files.folder({"north/a.jpg": None, "south/b.jpg": None, **table})
    assert len(files.refusal(by_clinic).problems) == 1


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"roles": {"Befund": "diagnosis"}}, 'No table has a column headed "Befund"'),
        ({"roles": {"dx": "truth"}}, 'cannot be "truth"'),
        ({"roles": {"x": "patient", "y": "patient"}}, 'only one column can be "Patient id"'),
        ({"roles": {"dx": "diagnosis", "y": "diagnosis"}}, "only one of dx, y can be the true diagnosis"),
        ({"look_alikes": True}, "only for ISIC 2019, Fitzpatrick17k, DDI"),
    ],
)
def test_choices_that_do_not_fit_are_refused(files, choices, cause):
    assert cause in str(files.refusal(files.with_table("image,dx,x,y\na.jpg,nv,1,2"), **choices))


@pytest.mark.parametrize("heading", ["lesion_id", "case", "id"])
def test_a_joined_table_keeps_a_lesions_images_together(files, heading):
    more = {
        "meta.csv": f"image,{heading},modality\na.jpg,L1,clinical\nb.jpg,L1,dermoscopy\nc.jpg,L2,clinical"
    }
    dataset = files.imported(files.with_table("image,dx\na.jpg,mel\nb.jpg,mel\nc.jpg,nv", **more))
    assert summary(dataset) == {
        "L1": ("mel", "L1", [("clinical", "a.jpg"), ("dermoscopic", "b.jpg")]),
        "L2": ("nv", "L2", [("clinical", "c.jpg")]),
    }


def test_the_row_numbers_of_a_table_of_patients_are_not_cases(files):
    more = {"people.csv": "id,patient,age\n1,p,40"}
    dataset = files.imported(files.with_table("image,patient,dx\na.jpg,p,mel\nb.jpg,p,nv", **more))
    assert sorted(summary(dataset)) == ["a", "b"]


def test_tables_that_disagree_on_a_diagnosis_are_refused_until_one_is_chosen(files):
    more = {"truth.csv": "case,ground_truth\n1,Melanoma\n2,bcc"}
    folder = files.with_table("case,image,diagnosis\n1,a.jpg,mel\n2,b.jpg,nv", **more)
    (problem,) = files.refusal(folder).problems
    assert problem.startswith('cases.csv, row 3: the diagnosis is "nv", but "bcc" in truth.csv, row 3.')
    assert files.imported(folder, roles={"diagnosis": "withheld"}).cases.get(key="2").truth == "bcc"


@pytest.mark.parametrize(("lesion", "cases"), [("papule", 2), ("5 mm papule", 2), ("Lesion 7", 1), ("7a", 1)])
def test_a_column_headed_lesion_is_an_id_only_if_it_looks_like_one(files, lesion, cases):
    dataset = files.imported(files.with_table(f"image,lesion,dx\na.jpg,{lesion},nv\nb.jpg,{lesion},nv"))
    assert dataset.cases.count() == cases


@pytest.mark.parametrize(
    "table",
    [
        "image,MEL,NV,age\na.jpg,1,0,64\nb.jpg,0,1,31",
        "image,MEL,NV,age\na.jpg,1,,64 years\nb.jpg,,1,31y",
        "image,MEL,NV,age\na.jpg,1.0E+00,0E-01,64\nb.jpg,0E-01,1.0E+00,31",
    ],
)
def test_a_column_for_each_diagnosis_may_stand_beside_others(files, table):
    cases = files.imported(files.with_table(table)).cases.order_by("key")
    assert [(case.truth, case.metadata) for case in cases] == [("MEL", {"age": 64}), ("NV", {"age": 31})]
