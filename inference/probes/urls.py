from django.urls import path

from inference.probes import views

app_name = "probes"
urlpatterns = [
    path("new/", views.new, name="new"),
    path("<int:pk>/", views.run_page, name="run"),
    path("<int:pk>/<slug:key>.<slug:ending>", views.run_file, name="file"),
]
