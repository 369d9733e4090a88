from typing import Any

from django.contrib.admin import AdminSite
from django.contrib.admin.apps import AdminConfig
from django.http import HttpRequest
from django.template.response import TemplateResponse


class DermStudySite(AdminSite):
    site_header = site_title = "DermStudy"
    index_title = "Your work, in order"
    site_url = None
    enable_nav_sidebar = False

    def index(self, request: HttpRequest, extra_context: Any = None) -> TemplateResponse:
        from studyapp.studies.models import Study  # This module loads before the models.

        return super().index(request, {"studies": Study.objects.visible_to(request.user)[:20]})


class DermStudyAdminConfig(AdminConfig):
    default_site = "studyapp.config.site.DermStudySite"
