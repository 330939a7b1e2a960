"""A model reads new files as its training file was written."""

import io
import json

import numpy as np
import pytest

from treehood import DataError, Schema, TreehoodWarning, TreeRegressor, read_chunks, read_table
from treehood_lab import predict
from treehood_lab.inputs.examples import examples

GERMAN = "kg;n;y\n1,5;1;a\n1.200,5;2;b\n"
DAY = 86400


def read(text, **options):
    return read_table(io.StringIO(text), **options)


def trained(text, target=None, **options):
    schema = read(text, **options).split_target(target)[0].encode()[0]
    return Schema.from_json(json.loads(json.dumps(schema.to_json())))


def encoded(schema, text, **options):
    return schema.encode(read(text, schema=schema, **options)).tolist()


def days(*dates):
    return [[np.datetime64(date, "D").astype(int) * DAY] for date in dates]


@pytest.mark.parametrize(
    ("training", "new", "options", "expected"),
    [
        (GERMAN, "kg;n\n1.200;1\n", {}, [1200, 1]),
        (GERMAN, "kg;n\n1,200;2.000\n", {}, [1.2, 2000]),
        (GERMAN, "kg\tn\n1.200\t1\n", {}, [1200, 1]),
        (GERMAN, "kg;n\n1.200;1\n", {"decimal": "."}, [1.2, 1]),
        (GERMAN, "kg;n\n1.200;0.5\n", {}, [1.2, 0.5]),
        ("kg;y\n1,5;a\n", "kg\n1.200\n", {}, [1200]),
        ("kg;y\n1,5;a\n", "kg\n2,5\n", {}, [2.5]),
        ("kg;y\n1,5;a\n", "2,5\n", {"header": False}, [2.5]),
        ("kg;y\n1;0,5\n", "kg\n1.200\n", {}, [1200]),
        ("kg;y\n1.5;a\n", "kg;y\n1,200;a\n", {}, [1200]),
        ("kg;y\n1.5;a\n", "kg;y\n1.200;a\n", {}, [1.2]),
        ("a;b;y\n1.5;1,5;a\n", "a;b\n1.200;0,5\n", {}, [1.2, 0.5]),
        ("a;b;y\n1.5;1,5;a\n", "a;b\n1.200;1.200\n", {}, [1.2, 1200]),
        (
            GERMAN,
            "@relation r\n@attribute kg real\n@attribute n real\n@data\n1.200,1",
            {},
            [1.2, 1],
        ),
    ],
)
def test_the_decimal_mark_is_remembered(training, new, options, expected):
    assert encoded(trained(training), new, **options) == [expected]


def test_a_mark_that_was_given_is_remembered_for_the_target_too():
    schema = trained("pet\ty\ncat\t1.200\n", decimal=",")
    assert read("pet\ty\ncat\t1.300\n", schema=schema)["y"].tolist() == [1300]


def test_a_later_chunk_cannot_change_the_mark():
    chunks = read_chunks(io.StringIO("kg;n\n1.200;1\n0.5;1\n"), rows=1, schema=trained(GERMAN))
    with pytest.raises(DataError, match=r"line 3.*--decimal"):
        list(chunks)


def test_a_schema_that_remembers_nothing_reads_by_the_new_file_alone():
    schema = Schema.from_json({"named": True, "columns": [{"name": "kg", "kind": "number"}]})
    assert encoded(schema, "kg\n1.200\n") == [[1.2]]
    with pytest.raises(DataError, match="--decimal"):
        read("kg;y\n1.200;a\n", schema=schema)


def test_the_date_format_is_remembered():
    text = "d,y\n10/01/28,a\n18/05/03,b\n"
    assert encoded(trained(text, dates="%y/%m/%d"), text) == days("2010-01-28", "2018-05-03")
    schema = trained("d,y\n31/01/2024,a\n")
    assert encoded(schema, "d\n01/02/2024\n2024-03-04\n") == days("2024-02-01", "2024-03-04")
    assert encoded(schema, "d\n01/02/2024\n", dates="%m/%d/%Y") == days("2024-01-02")
    assert encoded(schema, "d\n01/31/2024\n") == days("2024-01-31")
    with pytest.raises(DataError, match=r"line 3: column 'd' holds '01/13/2024'.*%d/%m/%Y"):
        encoded(schema, "d\n01/02/2024\n01/13/2024\n03/04/2024\n")
    with pytest.raises(DataError, match="line 3: column 'd' holds 'soon'"):
        read("d\n01/02/2024\nsoon\n", schema=schema)


def test_a_format_that_only_looks_like_iso():
    text = "d,y\n2024-01-02,a\n"
    assert encoded(trained(text, dates="%Y-%d-%m"), text) == days("2024-02-01")


def test_a_file_without_a_header_of_another_width():
    schema = trained("a,1,9,101\nb,8,2,103\n", "x0", header=False, ignore="x3")
    assert encoded(schema, "a,1,9,201\n", header=False) == [[1, 9]]
    assert encoded(schema, "1,9\n", header=False) == [[1, 9]]
    assert encoded(schema, "1,9,201\n", header=False, ignore="x2") == [[1, 9]]
    with pytest.raises(DataError, match=r"3 columns and no header.*training file had 4"):
        read("1,9,201\n", header=False, schema=schema)
    with pytest.raises(DataError, match="file of 3 columns and no header"):
        schema.encode(read("1,9,201\n", header=False))
    with pytest.warns(TreehoodWarning, match="may be the wrong ones"):
        read("1,9,0\n", header=False, schema=trained("x1,x2,y\n1,9,0\n"))


def test_a_saved_model_and_a_test_file_are_read_as_the_training_file(tmp_path):
    (tmp_path / "train.csv").write_text("kg;y\n1,5;10,5\n900,5;1.300,0\n1.200,5;1.300,0\n")
    (tmp_path / "new.csv").write_text("kg;y\n1.200;1.300\n")
    data = examples(tmp_path / "train.csv")
    test = data.alike(tmp_path / "new.csv")
    assert (test.X["kg"].tolist(), test.y.tolist()) == ([1200], [1300])
    TreeRegressor().fit(data.X, data.y).save(tmp_path / "model.json")
    assert predict(tmp_path / "model.json", tmp_path / "new.csv") == {"prediction": [1300]}
