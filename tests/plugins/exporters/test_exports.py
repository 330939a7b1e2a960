"""The Python and the SQL answer as the model does, and users' text stays text."""

import csv
import datetime
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import treehood
from tests.plugins.exporters.running import (
    assert_columns_agree,
    in_duckdb,
    in_onnx,
    in_python,
    in_sqlite,
    statements,
)
from tests.tables import AWKWARD, GAP_RULES, OUTSIDE_SHAPES, gappy, mixed, queries, records, related
from treehood import TreeClassifier, TreeRegressor
from treehood_exporters.rule_list import merged_rules
from treehood_lab import explain, fit, predict, show


@pytest.fixture
def assert_all_agree(exported):
    def check(model, X):
        assert exported(model, X) == model.predict(X).tolist()

    return check


@pytest.mark.slow
@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
@pytest.mark.parametrize(
    ("numbers", "categories"),
    [("threshold", "multiway"), ("range", "subset"), ("oblique", "one_vs_rest")],
)
def test_with_gaps_and_unseen_categories(kind, numbers, categories, assert_all_agree):
    X, labels, targets = mixed(0)
    model = kind(numeric_split=numbers, categorical_split=categories)
    model.fit(X, labels if kind is TreeClassifier else targets)
    assert {numbers, categories} <= {node.shape for node in model.tree_.walk()}
    assert_all_agree(model, {name: X[name] + more for name, more in queries(0).items()})


@pytest.mark.slow
@pytest.mark.parametrize("gaps", [0, 0.15])
@pytest.mark.parametrize(("numbers", "categories"), OUTSIDE_SHAPES, ids=["stop", "rest"])
def test_shapes_from_outside(numbers, categories, gaps, assert_all_agree):
    X, y, _ = mixed(0, 200, gaps)
    model = TreeClassifier(numeric_split=numbers, categorical_split=categories).fit(X, y)
    wide = {node.shape for node in model.tree_.walk() if len(node.children) > 2}
    assert {"intervals", "rest" if categories.unseen == "rest" else "subset"} <= wide
    assert_all_agree(model, {name: X[name] + more for name, more in queries(0, 200).items()})


@pytest.mark.slow
@pytest.mark.parametrize(("gaps", "numbers", "categories"), GAP_RULES, ids=range(len(GAP_RULES)))
def test_labels_probabilities_and_leaves_under_each_gap_rule(gaps, numbers, categories, exported):
    shapes = {"numeric_split": numbers, "categorical_split": categories}
    model = TreeClassifier(gaps=gaps, max_depth=4, **shapes)
    model.fit(*related(0, gaps=0 if numbers == "oblique" else 0.1)[:2])
    X, flags = gappy(0), {"probabilities": True, "leaf": True}
    assert_columns_agree(exported(model, X, **flags), model, X, **flags)


@pytest.mark.parametrize("gaps", ["surrogates", "fractional"])
@pytest.mark.parametrize("leaf", ["quantiles([.1, .9])", "linear"])
def test_vectors_and_formulas(gaps, leaf, exported):
    X, _, y = related(0)
    model = TreeRegressor(gaps=gaps, leaf=leaf, min_samples_leaf=12).fit(X, y)
    assert_columns_agree(exported(model, gappy(0), leaf=True), model, gappy(0), leaf=True)


@pytest.mark.parametrize("gaps", ["surrogates", "fractional"])
def test_ordered_categories_stand_in_and_are_weighed(gaps, exported):
    rng, order = np.random.default_rng(0), list("qwerty")
    x = rng.integers(6, size=90)
    grade = pd.Categorical.from_codes(np.clip(x + rng.integers(-1, 2, 90), 0, 5), order, True)
    model = TreeRegressor(gaps=gaps, leaf="linear", min_samples_leaf=10)
    model.fit(pd.DataFrame({"grade": grade, "x": x}), x**2 + 3 * grade.codes + rng.random(90))
    grid = {"grade": [*order, None] * 3, "x": [1] * 7 + [4] * 7 + [None] * 7}
    assert exported(model, grid) == pytest.approx(model.predict(grid).tolist(), rel=1e-12)


