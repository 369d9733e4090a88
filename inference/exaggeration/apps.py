from django.apps import AppConfig

from studyapp.jobs.registry import register


class ExaggerationConfig(AppConfig):
    name = "inference.exaggeration"

    def ready(self) -> None:
        from inference.exaggeration.erasure import case_forget
        from studyapp.cases.erasure import images_deleted

        images_deleted.connect(case_forget)
        register("train_generator", handler="inference.exaggeration.jobs.train", queue="models")
        register("add_generator", handler="inference.exaggeration.jobs.add", queue="models")
