"""What goes, and what stays, when a case, a data set or a model is deleted."""

import pytest

from inference.exaggeration.models import TrainedGenerator
from inference.services import model_delete
from studyapp.cases.erasure import case_images_delete
from studyapp.cases.services import dataset_delete
from studyapp.common.errors import Refusal
from studyapp.jobs.models import Job


@pytest.mark.parametrize("what", ["case", "data set"])
def test_a_stopped_training_keeps_no_pixels_of_deleted_images(
    spots, what, django_capture_on_commit_callbacks
):
    own, other = (
        Job.objects.create(kind="train", state="cancelled", params={"dataset_id": pk})
        for pk in (spots.pk, spots.pk + 1)
    )
    for job in (own, other):
        job.scratch.mkdir(parents=True)
    with django_capture_on_commit_callbacks(execute=True):
        if what == "case":
            case_images_delete(spots.cases.first())
        else:
            dataset_delete(dataset=spots, user=None)
    assert (own.scratch.exists(), other.scratch.exists()) == (False, True)


def test_a_model_does_not_take_its_generators_with_it(trained):
    TrainedGenerator.objects.create(name="Slow", part=trained.parts.first(), positive_class="MEL")
    with pytest.raises(Refusal, match="has trained generators"):
        model_delete(model=trained)
