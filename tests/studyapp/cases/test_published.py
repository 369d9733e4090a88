"""The public tables in ../shared/data/layouts, with stand-ins for their images."""

import csv
from collections import Counter
from dataclasses import replace

import pytest

from studyapp.cases.layouts.draft import draft_of
from studyapp.cases.layouts.look_alikes import FITZPATRICK17K_DROPPED
from studyapp.cases.layouts.plan import Choices
from studyapp.cases.sources import Source
from studyapp.cases.views.imports import _preview

ISIC_2019 = ["ISIC_2019_Training_GroundTruth", "ISIC_2019_Training_Metadata", "ISIC_2019_Test_Metadata"]
ISIC_2020 = [f"ISIC_2020_Training_{name}" for name in ("GroundTruth", "GroundTruth_v2", "Duplicates")]
AGE_SEX_SITE = ["age", "sex", "site"]


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def source_of(paths, image_column):
    images = {row[image_column].removesuffix(".png") + ".jpg": paths[0] for row in rows_of(paths[0])}
    return Source("download", {path.name: path for path in paths} | images)


def drafted(source, **choices):
    draft = draft_of(source, Choices(**choices))
    assert draft.plan.problems == []
    return draft


def labels(draft):
    return Counter(entry.label for entry in draft.plan.entries)


@pytest.fixture
def layouts(shared):
    return lambda *names: [shared / f"data/layouts/{name}.csv" for name in names]


@pytest.mark.parametrize(
    ("names", "image", "truth", "name", "offered"),
    [
        (ISIC_2019, "image", None, "ISIC 2019", AGE_SEX_SITE),
        (ISIC_2020, "image_name", "benign_malignant", "ISIC 2020", AGE_SEX_SITE),
        (ISIC_2020[:1], "image_name", "benign_malignant", "ISIC 2020", AGE_SEX_SITE),
        (["isic_archive_metadata_a"], "isic_id", "diagnosis_1", "ISIC Archive", None),
        (["isic_archive_metadata_b"], "isic_id", "diagnosis_1", "ISIC Archive", None),
        (["isic_archive_metadata_c"], "isic_id", "diagnosis", "ISIC Archive", AGE_SEX_SITE),
        (["fitzpatrick17k"], "md5hash", "label", "Fitzpatrick17k", ["skin_type"]),
        (["pad_ufes_20_metadata"], "img_id", "diagnostic", "PAD-UFES-20", None),
    ],
)
def test_each_image_gets_its_published_diagnosis(layouts, names, image, truth, name, offered):
    paths = layouts(*names)
    source = source_of(paths, image)
    draft = drafted(source)
    published = {
        row[image].removesuffix(".png"): row[truth] if truth else next(h for h in row if row[h] == "1.0")
        for row in rows_of(paths[0])
    }
    assert {entry.file.removesuffix(".jpg"): entry.label for entry in draft.plan.entries} == published
    assert draft.plan.published.name == name
    assert name in draft.plan.credit
    shown = [field.code for field in draft.fields.values() if field.is_offered]
    assert shown == offered or offered is None
    assert not [
        code for code in shown if any(word in code for word in ("diagnos", "biops", "malig", "label"))
    ]

    # Posting the preview back unchanged changes nothing.
    again = drafted(
        source, roles={column["heading"]: column["role"] for column in _preview(draft)["columns"]}
    )
    assert replace(again, plan=draft.plan) == draft


def test_isic_2019s_test_images_have_no_diagnosis(layouts):
    draft = drafted(source_of(layouts(ISIC_2019[2]), "image"))
    assert (labels(draft), draft.plan.entries[0].modality) == ({"unlabelled": 200}, "dermoscopic")


def test_a_finer_level_of_the_archives_diagnoses_leaves_out_rows_without_it(layouts):
    source = source_of(layouts("isic_archive_metadata_a"), "isic_id")
    draft = drafted(source, roles={"diagnosis_3": "diagnosis"})
    assert (labels(draft)["Nevus"], labels(draft).total()) == (171, 194)
    assert "Left out 6 rows" in draft.plan.notes[0]


