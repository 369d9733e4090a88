from django.apps import AppConfig

from studyapp.jobs.registry import register


class ReadingConfig(AppConfig):
    name = "studyapp.reading"

    def ready(self) -> None:
        register("email_readers", handler="studyapp.reading.mail.email_readers", queue="quick")
