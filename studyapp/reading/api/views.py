from typing import Any, cast

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from studyapp.reading.access import enrolment_of
from studyapp.reading.api import serializers
from studyapp.reading.api.base import PersonalView
from studyapp.reading.models import Enrolment
from studyapp.reading.screens import questions_for
from studyapp.reading.services.answers import answer_store, read_start, slip_flag
from studyapp.reading.state import started_screen, state_of

HOLDING = OpenApiParameter(
    "holding", int, description="A read that you have already: it comes back without its parts."
)
REFUSALS = {400: serializers.Problem, 403: serializers.Problem}


class ReaderView(PersonalView):
    def find_place(self, request: Request, key: str) -> Any:
        return enrolment_of(request, key)

    @property
    def enrolment(self) -> Enrolment:
        return cast(Enrolment, self.request.auth)


class Questions(ReaderView):
    @extend_schema(operation_id="questions", responses={200: serializers.Question(many=True), **REFUSALS})
    def get(self, request: Request, key: str) -> Response:
        """What each answer must give."""
        return Response(questions_for(self.enrolment.study))


class State(ReaderView):
    @extend_schema(operation_id="state", responses={200: serializers.State, **REFUSALS})
    def get(self, request: Request, key: str) -> Response:
        """Where the reader stands, with the current read and the next."""
        return Response(state_of(self.enrolment))


class Answers(ReaderView):
    @extend_schema(
        operation_id="answer",
        parameters=[HOLDING],
        request=serializers.Answer,
        responses={200: serializers.State, **REFUSALS},
    )
    def post(self, request: Request, key: str) -> Response:
        """Answer the current read. A 200 means that the read's answer is on disk."""
        stored = answer_store(self.enrolment, **self.validated(serializers.Answer))
        return Response(
            {**state_of(self.enrolment, holding=request.GET.get("holding", "")), "stored": stored}
        )


class Starts(ReaderView):
    @extend_schema(
        operation_id="start", request=serializers.Position, responses={200: serializers.Screen, **REFUSALS}
    )
    def post(self, request: Request, key: str) -> Response:
        """Start the current read's viewing limit, or learn what is left of it."""
        read, seconds = read_start(self.enrolment, **self.validated(serializers.Position))
        return Response(started_screen(self.enrolment, read, seconds))


class Slips(ReaderView):
    @extend_schema(
        operation_id="slip", request=serializers.Position, responses={200: serializers.State, **REFUSALS}
    )
    def post(self, request: Request, key: str) -> Response:
        """Mark the last answer as a slip."""
        slip_flag(self.enrolment, **self.validated(serializers.Position))
        return Response(state_of(self.enrolment))
