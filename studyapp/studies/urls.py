from django.urls import path

from studyapp.studies.views import cases, edit, new, overview, schedule, team
from studyapp.studies.views.access import coordinator_view

app_name = "studies"
urlpatterns = [
    path("new/", new.new, name="new"),
    path("<int:pk>/", overview.overview, name="study"),
    path("<int:pk>/do/<slug:action>/", overview.act, name="act"),
    path("<int:pk>/schedule/", schedule.schedule, name="schedule"),
    path("<int:pk>/protocol/", overview.protocol_file, name="protocol"),
    path("<int:pk>/trail/", overview.trail, name="trail"),
    path("<int:pk>/edit/<slug:name>/", edit.part, name="part"),
    path("<int:pk>/arms/new/", edit.arm, name="new_arm"),
    path("<int:pk>/arms/<int:arm_pk>/", edit.arm, name="arm"),
    path("<int:pk>/cases/", cases.cases, {"picking": False}, name="cases"),
    path("<int:pk>/cases/pick/", cases.cases, {"picking": True}, name="pick"),
    path("<int:pk>/team/", coordinator_view(team.team), name="team"),
    path("<int:pk>/team/<int:member_pk>/remove/", coordinator_view(team.remove), name="remove_member"),
]
