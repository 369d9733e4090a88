from django.urls import path

from studyapp.accounts import views

app_name = "accounts"
urlpatterns = [path("link/<str:token>/", views.open_link, name="link")]
