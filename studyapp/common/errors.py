from collections.abc import Iterable

from django.core.management import CommandError


class Refusal(CommandError):
    """A user's mistake. Pages and jobs show its text; a command prints it and exits non-zero."""

    def __init__(self, summary: str, problems: Iterable[str] = ()) -> None:
        self.summary = summary
        self.problems = list(problems)
        super().__init__("\n".join([summary, *(f"- {problem}" for problem in self.problems)]))
