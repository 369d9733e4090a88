from django.urls import include, path

from annotation.access import annotator_view, coordinator_view
from annotation.api import views as api
from annotation.views import annotators, audits, importing, labelling, pairs, preview, terms
from studyapp.reading.views.shared import sign_out
from studyapp.studies.views import team

IMAGE = "images/<int:position>/<slug:side>/<slug:size>"

for_annotators = [
    path("", labelling.home, name="home"),
    path("api/answers/", api.Labels.as_view(), name="labels"),
    path(IMAGE, labelling.image, name="image"),
    path("api/state/", api.State.as_view(), name="state"),
    path("api/slips/", api.Slips.as_view(), name="slips"),
    path("leave/", labelling.leave, name="leave"),
    path("sign-out/", annotator_view(sign_out), name="sign_out"),
]
for_the_team = [
    path("", audits.overview, name="audit"),
    path("do/<slug:action>/", audits.act, name="act"),
    path("instructions/", audits.instructions, name="instructions"),
    path("trail/", audits.trail, name="trail"),
    path("terms/", terms.terms, name="terms"),
    path("annotators/key/", annotators.key_file, name="key"),
    path("annotators/<int:annotator_pk>/", annotators.annotator_page, name="annotator"),
    path("team/", coordinator_view(team.team), name="team"),
    path("team/<int:member_pk>/remove/", coordinator_view(team.remove), name="remove_member"),
    path("preview/", preview.page, name="preview"),
    path("preview/api/<slug:action>/", preview.api, name="preview_api"),
    path(f"preview/{IMAGE}", preview.image, name="preview_image"),
]

app_name = "annotation"
urlpatterns = [
    path("label/<slug:key>/", include(for_annotators)),
    path("audits/", audits.audits, name="audits"),
    path("audits/new/", audits.new, name="new"),
    path("audits/<int:pk>/", include(for_the_team)),
    path("pairs/import/", importing.import_page, name="import"),
    path("pairs/sets/<int:pk>/", pairs.pair_set_page, name="pair_set"),
    path("pairs/sets/<int:pk>/sheet/", pairs.sheet, name="sheet"),
    path("pairs/<int:pk>/", pairs.pair_page, name="pair"),
    path("pairs/<int:pk>/<slug:name>/<slug:size>", pairs.picture, name="picture"),
]
