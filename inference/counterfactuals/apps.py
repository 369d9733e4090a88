from django.apps import AppConfig

from studyapp.jobs.registry import register

JOBS = "inference.counterfactuals.jobs"


class CounterfactualsConfig(AppConfig):
    name = "inference.counterfactuals"

    def ready(self) -> None:
        register("counterfactuals", handler=f"{JOBS}.pairs.make_pairs", queue="models")
        register("check_pairs", handler=f"{JOBS}.checking.check_pairs", queue="models")
        register("review_mistakes", handler=f"{JOBS}.mistakes.review_mistakes", queue="models")
