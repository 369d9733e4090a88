import subprocess

from studyapp.demo.lesions.folder import write_lesions
from tests.support.installation import Installation, wait_for

RESUME = """
from datetime import timedelta
from django.utils import timezone
from inference.models import Model
from studyapp.jobs.models import Job
from studyapp.jobs.services import job_resume
print(Model.objects.count())
Job.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=1))
job_resume(Job.objects.get(kind="train"), here=True)
print(len(Model.objects.get().training["curves"][0]["points"]))
"""


def test_a_killed_process_leaves_no_model_and_its_job_can_be_finished(tmp_path):
    write_lesions(tmp_path / "lesions", per_class=5)
    with Installation(tmp_path / "home") as site:
        site.run("import_cases", tmp_path / "lesions", "--name", "Generated")
        options = ["--recipe", "small", "--size", 24, "--modalities", "clinical", "--epochs", 6]
        training = site.start(
            "train", "--dataset", "Generated", "--name", "Ours", *options, stderr=subprocess.DEVNULL
        )
        wait_for(lambda: list(site.home.rglob("epoch.pt")), seconds=300)
        site.kill(training)
        assert site.python(RESUME).split() == ["0", "6"]
