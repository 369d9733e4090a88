from django.urls import path

from annotation.views import pairs

app_name = "annotation"
urlpatterns = [
    path("pairs/sets/<int:pk>/", pairs.pair_set_page, name="pair_set"),
    path("pairs/sets/<int:pk>/sheet/", pairs.sheet, name="sheet"),
    path("pairs/<int:pk>/", pairs.pair_page, name="pair"),
    path("pairs/<int:pk>/<slug:name>/<slug:size>", pairs.picture, name="picture"),
]
