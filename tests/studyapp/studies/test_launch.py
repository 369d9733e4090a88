from collections import Counter

import pytest
from django.db.models import ProtectedError

from studyapp.cases.models import Image, Overlay, OverlaySet, PredictionSet
from studyapp.common.errors import Refusal
from studyapp.studies.checklist import launch_problems
from studyapp.studies.forms.sample import SampleForm
from studyapp.studies.freeze import fingerprint_of
from studyapp.studies.models import Read
from studyapp.studies.presets import PRESETS
from studyapp.studies.services import design
from studyapp.studies.services.create import study_create, study_delete
from tests.support.studies import CLASSES, launched, make_dataset, make_draft

VOTE = "secretmodel clinical and dermoscopic"


def test_the_seven_arm_study_has_the_published_balance(tmp_path, db):
    study = launched(make_draft(make_dataset(tmp_path / "d", per_class=11), "seven-arm", per_class=10))
    reads = list(Read.objects.values_list("seat", "study_case", "arm__code"))
    assert len(reads) == len({(seat, case) for seat, case, _ in reads}) == 600
    times = Counter((case, arm) for _, case, arm in reads)
    for case in study.cases.values_list("pk", flat=True):
        assert [times[case, arm] for arm in "aebf"] == [2, 2, 2, 2]
        assert sorted(times[case, arm] for arm in "cdg") == [1, 1, 2]
    assert {arm.code: arm.baseline.code for arm in study.arms.exclude(baseline=None)} == dict(
        ["ea", "fb", "dc", "gc"]
    )
    assert dict(study.arms.exclude(aids=None).values_list("code", "aids__prediction_set__name")) == {
        "e": "secretmodel clinical",
        "f": "secretmodel dermoscopic",
        "g": VOTE,
    }


@pytest.mark.parametrize(
    ("template", "reads"),
    [("two-arm", 120), ("crossover", 240), ("sequential", 240), ("parallel", 240), ("split-plot", 80)],
)
def test_each_template_launches_once_it_has_cases(dataset, template, reads):
    launched(make_draft(dataset, template))
    assert Read.objects.count() == reads


def test_a_study_from_nothing_lists_what_is_missing(dataset):
    study = study_create(name="New", dataset=dataset, template="empty", user=None)
    with pytest.raises(Refusal) as refusal:
        launched(study)
    assert refusal.value.problems == [
        "Add at least two arms.",
        "Choose the cases.",
        "Add seats for readers.",
        "Name the primary comparison: an arm against its baseline.",
    ]


@pytest.mark.parametrize("leak", ["image", "patient"])
def test_a_case_that_an_aid_trained_on_blocks_launch_and_is_never_sampled(draft, leak):
    case = draft.cases.first().case
    record = {
        "image": {"trained_on_images": [case.images.last().sha256]},
        "patient": {"trained_on_patients": [case.patient.upper()]},
    }
    PredictionSet.objects.filter(name=VOTE).update(**record[leak])
    with pytest.raises(Refusal, match=f"{case.key}: the model behind “{VOTE}” was trained on"):
        launched(draft)
    assert not Read.objects.exists()
    design.cases_sample(draft, classes=CLASSES, per_class=3)
    assert not draft.cases.filter(case=case).exists()


def test_a_sample_takes_one_case_a_patient_and_says_when_there_are_too_few(draft):
    draft.dataset.cases.filter(truth="MEL").update(patient="one patient")
    with pytest.raises(Refusal) as refusal:
        design.cases_sample(draft, classes=CLASSES, per_class=2)
    assert refusal.value.problems == ["Melanoma has 1."]
    assert draft.cases.count() == 10


@pytest.mark.parametrize(
    ("classes", "ticked"), [(["DF", "NV"], {"DF", "NV"}), (["DF", "other"], set(CLASSES))]
)
def test_a_sample_suggests_the_diagnoses_that_the_model_knows(dataset, classes, ticked):
    trained = dataset.cases.filter(truth__in=classes).values_list("patient", flat=True)[:3]
    PredictionSet.objects.update(classes=classes, trained_on_patients=list(trained))
    form = SampleForm(study=study_create(name="New", dataset=dataset, template="crossover", user=None))
    assert set(form["classes"].value()) == ticked
    assert str(form).count("unknown to the model") == len(CLASSES) - len(ticked)


