from django.apps import AppConfig

from studyapp.jobs.registry import register


class ExplanationsConfig(AppConfig):
    name = "inference.explanations"
    label = "explanations"

    def ready(self) -> None:
        register("explain", handler="inference.explanations.job.explain_cases", queue="models")
