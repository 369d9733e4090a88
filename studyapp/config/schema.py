"""Makes the database's tables on first use, and migrates them after an upgrade."""

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock


def bring_up_to_date() -> None:
    with FileLock(settings.HOME / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if not connection.introspection.table_names():
            _create_tables(executor)
        elif executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


def _create_tables(executor: MigrationExecutor) -> None:
    """Straight from the models. Replaying the migrations gives the same tables, ten times more slowly."""
    executor.recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            editor.create_model(model)
        for app, name in executor.loader.disk_migrations:
            executor.recorder.record_applied(app, name)
