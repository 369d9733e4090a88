from inference.availability import require_inference
from inference.models import Model
from inference.selectors import parts_for
from inference.services import job_begin
from studyapp.accounts.models import User
from studyapp.cases.models import Dataset
from studyapp.common.errors import Refusal
from studyapp.jobs.models import Job

USUAL_IMAGES = 100  # as published
MOST_IMAGES = 5000


def probes_start(
    *,
    model: Model,
    dataset: Dataset,
    modality: str = "",
    limit: int = USUAL_IMAGES,
    user: User | None = None,
    here: bool = False,
) -> Job:
    """Makes one ProbeRun for each modality."""
    require_inference()
    parts_for(model, dataset, modality)
    if not 1 <= limit <= MOST_IMAGES:
        raise Refusal(f"The number of images must lie between 1 and {MOST_IMAGES:,}.")
    return job_begin(
        kind="probe",
        title=f'Test "{model}" under other brightness and colour, on {dataset}',
        params={"model_id": model.pk, "dataset_id": dataset.pk, "modality": modality, "limit": limit},
        user=user,
        here=here,
    )
