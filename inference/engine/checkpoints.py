"""Files that let killed work go on. Each is whole, or says how far it got."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

ROWS_PER_CHECKPOINT = 256


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write to the path that this yields; it takes the place of `path` only once it is complete."""
    unfinished = path.with_name("unfinished-" + path.name)
    yield unfinished
    unfinished.replace(path)


def fill_array(
    path: Path,
    shape: tuple[int, ...],
    dtype: type,
    rows_from: Callable[[int], Iterable[np.ndarray]],
    on_row: Callable[[int], None],
) -> np.ndarray:
    """An array on disk, filled from the first row that no earlier attempt stored."""
    counter = path.with_suffix(".rows")
    done = int(counter.read_text()) if counter.exists() else 0
    array = np.lib.format.open_memmap(path, "r+" if done else "w+", dtype, shape)
    if done < len(array):
        on_row(done)
        for index, row in enumerate(rows_from(done), done):
            array[index] = row
            if (index + 1) % ROWS_PER_CHECKPOINT == 0 or index + 1 == len(array):
                array.flush()
                with replacing(counter) as unfinished:
                    unfinished.write_text(str(index + 1))
            on_row(index + 1)
    return array
