from django.apps import AppConfig

from studyapp.jobs.registry import register


class InferenceConfig(AppConfig):
    name = "inference"

    def ready(self) -> None:
        register("train", handler="inference.jobs.training.train_model", queue="models")
        register("predict", handler="inference.jobs.prediction.freeze_predictions", queue="models")
        register("predict_share", handler="inference.jobs.chunks.share_predictions", queue="models")
        register("add_model", handler="inference.jobs.intake.add_model", queue="models")