def test_two_archive_downloads_together(files, shared):
    dataset = files.imported(shared / "data/isic_open")
    assert Counter(dataset.cases.values_list("truth", "images__case__truth")) == {
        ("Benign", "Benign"): 27,
        ("Malignant", "Malignant"): 16,
    }
    assert "Memorial Sloan Kettering Cancer Center (CC-" in dataset.credit


def test_isic_2020s_listed_duplicates_are_dropped(files):
    rows = [f"ISIC_{n},IP_1,unknown,benign,0" for n in (1, 2, 3)]
    tables = {
        "train.csv": "\n".join(["image_name,patient_id,diagnosis,benign_malignant,target", *rows]),
        "pairs.csv": "image_name_1,image_name_2\nISIC_1,ISIC_2\nISIC_9,ISIC_3",
    }
    dataset = files.imported(files.folder(tables | {f"ISIC_{n}.jpg": None for n in (1, 2, 3)}))
    assert sorted(dataset.cases.values_list("key", flat=True)) == ["ISIC_1", "ISIC_3"]


def test_the_audits_subset_of_isic_2019(files):
    classes = ["MEL", "NV", "BCC", "AK", "BKL", "DF", "VASC", "SCC", "UNK"]
    rows = [",".join([f"ISIC_{code}", *(f"{float(code == c)}" for c in classes)]) for code in classes[:-1]]
    # Only the subset's images are needed.
    images = {f"ISIC_{code}.jpg": None for code in ("MEL", "NV", "BKL", "DF")}
    folder = files.folder({"t.csv": "\n".join([",".join(["image", *classes]), *rows]), **images})
    dataset = files.imported(folder, look_alikes=True)
    assert Counter(dataset.cases.values_list("truth", flat=True)) == {"melanoma": 1, "look-alike": 3}
    assert dataset.cases.get(key="ISIC_DF").withheld == {"published diagnosis": "DF"}
    assert len(files.refusal(folder).problems) == 4
    assert files.imported(folder, skip_missing=True).cases.count() == 4


def test_the_audits_subset_of_fitzpatrick17k(files):
    rows = [
        ("aaaaaa1", "-1", "lentigo maligna", "malignant melanoma"),
        ("04ff891", "2", "melanoma", "malignant melanoma"),
        ("bbbbbb1", "3", "halo nevus", "benign melanocyte"),
        ("cccccc1", "4", "dermatofibroma", "benign dermal"),
        ("dddddd1", "5", "keloid", "benign dermal"),
    ]
    table = "\n".join(["md5hash,fitzpatrick,label,nine_partition_label", *map(",".join, rows)])
    images = dict.fromkeys(["aaaaaa1_crop.jpg", *(f"{row[0]}.jpg" for row in rows)])
    dataset = files.imported(files.folder({"fitzpatrick17k.csv": table, **images}), look_alikes=True)
    assert list(dataset.cases.order_by("key").values_list("truth", "metadata", "images__source_name")) == [
        ("melanoma", {}, "aaaaaa1_crop.jpg"),
        ("look-alike", {"skin_type": 3}, "bbbbbb1.jpg"),
        ("look-alike", {"skin_type": 4}, "cccccc1.jpg"),
    ]
    assert len(set(FITZPATRICK17K_DROPPED)) == 68


def test_ddi_and_the_audits_subset_go_by_disease_not_malignancy(files):
    folder = files.with_table(
        ",DDI_ID,DDI_file,skin_tone,malignant,disease\n"
        "0,1,000001.jpg,56,True,nodular-melanoma-(nm)\n"
        "1,2,000002.jpg,12,True,basal-cell-carcinoma\n"
        "2,3,000003.jpg,34,False,seborrheic-keratosis-irritated\n"
    )
    assert "Basal cell carcinoma" in files.imported(folder).class_names.values()
    assert list(files.imported(folder, look_alikes=True).cases.values_list("truth", "metadata")) == [
        ("melanoma", {"skin_type": "V–VI"}),
        ("look-alike", {"skin_type": "III–IV"}),
    ]