def test_a_divided_rows_tie_goes_to_the_first_class(exported):
    model = TreeClassifier(gaps="fractional").fit({"x": [1, 2, 3]}, list("cba"))
    assert exported(model, {"x": [1, None]}) == ["c", "a"]


@pytest.mark.parametrize("gaps", ["best_side", "fractional"])
def test_the_label_of_least_expected_cost(gaps, exported):
    costs = {"low": {"top": 9, "mid": 4}, "mid": {"top": 0.5}}
    model = TreeClassifier(gaps=gaps, max_depth=3, costs=costs).fit(*related(0)[:2])
    likeliest = model.classes_[model.predict_proba(gappy(0)).argmax(axis=1)]
    assert exported(model, gappy(0)) == model.predict(gappy(0)).tolist() != likeliest.tolist()


def test_a_formula_of_dates_is_exported_as_python_and_refused_as_sql():
    X = {"day": [datetime.date(2031, 3, day) for day in range(1, 9)]}
    model = TreeRegressor(leaf="linear", max_depth=0).fit(X, range(8))
    assert in_python(model, X) == pytest.approx(range(8), abs=1e-6)
    with pytest.raises(treehood.DataError, match="linear leaf weighs the date 'day'"):
        show(model, "sql")


def test_rules_and_dot_say_where_gaps_go():
    X = {"height": [1, 2, 3, 4, 5], "shoe": [36, 37, 42, 43, 44]}
    model = TreeClassifier(gaps="surrogates(divide=True)").fit(X, list("aabbb"))
    for format in "text", "dot", "svg":
        assert "gaps" not in show(model, format).lower()
    assert "missing" not in show(model, "rules")
    assert show(model, gap_routes=True).splitlines()[:2] == [
        "all rows  [a: 2, b: 3]  gaps follow shoe",
        "|-- height <= 2.5 (and 40% of other gaps) -> a  [a: 2]",
    ]
    assert show(model, "rules", gap_routes=True).splitlines()[4:8] == [
        "IF height is missing THEN",
        "  if shoe <= 39.5, count it as height <= 2.5",
        "  if shoe > 39.5, count it as height > 2.5",
        "  otherwise count 40% as height <= 2.5, 60% as height > 2.5",
    ]
    assert r"stand-in 1: shoe > 39.5\nand 60% of other gaps" in show(model, "dot", gap_routes=True)


@pytest.mark.parametrize("gaps", [0, 0.15])
@pytest.mark.parametrize(
    ("numbers", "categories"),
    [("threshold", "multiway"), ("range", "subset"), ("threshold", "one_vs_rest"), *OUTSIDE_SHAPES],
)
def test_a_row_meets_only_the_rule_of_the_node_that_answers_it(numbers, categories, gaps):
    def meets(clause, value):
        if value is None:
            return clause.gaps
        if not clause.column.is_category:
            return any(low < value <= high for low, high in clause.spans)
        return value not in clause.never if clause.only is None else value in clause.only

    model = TreeClassifier(numeric_split=numbers, categorical_split=categories)
    model.fit(*mixed(0, 200, gaps)[:2])
    rules = list(merged_rules(model.tree_.with_gap_routes()))
    X = queries(0, 200)
    met = [
        [r.node.index for r in rules if all(meets(c, row[c.subject]) for c in r.clauses)]
        for row in records(X)
    ]
    assert met == model.apply(X)[:, None].tolist()


def test_at_each_threshold_and_the_floats_beside_it(assert_all_agree):
    rng = np.random.default_rng(0)
    x = np.sort(rng.normal(size=60) * 10.0 ** rng.integers(-20, 20, 60))
    model = TreeRegressor().fit({"x": x}, np.arange(60))
    cuts = np.array([node.threshold for node in model.tree_.walk() if not node.is_leaf])
    assert_all_agree(model, {"x": np.r_[cuts, np.nextafter(cuts, np.inf)].tolist()})


