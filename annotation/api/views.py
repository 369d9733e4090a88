from typing import Any, cast

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import annotator_of
from annotation.api import serializers
from annotation.models import Annotator
from annotation.queue import state_of
from annotation.services.labels import label_store, slip_flag
from studyapp.reading.api.base import PersonalView
from studyapp.reading.api.serializers import Position
from studyapp.reading.api.views import REFUSALS

RESPONSES = {200: serializers.LabellingState, **REFUSALS}


class AnnotatorView(PersonalView):
    def find_place(self, request: Request, key: str) -> Any:
        return annotator_of(request, key)

    @property
    def annotator(self) -> Annotator:
        return cast(Annotator, self.request.auth)


class State(AnnotatorView):
    @extend_schema(operation_id="labelling_state", responses=RESPONSES)
    def get(self, request: Request, key: str) -> Response:
        """Where the annotator stands, with the current pair and the next."""
        return Response(state_of(self.annotator))


class Labels(AnnotatorView):
    @extend_schema(operation_id="label", request=serializers.Label, responses=RESPONSES)
    def post(self, request: Request, key: str) -> Response:
        """Label the current pair. A 200 means that the pair's label is on disk."""
        stored = label_store(self.annotator, **self.validated(serializers.Label))
        return Response({**state_of(self.annotator), "stored": stored})


class Slips(AnnotatorView):
    @extend_schema(operation_id="labelling_slip", request=Position, responses=RESPONSES)
    def post(self, request: Request, key: str) -> Response:
        """Mark the last label as a slip."""
        slip_flag(self.annotator, **self.validated(Position))
        return Response(state_of(self.annotator))
