import json
import pickle
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from treehood.errors import DataError, ModelFileError, TreehoodWarning
from treehood.tables import Column, Schema, as_table, learn_schema

NAN = np.nan
BIG = 2**53


def one(values, **options):
    schema, matrix = learn_schema({"c": values}, **options)
    return schema.columns[0], matrix[:, 0]


def encoded(column, values):
    return Schema((column,), named=True).encode({column.name: values})[:, 0]


def test_a_float_matrix_is_neither_copied_nor_changed():
    X = np.array([[1.0, NAN], [2.0, 3.0]])
    X.setflags(write=False)
    schema, matrix = learn_schema(X)
    assert matrix is X
    assert schema.encode(X) is X
    assert (schema.names, schema.named) == (("x0", "x1"), False)
    assert_array_equal(learn_schema(X, categorical=0)[1], [[0, NAN], [1, 3]])


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLefdg", ">f8", object])
@pytest.mark.parametrize("order", "CF")
def test_every_numeric_type_becomes_c_ordered_float64(dtype, order):
    X = np.array([[0, 1], [1, 1], [0, 0]], dtype, order=order)
    schema, matrix = learn_schema(X)
    for result in matrix, schema.encode(X):
        assert (result.dtype, result.flags.c_contiguous) == (np.float64, True)
        assert result.tolist() == [[0, 1], [1, 1], [0, 0]]
    assert not schema.is_category.any()


def test_columns_are_stacked_across_blocks():
    X = np.random.default_rng(0).random((2500, 40))
    assert_array_equal(learn_schema(pd.DataFrame(X))[1], X)


@pytest.mark.parametrize(
    ("values", "kind", "categories", "expected"),
    [
        (np.array([-128, 127], np.int8), "number", (), [-128, 127]),
        (np.array([2**63, 0], np.uint64), "number", (), [2.0**63, 0]),
        ([1, 2.5, None, NAN, pd.NA, pd.NaT], "number", (), [1, 2.5, NAN, NAN, NAN, NAN]),
        ([Decimal("1.5"), Decimal("NaN"), np.int8(2)], "number", (), [1.5, NAN, 2]),
        (np.ma.array([1, 99], mask=[0, 1]), "number", (), [1, NAN]),
        (np.ma.array(["a", "z"], mask=[0, 1]), "category", ("a",), [0, NAN]),
        ([None, None], "number", (), [NAN, NAN]),
        ([timedelta(minutes=1), None], "number", (), [60, NAN]),
        (np.array([1500, "NaT"], "m8[ms]"), "number", (), [1.5, NAN]),
        (np.array([b"q", b"p"]), "category", ("p", "q"), [1, 0]),
        (np.array(["q", "p"], np.dtypes.StringDType()), "category", ("p", "q"), [1, 0]),
        (np.array([True, True]), "category", (True,), [0, 0]),
        ([2, "5more", 2, "5more", 3.0], "category", ("2", "3", "5more"), [0, 2, 0, 2, 1]),
        ([date(1970, 1, 2), datetime(1970, 1, 1, 0, 1), None], "date", (), [86400, 60, NAN]),
        (np.array(["1970-02", "NaT"], "M8[M]"), "date", (), [31 * 86400, NAN]),
        ([datetime(1970, 1, 1, 2, tzinfo=timezone(timedelta(hours=2)))], "date", (), [0]),
        (pd.array([1, 9, None], "Int64"), "number", (), [1, 9, NAN]),
        (pd.array([True, False, None], "boolean"), "category", (False, True), [1, 0, NAN]),
        (pd.array(["q", "p", None], "string"), "category", ("p", "q"), [1, 0, NAN]),
        (pd.Categorical([7, 3, None], [7, 5, 3]), "category", (3, 7), [1, 0, NAN]),
        (pd.cut([1, 9], [0, 5, 10]), "ordered", ("(0, 5]", "(5, 10]"), [0, 1]),
        (pd.Series([1, None], dtype="int8[pyarrow]"), "number", (), [1, NAN]),
        (pd.arrays.SparseArray([0.0, 2.0]), "number", (), [0, 2]),
        (pl.Series([Decimal("1.5"), None]), "number", (), [1.5, NAN]),
        (pl.Series([date(1970, 1, 2), None]), "date", (), [86400, NAN]),
        (pl.Series([None], dtype=pl.String), "number", (), [NAN]),
        (pa.array([None, None]), "number", (), [NAN, NAN]),
        (pa.array([date(1970, 1, 2), None]), "date", (), [86400, NAN]),
        (pa.chunked_array([["b"], ["a", None]]), "category", ("a", "b"), [1, 0, NAN]),
    ],
)
def test_odd_types(values, kind, categories, expected):
    column, found = one(values)
    assert (column.kind, column.categories) == (kind, categories)
    assert list(map(type, column.categories)) == list(map(type, categories))
    assert_array_equal(found, expected)
    assert_array_equal(encoded(column, values), expected)


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "count": pd.array([1, 2, None], "Int64"),
            "flag": pd.array([True, False, None]),
            "word": ["q", "p", None],
            "kind": pd.Categorical(["q", "p", None], ["q", "z", "p"]),
            "size": pd.Categorical(["S", "L", None], ["S", "M", "L"], ordered=True),
            "when": pd.to_datetime([3600, 3601, None], unit="s", utc=True).tz_convert("Asia/Tokyo"),
            "took": pd.to_timedelta([1, 2, None], unit="s"),
        }
    )


