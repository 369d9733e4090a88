from django.urls import path

from studyapp.cases.views import cases, datasets, imports

app_name = "cases"
urlpatterns = [
    path("import/", imports.import_page, name="import"),
    path("import/name/", imports.name_check, name="name_check"),
    path("import/check/<slug:token>/", imports.check_page, name="check"),
    path("<int:pk>/", datasets.dataset_page, name="dataset"),
    path("<int:pk>/delete/", datasets.delete_page, name="delete"),
    path("<int:pk>/probabilities/", datasets.probabilities_page, name="probabilities"),
    path("<int:pk>/probabilities/blank/", datasets.probabilities_blank, name="probabilities_blank"),
    path("<int:pk>/cases/", cases.gallery, name="gallery"),
    path("case/<int:pk>/", cases.case_page, name="case"),
    path("image/<int:pk>/<str:size>/", cases.image_file, name="image"),
]
