"""Runs a query on a table named data, in each database that SQL is exported for."""

import atexit
import datetime
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

_TYPES = {
    bool: "BOOLEAN",
    int: "BIGINT",
    float: "DOUBLE PRECISION",
    str: "TEXT",
    datetime.datetime: "TIMESTAMP",
    datetime.timedelta: "INTERVAL",
}


def query(dialect, source, columns):
    """`columns` maps names to Python values. Each column gets the type of its first value."""
    columns = {name: [_stored(dialect, v) for v in values] for name, values in columns.items()}
    fields = []
    for name, values in columns.items():
        kind = next((type(value) for value in values if value is not None), float)
        quoted = '"' + name.replace('"', '""') + '"'
        fields.append(quoted if dialect == "sqlite" else f"{quoted} {_TYPES[kind]}")
    places = ", ".join(["%s" if dialect == "postgresql" else "?"] * len(columns))
    with closing(_connect(dialect)) as database:
        cursor = database.cursor()
        cursor.execute(f"CREATE TEMPORARY TABLE data ({', '.join(fields)})")
        rows = list(zip(*columns.values(), strict=True))
        cursor.executemany(f"INSERT INTO data VALUES ({places})", rows)
        return cursor.execute(source).fetchall()


def _stored(dialect, value):
    if value is None or value is pd.NaT or value is pd.NA or value != value:
        return None
    if isinstance(value, pd.Timedelta):
        return value.total_seconds() if dialect == "sqlite" else value.to_pytimedelta()
    if isinstance(value, pd.Timestamp):
        return value.isoformat() if dialect == "sqlite" else value.to_pydatetime()
    return value


def _connect(dialect):
    if dialect == "sqlite":
        return sqlite3.connect(":memory:")
    if dialect == "duckdb":
        import duckdb

        return duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    import psycopg

    return psycopg.connect(host=_postgresql_socket(), user="tests", dbname="postgres")


@cache
def _postgresql_socket():
    """Starts a server that has no network address, and stops it when the tests end."""
    debian = os.pathsep.join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    control = shutil.which("pg_ctl") or shutil.which("pg_ctl", path=debian)
    if control is None:
        assert not os.environ.get("CI"), "PostgreSQL is not installed"
        pytest.skip("needs PostgreSQL's server: apt-get install postgresql")
    folder = tempfile.mkdtemp(prefix="fewfit-")
    # The server refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    if user:
        shutil.chown(folder, user)

    def run(*arguments):
        command = [control, *arguments, "-s", "-D", f"{folder}/data"]
        subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    atexit.register(shutil.rmtree, folder)
    run("init", "-o", "-U tests -A trust -E UTF8 --no-locale --no-sync")
    run("start", "-l", f"{folder}/log", "-o", f"-k {folder} -h '' -F -c jit=off")
    atexit.register(run, "stop", "-m", "immediate")
    return folder
