app_name = "explanations"
urlpatterns: list = []
