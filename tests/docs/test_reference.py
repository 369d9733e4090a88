"""What the docs name exists: commands, options, settings, extras, scripts and links."""

import re
import subprocess
import tomllib

import pytest
from django.core.management import get_commands, load_command_class

from benchmarks.__main__ import make_parser
from studyapp.config.cli import our_commands
from tests.support import docs
from tests.support.installation import ROOT

LINES = [*docs.fenced_lines(), *docs.inline_lines()]
REFERENCE = docs.prose(ROOT / "docs/commands.md")
EXTRAS = set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"])


def lines_of(program):
    return [line for line in LINES if line.words[:1] == [program]]


def first_cells(heading):
    """The `code` in the first column of the table that starts with this heading."""
    rows = re.search(rf"^\| {heading} \|.*?\n\n", REFERENCE + "\n\n", re.MULTILINE | re.DOTALL)[
        0
    ].splitlines()
    return [code for row in rows[2:-1] for code in re.findall(r"`([^`]+)`", row.split(" | ")[0])]


def settings_read():
    source = (ROOT / "studyapp/config/settings.py").read_text() + (
        ROOT / "studyapp/config/home.py"
    ).read_text()
    return set(re.findall(r'(?:_url|env\.\w+|environ\.get)\("([A-Z_]+)"', source))


def assert_options_exist(name, *words):
    parser = load_command_class(get_commands()[name], name).create_parser("dermstudy", name)
    inner = [
        one for action in parser._actions if action.dest == "analysis" for one in action.choices.values()
    ]
    known = {option for one in [parser, *inner] for option in one._option_string_actions}
    assert {word for word in words if word.startswith("--")} <= known, name


def test_every_command_is_in_the_reference_with_options_that_it_has():
    listed = [docs.as_typed("", text).words for text in first_cells("Command")]
    assert {words[0] for words in listed} == set(our_commands())
    for words in [*listed, *(line.words[1:] for line in lines_of("dermstudy"))]:
        assert_options_exist(*words)


def test_the_settings_table_is_what_the_settings_read():
    assert set(first_cells("Variable")) == settings_read()
    assert {name for line in LINES for name in line.settings} <= settings_read()


def test_compose_passes_on_every_setting_that_its_example_offers():
    compose, example = ((ROOT / "deploy" / name).read_text() for name in ("compose.yaml", "env.example"))
    offered = set(re.findall(r"^(\w+)=", example, re.MULTILINE))
    assert offered - {"COMPOSE_PROFILES"} == set(re.findall(r"\$\{(\w+)", compose))
    assert settings_read() - {"DERMSTUDY_HOME"} <= set(re.findall(r"^ +(\w+):", compose, re.MULTILINE))


def test_the_extras_exist():
    assert set(first_cells("Extra")) == EXTRAS - {"dev"}
    named = [extras for line in lines_of("pip") for extras in re.findall(r"\[(.*?)\]", " ".join(line.words))]
    assert named and set(",".join(named).split(",")) <= EXTRAS


@pytest.mark.parametrize("line", lines_of("make"), ids=str)
def test_make_knows_the_target(line):
    assert subprocess.run([*line.words, "--dry-run"], cwd=ROOT, capture_output=True).returncode == 0


@pytest.mark.parametrize("line", lines_of("python"), ids=str)
def test_a_benchmark_can_be_run_so(line):
    words = line.words[1:]
    if words[:2] == ["-m", "benchmarks"]:
        make_parser().parse_args(word for word in words[2:] if word not in {"PART", "..."})
    else:
        script = f"{words[1].replace('.', '/')}.py" if words[0] == "-m" else words[0]
        source = (ROOT / script).read_text()
        assert '__name__ == "__main__"' in source
        assert all(word in source for word in words if word.startswith("--"))


@pytest.mark.parametrize("page", docs.PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", docs.prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in docs.anchors(target), f"{path}#{anchor}"
