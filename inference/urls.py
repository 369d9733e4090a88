from django.urls import path

from inference import views

app_name = "inference"
urlpatterns = [
    path("", views.models_page, name="models"),
    path("train/", views.train_page, name="train"),
    path("bring/", views.bring_page, name="bring"),
    path("<int:pk>/", views.model_page, name="model"),
    path("<int:pk>/delete/", views.delete, name="delete"),
    path("<int:pk>/learning-curves.<slug:ending>", views.curves_file, name="curves"),
    path("<int:pk>/card/<int:position>/", views.card_file, name="card"),
    path("predictions/<int:pk>/", views.predictions_file, name="predictions"),
]
