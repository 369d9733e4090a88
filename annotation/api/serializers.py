"""The labelling API's shapes. Requests are validated by them; responses are described by them."""

from rest_framework import serializers as s

from annotation import models
from annotation.models.audits import MAX_TERM
from annotation.services.labels import MAX_MARKS
from studyapp.reading.api.serializers import MAX_MILLISECONDS, Position


class Mark(s.Serializer):
    words = s.CharField(max_length=MAX_TERM, help_text="An attribute from the list, or any other words.")
    direction = s.ChoiceField(models.Mark.Direction.values)


class Label(Position):
    id = s.UUIDField(source="client_id", help_text="Chosen by the client. Sending it again changes nothing.")
    milliseconds = s.IntegerField(min_value=1, max_value=MAX_MILLISECONDS)
    verdict = s.ChoiceField(models.Label.Verdict.values, help_text="The answer to the audit's question.")
    marks = s.ListField(child=Mark(), max_length=MAX_MARKS, required=False)
    comment = s.CharField(required=False, allow_blank=True, max_length=5000)


class Member(s.Serializer):
    name = s.CharField(help_text="A or B.")
    screen = s.CharField(help_text="The URL of the screen-sized copy.")
    full = s.CharField(allow_null=True, help_text="Null when the screen copy has full resolution.")


class PairScreen(Position):
    number = s.IntegerField()
    out_of = s.IntegerField()
    own_words_only = s.BooleanField(help_text="The list of attributes is not offered yet.")
    images = Member(many=True)


class LabellingState(s.Serializer):
    status = s.CharField(help_text="reading, finished, paused or closed.")
    answered = s.IntegerField(help_text="The position of the last stored label.")
    reads = PairScreen(many=True, help_text="The current pair, and the next.")
    stored = s.BooleanField(required=False, help_text="False if another label of that pair came first.")
