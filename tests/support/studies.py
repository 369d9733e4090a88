"""Small data sets and studies, made through the product's own services."""

import csv
import uuid
from random import Random

from django.test import Client
from PIL import Image

from studyapp.cases.aids import prediction_set_freeze
from studyapp.cases.importing import dataset_import
from studyapp.reading.queue import standing_of
from studyapp.reading.screens import questions_for
from studyapp.reading.services.answers import answer_store, read_start
from studyapp.reading.services.enrolment import reader_enrol, reader_link
from studyapp.studies.services.create import study_create
from studyapp.studies.services.design import cases_sample, study_update
from studyapp.studies.services.lifecycle import study_launch

CLASSES = ["MEL", "NV", "BCC", "BKL", "DF"]


def write_cases(folder, per_class, size=(64, 48)):
    """Two images a case, named and tagged with the truth."""
    folder.mkdir(parents=True)
    chance = Random(folder.name)
    with (folder / "cases.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["case", "patient", "diagnosis", "clinical", "dermoscopy", "age", "sex", "site"])
        for number in range(per_class * len(CLASSES)):
            truth = CLASSES[number % len(CLASSES)]
            files = [f"secretfile_{truth}_{number}_{kind}.jpg" for kind in "cd"]
            for image_name in files:
                exif = Image.Exif()
                exif[0x010E] = f"secretexif {truth}"
                noise = Image.frombytes("RGB", (4, 3), chance.randbytes(36))
                noise.resize(size, Image.Resampling.BICUBIC).save(folder / image_name, exif=exif)
            facts = [
                20 + number % 7 * 10,
                chance.choice(["female", "male"]),
                chance.choice(["forearm", "scalp"]),
            ]
            table.writerow([f"secretcase{number:03}", f"secretpatient{number}", truth, *files, *facts])
    return folder


def make_dataset(folder, *, name="Test set", per_class=4, size=(64, 48), user=None):
    """With an aid for each kind of image, and one for both."""
    chance = Random(name)
    dataset = dataset_import(path=write_cases(folder, per_class, size), name=name, user=user)
    for modalities in (["clinical"], ["dermoscopic"], ["clinical", "dermoscopic"]):
        weights = {
            pk: [chance.random() for _ in CLASSES] for pk in dataset.cases.values_list("pk", flat=True)
        }
        prediction_set_freeze(
            dataset=dataset,
            name=f"secretmodel {' and '.join(modalities)}",
            classes=CLASSES,
            probabilities={pk: [weight / sum(row) for weight in row] for pk, row in weights.items()},
            modalities=modalities,
        )
    return dataset


def make_draft(dataset, template="two-arm", *, user=None, per_class=2, practice=0, **settings):
    study = study_create(name="secretstudy", dataset=dataset, template=template, user=user)
    study_update(study, **{"seed": 7, **settings})
    cases_sample(study, classes=CLASSES, per_class=per_class, practice=practice)
    return study


def launched(study):
    study_launch(study, user=None)
    return study


def enrol(study, seat=0, **person):
    return reader_enrol(study.seats.all()[seat], **person)


def signed_in(enrolment):
    client = Client()
    client.get(reader_link(enrolment, keep_earlier=True))
    return client


def answer_next(enrolment, count=None, *, correct=lambda read: True, milliseconds=5000):
    """Answer until the queue stops, or `count` times. Returns the reads."""
    questions = questions_for(enrolment.study)
    answered = []
    while len(answered) != count and (reads := standing_of(enrolment).reads):
        read = reads[0]
        if read.arm.time_limit:
            read_start(enrolment, position=read.position)
        values = {
            q["kind"]: q["choices"][0][0] if q["choices"] else 50 for q in questions if q["kind"] != "comment"
        }
        truth = read.study_case.truth
        values["diagnosis"] = truth if correct(read) else next(code for code in CLASSES if code != truth)
        answer_store(
            enrolment, client_id=uuid.uuid4(), position=read.position, milliseconds=milliseconds, **values
        )
        answered.append(read)
    return answered