def test_pandas_polars_and_arrow_agree(frame):
    schema, matrix = learn_schema(frame)
    assert_array_equal(matrix, [[1, 1, 1, 1, 0, 3600, 1], [2, 0, 0, 0, 2, 3601, 2], [NAN] * 7])
    polars = pl.from_pandas(frame).cast({"size": pl.String}).cast({"size": pl.Enum(list("SML"))})
    for other in polars, pa.table(frame), pa.table(frame).to_batches()[0], schema.decode(matrix):
        assert learn_schema(other)[0] == schema
        assert_array_equal(learn_schema(other)[1], matrix)
        assert_array_equal(schema.encode(other), matrix)


def test_rows_keep_each_cells_type():
    records = np.array([(1, "b"), (2, "a")], [("n", int), ("w", "U1")])
    for X in [[1, "b"], [2, "a"]], [{"n": 1, "w": "b"}, {"w": "a", "n": 2}], records:
        schema, matrix = learn_schema(X)
        assert schema.is_category.tolist() == [False, True]
        assert matrix.tolist() == [[1, 1], [2, 0]]


def test_names_that_are_not_text():
    assert not learn_schema(pd.DataFrame(np.eye(2)))[0].named
    assert learn_schema(pd.DataFrame(np.eye(2), columns=[2020, 0]))[0].names == ("2020", "0")


def test_columns_are_matched_by_name_and_else_by_position():
    schema, _ = learn_schema({"u": [0, 9], "v": [9, 0]})
    assert schema.encode({"v": [1], "junk": [{}], "u": [2]}).tolist() == [[2, 1]]
    assert schema.encode([[1, 2]]).tolist() == [[1, 2]]
    assert schema.select([1]).encode({"u": [1], "v": [2]}).tolist() == [[2]]
    assert learn_schema(np.eye(2))[0].encode({"b": [1], "a": [2]}).tolist() == [[1, 2]]
    with pytest.raises(DataError, match="lacks the column 'v'"):
        schema.encode({"u": [1]})
    with pytest.raises(DataError, match="X has 1 features, but Tree is expecting 2 features as"):
        schema.encode(np.ones((3, 1)), owner="Tree")


def test_categories_are_matched_by_value():
    column, _ = one(pd.Categorical(["p", "q"], ["p", "q"]))
    assert encoded(column, pd.Categorical(["p", "q"], ["q", "p"])).tolist() == [0, 1]
    assert_array_equal(encoded(column, ["r", None, " q"]), [-1, NAN, 1])
    assert encoded(Column("c", "category", (2, 3)), ["3", 3.0, "3.0", 4]).tolist() == [1, 1, 1, -1]
    assert encoded(Column("c", "category", ("03", "3")), np.array([3.0])).tolist() == [1]
    assert encoded(Column("c", "category", ("1.1",)), ["1.10"]).tolist() == [-1]
    assert encoded(Column("c", "category", ("FALSE", "TRUE")), [True, "false"]).tolist() == [1, 0]
    assert encoded(Column("c", "category", (False, True)), ["TRUE", 0]).tolist() == [1, 0]


