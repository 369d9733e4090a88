from django.apps import AppConfig

from studyapp.jobs.registry import register


class ProbesConfig(AppConfig):
    name = "inference.probes"

    def ready(self) -> None:
        register("probe", handler="inference.probes.jobs.run_probes", queue="models")
