"""The commands and links in the README and the manual."""

import re
import shlex
from typing import NamedTuple

from tests.support.installation import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
SETTING = re.compile(r"([A-Z_]+)=(.*)")


class Line(NamedTuple):
    page: str
    settings: dict[str, str]
    words: list[str]

    def __str__(self):
        return f"{self.page}: {' '.join([*self.settings, *self.words])}"


def blocks(*languages):
    for page in PAGES:
        for language, text in FENCE.findall(page.read_text(encoding="utf-8")):
            if language in languages:
                yield page.name, text


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def as_typed(page, text):
    """With every [optional] part, and the last of any alternatives."""
    text = re.sub(r"(?<=\s)\[|\](?=\s|$)", "", text)
    words = shlex.split(re.sub(r"(?<=\s)(?:[\w.]+ ?\\?\| ?)+", "", text), comments=True)
    if re.match(r"\s*export [A-Z_]+=", text):
        del words[0]
    settings = {}
    while words and (setting := SETTING.fullmatch(words[0])):
        settings[setting[1]] = setting[2]
        del words[0]
    return Line(page, settings, [word.removeprefix(".venv/bin/") for word in words])


def fenced_lines():
    for page, block in blocks("", "sh"):
        for text in re.sub(r"\\\n|\n(?= +[\[-])", " ", block).splitlines():
            if re.match(r"\s*(\.venv/bin/|export )?(dermstudy |make |pip |python |[A-Z_]+=)", text):
                yield as_typed(page, text)


def inline_lines():
    """Those in `code` within a sentence, which may leave out what a command needs."""
    for page in PAGES:
        for text in re.findall(r"`([^`]+)`", prose(page)):
            if re.match(r"(\.venv/bin/)?(dermstudy [a-z]|make |python (-m )?benchmarks)", text):
                yield as_typed(page.name, text)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}
