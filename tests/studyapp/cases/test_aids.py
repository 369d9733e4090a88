import io

import pytest
from django.core.management import call_command

from studyapp.cases.aids import prediction_set_freeze
from studyapp.cases.models import Prediction, PredictionSet
from studyapp.cases.vendor_table import prediction_set_import
from studyapp.common.errors import Refusal


def frozen(dataset, text):
    aid = prediction_set_import(dataset=dataset, name="Vendor", source=text.encode(), file_name="v.csv")
    return {p.case.key: dict(zip(aid.classes, p.probabilities, strict=True)) for p in aid.predictions.all()}


@pytest.mark.parametrize(
    "text",
    [
        "case,BCC,MEL,NV\nc1,0.1,0.7,0.2\nc3,1,0,0",
        "Vendor export\n\nCASE;Nevus;Melanoma;Basal cell carcinoma\r\nC3;0;0;1\r\nc1;0,2;0,7;0,1\r\n",
        "image,p_mel,p_nv,p_bcc,version\n1b.jpg,70%,20%,10%,2\n3b,0%,0%,100%,2",
        "case,mel,nv,bcc\nc1,70,20,10\nc3,0,0,100",
    ],
)
def test_a_vendors_table_is_read_however_it_is_spelt(small_set, text):
    assert frozen(small_set, text) == {
        "c1": pytest.approx({"BCC": 0.1, "MEL": 0.7, "NV": 0.2}),
        "c3": {"BCC": 1, "MEL": 0, "NV": 0},
    }


def test_rounding_is_allowed_for_and_no_more(small_set):
    with pytest.raises(Refusal, match=r"sum to 0\.99"):
        frozen(small_set, "case,BCC,MEL,NV\nc1,0.33001,0.33,0.33")
    assert frozen(small_set, "case,BCC,MEL,NV\nc1,0.33,0.33,0.33")["c1"]["MEL"] == pytest.approx(1 / 3)


def test_every_bad_row_is_named_and_nothing_is_kept(small_set):
    text = "case,MEL,NV\nc1,0.5,0.5\nc2,0.5,0.3\nc9,1,0\nc1,1,0\nc3,1.5,-0.5\nc3,high,\n"
    with pytest.raises(Refusal) as caught:
        frozen(small_set, text)
    expected = [
        "3: the probabilities sum to 0.8",
        "4: no case",
        '5: "c1" is the same case',
        "6: 1.5 is not",
        "7: ",
    ]
    for problem, start in zip(caught.value.problems, expected, strict=True):
        assert problem.startswith(f"v.csv, row {start}")
    assert 'MEL is "high", which is not a number; NV has no value' in caught.value.problems[-1]
    assert not PredictionSet.objects.exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("case,score\nc1,0.5", "BCC, MEL, NV"),
        ("who,MEL,NV\nc1,0.5,0.5", 'headed "case"'),
        ("case,MEL,Melanoma,NV\nc1,0.5,0.5,0", "the same diagnosis"),
    ],
)
def test_headings_that_do_not_fit_are_explained(small_set, text, cause):
    with pytest.raises(Refusal, match=cause):
        frozen(small_set, text)


@pytest.mark.parametrize("row", [[float("nan"), 1], [0.6, 0.6], [1]])
def test_a_models_bad_row_freezes_nothing(small_set, row):
    first, second, _ = small_set.cases.values_list("pk", flat=True)
    with pytest.raises(Refusal, match="Case c2"):
        prediction_set_freeze(
            dataset=small_set, name="Model", classes=["MEL", "NV"], probabilities={first: [1, 0], second: row}
        )
    assert not Prediction.objects.exists()


def test_a_frozen_aid_is_never_overwritten(small_set, tmp_path):
    (tmp_path / "v.csv").write_text("case,MEL,other\nc1,0.25,0.75")
    output = io.StringIO()
    call_command(
        "import_predictions", tmp_path / "v.csv", dataset=small_set.name, name="Vendor", stdout=output
    )
    assert "1 of the 3 cases, for Melanoma, Other" in output.getvalue()
    with pytest.raises(Refusal, match="already an aid"):
        frozen(small_set, "case,MEL,NV\nc1,1,0")
    assert Prediction.objects.get().probabilities == [0.25, 0.75]


def test_a_row_number_never_outvotes_the_image(files):
    dataset = files.imported(files.with_table("case,image,dx\n1,a.jpg,mel\n2,b.jpg,nv"))
    with pytest.raises(Refusal, match='has the id "typo'):
        frozen(dataset, "id,image,mel,nv\n1,b.jpg,0,1\n2,typo.jpg,1,0")
    with pytest.raises(Refusal, match="are different cases"):
        frozen(dataset, "case,image,mel,nv\n1,b.jpg,0,1\n2,typo.jpg,1,0")
    assert frozen(dataset, "id,image,mel,nv\n1,b.jpg,0,1\n2,a.jpg,1,0")["1"] == {"mel": 1, "nv": 0}


def test_ids_that_a_program_wrote_as_numbers_are_found(files):
    dataset = files.imported(files.with_table("case,image,dx\n1,a.jpg,MEL\n10,b.jpg,NV"))
    assert frozen(dataset, "case,MEL,NV\n1.0,1,0\n10.0,0,1") == {
        "1": {"MEL": 1, "NV": 0},
        "10": {"MEL": 0, "NV": 1},
    }
