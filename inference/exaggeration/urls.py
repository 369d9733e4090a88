from django.urls import path

from inference.exaggeration import views

app_name = "exaggeration"
urlpatterns = [
    path("", views.generator_list, name="list"),
    path("train/", views.train, name="train"),
    path("add/", views.add, name="add"),
    path("<int:pk>/", views.generator_page, name="generator"),
    path("<int:pk>/change/", views.change, name="change"),
    path("<int:pk>/sheet-<int:step>.png", views.sheet, name="sheet"),
]
