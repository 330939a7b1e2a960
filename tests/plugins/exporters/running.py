"""Running an export, and holding it to the model."""

import contextlib
import datetime
import json
import sqlite3
import warnings

import duckdb
import numpy as np
import onnx
import onnxruntime
import pytest

import treehood
from tests.tables import records
from treehood_lab import predict, show

TYPES = {
    float: "DOUBLE PRECISION",
    int: "INTEGER",
    str: "VARCHAR",
    bool: "BOOLEAN",
    datetime.datetime: "TIMESTAMP",
    datetime.date: "DATE",
}


def in_python(model, X, **flags):
    exec(show(model, "python", **flags), scope := {})
    return [scope["predict"](row) for row in records(X)]


def statements(X, table="data", as_text=False):
    """The SQL that makes a table of X. As text, a gap is '', as after SQLite's .import."""

    def kind(values):
        first = next(value for value in values if value is not None)
        if as_text or getattr(first, "tzinfo", None):
            return "TEXT" if as_text else "TIMESTAMPTZ"
        return TYPES[type(first)]

    def literal(value):
        if value is None:
            return "''" if as_text else "NULL"
        if isinstance(value, bool) and not as_text:
            return str(value)
        # SQLite needs an 18th digit to read every float exactly.
        text = f"{value:.18g}" if isinstance(value, float) else str(value)
        return "'" + text.replace("'", "''") + "'"

    columns = ['"' + name.replace('"', '""') + f'" {kind(X[name])}' for name in X]
    rows = [f"({', '.join(map(literal, row.values()))})" for row in records(X)]
    return [
        f"CREATE TABLE {table} ({', '.join(columns)})",
        f"INSERT INTO {table} VALUES {', '.join(rows)}",
    ]


def embedded(connect):
    def answers(setup, query, whole_rows=False):
        with contextlib.closing(connect(":memory:")) as database:
            for statement in setup:
                database.execute(statement)
            result = database.execute(query)
            names = [column[0] for column in result.description]
            rows = [dict(zip(names, row, strict=True)) for row in result.fetchall()]
            return rows if whole_rows else [row["prediction"] for row in rows]

    return answers


in_sqlite, in_duckdb = embedded(sqlite3.connect), embedded(duckdb.connect)


def assert_columns_agree(rows, model, X, **flags):
    with warnings.catch_warnings(action="ignore", category=treehood.TreehoodWarning):
        columns = predict(model, X, **flags)
    for name, expected in columns.items():
        if isinstance(expected[0], float):
            expected = pytest.approx(expected, rel=1e-12, abs=1e-12)
        assert [row[name] for row in rows] == expected, name


def in_onnx(model, X, probabilities=False):
    """As `in_python`. A gap is NaN, or the empty string."""
    exported = model.export("onnx")
    onnx.checker.check_model(exported, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported, options)
    inputs = {}
    for wanted in session.get_inputs():
        cells = X[wanted.name]
        if wanted.type == "tensor(string)":
            inputs[wanted.name] = np.array(["" if one is None else one for one in cells], object)
        else:
            inputs[wanted.name] = np.array(cells, float)
    answers, *more = (output.tolist() for output in session.run(None, inputs))
    notes = session.get_modelmeta().custom_metadata_map
    if "outputs" in notes:
        return [dict(zip(json.loads(notes["outputs"]), row, strict=True)) for row in answers]
    if not probabilities:
        return answers
    names = ["prediction", *(f"P({label})" for label in json.loads(notes["classes"]))]
    rows = zip(answers, more[0], strict=True)
    return [dict(zip(names, [label, *shares], strict=True)) for label, shares in rows]
