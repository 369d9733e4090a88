from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.views import APIView

from studyapp.common.errors import Refusal


class PersonalLink(BaseAuthentication):
    """`request.auth` is the caller's place in the study or audit that the URL names.

    No CSRF token is needed: the cookie is SameSite, the URL holds an unguessable key, and only JSON is parsed.
    """

    def authenticate(self, request: Request) -> tuple[None, Any]:
        context = request.parser_context or {}
        place = context["view"].find_place(request, context["kwargs"]["key"])
        if place is None:
            raise exceptions.AuthenticationFailed("Open your personal link again.")
        return None, place


class PersonalLinkScheme(OpenApiAuthenticationExtension):
    target_class = PersonalLink
    name = "personalLink"

    def get_security_definition(self, auto_schema: Any) -> dict[str, Any]:
        return {"type": "http", "scheme": "bearer", "description": "The last part of the personal link."}


class PersonalView(APIView):
    authentication_classes = [PersonalLink]
    permission_classes = []

    def find_place(self, request: Request, key: str) -> Any:
        raise NotImplementedError

    def validated(self, shape: type[Serializer]) -> dict[str, Any]:
        serializer = shape(data=self.request.data)
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data

    def handle_exception(self, exc: Exception) -> Response:
        return super().handle_exception(exceptions.ParseError(str(exc)) if isinstance(exc, Refusal) else exc)

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {**super().default_response_headers, "Cache-Control": "no-store"}
