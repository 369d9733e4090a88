"""The engine's way to a stored image's pixels."""

from contextlib import suppress
from typing import TYPE_CHECKING

from studyapp.cases.models import Image
from studyapp.common.errors import Refusal

if TYPE_CHECKING:
    import numpy as np

SCREEN_COPY_SERVES = 800  # pixels on the short side; it is shrunk so far that its compression does not show


def load_pixels(image: Image, side: int | None) -> "np.ndarray":
    """An `engine.framing.Loader`. It runs in threads, so it asks the database nothing."""
    import cv2
    import numpy as np

    from studyapp.cases.pixels import ImageError, load_image

    with suppress(ImageError, FileNotFoundError, cv2.error):
        if side is not None:
            is_large = side <= SCREEN_COPY_SERVES and min(image.width, image.height) > 2 * side
            return np.asarray(load_image((image.screen if is_large else image.full).path, min_side=side))
        # The stored copy is upright sRGB already. OpenCV gives Pillow's pixels without two copies of them.
        if (pixels := cv2.imdecode(np.fromfile(image.full.path, np.uint8), cv2.IMREAD_COLOR_RGB)) is not None:
            return pixels
    raise Refusal(f"The stored copy of {image.source_name} is missing or damaged.")
