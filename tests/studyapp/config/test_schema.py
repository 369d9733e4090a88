import inspect
import json

from tests.support.installation import Installation


def describe():
    import json

    from django.db import connection

    found = {}
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            # Django makes content types as it needs them, and nothing here uses its groups or permissions.
            if table.startswith(("auth_", "django_content_type")):
                continue
            columns = connection.introspection.get_table_description(cursor, table)
            rules = connection.introspection.get_constraints(cursor, table).values()
            cursor.execute(f'SELECT COUNT(*) FROM "{table}"')
            found[table] = [cursor.fetchone()[0], sorted(map(str, columns)), sorted(map(str, rules))]
    return json.dumps(found)


def test_a_new_home_has_the_tables_and_rows_that_the_migrations_make(db, tmp_path):
    """So no migration may make anything that the models do not describe."""
    new = Installation(tmp_path).python(f"{inspect.getsource(describe)}\nprint(describe())")
    assert json.loads(new) == json.loads(describe())
