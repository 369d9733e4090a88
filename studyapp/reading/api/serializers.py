"""The API's shapes. Requests are validated by them; responses are described by them."""

from rest_framework import serializers as s

MAX_POSITION = 2**31 - 1
MAX_MILLISECONDS = 2**31 - 1


class Position(s.Serializer):
    position = s.IntegerField(min_value=1, max_value=MAX_POSITION, help_text="In the reader's own queue.")


class Values(s.Serializer):
    cannot_assess = s.BooleanField(default=False)
    diagnosis = s.CharField(required=False, allow_blank=True, allow_null=True, trim_whitespace=False)
    confidence = s.IntegerField(required=False, allow_null=True, help_text="From 1, the lowest choice.")
    likelihood = s.IntegerField(required=False, allow_null=True)
    management = s.CharField(required=False, allow_blank=True, allow_null=True)
    comment = s.CharField(required=False, allow_blank=True, allow_null=True, max_length=5000)


class Answer(Position, Values):
    id = s.UUIDField(source="client_id", help_text="Chosen by the client. Sending it again changes nothing.")
    milliseconds = s.IntegerField(min_value=1, max_value=MAX_MILLISECONDS)
    unseen = s.BooleanField(default=False, help_text="The viewing limit ended before the images arrived.")


class Picture(s.Serializer):
    name = s.CharField()
    screen = s.CharField(help_text="The URL of the screen-sized copy.")
    full = s.CharField(allow_null=True, help_text="Null when the screen copy has full resolution.")
    overlay = s.CharField(allow_null=True)


class Fact(s.Serializer):
    name = s.CharField()
    value = s.CharField()


class Bar(s.Serializer):
    name = s.CharField()
    probability = s.FloatField()


class Advice(s.Serializer):
    caption = s.CharField()
    bars = Bar(many=True, required=False)
    top = s.CharField(required=False)


class Screen(Position):
    number = s.IntegerField()
    out_of = s.IntegerField()
    session = s.IntegerField(allow_null=True)
    second_look = s.BooleanField()
    practice = s.BooleanField()
    time_limit = s.IntegerField(allow_null=True, help_text="If set, the rest comes only from `starts`.")
    seconds_left = s.FloatField(required=False)
    images = Picture(many=True, required=False)
    metadata = Fact(many=True, required=False)
    aids = Advice(many=True, required=False)
    first_answer = Values(required=False, help_text="At a second look: the reader's own unaided answer.")
    feedback = s.CharField(required=False, help_text="The diagnosis of a practice case.")


class State(s.Serializer):
    status = s.ChoiceField(["reading", "washout", "finished", "paused", "closed", "preparing"])
    answered = s.IntegerField(help_text="The position of the last stored answer.")
    opens_at = s.DateTimeField(allow_null=True, help_text="The end of a washout.")
    reads = Screen(many=True, help_text="The current read, and the next if it may be fetched ahead.")
    stored = s.BooleanField(required=False, help_text="False if another answer to that read came first.")


class Question(s.Serializer):
    kind = s.CharField(help_text="The name of its field in an answer.")
    text = s.CharField()
    choices = s.ListField(child=s.ListField(), help_text="Pairs of value and label.")


class Problem(s.Serializer):
    detail = s.CharField()