def test_an_unseen_ordered_value_is_a_gap():
    with pytest.warns(TreehoodWarning, match="'XL'"):
        assert_array_equal(encoded(Column("c", "ordered", ("S", "L")), ["L", "XL"]), [1, NAN])


def test_the_schema_decides_how_text_is_read():
    assert_array_equal(encoded(Column("c", "number"), ["1.5", " 2", ""]), [1.5, 2, NAN])
    assert encoded(Column("c", "date"), ["1970-01-02"]).tolist() == [86400]
    with pytest.raises(DataError, match="'c' holds 'many' in row 1"):
        encoded(Column("c", "number"), [1, "many"])
    with pytest.raises(DataError, match="where a date is expected"):
        encoded(Column("c", "date"), [45306])
    with pytest.raises(DataError, match=r"time zone here.*tz_localize\(zone\).*\(None\)"):
        encoded(Column("c", "date"), [datetime(2020, 1, 1, tzinfo=UTC)])


def test_numbers_do_not_become_categories_in_silence():
    with pytest.raises(DataError, match="'oops' in row 2"):
        one([1.5, 2.5, "oops"])
    with pytest.raises(DataError, match=r"'oops' in row 20.*categorical="):
        one(pd.Series([*map(str, range(20)), "oops"]))
    assert one([1, "1"])[0].kind == one(np.arange(20).astype(str))[0].kind == "number"
    assert one([1.5, 2.5, "oops"], categorical="c")[0].categories == (1.5, 2.5, "oops")


@pytest.mark.parametrize(
    "make", [list, np.array, pl.Series, lambda v: pd.array([*v, None], "Int64")]
)
def test_large_integers_stay_exact_or_are_refused(make):
    values = make([BIG, BIG + 1])
    column, codes = one(values, categorical=["c"])
    assert (column.categories, codes[:2].tolist()) == ((BIG, BIG + 1), [0, 1])
    assert encoded(column, [str(BIG + 1), BIG]).tolist() == [1, 0]
    with pytest.raises(DataError, match=r"'c' holds 9007199254740993.*loss of precision"):
        one(values)


NANOS = np.array([2 * 10**18, 2 * 10**18 + 1], "M8[ns]")


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.array([[1, BIG + 1]]), "'x1'.*precision"),
        ([[10**400]], "precision"),
        ({"t": NANOS}, "'t'.*precision"),
        ({"t": list(NANOS)}, "'t'.*precision"),
        ({"t": list(pd.Series(NANOS))}, "'t'.*precision"),
        ({"t": [datetime(2020, 1, 1), datetime(2020, 1, 1, tzinfo=UTC)]}, "time zone"),
        ({"size": [1, 2], "ratio": [1, np.inf]}, "'ratio' holds an infinite value in row 1"),
        (np.pad([[-np.inf]], ((70000, 0), (1, 0))), "'x1' holds an infinite value in row 70000"),
        (np.ones((2, 1), complex), "Complex data not supported"),
        ([[1j]], "Complex data not supported"),
        (sparse.eye_array(100_000), "sparse matrix of 100,000 rows.*max_features"),
        (np.ones(3), "Reshape your data"),
        (["ab", "cd"], "Reshape your data"),
        (pd.Series([1, 2]), "Reshape your data"),
        (np.ones((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (None, "must be a table"),
        ("iris.csv", "read_table"),
        (np.ones((0, 3)), "0 sample"),
        (np.ones((12, 0)), r"0 feature\(s\) \(shape=\(12, 0\)\) while a minimum of 1 is required."),
        ([[1, 2], [3]], "Row 1 of X has 1 cell"),
        ({"a": [1, 2], "b": [3]}, "equally long"),
        ({"a": 1}, "single value"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "more than one column named 'a'"),
        (pl.LazyFrame({"a": [1]}), "collect"),
        (pl.DataFrame({"a": [[1]]}), "holds a list"),
    ],
)
def test_refusals(X, message):
    with pytest.raises(DataError, match=message):
        learn_schema(X)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant <= 52, reason="long doubles are doubles here")
def test_long_doubles_must_stay_apart():
    with pytest.raises(DataError, match="precision"):
        learn_schema(np.array([[1], [1 + np.finfo(np.longdouble).eps]], np.longdouble))


