"""Validates a protocol: its shape, and that a data set has everything it names."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from rest_framework import serializers

from studyapp.cases.models import Dataset, OverlaySet, PredictionSet
from studyapp.common.errors import Refusal
from studyapp.studies.models import Arm, Question, Study
from studyapp.studies.protocol import ARM_SETTINGS, FORMAT, SETTINGS, VERSION

MAX_FILE_BYTES = 20_000_000
MAX_SEATS = 5000


def _texts() -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(max_length=200), default=list)


class _Settings(serializers.ModelSerializer):
    classes, levels, positive_classes = _texts(), _texts(), _texts()

    class Meta:
        model = Study
        fields = SETTINGS


class _Question(serializers.ModelSerializer):
    options = _texts()

    class Meta:
        model = Question
        fields = ["kind", "text", "options"]


class _Aid(serializers.Serializer):
    predictions = serializers.CharField()
    caption = serializers.CharField(max_length=200)


class _Arm(serializers.ModelSerializer):
    modalities, metadata_fields = _texts(), _texts()
    group = serializers.CharField(max_length=40)
    baseline = serializers.CharField(allow_null=True, default=None)
    overlays = serializers.CharField(allow_null=True, default=None)
    aids = _Aid(many=True, default=list)

    class Meta:
        model = Arm
        fields = [*ARM_SETTINGS, "group", "baseline", "overlays", "aids"]


class _Seat(serializers.Serializer):
    group = serializers.CharField()
    level = serializers.CharField(max_length=100)


class _Case(serializers.Serializer):
    id = serializers.CharField()
    truth = serializers.CharField()
    corrected = serializers.BooleanField(default=False)
    practice = serializers.BooleanField(default=False)


class _Protocol(serializers.Serializer):
    settings = _Settings()
    questions = _Question(many=True)
    arms = _Arm(many=True)
    primary_arm = serializers.CharField(allow_null=True)
    seats = serializers.ListField(child=_Seat(), max_length=MAX_SEATS)
    cases = _Case(many=True)


def protocol_parse(file: Any) -> dict[str, Any]:
    content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise Refusal(f"A protocol file is at most {MAX_FILE_BYTES // 1_000_000} MB.")
    try:
        protocol = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"This is not a DermStudy protocol file: {error}.") from error
    if not isinstance(protocol, dict) or protocol.get("format") != FORMAT:
        raise Refusal("This is not a DermStudy protocol file.")
    if protocol.get("version") != VERSION:
        raise Refusal(
            f"This protocol has version {protocol.get('version')}, and this DermStudy reads {VERSION}."
        )
    return protocol


def protocol_validated(protocol: dict[str, Any], dataset: Dataset) -> dict[str, Any]:
    shape = _Protocol(data=protocol)
    if not shape.is_valid():
        raise Refusal("The protocol is not complete or not valid.", _flattened(shape.errors))
    if problems := list(_unresolved(shape.validated_data, dataset)):
        raise Refusal(f"The protocol does not fit the data set “{dataset}”.", problems)
    return shape.validated_data


def _flattened(errors: Any, path: str = "") -> Iterator[str]:
    if isinstance(errors, str):
        yield f"{path.strip()}: {errors}"
        return
    for key, inner in errors.items() if isinstance(errors, dict) else enumerate(errors):
        step = "" if isinstance(inner, str) else key + 1 if isinstance(key, int) else key
        yield from _flattened(inner, f"{path} {step}")


def _unresolved(protocol: dict[str, Any], dataset: Dataset) -> Iterator[str]:
    arms, cases, settings = protocol["arms"], protocol["cases"], protocol["settings"]
    truths = dict(dataset.cases.values_list("key", "truth"))
    codes = [arm["code"] for arm in arms]
    aids = [[aid["predictions"] for aid in arm["aids"]] for arm in arms]
    predictions = PredictionSet.objects.filter(dataset=dataset).values_list("name", flat=True)
    overlays = OverlaySet.objects.filter(dataset=dataset).values_list("name", flat=True)
    classes = [*settings["classes"], *settings["positive_classes"], *(case["truth"] for case in cases)]
    references: list[tuple[str, Any, Any]] = [
        ("case", (case["id"] for case in cases), truths),
        ("diagnosis", classes, dataset.class_names),
        ("kind of image", (code for arm in arms for code in arm["modalities"]), dataset.modality_names),
        ("metadata field", (code for arm in arms for code in arm["metadata_fields"]), dataset.metadata_names),
        ("set of predictions", (name for names in aids for name in names), predictions),
        ("set of heat maps", (arm["overlays"] for arm in arms), overlays),
        ("arm", [protocol["primary_arm"], *(arm["baseline"] for arm in arms)], codes),
        ("group", (seat["group"] for seat in protocol["seats"]), (arm["group"] for arm in arms)),
    ]
    for what, named, known in references:
        yield from (f"There is no {what} “{name}”." for name in sorted(set(named) - set(known) - {None}))
    for what, names in [
        ("Case", [case["id"] for case in cases]),
        ("Arm", codes),
        ("Question", [question["kind"] for question in protocol["questions"]]),
        *(("Aid", names) for names in aids),
    ]:
        yield from (
            f"{what} “{name}” is listed twice." for name, count in Counter(names).items() if count > 1
        )
    yield from (f"Arm {arm['code']} is its own baseline." for arm in arms if arm["baseline"] == arm["code"])
    for case in cases:
        if not case["corrected"] and truths.get(case["id"], case["truth"]) != case["truth"]:
            yield f"Case {case['id']} is {case['truth']} in the protocol but {truths[case['id']]} in the data set."
