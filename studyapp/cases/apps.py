from django.apps import AppConfig

from studyapp.jobs.registry import register


class CasesConfig(AppConfig):
    name = "studyapp.cases"

    def ready(self) -> None:
        register("import_cases", handler="studyapp.cases.jobs.import_cases", queue="quick")