@pytest.mark.parametrize("shape", ["threshold", "range", *(pair[0] for pair in OUTSIDE_SHAPES)])
def test_ordered_categories_with_gaps(shape, exported):
    rng = np.random.default_rng(0)
    order = list("qwertyuiop")
    grade = pd.Categorical(rng.choice([*order, None], 200), order, ordered=True)
    X = pd.DataFrame({"grade": grade, "x": rng.integers(3, size=200)})
    model = TreeClassifier(numeric_split=shape).fit(X, rng.integers(3, size=200))
    grid = {"grade": [*order, None] * 3, "x": [0] * 11 + [1] * 11 + [2] * 11}
    unseen = grid | {"grade": [*order, "new"] * 3}
    assert exported(model, grid) == exported(model, unseen) == model.predict(grid).tolist()


@pytest.mark.filterwarnings("ignore:Many-valued")
def test_a_column_of_many_values_is_listed_only_a_few_times(monkeypatch):
    values = [f"v{n}" for n in range(256)]
    ordered = pd.DataFrame({"v": pd.Categorical(values, values, ordered=True)})
    model = TreeRegressor().fit(ordered, range(256))
    assert all(show(model, code).count("'v0'") <= 2 * 8 + 1 for code in ("sql", "python"))

    model, listed = TreeRegressor().fit({"v": values}, range(256)), []
    children = treehood.TreeNode.children.fget
    counted = property(lambda node: listed.append(node) or children(node))
    monkeypatch.setattr(treehood.TreeNode, "children", counted)
    assert len(explain(model, {"v": values})) == 256
    assert len(listed) <= 1


def test_dates_truth_values_and_ordered_categories(assert_all_agree):
    rng = np.random.default_rng(0)
    X = {
        "when": [datetime.datetime(2031, 3, 1, 0, 0, s) for s in rng.integers(9, size=80)],
        "paid": (rng.random(80) < 0.5).tolist(),
        "grade": rng.choice(["low", "fair", "high"], 80).tolist(),
    }
    frame = pd.DataFrame(X | {"grade": pd.Categorical(X["grade"], ["low", "fair", "high"], True)})
    model = TreeClassifier().fit(frame, rng.integers(3, size=80))
    assert_all_agree(model, {name: [*values, None] for name, values in X.items()})


@pytest.mark.parametrize("shape", ["threshold", "range"])
@pytest.mark.parametrize(
    "spell",
    [datetime.datetime.date, lambda t: t, lambda t: t.replace(tzinfo=datetime.UTC)],
    ids=["days", "times", "zoned"],
)
def test_dates_over_years(spell, shape, assert_all_agree):
    rng = np.random.default_rng(0)
    start = datetime.datetime(2030, 1, 1)
    X = {"when": [spell(start + datetime.timedelta(hours=7 * n)) for n in range(0, 3000, 25)]}
    model = TreeClassifier(numeric_split=shape).fit({"when": X["when"][::3]}, rng.choice(3, 40))
    assert_all_agree(model, {"when": [*X["when"], None]})


def test_sqlite_takes_times_with_a_t():
    hours = [datetime.datetime(2031, 3, 1, hour) for hour in range(24)]
    model = TreeClassifier().fit({"when": hours}, list("abc" * 8))
    spelt = {"when": [hour.isoformat(timespec="minutes") for hour in hours]}
    assert in_sqlite(statements(spelt), show(model, "sql")) == list("abc" * 8)


@pytest.mark.parametrize("trained", [[True, False], ["TRUE", "FALSE"]])
@pytest.mark.parametrize("given", [[True, False], [1, 0], ["true", "False"]])
def test_truth_values_in_any_spelling(trained, given, exported):
    model = TreeClassifier().fit({"paid": [*trained, None]}, list("abc"))
    assert exported(model, {"paid": [*given, None]}) == list("abc")


@pytest.mark.parametrize("given", [[2, 4, 3], [2.0, 4.0, 3.0]])
def test_whole_numbers_as_categories(given, assert_all_agree):
    model = TreeClassifier(categorical=["doors"]).fit({"doors": [2, 4, 4, None]}, list("abbc"))
    assert_all_agree(model, {"doors": [*given, None]})


