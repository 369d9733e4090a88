from django.urls import include, path
from drf_spectacular.views import SpectacularJSONAPIView

from studyapp.reading.access import reader_view
from studyapp.reading.api import views as api
from studyapp.reading.views import one_reader, preview, reader, readers, shared

IMAGE = "images/<int:position>/<int:slot>/<str:rendition>"

for_readers = [
    path("", reader.home, name="home"),
    path("api/answers/", api.Answers.as_view(), name="answers"),
    path(IMAGE, reader.image, name="image"),
    path("api/state/", api.State.as_view(), name="state"),
    path("api/questions/", api.Questions.as_view(), name="questions"),
    path("api/starts/", api.Starts.as_view(), name="starts"),
    path("api/slips/", api.Slips.as_view(), name="slips"),
    path("leave/", reader.leave, name="leave"),
    path("sign-out/", reader_view(shared.sign_out), name="sign_out"),
]
for_coordinators = [
    path("readers/", readers.readers, name="readers"),
    path("readers/remind/", readers.remind, name="remind"),
    path("readers/key/", readers.key_file, name="key"),
    path("readers/<int:enrolment_pk>/", one_reader.reader, name="reader"),
    path("preview/<int:arm_pk>/", preview.page, name="preview"),
    path("preview/<int:arm_pk>/api/<str:action>/", preview.api, name="preview_api"),
    path(f"preview/<int:arm_pk>/{IMAGE}", preview.image, name="preview_image"),
]

app_name = "reading"
urlpatterns = [
    path("read/<slug:key>/", include(for_readers)),
    path("studies/<int:pk>/", include(for_coordinators)),
    path("api/schema/", SpectacularJSONAPIView.as_view(), name="schema"),
]
