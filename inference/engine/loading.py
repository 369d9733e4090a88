"""Decode and frame images ahead of the network, holding only a few at a time."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from inference.engine.card import Card
from inference.engine.framing import Loader, decode_side, frame

IMAGES_AHEAD = 64


def framed_pixels(
    card: Card, sources: Iterable[Any], loader: Loader, *, reduce: bool = True
) -> Iterator[np.ndarray]:
    """In order. `reduce` lets the loader decode a large image at a smaller size."""
    side = decode_side(card) if reduce else None
    pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
    waiting: deque[Future[np.ndarray]] = deque()
    try:
        for source in sources:
            waiting.append(pool.submit(lambda one: frame(card, loader(one, side)).pixels, source))
            if len(waiting) > IMAGES_AHEAD:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
