"""The `dermstudy` program, which `manage.py` also runs."""

import os
import sys

from studyapp.config.home import OUR_PACKAGES

DEMO_HOME = "~/.dermstudy-demo"
# These say something about the database as it is, or never touch it.
LEAVE_DATABASE_ALONE = {
    "help",
    "check",
    "makemigrations",
    "migrate",
    "restore",
    "showmigrations",
    "sqlmigrate",
}


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if command == "demo":
        # Apart from real studies, because simulated answers must never mix with them.
        chosen = os.environ.get("DERMSTUDY_HOME")
        os.environ["DERMSTUDY_HOME"] = f"{chosen}/demo" if chosen else DEMO_HOME
        os.environ["DATABASE_URL"] = os.environ["CELERY_BROKER_URL"] = os.environ["DERMSTUDY_URL"] = ""
    # Idle threads that spin take the cores from the web server and from other workers.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "studyapp.config.settings")

    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line, get_commands
    from django.db import OperationalError

    try:
        django.setup()
        if command in {"--help", "-h"} or sys.argv[1:] == ["help"]:
            print(_overview())
            return
        asks_for_help = {"--help", "-h"} & set(sys.argv)
        if command in get_commands() and command not in LEAVE_DATABASE_ALONE and not asks_for_help:
            _migrate()
        execute_from_command_line(["dermstudy", *sys.argv[1:]])
    except OperationalError as error:
        sys.exit(f"The database cannot be used: {error}")
    except (OSError, ImproperlyConfigured) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _overview() -> str:
    from django.core.management import get_commands, load_command_class

    ours = {name: app for name, app in sorted(get_commands().items()) if app.startswith(OUR_PACKAGES)}
    rows = [f"  {name:<20}{load_command_class(app, name).help}" for name, app in ours.items()]
    return "\n".join(["Usage: dermstudy COMMAND [options]", "", *rows, "", "More: dermstudy COMMAND --help"])


def _migrate() -> None:
    from django.conf import settings
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor
    from filelock import FileLock

    with FileLock(settings.HOME / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
