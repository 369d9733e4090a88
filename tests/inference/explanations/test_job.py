import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from django.core.management import call_command
from PIL import Image

from inference.explanations import freezing, job
from inference.explanations.models import Explanation
from inference.explanations.services import explanation_delete
from inference.services import model_delete, prediction_start
from studyapp.cases.erasure import case_images_delete
from studyapp.cases.importing import dataset_import
from studyapp.cases.models import Overlay, OverlaySet, PredictionSet
from studyapp.common.errors import Refusal
from studyapp.jobs.models import Job
from studyapp.jobs.services import job_resume
from studyapp.reading.queue import standing_of
from studyapp.reading.screens import image_file
from studyapp.studies.eligibility import unfit_cases
from tests.support.studies import enrol, launched, make_dataset


def overlay_bytes(explanation):
    return {
        (each.explained.image_id, each.method): Path(each.overlay.file.path).read_bytes()
        for each in explanation.maps
    }


def test_the_command_freezes_six_aids_and_writes_the_folder(model, dataset, tmp_path):
    out, printed = tmp_path / "new" / "maps", io.StringIO()
    call_command("explain", model="redness", dataset="test set", limit=2, out=out, stdout=printed)

    assert [aid.overlays.count() for aid in OverlaySet.objects.all()] == [2] * 6
    assert "Random map" in printed.getvalue()
    assert len(list(out.glob("secretcase*_dermoscopic_*.png"))) == 12
    rows = list(csv.DictReader((out / "maps.csv").read_text("utf-8-sig").splitlines()))
    table = {
        row["Method"]: row
        for row in csv.DictReader((out / "comparison.csv").read_text("utf-8-sig").splitlines())
    }
    gains = [float(row["gain"]) for row in rows if row["method"] == "LIME"]
    margin = 12.7062 * np.std(gains, ddof=1) / 2**0.5
    assert min(gains) > 0
    assert float(table["LIME"]["Gain lower"]) == pytest.approx(np.mean(gains) - margin, abs=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limit": 0}, "at least 1"),
        ({"methods": ["occlusion"]}, 'no method "occlusion"'),
        ({"study": "Nothing"}, "Nothing"),
        ({"out": Path(__file__)}, "cannot be used as a folder"),
    ],
)
def test_a_mistaken_command_says_why_and_starts_nothing(model, options, message):
    with pytest.raises(Refusal, match=message):
        call_command("explain", model="Redness", dataset="Test set", **options)
    assert not Job.objects.filter(kind="explain").exists()


def test_an_overlay_is_a_bare_png_that_is_clear_outside_the_crop(explain):
    with Image.open(explain(limit=1, methods=["Grad CAM"]).maps.get().overlay.file.path) as overlay:
        alpha = np.asarray(overlay)[..., 3]
        assert (overlay.format, overlay.mode, overlay.size, overlay.info) == ("PNG", "RGBA", (512, 384), {})
    assert alpha[:, 60:452].sum() == alpha.sum() > 0


def test_the_truth_plays_no_part(explain, dataset):
    before = overlay_bytes(explain(limit=3, methods=["grad-cam", "eg"]))
    dataset.cases.update(truth="DF")
    assert overlay_bytes(explain(limit=3, methods=["grad-cam", "eg"])) == before
    assert OverlaySet.objects.filter(name="Redness: Grad-CAM (2)").exists()


def test_maps_explain_the_frozen_prediction(explain, model, dataset):
    prediction_start(model=model, dataset=dataset, here=True)
    aid = PredictionSet.objects.get(name__startswith="Redness")
    aid.predictions.update(probabilities=[0.49, 0.51])
    assert set(explain(limit=6).images.values_list("called", "probability")) == {("MEL", 0.51)}


def test_maps_explain_each_modalitys_own_call_or_the_vote(explain, model, dataset):
    clinical = model.parts.get()
    weights = clinical.path
    clinical.pk, clinical.position, clinical.modality = None, 1, "clinical"
    clinical.save()
    shutil.copytree(weights, clinical.path)
    with pytest.raises(Refusal, match="first freeze the predictions"):
        explain(vote=True)
    prediction_start(model=model, dataset=dataset, here=True)
    for aid in PredictionSet.objects.filter(name__startswith="Redness"):
        aid.predictions.update(probabilities=[0.6, 0.4] if aid.modalities == ["clinical"] else [0.3, 0.7])

    own = explain(limit=2).images.values_list("image__modality", "called")
    assert set(own) == {("clinical", "NV"), ("dermoscopic", "MEL")}
    assert "calls differently: 2." in Job.objects.first().message

    voted = explain(limit=2, vote=True)
    assert [each.called for each in voted.images.all()] == ["MEL"] * 4
    assert voted.overlay_sets.get().name == "Redness (soft vote): Grad-CAM"