def test_a_cell_that_is_no_value_is_a_type_error_too():
    with pytest.raises(TypeError, match=r"dict in row 1.*argument must be .* string.* number"):
        learn_schema([[1.0], [{"foo": "bar"}]])


def test_a_moment_is_one_float_in_every_unit():
    moment = np.array(["2031-03-01T00:00:00.123"], "M8[ms]")
    assert {one(moment.astype(f"M8[{unit}]"))[1][0] for unit in ("ms", "us", "ns")} == {
        1930089600.123
    }


def test_values_and_cuts_print_as_themselves():
    when, seconds = one(np.array(["2031-03-01T00:00:00", "2031-03-01T00:00:01"], "M8[s]"))
    assert [when.show(value) for value in seconds] == ["2031-03-01", "2031-03-01 00:00:01"]
    assert when.show_cut(seconds.mean()) == "2031-03-01 00:00:00.5"
    shown = map(Column("c", "number").show, [np.float64(3), -0.0, 1e-9, 1.0000000000000002])
    assert list(shown) == ["3", "0", "1e-09", "1.0000000000000002"]
    assert Column("c", "ordered", ("S", "M", "L")).show_cut(1.0) == "M"
    assert [Column("c", "category", ("a",)).show(v) for v in (0, -1, NAN)] == ["a", "?", "?"]


def test_json_and_pickle_keep_a_schema(frame):
    schema, matrix = learn_schema(frame.assign(id=[BIG + 1, 1, 2]), categorical="id")
    schema.encode(schema.decode(matrix))
    assert Schema.from_json(json.loads(json.dumps(schema.to_json(), allow_nan=False))) == schema
    assert pickle.loads(pickle.dumps(schema)) == schema


@pytest.mark.parametrize(
    "columns",
    [
        [],
        "c",
        [None],
        [{"name": 1, "kind": "number"}],
        [{"name": "c", "kind": []}],
        [{"name": "c", "kind": "number"}] * 2,
        [{"name": "c", "kind": "number", "categories": []}],
        [{"name": "c", "kind": "number", "missing": [1]}],
        [{"name": "c", "kind": "date", "utc": 1}],
        [{"name": "c", "kind": "category"}],
        *([{"name": "c", "kind": "ordered", "categories": c}] for c in ([[]], [NAN], [1, 1], "ab")),
    ],
)
def test_a_damaged_schema_is_refused(columns):
    with pytest.raises(ModelFileError):
        Schema.from_json({"named": True, "columns": columns})


def test_a_frames_labels_are_names_whatever_their_type():
    X = pd.DataFrame([[0, 9]])
    schema = Schema.from_json(learn_schema(X)[0].to_json())
    for same in X[[1, 0]], pd.DataFrame([[9, 5, 0]], columns=[1, 2, 0]), as_table(X).select([1, 0]):
        assert schema.encode(same).tolist() == [[0, 9]]
    assert learn_schema(X[[1, 0]])[0].encode(X).tolist() == [[9, 0]]
    assert learn_schema(np.eye(2))[0].encode(X[[1, 0]]).tolist() == [[9, 0]]
    with pytest.warns(TreehoodWarning, match="matched by position"):
        schema.encode(pd.DataFrame([[0, 9]], columns=[1, 2]))


class UnknownFrame:
    columns = ("v", "u")

    def __array__(self, dtype=None, copy=None):
        return np.array([[9, 0]])


def test_whatever_has_column_names_is_matched_by_name():
    import dask.dataframe

    schema, frame = learn_schema({"u": [0], "v": [9]})[0], pd.DataFrame({"v": [9], "u": [0]})
    lazy = dask.dataframe.from_pandas(frame, npartitions=1)
    for X in lazy, UnknownFrame(), list(frame.itertuples()), [frame.iloc[0]]:
        assert schema.encode(X).tolist() == [[0, 9]]


def test_columns_whose_indexes_are_in_different_orders():
    values = pd.Series([1, 2, 3])
    with pytest.raises(DataError, match=r"index of column 'v'.*another order"):
        learn_schema({"u": values, "v": values[::-1]})
    learn_schema({"u": values, "v": values.set_axis([7, 8, 9]), "w": [1, 2, 3]})
