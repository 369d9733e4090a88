app_name = "counterfactuals"
urlpatterns: list = []
