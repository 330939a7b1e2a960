"""Another package's reader is found, and its cells are read as a CSV's are."""

import gzip
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import treehood
from treehood import DataError, PluginError, SettingError, read_chunks, read_table, registry


@treehood.reader(suffixes=[".jsonl"])
def json_lines(file, *, each=2):
    lines = file.readlines()
    for start in range(0, len(lines), each):
        yield [json.loads(line) for line in lines[start : start + each]]


ROWS = [
    {"kg": 1.5, "zip": "007", "day": "2024-01-31", "n": "12", "pet": "cat"},
    {"kg": "NA", "zip": "120", "day": None, "n": "?", "pet": "dog"},
    {"kg": 30, "zip": "007", "n": "-999", "pet": "dog"},
]
CSV = "kg,zip,day,n,pet\n1.5,007,2024-01-31,12,cat\nNA,120,,?,dog\n30,007,,-999,dog\n"


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def read(rows, reader=json_lines, **options):
    return read_table(io.BytesIO(lines(rows)), reader=reader, **options)


def facts(table):
    return table.columns, [table.text(name) for name in table.names]


@pytest.fixture
def register(monkeypatch):
    monkeypatch.setattr(registry, "_registry", registry.Registry())
    return treehood.register


@pytest.mark.parametrize("each", [1, 2, 9])
@pytest.mark.parametrize(
    "options",
    [{}, {"ignore": "zip", "categorical": "kg"}, {"numeric": 1, "missing": ["NA", "?", "-999"]}],
)
def test_cells_are_read_as_those_of_a_csv(each, options):
    table = read(ROWS, json_lines.with_params(each), **options)
    same = read_table(io.StringIO(CSV), **options)
    assert (facts(table), table.notes) == (facts(same), same.notes)


def test_a_stray_word_is_named_with_its_row():
    with pytest.raises(DataError, match="row 4: column 'n' holds 'oops'"):
        read([{"n": 1}, {"n": 2}, {"n": 3}, {"n": "oops"}])


def test_a_models_schema_decides():
    schema = read_table(io.StringIO("zip,n\n7x,1\n120,-999\n"), missing="-999").encode()[0]
    rows = [{"N": -999, "zip": 120, "tags": ["a"]}, {"N": 2, "zip": "7x", "tags": None}]
    table = read(rows, schema=schema)
    np.testing.assert_array_equal(schema.encode(table), [[0, np.nan], [1, 2]])
    assert table.text("tags") == ["['a']", ""]
    with pytest.raises(DataError, match=r"holds a list.*--ignore"):
        read(rows)
    assert read(rows, ignore="tags").names == ("N", "zip")


def test_kinds_that_a_frame_declares_are_kept():
    size = pd.Categorical(["S", "L"], ["S", "M", "L"], ordered=True)
    frame = pd.DataFrame({"size": size, "code": pd.Categorical(["1", "NA"])})

    @treehood.reader()
    def frames(file):
        yield from (frame[:1], frame[1:])

    assert facts(read([], frames)) == facts(treehood.as_table(frame))


def test_rows_without_names_are_a_file_without_a_header():
    table = read([[1, "a"], [2, "b"], [3, "a"]])
    assert (table.names, table.columns[0].file_width) == (("x0", "x1"), 2)


def test_chunks_are_joined_and_cut_to_size_as_they_come():
    served = []

    @treehood.reader()
    def counting(file):
        for size in 1, 0, 1, 5, 1:
            served.append(size)
            yield {"n": range(size)}

    chunks = read_chunks(io.BytesIO(), reader=counting, rows=2)
    assert (len(next(chunks)), served) == (2, [1, 0, 1])
    assert [len(chunk) for chunk in chunks] == [2, 2, 1, 1]


def test_a_reader_may_name_options_schema_and_note():
    @treehood.reader()
    def curious(file, note, schema, options):
        note(f"{options.sheet} {options['encoding']} {schema and schema.names}")
        return {"n": [1]}

    schema = treehood.as_table({"n": [1]}).encode()[0]
    assert read([], curious, sheet="s", schema=schema).notes == ("s utf-8 ('n',)",)


def test_a_reader_is_chosen_by_suffix_content_or_name(register, tmp_path):
    @treehood.reader(recognises=lambda head: head.startswith(b"MAGIC"))
    def magic(file):
        yield {"rest": [file.read()[5:].decode()]}

    @treehood.reader(suffixes="npz")
    def arrays(file):  # a zip file, as a workbook is
        yield dict(np.load(file))

    for reader in json_lines, magic, arrays:
        register(reader)
    (tmp_path / "t.JSONL.gz").write_bytes(gzip.compress(lines(ROWS)))
    (tmp_path / "t.csv").write_bytes(b"MAGICword")
    (tmp_path / "csv.jsonl").write_text(CSV)
    np.savez(tmp_path / "t.npz", n=[1, 2])
    assert read_table(tmp_path / "t.JSONL.gz").shape == (3, 5)
    assert read_table(tmp_path / "t.csv").text("rest") == ["word"]
    assert read_table(tmp_path / "t.npz").text("n") == ["1", "2"]
    assert read_table(tmp_path / "csv.jsonl", reader="csv").shape == (3, 5)
    assert read_table(io.StringIO(lines(ROWS).decode()), reader="json_lines(1)").shape == (3, 5)
    register(treehood.reader(name="rival", suffixes=[".jsonl"])(lambda file: {"n": [1]}))
    with pytest.raises(DataError, match=r"each claim it\. Name one with --reader"):
        read_table(tmp_path / "csv.jsonl")


@pytest.mark.parametrize(
    ("reader", "error", "message"),
    [
        ("parket", SettingError, "Did you mean 'parquet'"),
        (lambda file: {}, SettingError, "@treehood.reader"),
        (json_lines, PluginError, "the file: The reader 'json_lines' failed.*JSONDecodeError"),
        (treehood.reader(name="r")(lambda file: 5), DataError, "'r' yielded something that is no"),
        (treehood.reader(name="r")(lambda file: iter([])), DataError, "no rows"),
        (treehood.reader(name="r", typed=True)(lambda file: {}), PluginError, "must yield Tables"),
    ],
)
def test_mistakes_are_named(reader, error, message):
    with pytest.raises(error, match=message):
        read_table(io.StringIO(CSV), reader=reader)


def test_the_built_in_readers_register_without_their_parsers():
    code = "import sys, treehood; print(len(treehood.plugins('reader')), *sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert printed[0] == "4"
    assert not [name for name in printed if name.startswith("treehood_readers.")]
