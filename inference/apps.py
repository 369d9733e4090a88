from django.apps import AppConfig
from django.db.models.signals import post_delete

from studyapp.jobs.registry import register


class InferenceConfig(AppConfig):
    name = "inference"

    def ready(self) -> None:
        from inference.erasure import case_forget, dataset_forget
        from studyapp.cases.erasure import images_deleted

        images_deleted.connect(case_forget)
        post_delete.connect(dataset_forget, sender="cases.Dataset")
        register("train", handler="inference.jobs.training.train_model", queue="models")
        register("predict", handler="inference.jobs.prediction.freeze_predictions", queue="models")
        register("predict_share", handler="inference.jobs.chunks.share_predictions", queue="models")
        register("add_model", handler="inference.jobs.intake.add_model", queue="models")
