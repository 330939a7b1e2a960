import glob
import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.plugins.exporters.running import in_duckdb, in_python, in_sqlite, statements
from treehood_lab import show


@pytest.fixture(scope="session")
def in_postgresql():
    """A server of the tests' own, on loopback, that writes dates day first."""
    found = [shutil.which("initdb"), *sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))]
    if not any(found):
        pytest.skip("PostgreSQL is not installed")
    programs = Path(next(filter(None, found))).resolve().parent
    user = "postgres" if os.geteuid() == 0 else None  # it will not run as root
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as home:
        password = Path(home, "password")
        password.write_text(secrets.token_hex())
        if user:
            shutil.chown(home, user)
        variables = {key: one for key, one in os.environ.items() if not key.startswith("PG")}
        variables |= {"PGDATA": f"{home}/data", "PGHOST": "127.0.0.1", "PGPORT": str(port)}
        variables |= {"PGUSER": "tests", "PGPASSWORD": password.read_text()}

        def run(program, *words, input=None):
            options = {"user": user, "cwd": home, "env": variables, "encoding": "utf-8"}
            done = subprocess.run(
                [programs / program, *words], input=input, capture_output=True, **options
            )
            assert done.returncode == 0, done.stderr
            return done.stdout

        def answers(setup, query, whole_rows=False):
            style = "SET DateStyle = 'SQL, DMY'; SET TimeZone = 'Asia/Tokyo'"
            wanted = "answers" if whole_rows else "prediction"
            as_json = f"SELECT json_agg({wanted}) FROM ({query.rstrip(';')}) AS answers"
            script = ";\n".join(["BEGIN", style, *setup, as_json, "ROLLBACK"])
            return json.loads(run("psql", "-XAtq", "-vON_ERROR_STOP=1", "postgres", input=script))

        run("initdb", "-N", "-Utests", "-Amd5", f"--pwfile={password}", "-EUTF8", "--no-locale")
        run("pg_ctl", "start", "-l", "log", "-o", "-h 127.0.0.1 -k '' -F")
        try:
            yield answers
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture(params=["python", "sqlite", "sqlite text", "duckdb", "postgresql"])
def exported(request):
    """The answers of a model's export for some rows, wherever it is run. With flags, whole rows."""
    if request.param == "python":
        return in_python
    name, _, as_text = request.param.partition(" ")
    run = {"sqlite": in_sqlite, "duckdb": in_duckdb}.get(name)
    run = run or request.getfixturevalue("in_postgresql")
    return lambda model, X, **flags: run(
        statements(X, as_text=bool(as_text)), show(model, "sql", **flags), bool(flags)
    )
