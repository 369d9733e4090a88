from django.contrib.admin import AdminSite
from django.contrib.admin.apps import AdminConfig


class DermStudySite(AdminSite):
    site_header = site_title = "DermStudy"
    index_title = "Your work, in order"
    site_url = None
    enable_nav_sidebar = False


class DermStudyAdminConfig(AdminConfig):
    default_site = "studyapp.config.site.DermStudySite"
