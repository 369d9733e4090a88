"""How long work reports on itself. The caller's function may raise, which is how work is cancelled."""

from collections.abc import Callable

Progress = Callable[[float, str], None]


def silent(fraction: float, message: str) -> None:
    """For callers who do not watch."""


def part_of(progress: Progress, start: float, end: float, prefix: str = "") -> Progress:
    return lambda fraction, message: progress(start + (end - start) * fraction, prefix + message)
