"""The line between the app and the engine, whose libraries are an optional extra."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from inference.engine.errors import EngineError
from studyapp.common.errors import Refusal

LIBRARIES = ("torch", "torchvision", "timm", "safetensors", "cv2", "skimage", "onnxruntime", "onnx2pytorch")
HOW_TO_ADD = (
    "Training and running models needs libraries that are not installed. To add them, run "
    f'{sys.executable} -m pip install "dermstudy[inference]" and start DermStudy again. '
    "A table of probabilities imports without them."
)


def has_inference() -> bool:
    return all(find_spec(library) for library in LIBRARIES)


def how_to_add() -> str:
    return "" if has_inference() else HOW_TO_ADD


def require_inference() -> None:
    if not has_inference():
        raise Refusal(HOW_TO_ADD)


@contextmanager
def engine_errors() -> Iterator[None]:
    try:
        yield
    except EngineError as error:
        raise Refusal(str(error)) from error
