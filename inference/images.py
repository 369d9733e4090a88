"""The engine's way to a stored image's pixels."""

from typing import TYPE_CHECKING

from studyapp.cases.models import Image
from studyapp.common.errors import Refusal

if TYPE_CHECKING:
    import numpy as np

SCREEN_COPY_SERVES = 800  # pixels on the short side; it is shrunk so far that its compression does not show


def load_pixels(image: Image, side: int | None) -> "np.ndarray":
    """An `engine.framing.Loader`. It runs in threads, so it asks the database nothing."""
    import numpy as np

    from studyapp.cases.pixels import ImageError, load_image

    is_large = side is not None and side <= SCREEN_COPY_SERVES and min(image.width, image.height) > 2 * side
    try:
        return np.asarray(load_image((image.screen if is_large else image.full).path, min_side=side))
    except (ImageError, FileNotFoundError) as error:
        raise Refusal(f"The stored copy of {image.source_name} is missing or damaged.") from error
