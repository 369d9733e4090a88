"""The `dermstudy` program, which `manage.py` also runs."""

import ast
import difflib
import os
import sys
from pathlib import Path

from studyapp.config.home import OUR_PACKAGES, PACKAGES_FOLDER

DEMO_HOME = "~/.dermstudy-demo"
NOT_FOR_THE_DEMO = ("DATABASE_URL", "CELERY_BROKER_URL", "DERMSTUDY_URL", "EMAIL_URL")
# These say something about the database as it is, or never touch it.
LEAVE_DATABASE_ALONE = {"check", "makemigrations", "migrate", "restore", "showmigrations", "sqlmigrate"}
DJANGOS_OPTIONS = {
    *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color")
}


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] in ([], ["help"], ["--help"], ["-h"]):
        if len(arguments) < 2:
            print(_overview())
            return
        arguments = [arguments[1], "--help"]
    if arguments[0] in {"--version", "version"}:
        from importlib.metadata import version

        print(f"DermStudy {version('dermstudy')}")
        return
    if arguments[0] == "demo":
        # Apart from real studies, because simulated answers must never mix with them.
        chosen = os.environ.get("DERMSTUDY_HOME")
        os.environ["DERMSTUDY_HOME"] = f"{chosen}/demo" if chosen else DEMO_HOME
        os.environ.update(dict.fromkeys(NOT_FOR_THE_DEMO, ""))
    # Idle threads that spin take the cores from the web server and from other workers.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "studyapp.config.settings")

    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import CommandError
    from django.db import OperationalError

    try:
        django.setup()
        _run(*arguments)
    except (CommandError, ImproperlyConfigured) as error:
        sys.exit(str(error))
    except OperationalError as error:
        sys.exit(f"The database cannot be used: {error}")
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def our_commands() -> dict[str, Path]:
    files = (
        file
        for package in OUR_PACKAGES
        for file in (PACKAGES_FOLDER / package).rglob("management/commands/[!_]*.py")
    )
    return dict(sorted((file.stem, file) for file in files))


def _overview() -> str:
    rows = [f"  {name:<20}{_summary(file)}" for name, file in our_commands().items()]
    return "\n".join(["Usage: dermstudy COMMAND [options]", "", *rows, "", "More: dermstudy COMMAND --help"])


def _summary(file: Path) -> str:
    """A command's `help`, read from its source, because importing every command takes a second."""
    return next(
        ast.literal_eval(node.value)
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "help"
    )


def _run(name: str, *arguments: str) -> None:
    from django.core.management import execute_from_command_line, get_commands, load_command_class

    from inference.availability import require_inference
    from studyapp.config.schema import bring_up_to_date

    if not (app := get_commands().get(name)):
        close = "".join(
            f' Did you mean "{one}"?' for one in difflib.get_close_matches(name, our_commands(), 1)
        )
        sys.exit(f'There is no command "{name}".{close} `dermstudy --help` lists them.')
    if name not in LEAVE_DATABASE_ALONE and not {"--help", "-h"} & set(arguments):
        if app.startswith("inference"):
            require_inference()
        bring_up_to_date()
    if not app.startswith(OUR_PACKAGES):
        execute_from_command_line(["dermstudy", name, *arguments])
        return
    command = load_command_class(app, name)
    command.requires_system_checks = []  # They import every view, and find only a developer's mistakes.
    command.suppressed_base_arguments = DJANGOS_OPTIONS
    # With --traceback Django hands a refusal on to us, in place of printing it after its class's name.
    command.run_from_argv(["dermstudy", name, "--traceback", *arguments])
