from django.contrib import admin

from studyapp.common.pages import ListAdmin, pill
from studyapp.studies.models import Study


@admin.register(Study)
class StudyAdmin(ListAdmin):
    change_list_template = "studies/list.html"
    list_display = ["name", "status", "kind", "dataset", "created_at"]
    list_select_related = ["dataset"]
    search_fields = ["name"]

    @admin.display(ordering="state")
    def status(self, study: Study) -> str:
        return pill(study.state, study.get_state_display())

    @admin.display(description="design", ordering="design")
    def kind(self, study: Study) -> str:
        return study.design.capitalize() + (", pilot" if study.is_pilot else "")
