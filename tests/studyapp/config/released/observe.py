"""Prints what today's code finds in an installation. Run in its shell, given the release's `facts`."""

import json

from django.apps import apps
from django.test import Client

from annotation.models import Annotator, Audit, PairSet
from inference.explanations.models import Explanation
from inference.models import Model
from inference.probes.models import ProbeRun
from studyapp.cases.models import Case, Dataset
from studyapp.reading.models import Enrolment
from studyapp.studies.freeze import freeze_record
from studyapp.studies.models import Study
from studyapp.studies.services.create import study_from_protocol
from tests.support.audits import label_next
from tests.support.studies import answer_next


def observe(facts):
    found = {"rows": {label: apps.get_model(label)._base_manager.count() for label in facts["rows"]}}
    client = Client(SERVER_NAME="localhost")
    client.post("/admin/login/", {"username": "coordinator", "password": "a long password"})
    found["downloads"] = {url: client.get(url).getvalue().decode("utf-8-sig") for url in facts["downloads"]}
    kinds = (Dataset, Case, Study, Audit, PairSet, Model, Explanation, ProbeRun)
    pages = [kind.objects.earliest("pk").get_absolute_url() for kind in kinds]
    found["statuses"] = {url: client.get(url).status_code for url in pages}
    for link in facts["links"]:
        person = Client(SERVER_NAME="localhost")
        [image, *_] = person.get(f"{person.get(link).url}api/state/").json()["reads"][0]["images"]
        found["statuses"][link] = person.get(image["screen"]).status_code

    found["fingerprint"] = freeze_record(Study.objects.get()).fingerprint
    found["left"] = [
        len(answer_next(Enrolment.objects.latest("pk"))),
        len(label_next(Annotator.objects.latest("pk"))),
    ]
    protocol = json.loads(facts["downloads"]["/studies/1/protocol/"])
    copy = study_from_protocol(protocol, name="Copy", dataset=Dataset.objects.get(), user=None)
    found["copied"] = [copy.cases.count(), copy.arms.count()]
    print(json.dumps(found))
