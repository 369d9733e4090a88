import threading

import pytest
from django.db import connection

from inference.engine.predict import predict
from inference.jobs import chunks
from inference.services import prediction_start
from studyapp.cases.models import PredictionSet
from studyapp.jobs.models import Job
from studyapp.jobs.runner import job_execute

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def queued(trained, spots, monkeypatch, settings):
    """A prediction job of ten chunks, with messages that go nowhere: each test plays the workers."""
    monkeypatch.setattr(chunks, "CHUNK_IMAGES", 8)
    settings.JOBS_SEND = "builtins.slice"
    return prediction_start(model=trained, dataset=spots)


def frozen():
    return [
        dict(aid.predictions.values_list("case", "probabilities"))
        for aid in PredictionSet.objects.order_by("pk")
    ]


@pytest.mark.parametrize("second_dies", [False, True])
def test_two_workers_add_up_to_what_one_does_alone(queued, trained, spots, monkeypatch, second_dies):
    job_execute(queued.pk)
    alone = frozen()
    assert len(alone) == 3 and not Job.objects.filter(kind=chunks.SHARE).exists()
    PredictionSet.objects.all().delete()

    def second_worker():
        job_execute(Job.objects.get(kind=chunks.SHARE).pk)
        connection.close()

    second, both_busy, workers = threading.Thread(target=second_worker), threading.Barrier(2, timeout=60), []

    def watched(*args, **options):
        me = threading.current_thread()
        workers.append(me)
        if workers.count(me) == 1:
            if me is not second:
                second.start()
            both_busy.wait()
            if me is second and second_dies:
                raise OSError
        return predict(*args, **options)

    monkeypatch.setattr(chunks, "predict", watched)
    job_execute(prediction_start(model=trained, dataset=spots).pk)
    second.join()
    assert frozen() == alone
    assert len(workers) == 10 + second_dies and second in workers
    assert not Job.objects.filter(state=Job.State.WAITING).exists()
