from django.urls import path

from inference.explanations import preview, views

app_name = "explanations"
urlpatterns = [
    path("", views.new_page, name="new"),
    path("preprocessing/", preview.preview_page, name="preview"),
    path("<int:pk>/", views.explanation_page, name="explanation"),
    path("<int:pk>/case/<int:case>/", views.case_page, name="case"),
    path("<int:pk>/files/<str:name>", views.report_download, name="file"),
    path("map/<int:pk>/", views.map_file, {"blended": False}, name="overlay"),
    path("map/<int:pk>/picture/", views.map_file, {"blended": True}, name="picture"),
]
