"""The kinds of job. An app registers its own in `AppConfig.ready`."""

from dataclasses import dataclass
from typing import Literal

Queue = Literal["models", "quick"]
QUEUES: tuple[Queue, ...] = ("models", "quick")


@dataclass(frozen=True)
class JobKind:
    # A dotted path, so that the web process never imports what the work needs.
    handler: str
    queue: Queue


@dataclass(frozen=True)
class Outcome:
    """What a handler returns: what happened, and where the user goes next."""

    message: str
    url: str = ""
    link_text: str = "Open the result"


kinds: dict[str, JobKind] = {}


def register(kind: str, *, handler: str, queue: Queue) -> None:
    """`handler` names a function `(context: JobContext, **params) -> Outcome`."""
    kinds[kind] = JobKind(handler, queue)
