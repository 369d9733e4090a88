from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser
from django.urls import reverse
from filelock import FileLock

from annotation.services.annotators import annotator_link
from inference.availability import require_inference
from studyapp.accounts.services import link_issue
from studyapp.config.server import require_free_port, serve, site_url
from studyapp.demo import audit, data, studies
from studyapp.reading.services.enrolment import reader_link

HOST = "127.0.0.1"


class Command(BaseCommand):
    help = "Build an example study and audit, serve it, and print a link for each role."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--data",
            type=Path,
            dest="folder",
            metavar="DIR",
            help="real images in place of generated ones; downloads a pretrained network",
        )
        parser.add_argument("--port", type=int, default=8000, metavar="N")
        parser.add_argument("--no-serve", action="store_true", help="build it and stop")

    def handle(self, *, folder: Path | None, port: int, no_serve: bool, **options: Any) -> None:
        require_inference()
        if not no_serve:
            require_free_port(HOST, port)
        with FileLock(settings.HOME / "demo.lock"):
            links = self._build(folder)

        def announce() -> None:
            self._say(f"\nThe demo is ready. It lives in {settings.HOME}, apart from real studies.\n\n")
            for role, path in links.items():
                self._say(f"  {role}\n    {site_url(HOST, port)}{path}")
            self._say("\nRun it again without --no-serve to open it." if no_serve else "\nCtrl-C stops it.")

        if no_serve:
            announce()
        else:
            serve(host=HOST, port=port, on_ready=announce)

    def _build(self, folder: Path | None) -> dict[str, str]:
        coordinator = studies.demo_user("coordinator", can_create=True)
        self._say(f"1/4 Cases: {folder or 'generated lesions'}")
        dataset = data.own_dataset(folder, coordinator) if folder else data.generated_dataset(coordinator)
        self._say("2/4 Training a model and freezing its predictions")
        sample = data.sample_of(dataset)
        model = data.trained_model(dataset, sample, coordinator)
        self._say("3/4 Studies with simulated readers")
        finished = studies.finished_study(dataset, sample, coordinator)
        reader = studies.visitor_enrolment(studies.open_study(dataset, sample, coordinator), coordinator)
        results = reverse("analysis:study", args=[finished.pk])
        self._say("4/4 Counterfactual pairs, and an audit with simulated annotators")
        if dataset.is_generated:
            self._say("    A shortcut is planted: in dermoscopy, every melanoma has a pink cast.")
        audited = audit.open_audit(audit.pair_set_for(model, dataset, sample, coordinator), coordinator)
        statistician = studies.demo_user(studies.STATISTICIAN)
        report = reverse("analysis:audit", args=[audited.pk])
        return {
            "Reader: read the cases of the open study": reader_link(reader),
            "Annotator: label the pairs of the audit": annotator_link(
                audit.visitor_annotator(audited, coordinator)
            ),
            "Statistician: the results of the finished study": link_issue(
                person=statistician, destination=results
            ),
            "Auditor: what the model relies on": link_issue(
                person=statistician, destination=report, keep_earlier=True
            ),
            "Coordinator: data sets, models, designs and progress": link_issue(person=coordinator),
        }

    def _say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()