def test_unfit_cases_cannot_be_picked_by_hand(draft):
    unfit, fit = draft.dataset.cases.filter(uses=None)[:2]
    draft.dataset.cases.filter(pk=unfit.pk).update(excluded_reason="blurred")
    with pytest.raises(Refusal, match=rf"{unfit.key}: excluded as unfit \(blurred\)"):
        design.cases_add(draft, [unfit.pk, fit.pk])
    design.cases_add(draft, [fit.pk])
    assert draft.cases.count() == 11


def test_the_checklist_names_gaps_in_cases_aids_and_maps(draft):
    first, second, third = (use.case for use in draft.cases.order_by("case__key")[:3])
    maps = OverlaySet.objects.create(dataset=draft.dataset, name="Maps")
    for image in Image.objects.all():
        Overlay.objects.create(overlay_set=maps, image=image, file="x.png", is_blank=image.case == third)
    draft.arms.filter(code="aided").update(overlay_set=maps)
    first.images.filter(modality="clinical").delete()
    second.predictions.all().delete()
    assert set(launch_problems(draft)) == {
        f"{first}: no image of the kind “Clinical photo”.",
        f"{second}: no prediction in “{VOTE}”.",
        f"{third}: its heat map is blank.",
        "Draw the sample again, or remove those cases.",
    }


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"design": "parallel"}, "each group has one arm"),
        ({"design": "crossover", "washout_days": 0}, "needs a washout"),
        ({"primary_outcome": "auc"}, "AUC needs the 0–100 likelihood"),
        ({"primary_outcome": "sensitivity"}, "which diagnoses count as positive"),
        ({"classes": ["MEL", "NV"]}, "not one that readers can choose"),
        ({"repeats": 6}, "at most half"),
        ({"instructions": " "}, "Write the instructions"),
    ],
)
def test_settings_that_contradict_the_design_block_launch(draft, change, problem):
    design.study_update(draft, **change)
    assert problem in " ".join(launch_problems(draft))


def test_an_aided_arm_without_its_aid_blocks_launch(draft):
    draft.arms.get(code="aided").aids.all().delete()
    assert "shows the same as its baseline" in launch_problems(draft)[0]


def test_launch_freezes_every_part(study):
    arm = study.arms.first()
    for change in [
        lambda: design.study_update(study, seed=1),
        lambda: design.cases_sample(study, classes=CLASSES, per_class=1),
        lambda: design.cases_remove(study, [study.cases.first().case_id]),
        lambda: design.questions_set(study, questions=[], classes=[]),
        lambda: design.seats_set(study, []),
        lambda: design.arm_save(arm, group="B", aids=[]),
        lambda: design.arm_delete(arm),
        lambda: launched(study),
        lambda: study_delete(study),
    ]:
        with pytest.raises(Refusal, match=r"[Ll]aunch"):
            change()
    with pytest.raises(ProtectedError):
        PredictionSet.objects.filter(name=VOTE).delete()
    freeze = study.freezes.get()
    assert fingerprint_of(freeze.contents) == freeze.fingerprint
    assert (len(freeze.contents["images"]), len(freeze.contents["predictions"])) == (20, 10)


@pytest.mark.parametrize("template", list(PRESETS))
def test_every_page_of_a_new_draft_opens(coordinator_client, dataset, template):
    made = coordinator_client.post(
        "/studies/new/", {"name": "<b>N</b>", "dataset": dataset.pk, "template": template}
    )
    parts = [f"edit/{name}/" for name in ("design", "cases", "questions", "seats", "briefing", "primary")]
    for path in ["", "schedule/", "arms/new/", "cases/", "cases/pick/", "readers/", "trail/", *parts]:
        html = coordinator_client.get(made.url + path).text
        assert "&lt;b&gt;N" in html and "<b>N" not in html
