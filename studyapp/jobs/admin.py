from django.contrib import admin

from studyapp.common.pages import ListAdmin
from studyapp.jobs.models import Job


@admin.register(Job)
class JobAdmin(ListAdmin):
    list_display = ["title", "state", "done", "created_at"]
    list_filter = ["state"]

    def done(self, job: Job) -> str:
        return f"{job.progress:.0%}"
