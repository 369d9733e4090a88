import csv
from pathlib import Path

import numpy as np
import pytest
from django.core.management import call_command
from django.db.models.functions import Lower
from PIL import Image as Picture

from inference.engine.predict import predict
from inference.images import load_pixels
from inference.jobs import chunks
from inference.selectors import cases_learned_from, frozen_by_part
from studyapp.cases.importing import dataset_import
from studyapp.cases.models import Image, PredictionSet
from studyapp.cases.pixels import load_image
from studyapp.common.errors import Refusal
from studyapp.jobs.models import Job
from studyapp.jobs.services import job_resume
from tests.support.models import spot, spot_dataset


def freeze(*arguments, dataset="Spots"):
    call_command("predict", "--model", "ours", "--dataset", dataset, *map(str, arguments))
    return list(PredictionSet.objects.filter(dataset__name=dataset).order_by("pk"))


def rows_of(aid):
    return dict(aid.predictions.values_list("case__key", "probabilities"))


def test_each_modality_and_their_vote_are_frozen_and_written(trained, spots, tmp_path):
    clinical, dermoscopic, vote = freeze("--out", tmp_path / "new/out.csv")
    assert [aid.modalities for aid in (clinical, dermoscopic)] == [["clinical"], ["dermoscopic"]]
    assert vote.modalities == ["clinical", "dermoscopic"] and vote.name == "Ours (soft vote)"
    for aid in (clinical, dermoscopic, vote):
        assert aid.trained_on_images == trained.trained_on_images != []
        assert aid.trained_on_patients == trained.trained_on_patients != []

    weights = [part.vote_weight for part in trained.parts.all()]
    mean = np.average([rows_of(aid)["case001"] for aid in (clinical, dermoscopic)], axis=0, weights=weights)
    mean **= 1 / trained.vote_temperature
    assert rows_of(vote)["case001"] == pytest.approx(mean / mean.sum())
    assert "case000" not in rows_of(dermoscopic)
    assert rows_of(vote)["case000"] == pytest.approx(rows_of(clinical)["case000"])

    with (tmp_path / "new/out.csv").open() as file:
        written = list(csv.DictReader(file))
    assert list(written[0]) == ["case", *trained.classes] and len(written) == 38
    calls = {row.pop("case"): max(row, key=lambda code: float(row[code])) for row in written}
    assert all(calls[case.key] == case.truth for case in spots.cases.exclude(truth="DF"))


def test_predicting_again_changes_nothing_and_still_writes_the_file(trained, tmp_path, monkeypatch):
    first = [(aid.pk, rows_of(aid)) for aid in freeze()]
    monkeypatch.setattr(chunks, "predict", None)
    assert [(aid.pk, rows_of(aid)) for aid in freeze("--out", tmp_path / "out.csv")] == first
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 39


def test_a_failure_freezes_nothing_and_the_next_try_skips_what_was_done(trained, monkeypatch):
    image = Image.objects.filter(modality="dermoscopic").last()
    Image.objects.filter(pk=image.pk).update(full="gone.png")
    with pytest.raises(Refusal, match=f"{image.source_name} is missing"):
        freeze()
    assert not PredictionSet.objects.exists()
    image.save()
    runs = []
    monkeypatch.setattr(chunks, "predict", lambda *args, **kw: runs.append(1) or predict(*args, **kw))
    job_resume(Job.objects.get(kind="predict"), here=True)
    assert PredictionSet.objects.count() == 3 and len(runs) == 1


def test_equal_patient_ids_elsewhere_count_as_trained_on_unless_denied(trained, tmp_path):
    for seed, name in enumerate(["Follow-up", "Elsewhere"], 1):
        spot_dataset(tmp_path / name, {"MEL": 2, "NV": 2}, name=name, seed=seed)
    assert freeze(dataset="Follow-up")[0].trained_on_patients == trained.trained_on_patients
    aid = freeze("--different-patients", dataset="Elsewhere")[0]
    assert aid.trained_on_patients == [] and aid.trained_on_images == trained.trained_on_images
    assert not cases_learned_from(trained, aid.dataset)
    with pytest.raises(Refusal, match="frozen already, with another answer"):
        freeze(dataset="Elsewhere")
    with pytest.raises(Refusal, match="patients are the same"):
        freeze("--different-patients")


def test_a_patient_id_in_other_letter_case_is_the_same_patient(trained, tmp_path):
    again = spot_dataset(tmp_path / "again", {"MEL": 6, "NV": 6}, name="Again", seed=1)
    before = cases_learned_from(trained, again)
    again.cases.update(patient=Lower("patient"))
    patients = set(again.cases.filter(pk__in=before).values_list("patient", flat=True))
    assert patients and not patients & set(trained.trained_on_patients)
    assert patients <= set(freeze(dataset="Again")[0].trained_on_patients)


def test_a_patient_under_a_new_id_is_recognised_by_one_image(trained, tmp_path):
    renamed = spot_dataset(tmp_path / "renamed", {"MEL": 2, "NV": 2}, name="Renamed", seed=1, prefix="New")
    Image.objects.filter(case__dataset=renamed, source_name="0c.png").update(
        sha256=trained.trained_on_images[0]
    )
    assert freeze("--different-patients", dataset="Renamed")[0].trained_on_patients == ["New0"]


def test_the_pooled_rest_is_not_a_data_sets_own_other(spots):
    spots.cases.filter(truth="DF").update(truth="other")
    spots.classes = [{"code": code, "name": code} for code in ("MEL", "NV", "BCC", "other")]
    spots.save()
    call_command(
        "train", "--dataset", "Spots", "--name", "Ours", "--positive", "MEL", "--modalities", "clinical"
    )
    assert freeze()[0].classes == ["not MEL", "MEL"]


def test_other_spellings_are_matched_but_an_unstated_modality_is_asked_for(trained, tmp_path):
    for folder, label in [("melanoma", "MEL"), ("nevus", "NV")]:
        (tmp_path / "plain" / folder).mkdir(parents=True)
        Picture.fromarray(spot(label, 99)).save(tmp_path / "plain" / folder / f"{label}.png")
    plain = dataset_import(path=tmp_path / "plain", name="Plain")
    with pytest.raises(Refusal, match="clinical or dermoscopic"):
        freeze(dataset="Plain")
    [aid] = freeze("--modality", "dermoscopic", dataset="Plain")
    with pytest.raises(Refusal, match="frozen already"):
        freeze("--modality", "clinical", dataset="Plain")
    assert [frozen_by_part(part, plain, "image") for part in trained.parts.all()] == [None, aid]
    assert set(aid.classes) == {*plain.class_names, "BCC"}
    assert all(aid.classes[np.argmax(row.probabilities)] == row.case.truth for row in aid.predictions.all())


@pytest.mark.parametrize(("mode", "suffix"), [("RGB", "jpg"), ("L", "jpg"), ("RGB", "png")])
def test_a_model_gets_the_pixels_that_readers_get_or_a_refusal(db, settings, mode, suffix):
    path = Path(settings.MEDIA_ROOT) / f"stored.{suffix}"
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(0).integers(0, 256, (201, 303, 3), dtype=np.uint8)
    Picture.fromarray(noise).convert(mode).save(path)
    image = Image(full=path.name, source_name="Mole")
    np.testing.assert_array_equal(load_pixels(image, None), load_image(path))
    for kept in (path.stat().st_size // 2, 0):
        path.write_bytes(path.read_bytes()[:kept])
        with pytest.raises(Refusal, match="Mole is missing or damaged"):
            load_pixels(image, None)