@pytest.mark.parametrize("shape", ["threshold", "range", "oblique"])
def test_a_marker_that_is_a_number_is_a_gap(shape, exported, tmp_path):
    X, y, _ = mixed(0)
    X["colour"] = [one and len(one) for one in X["colour"]]
    marked = {name: [-999 if one is None else one for one in X[name]] for name in X}
    marked |= {"size": [*map(float, marked["size"])], "shape": [*map(str, marked["shape"])]}
    pd.DataFrame(marked | {"y": y}).to_csv(file := tmp_path / "t.csv", index=False)
    flags = {"missing": ["-999"], "categorical": ["colour"], "numeric_split": shape}
    model = fit(file, estimate=False, **flags).model
    assert exported(model, marked) == predict(model, file)["prediction"]
    assert all("-999" in show(model, format) for format in ("rules", "dot"))


def cells_of(file, delimiter=","):
    with open(file, newline="") as stream:
        header, *rows = csv.reader(stream, delimiter=delimiter)
    return dict(zip(header, zip(*rows, strict=True), strict=True))


def test_a_files_own_cells_get_the_answers_of_predict(tmp_path):
    (file := tmp_path / "t.csv").write_text(
        "x,pet,y\n9,cat,a\n10, cat,b\n100,cat ,c\n?,cat,d\nNA,cat,d\n"
        "9,dog,e\n9,?,f\n9,,f\n1e1,dog,g\n"
    )
    model, X = fit(file, estimate=False).model, cells_of(file)
    assert predict(model, file)["prediction"] == in_python(model, X) == list("abcddeffg")
    assert in_sqlite(statements(X, as_text=True), show(model, "sql")) == list("abcddeffg")


def test_python_reads_the_training_files_spellings_and_sql_names_them(tmp_path):
    (file := tmp_path / "t.csv").write_text(
        "kg;day;y\n1,5;01/02/2020;a\n900,5;01/02/2020;b\n1.200;01/02/2020;c\n"
        "1,5;02/01/2020;d\n1,5;13/02/2020 10:30;e\n"
    )
    model = fit(file, estimate=False).model
    assert in_python(model, cells_of(file, ";")) == list("abcde")
    assert "'kg' first: the training file wrote it as 1234,5" in show(model, "sql")
    assert "'day' first: the training file wrote it as %d/%m/%Y" in show(model, "sql")


@pytest.mark.parametrize("table", ["sales.orders", '"v1.2"', 'sales."a ""b"""'])
def test_a_table_in_a_schema(table):
    model = TreeClassifier().fit(X := {"x": [1, 2]}, list("ab"))
    query = show(model, "sql", table=table)
    assert in_duckdb(["CREATE SCHEMA sales", *statements(X, table)], query) == list("ab")


def test_a_chain_deeper_than_python_or_sql_nest(assert_all_agree):
    X = {"x": np.arange(300.0).tolist()}
    assert_all_agree(TreeClassifier().fit(X, list("ab" * 150)), X)


@pytest.fixture(params=AWKWARD, ids=range(len(AWKWARD)))
def awkward(request):
    """The text, a table with it as a column's name and a category, and a model that answers it."""
    text = request.param
    X = {text: [text, "plain"]}
    return text, X, TreeClassifier().fit(X, [text, "other"])


def test_text_in_code(awkward, assert_all_agree):
    assert_all_agree(awkward[2], awkward[1])


def test_text_in_a_terminal(awkward):
    _, X, model = awkward
    shown = [show(model), show(model, "rules"), str(explain(model, X))]
    assert all(line.isprintable() for text in shown for line in text.split("\n"))
    assert len(shown[0].splitlines()) == 3


def drawn_text(svg):
    picture = ElementTree.fromstring(svg)
    assert not {element.tag.partition("}")[2] for element in picture.iter()} & {"b", "script"}
    return "".join("".join(picture.itertext()).split())


def test_text_in_a_drawing(awkward):
    text, _, model = awkward
    assert "".join(text.split()) in drawn_text(show(model, "svg")) or not text.isprintable()


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_text_in_dot(awkward):
    text, _, model = awkward
    svg = subprocess.run(
        ["dot", "-Tsvg"], input=show(model, "dot").encode(), capture_output=True, check=True
    )
    assert svg.stdout.count(b'class="node"') == 3
    assert "".join(text.split()) in drawn_text(svg.stdout) or not text.isprintable()


