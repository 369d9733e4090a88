import io

import pytest
from django.core.management import call_command
from PIL import Image

from annotation.models import Pair, PairSet
from studyapp.cases.pixels import load_image
from studyapp.common.errors import Refusal
from tests.support.audits import make_pairs, members

pytestmark = pytest.mark.django_db
HEADER = "case,benign,malignant,benign_score,malignant_score\n"
NAMES = ["--model", "Vendor", "--dataset", "Archive"]


def write(folder, pattern="{n}_{member}.png", count=3, table=None):
    for n in range(1, count + 1):
        for member, pixels in zip(["benign", "malignant"], members(n), strict=True):
            path = folder / pattern.format(n=n, member=member, Member=member.capitalize())
            path.parent.mkdir(exist_ok=True, parents=True)
            Image.fromarray(pixels).save(path)
    if table:
        (folder / "pairs.csv").write_text(table)


def run(folder, *options):
    output = io.StringIO()
    call_command("import_pairs", folder, "--name", "Theirs", *options, stdout=output)
    return output.getvalue()


def is_the_right_way_round(pair):
    return (
        load_image(pair.malignant.path).getpixel((0, 0))[0] > load_image(pair.benign.path).getpixel((0, 0))[0]
    )


@pytest.mark.parametrize(
    "pattern",
    ["{n}_{member}.png", "{Member}/{n}.JPG", "out/{n}/{member}.tif", "malignant cases/{member}-{n}.png"],
)
def test_pairs_are_found_by_their_names(tmp_path, pattern):
    write(tmp_path, pattern)
    run(tmp_path, *NAMES)
    pairs = Pair.objects.usable()
    assert [(pair.source, pair.is_valid) for pair in pairs] == [("1", None), ("2", None), ("3", None)]
    assert all(map(is_the_right_way_round, pairs))


def test_a_table_from_excel_gives_scores_and_the_sets_facts(tmp_path, dataset):
    rows = [
        "\ufeffPairs for the audit",
        "Case ID;Benign;Malignant;Benign score;Malignant score;Threshold;Classifier;Data set;Class",
        "SECRETCASE001;1.png;1.png;0,1;0,9;0,687;Vendor;test set;melanoma",
        "",
        "elsewhere;2;2;0,1;0,6;0,687;Vendor;test set;melanoma",
    ]
    folder = tmp_path / "pairs"
    write(folder, "{member}/{n}.png", table="\r\n".join(rows))
    assert '1 of the pairs name no case of "Test set"' in run(folder)
    pair_set = PairSet.objects.get()
    assert (pair_set.dataset, pair_set.target_class, pair_set.threshold) == (dataset, "MEL", 0.687)
    found = [(pair.source, pair.is_valid, bool(pair.case)) for pair in pair_set.pairs.all()]
    assert found == [("secretcase001", True, True), ("elsewhere", False, False)]
    assert all(map(is_the_right_way_round, pair_set.pairs.all()))


def test_a_pair_of_unequal_sizes_is_counted_and_explained_and_the_others_go_on(tmp_path):
    write(tmp_path)
    Image.new("RGB", (32, 32)).save(tmp_path / "2_benign.png")
    output = run(tmp_path, *NAMES)
    assert "3 pairs, of which 2 can go" in output and "unequal sizes (32 × 32 and 64 × 48)" in output


def test_members_come_out_upright_in_one_format_and_without_metadata(tmp_path):
    write(tmp_path, count=1)
    (tmp_path / "1_malignant.png").unlink()
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010E: "secret malignant"})
    Image.fromarray(members(1)[1]).rotate(90, expand=True).save(tmp_path / "1_malignant.jpg", exif=exif)
    run(tmp_path, *NAMES)
    pair = Pair.objects.usable().get()
    stored = [Image.open(member.path) for member in (pair.benign, pair.malignant)]
    assert [(image.format, image.size, image.info) for image in stored] == [("PNG", (64, 48), {})] * 2


def test_every_wrong_row_and_file_is_named_and_nothing_is_imported(tmp_path, settings):
    rows = [
        "1,1_benign.png,gone.png,0.1,0.9",
        "2,2_benign.png,2_malignant.png,low,91",
        "3,3_benign.png,3_malignant.png,0.1,",
        "4,3_benign.png,3_malignant.png,0.1,0.9",
        "5,1_benign.png,1_benign.png,0.1,0.9",
    ]
    write(tmp_path, table=HEADER + "\n".join(rows))
    (tmp_path / "3_benign.png").write_text("damaged")
    with pytest.raises(Refusal) as refusal:
        run(tmp_path)
    for fault in [
        *("Name the model", "Name the data set", "give the model’s threshold"),
        *("row 2: there is no image gone.png", "row 3: benign_score", "row 3: malignant_score is 91"),
        *("row 4: give the scores of both", "row 5: it repeats row 4", "row 6: both images are the same"),
        "3_benign.png is damaged",
    ]:
        assert fault in str(refusal.value)
    assert not PairSet.objects.exists() and not list(settings.MEDIA_ROOT.glob("pairs/*"))


@pytest.mark.parametrize(
    ("pattern", "table", "cause"),
    [
        ("{n}_{member}.png", "a,b\n1,2", 'needs the columns "benign" and "malignant"'),
        (
            "{n}_{member}.png",
            "benign,malignant,model\n1_benign,1_malignant,X\n2_benign,2_malignant,Y",
            "more than one model",
        ),
        ("{n}_benign.png", None, "1_benign.png has no malignant partner"),
        ("{n}.png", None, "No pairs were found"),
    ],
)
def test_what_cannot_be_paired_is_explained(tmp_path, pattern, table, cause):
    write(tmp_path, pattern, table=table)
    with pytest.raises(Refusal, match=cause):
        run(tmp_path, *NAMES)


def test_two_spellings_of_a_data_set_are_one(tmp_path):
    make_pairs(count=1, dataset_name="ARCHIVE")
    write(tmp_path, count=1)
    run(tmp_path, *NAMES)
    assert set(PairSet.objects.values_list("dataset_name", flat=True)) == {"ARCHIVE"}
