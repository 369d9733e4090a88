"""Progress for long commands."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    layout: str = "{percentage:3.0f}% |{bar:24}| {elapsed} {desc}",
) -> Iterator[Callable[[float, str], None]]:
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 10  # A log gets a line now and then.
    with tqdm(
        total=1.0, bar_format=layout, leave=False, mininterval=interval, delay=interval, miniters=0
    ) as bar:

        def show(fraction: float, message: str) -> None:
            bar.set_description_str(message, refresh=False)
            bar.update(fraction - bar.n)

        yield show


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    with progress_bar("{elapsed} {desc}") as show:
        yield lambda message: show(0, message)