def test_rules_merge_the_tests_on_a_column():
    X = {"x": [1, 2, 3, 4, 5], "pet": list("aabcd")}
    numbers = TreeClassifier().fit({"x": X["x"]}, list("pqrst"))
    assert "IF 1.5 < x <= 2.5 THEN q" in show(numbers, "rules")
    pets = TreeClassifier(categorical_split="one_vs_rest").fit({"pet": X["pet"]}, list("ppqrs"))
    assert all(line.count("pet") <= 1 for line in show(pets, "rules").splitlines())


def test_text_lists_empty_branches_on_request():
    X = {"a": list("xxyyy"), "b": list("pqppr")}
    model = TreeClassifier().fit(X, list("ABCCC"))
    assert "b = r" not in show(model)
    assert "b = r -> A" in show(model, empty=True)


def test_a_big_tree_is_folded_and_a_notebook_gets_the_drawing():
    model = TreeClassifier().fit(*mixed(0, 2000)[:2])
    widths = [
        float(ElementTree.fromstring(show(model, "svg", max_leaves=n)).get("width"))
        for n in (16, 0)
    ]
    assert widths[0] < 2500 < 10_000 < widths[1]
    assert model._repr_mimebundle_()["image/svg+xml"] == show(model, "svg")


def test_explain_gives_the_models_own_reasons():
    X, y, _ = mixed(0)
    tree, knn = TreeClassifier().fit(X, y), treehood.KNNClassifier(3, distance="gower").fit(X, y)
    assert [one.node.index for one in explain(tree, queries(0))] == tree.apply(queries(0)).tolist()
    for model in tree, knn:
        found = explain(model, queries(0))
        assert [one.prediction for one in found] == model.predict(queries(0)).tolist()
    assert [one.ballot.rows[0] for one in found] == knn.kneighbors(queries(0))[1][:, 0].tolist()


@pytest.mark.parametrize("kind", [TreeClassifier, treehood.ForestClassifier])
def test_the_spellings_that_training_saw(kind, exported, tmp_path):
    cities = ["Zu\u0308rich", "Z\xfcrich", "Oslo\xa0", "Oslo", "OSLO", "Oslo", "Rome\t", "\xa0"]
    lines = [f"{city},{label}\n" for city, label in zip(cities, "zzoooorg", strict=True)]
    (file := tmp_path / "t.csv").write_text("city,y\n" + "".join(lines * 4), "utf-8")
    kind().fit(*treehood.read_table(file, delimiter=",").split_target()).save(tmp_path / "m.json")
    model = treehood.load(tmp_path / "m.json")
    assert exported(model, {"city": cities}) == in_onnx(model, {"city": cities}) == list("zzoooorg")


@pytest.mark.parametrize(("pets", "in_any_case"), [("Cat Dog", True), ("Cat Na", False)])
def test_another_case_is_the_same_category_unless_that_could_be_a_gap(pets, in_any_case, exported):
    model = TreeClassifier().fit({"pet": [*pets.split(), None]}, list("abc"))
    X = {"pet": ["Cat", "NA", *(["CAT", "dog"] if in_any_case else [])]}
    assert exported(model, X) == model.predict(X).tolist() == list("acab")[: len(X["pet"])]
    assert ("upper and lower case" in model.export("sql")) != in_any_case


def test_a_category_that_is_left_out_of_a_file_leaves_no_spelling(tmp_path):
    lines = [f"Ann\xa0{n % 30},{n % 2},{n % 2}\n" for n in range(120)]
    (file := tmp_path / "t.csv").write_text("name,x,y\n" + "".join(lines), "utf-8")
    model = TreeClassifier(max_depth=0).fit(*treehood.read_table(file).split_target())
    assert model.schema_.columns[0].spellings
    model.save(tmp_path / "m.json")
    assert "Ann" not in (tmp_path / "m.json").read_text()


