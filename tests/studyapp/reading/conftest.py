import uuid

import pytest

from tests.support.studies import enrol, signed_in


class Reader:
    """A reader's browser, at the level of HTTP."""

    def __init__(self, study, seat=0, **person):
        self.enrolment = enrol(study, seat, **person)
        self.client = signed_in(self.enrolment)
        self.home = self.enrolment.get_absolute_url()

    def state(self):
        return self.client.get(f"{self.home}api/state/").json()

    def post(self, action, **body):
        return self.client.post(f"{self.home}api/{action}/", body, content_type="application/json")

    def answer(self, position, **changes):
        body = {"id": uuid.uuid4().hex, "milliseconds": 4200, "diagnosis": "MEL", "confidence": 3}
        return self.post("answers", position=position, **body | changes)

    def image(self, position, rendition="screen", slot=0):
        return self.client.get(f"{self.home}images/{position}/{slot}/{rendition}")


@pytest.fixture
def new_reader():
    return Reader


@pytest.fixture
def reader(study):
    return Reader(study)