def test_a_photo_in_any_exif_orientation_gets_an_upright_map(explain, tmp_path):
    upright = Image.new("RGB", (96, 64), (120, 120, 120))
    upright.paste((255, 0, 0), (20, 4, 44, 28))
    turns = [
        "FLIP_LEFT_RIGHT",
        "ROTATE_180",
        "FLIP_TOP_BOTTOM",
        "TRANSPOSE",
        "ROTATE_90",
        "TRANSVERSE",
        "ROTATE_270",
    ]
    for orientation, stored in enumerate(
        [upright, *(upright.transpose(Image.Transpose[t]) for t in turns)], 1
    ):
        exif, folder = Image.Exif(), tmp_path / "turned" / ("MEL", "NV")[orientation % 2]
        exif[0x0112] = orientation
        folder.mkdir(parents=True, exist_ok=True)
        Image.eval(stored, lambda value, shade=orientation: value + shade).save(
            folder / f"{orientation}.jpg", exif=exif
        )

    maps = explain(dataset=dataset_import(path=tmp_path / "turned", name="Turned")).maps

    assert len(maps) == 8
    for each in maps:
        alpha = np.asarray(Image.open(each.overlay.file.path).resize(upright.size))[..., 3]
        assert np.abs(np.argwhere(alpha > 0.9 * alpha.max()).mean(axis=0) - (16, 32)).max() < 10


def test_a_blank_map_is_flagged_and_its_case_is_kept_from_readers(explain, draft):
    case = draft.cases.first().case
    image = case.images.get(modality="dermoscopic")
    for file in (image.full, image.screen):
        Image.new("RGB", (64, 48), (200, 90, 90)).save(file.path)

    explanation = explain(study=draft)
    draft.arms.filter(pk=draft.arms.last().pk).update(overlay_set=explanation.overlay_sets.get())

    assert explanation.images.count() == draft.cases.count()
    assert unfit_cases(draft, draft.dataset.cases.filter(pk=case.pk)) == {case.pk: "its heat map is blank"}
    with pytest.raises(Refusal, match="blank"):
        launched(draft)


def test_a_reader_gets_the_frozen_file_and_it_can_no_longer_be_deleted(explain, draft, model):
    explanation = explain(study=draft, methods=["lime"])
    draft.arms.update(overlay_set=explanation.overlay_sets.get(), modalities=["dermoscopic"])
    model_delete(model=model)
    read = standing_of(enrol(launched(draft))).reads[0]

    served = explanation.maps.get(explained__image__case=read.study_case.case).overlay.file.name
    assert image_file(read, 0, "overlay") == served
    with pytest.raises(Refusal, match="an arm of a study shows them"):
        explanation_delete(explanation=explanation)


def test_cases_that_the_model_learned_from_come_last_and_the_aid_records_them(explain, model, dataset):
    patients = list(dataset.cases.values_list("patient", flat=True))
    model.trained_on_patients = patients[3:]
    model.save()
    explanation = explain(limit=3)
    assert set(explanation.images.values_list("image__case__patient", flat=True)) == set(patients[:3])
    assert explanation.overlay_sets.get().trained_on_patients == sorted(patients[3:])


def test_a_study_of_another_data_set_is_refused(explain, draft, tmp_path):
    with pytest.raises(Refusal, match="uses the data set"):
        explain(study=draft, dataset=make_dataset(tmp_path / "other", name="Other", per_class=1))


def test_a_model_without_gradients_is_told_why(explain, model):
    model.parts.update(why_not_differentiable="Its copy disagrees with onnxruntime.")
    explanation = explain(limit=1, methods=[])
    assert [each.method for each in explanation.maps] == ["lime", "kernel-shap"]
    assert explanation.left_out == [
        "Grad-CAM, Integrated Gradients, Expected Gradients, Gradient saliency cannot be used: "
        "Its copy disagrees with onnxruntime."
    ]
    with pytest.raises(Refusal, match="disagrees with onnxruntime"):
        explain(methods=["grad-cam"])


def test_a_cancelled_job_leaves_no_aid_and_resumes_where_it_stopped(explain, monkeypatch):
    whole = overlay_bytes(explain(limit=4))
    step, steps = job._Meter.step, []

    def cancel_after_two(meter):
        steps.append(meter.left)
        meter.context.cancelled = len(steps) == 2
        step(meter)

    monkeypatch.setattr(job._Meter, "step", cancel_after_two)
    with pytest.raises(Refusal, match="Cancelled"):
        explain(limit=4)
    assert OverlaySet.objects.count() == 1

    job_resume(Job.objects.first(), here=True)

    assert steps == [4, 3, 2, 1]
    assert overlay_bytes(Explanation.objects.first()) == whole


def test_a_failure_while_freezing_leaves_nothing_and_a_withdrawn_case_stays_out(
    explain, dataset, settings, monkeypatch
):
    def full_disk(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(Refusal, match="No space"):
        patch.setattr(freezing, "audit_record", full_disk)
        explain(limit=3)
    assert not Explanation.objects.exists() and not OverlaySet.objects.exists()
    assert not list(settings.MEDIA_ROOT.glob("**/heat-maps/*/*"))

    failed = Job.objects.first()
    case_images_delete(dataset.cases.get(pk=failed.params["case_ids"][0]))
    job_resume(failed, here=True)
    assert Overlay.objects.count() == len(list(settings.MEDIA_ROOT.glob("**/heat-maps/*/*"))) == 2


def test_deleting_removes_the_aids_and_their_files(explain, settings, django_capture_on_commit_callbacks):
    explanation = explain(limit=2)
    with django_capture_on_commit_callbacks(execute=True):
        explanation_delete(explanation=explanation)
    assert not OverlaySet.objects.exists()
    assert not list(settings.MEDIA_ROOT.glob("**/heat-maps/*/*"))
