from django.urls import path

from inference.counterfactuals import views

app_name = "counterfactuals"
urlpatterns = [
    path("new/", views.new, name="new"),
    path("check/<int:pk>/", views.check, name="check"),
    path("mistakes/", views.failures_new, name="failures_new"),
    path("mistakes/<int:pk>/", views.failures, name="failures"),
    path("mistakes/<int:pk>/mistakes.csv", views.failures_table, name="failures_table"),
    path("pictures/<int:pk>", views.picture, name="picture"),
]
