from typing import Any

from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest

from studyapp.cases.models import Dataset
from studyapp.common.pages import ListAdmin


@admin.register(Dataset)
class DatasetAdmin(ListAdmin):
    list_display = ["name", "number_of_cases", "diagnoses", "images", "imported"]
    search_fields = ["name"]
    ordering = ["-pk"]
    change_list_template = "cases/list.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).annotate(case_count=Count("cases"))

    @admin.display(description="Cases", ordering="case_count")
    def number_of_cases(self, dataset: Any) -> str:
        return f"{dataset.case_count:,}"

    def diagnoses(self, dataset: Dataset) -> int:
        return len(dataset.classes)

    def images(self, dataset: Dataset) -> str:
        return ", ".join(dataset.modality_names.values())

    @admin.display(ordering="created_at")
    def imported(self, dataset: Dataset) -> Any:
        return dataset.created_at
