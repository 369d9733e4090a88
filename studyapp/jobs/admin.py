from django.contrib import admin

from studyapp.common.pages import ListAdmin, pill
from studyapp.jobs.models import Job


@admin.register(Job)
class JobAdmin(ListAdmin):
    change_list_template = "jobs/list.html"
    list_display = ["title", "status", "created_at"]
    search_fields = ["title"]

    @admin.display(ordering="state")
    def status(self, job: Job) -> str:
        done = f", {job.progress:.0%}" if job.state == Job.State.RUNNING else ""
        return pill(job.state, job.get_state_display() + done)
