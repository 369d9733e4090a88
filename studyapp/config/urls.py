from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from studyapp.config.health import health

urlpatterns = [
    path("health/", health, name="health"),
    path("", RedirectView.as_view(pattern_name="admin:index"), name="home"),
    path("", include("studyapp.accounts.urls")),
    path("", include("studyapp.reading.urls")),
    path("jobs/", include("studyapp.jobs.urls")),
    path("data/", include("studyapp.cases.urls")),
    path("studies/", include("studyapp.studies.urls")),
    path("models/", include("inference.urls")),
    path("explanations/", include("inference.explanations.urls")),
    path("counterfactuals/", include("inference.counterfactuals.urls")),
    path("generators/", include("inference.exaggeration.urls")),
    path("probes/", include("inference.probes.urls")),
    path("", include("annotation.urls")),
    path("results/", include("analysis.urls")),
    path("admin/", admin.site.urls),
]