def test_python_reads_prices_times_short_years_and_any_case(tmp_path):
    head = "price;at;born;pet;y\n"
    rows = [
        '"$1,200.50";06:30;16-Mar-55;cat;a',
        "($3.25);06:30;16-Mar-55;cat;b",
        "$7;06:30;16-Mar-55;cat;c",
        "$7;1:00 PM;16-Mar-55;cat;d",
        "$7;06:30;16-Mar-05;cat;e",
        "$7;06:30;16-Mar-55;dog;f",
        "-;06:30;16-Mar-55;cat;g",
    ]
    (file := tmp_path / "t.csv").write_text(head + "\n".join(rows))
    model = fit(file, estimate=False).model
    assert in_python(model, cells_of(file, ";")) == list("abcdefg")
    file.write_text(head + "$7;06:30;16-Mar-55;DOG;f\n#REF!;06:30;16-Mar-55;Cat;g")
    assert in_python(model, cells_of(file, ";")) == predict(model, file)["prediction"] == ["f", "g"]
    heading = show(model, "sql").partition("SELECT")[0]
    assert all(f"Convert {name!r} first" in heading for name in ("price", "at", "born"))


def test_the_largest_numbers_are_no_gaps(assert_all_agree):
    X = {"x": [1.0, 2.0, None, 1.5e308, 1.7e308]}
    assert_all_agree(TreeClassifier().fit(X, list("abacd")), X)


@pytest.mark.parametrize("nothing", [float("nan"), None])
def test_nan_is_a_gap_on_either_side(nothing, exported):
    for y in "aab", "abb":
        model = TreeClassifier().fit({"x": [1, 2, 3]}, list(y))
        assert exported(model, {"x": [1.0, 3.0, nothing]}) == ["a", "b", y[1]]


@pytest.mark.slow
def test_a_formula_of_1100_terms(exported):
    rng = np.random.default_rng(0)
    X = {f"x{n}": rng.integers(999, size=6).tolist() for n in range(1100)}
    model = TreeRegressor(leaf="linear", max_depth=0).fit(X, rng.normal(size=6))
    assert len(model.tree_.node(0).prediction) > 1000
    assert exported(model, X) == pytest.approx(model.predict(X).tolist(), rel=1e-9)


@pytest.mark.parametrize("given", [list, pd.to_timedelta])
def test_durations_are_exported_as_python_and_refused_as_sql(given, tmp_path):
    waits = [datetime.timedelta(hours=hours) for hours in (1, 2, 30)]
    TreeClassifier().fit({"wait": given(waits)}, list("abc")).save(tmp_path / "m.json")
    model = treehood.load(tmp_path / "m.json")
    assert in_python(model, {"wait": waits}) == list("abc")
    with pytest.raises(treehood.DataError, match="'wait' holds durations"):
        model.export("sql")


@pytest.mark.parametrize("kind", [TreeRegressor, treehood.ForestRegressor])
def test_times_in_any_zone(kind, exported):
    start = datetime.datetime(2031, 12, 31, 20, tzinfo=datetime.UTC)
    times = [start + datetime.timedelta(minutes=50 * n, seconds=n / 4) for n in range(12)]
    times += [time + datetime.timedelta(days=60) for time in times]  # over a leap day
    model = kind(**({} if kind is TreeRegressor else {"n_trees": 3})).fit({"at": times}, range(24))
    zones = [datetime.timezone(datetime.timedelta(hours=h)) for h in (-9.5, 0, 5.75)]
    X = {"at": [time.astimezone(zone) for zone in zones for time in times] + [None]}
    assert exported(model, X) == pytest.approx(model.predict(X).tolist())


def test_sqlite_takes_each_way_to_write_a_zone():
    hours = [datetime.datetime(2031, 3, 1, hour, tzinfo=datetime.UTC) for hour in range(4)]
    query = TreeClassifier().fit({"at": hours}, list("abcd")).export("sql")
    spelt = ["01T00:00Z", "01 03:00:00+02", "01T00:30:00.5 -0130", "01 03:00", "01"]
    X = {"at": [f"2031-03-{rest}" for rest in spelt]}
    assert in_sqlite(statements(X), query) == list("abcda")


def test_dates_as_labels():
    days = [datetime.datetime(2031, 3, day) for day in (1, 2)]
    for model in TreeClassifier(), TreeClassifier(gaps="fractional"):
        assert in_python(model.fit({"x": [1, 2]}, days), {"x": [1, 2]}) == days
