"""The report's controls, in a browser."""

import numpy as np
import pytest

import treehood
from tests.tables import AWKWARD, GAP_RULES, OUTSIDE_SHAPES, gappy, mixed, queries, records, related
from treehood_lab import datasets, report
from treehood_lab.studies.intervals import wilson

pytestmark = pytest.mark.slow


def errors(page):
    return [float(text.strip("%")) for text in page.locator("#scores dd").all_inner_texts()]


def type_row(page, row):
    """Fill in the fields that the tree asks for, in one call."""
    page.evaluate(
        """row => figures.tree.columns.forEach(({name, field}) => {
            const label = {null: "(missing)", mauve: "(any other value)"}[row[name]] ?? row[name];
            field.value = field.options ? [...field.options].find(o => o.text === label).value
                : row[name] ?? "";
            field.dispatchEvent(new Event("input"));
        })""",
        row,
    )


def selected(page):
    return int(page.get_attribute("#drawing .selected", "id").removeprefix("node-"))


@pytest.fixture(scope="module")
def noisy():
    """A tree that overfits, and so has a better size than its own."""
    X, y, _ = mixed(0, 500)
    return report(X | {"y": y})


def test_nodes_fold_and_unfold_by_mouse_and_keyboard(opened):
    made = report("iris", holdout=0)
    page = opened(made)
    cards = page.locator("#drawing .card")
    page.click("#unfold")
    assert cards.count() == len(made.model.tree_)
    page.click("#toggle-2")
    assert cards.count() == 3
    page.press("#node-2", "Enter")
    assert cards.count() == len(made.model.tree_)
    page.click("#fold")
    assert cards.count() == 1


def test_a_node_shows_its_counts_and_the_splits_that_lost(opened):
    page = opened(report("playtennis"))
    scores = [float(text) for text in page.locator("#rivals .number").all_inner_texts()]
    assert scores == pytest.approx([0.247, 0.152, 0.048, 0.029], abs=1e-3)
    page.click("#node-3")
    assert "outlook = sunny" in page.inner_text("#node h2")
    assert " ".join(page.inner_text("#counts").split()) == "play = no 3 60.0% play = yes 2 40.0%"
    assert "humidity" in page.inner_text("#rivals .strong")


def test_the_slider_cuts_the_tree_back(opened):
    table = datasets.load("iris")
    train, test = table.take(slice(0, None, 2)), table.take(slice(1, None, 2))
    made = report(train, test=test)
    page = opened(made)

    def expected(model):
        return pytest.approx(
            [100 - 100 * model.score(*t.split_target()) for t in (train, test)], abs=0.06
        )

    assert errors(page) == expected(made.model)
    chart, matrix = page.inner_html("#chart"), page.inner_text("#matrix")
    for depth in 0, 1, 2:
        page.fill("#stage", str(depth))
        model = treehood.TreeClassifier(max_depth=depth).fit(*train.split_target())
        assert errors(page) == expected(model)
        assert page.locator("#drawing .card").count() == len(model.tree_)
        assert page.inner_html("#chart") != chart
        assert depth or page.inner_text("#matrix") != matrix


@pytest.mark.parametrize(
    "shapes",
    [
        {},
        {"numeric_split": "oblique", "categorical_split": "subset"},
        {"numeric_split": "range"},
        *({"numeric_split": one, "categorical_split": other} for one, other in OUTSIDE_SHAPES),
    ],
)
def test_a_typed_row_gets_the_models_answer(opened, shapes):
    X, y, _ = mixed(0)
    made = report(X | {"y": y}, holdout=0, **shapes)
    page, rows = opened(made), queries(0, 12)
    for row, expected in zip(records(rows), made.model.predict(rows), strict=True):
        type_row(page, row)
        assert page.inner_text("#answer") == expected
    page.select_option("#fields [aria-label=colour]", label="(any other value)")
    page.fill("#fields [aria-label=size]", "1,5x")
    assert "size must be a number" in page.inner_text("#path")


@pytest.mark.parametrize(("gaps", "numbers", "categories"), GAP_RULES[1:], ids=range(7))
def test_a_typed_row_follows_stand_ins_and_is_divided(opened, gaps, numbers, categories):
    X, y, _ = related(0, gaps=0 if numbers == "oblique" else 0.1)
    shapes = {"numeric_split": numbers, "categorical_split": categories}
    costs = {"low": {"top": 9, "mid": 4}} if categories == "subset" else None
    made = report(X | {"y": y}, holdout=0, gaps=gaps, max_depth=4, costs=costs, **shapes)
    page, rows = opened(made), gappy(0, 20)
    for row, expected in zip(records(rows), made.model.predict(rows), strict=True):
        type_row(page, row)
        assert page.inner_text("#answer") == expected


@pytest.mark.parametrize("leaf", [None, "linear", "quantiles([0.1, 0.9])"])
def test_a_typed_row_gets_numbers_vectors_and_formulas(opened, leaf):
    X, _, y = related(0)
    made = report(X | {"y": y}, gaps="fractional", min_samples_leaf=10, leaf=leaf)
    page, rows = opened(made), gappy(0, 8)
    for row, expected in zip(records(rows), made.model.predict(rows), strict=True):
        type_row(page, row)
        said = [float(one.split()[-1]) for one in page.inner_text("#answer").split(", ")]
        assert said == pytest.approx(np.ravel(expected), rel=1e-5)


def test_an_empty_field_is_called_missing_and_bare_labels_get_the_targets_name(opened):
    page = opened(report({"x": [1, 2, 3], "z": [5, 6, 5], "late": [0, 0, 1]}))
    type_row(page, {"x": None})
    assert "x is missing" in page.inner_text("#path")
    assert page.inner_text("#answer") == "late = 0"
    baseline = "late = 0, the commonest label in training, has a training error of 33.3%"
    assert baseline in page.inner_text("#baseline")


def test_the_best_size_is_named_and_a_click_away(opened, noisy):
    page = opened(noisy)
    fitted = errors(page)
    curve = page.evaluate(
        """stages.x.map((_, stage) => {
            goTo(stage);
            return [parseFloat(scores.lastChild.lastChild.textContent), overview.innerHTML];
        })"""
    )
    assert len({picture for _, picture in curve}) == len(curve)  # each step shows
    page.click("#to-best")
    assert errors(page)[1] == min(error for error, _ in curve) < fitted[1]
    assert page.inner_text("#stage-value").startswith(page.text_content("#best")[6:])
    chart = page.inner_html("#chart")
    page.click("#close-up")
    assert page.inner_html("#chart") != chart
    page.click("#to-fitted")
    assert errors(page) == fitted


def test_the_selected_node_outlasts_the_slider_and_a_resize(opened, noisy):
    page = opened(noisy)
    page.locator("#leaf-table a").first.click()
    node = selected(page)
    assert noisy.model.tree_.is_leaf[node]
    page.fill("#stage", "0")
    assert selected(page) == 0
    page.click("#to-fitted")
    page.set_viewport_size({"width": 500, "height": 700})
    page.wait_for_function("() => lastWidth === 500")
    assert selected(page) == node
    assert page.evaluate("view.isInView(view.selected)")


def test_the_tree_is_one_tab_stop_and_arrows_move_in_it(opened, noisy):
    page, tree = opened(noisy), noisy.model.tree_
    page.click("#fold")
    page.focus("#node-0")
    first = tree.first_child
    moves = [("Down", 1), ("Right", 2), ("Down", first[2]), ("Up", 2), ("Left", 1), ("Up", 0)]
    for key, node in moves:
        page.keyboard.press(f"Arrow{key}")
        assert (selected(page), page.evaluate("document.activeElement.id")) == (
            node,
            f"node-{node}",
        )
    page.click("#unfold")
    assert page.locator("#drawing .card").count() > 100
    assert page.locator("#drawing [tabindex='0']").count() == 1


def test_zoom(opened, noisy):
    page = opened(noisy)
    width = page.locator("#drawing svg").bounding_box()["width"]
    page.fill("#zoom", "60")
    assert page.locator("#drawing svg").bounding_box()["width"] == pytest.approx(0.6 * width, abs=1)
    page.click("#unfold")
    page.click("#fit")
    assert page.evaluate("drawing.scrollWidth <= drawing.clientWidth")


def test_fit_takes_in_a_tall_tree(opened):
    page = opened(report({"x": range(24), "y": list("ab" * 12)}, holdout=0, identifiers="keep"))
    page.click("#unfold")
    assert page.evaluate("drawing.scrollHeight > 3 * drawing.clientHeight")
    page.click("#fit")
    assert page.evaluate("drawing.scrollHeight <= drawing.clientHeight")


@pytest.mark.parametrize("close_up", [False, True])
def test_the_held_out_curve_spans_the_chart(opened, close_up):
    """Many classes make the error fall slowly, so most of the curve is far above its lowest."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 20, 900)
    y = np.where(rng.random(900) < 0.1, rng.integers(20, size=900), x.astype(int))
    page = opened(report({"x": x, "y": [f"class {label}" for label in y]}))
    page.set_checked("#close-up", close_up)
    across, down = page.evaluate(
        """() => {
            const area = document.querySelector("#chart svg svg").viewBox.baseVal;
            const shown = [...[...document.querySelectorAll("#chart polyline")].at(-1).points]
                .filter(({x, y}) => x >= area.x && y >= area.y && y <= area.y + area.height);
            const span = (values) => Math.max(...values) - Math.min(...values);
            return [span(shown.map(p => p.x)) / area.width,
                    span(shown.map(p => p.y)) / area.height];
        }"""
    )
    assert across > 0.9
    assert down > 0.6


def test_a_costed_answer_comes_with_its_probabilities_and_costs(opened):
    rows = {"x": [0] * 10 + [1] * 10, "y": ["good"] * 6 + ["bad"] * 4 + ["good"] * 10}
    page = opened(report(rows, costs={"bad": {"good": 5}}))
    page.click("#node-1")
    assert " ".join(page.inner_text("#counts").split()) == "bad 4 40.0% 0.6 good 6 60.0% 2"
    assert "expected to cost least" in page.inner_text("#node")
    type_row(page, {"x": 0})
    assert " ".join(page.inner_text("#chances").split()) == "bad 40.0% 0.6 good 60.0% 2"


@pytest.mark.parametrize("settings", [{"pruning": "shrinkage(30)"}, {"gaps": "fractional"}])
def test_a_typed_row_gets_the_models_probabilities(opened, settings):
    X, y, _ = related(0)
    made = report(X | {"y": y}, holdout=0, max_depth=3, **settings)
    page, rows = opened(made), gappy(0, 5)
    for row, chances in zip(records(rows), made.model.predict_proba(rows), strict=True):
        type_row(page, row)
        words = page.inner_text("#chances").split()
        said = dict(zip(words[::2], words[1::2], strict=True))
        shown = [float(said.get(label, "0").strip("%")) for label in made.model.classes_]
        assert shown == pytest.approx(100 * chances, abs=0.051)


def test_a_leaf_that_needs_python_gets_no_made_up_answer(opened):
    @treehood.leaf(task="regression", answer=lambda stored, X: stored[:, 0] + X[:, 0])
    def offset(y, weights, X):
        return np.average(y - X[..., 0], axis=-1, weights=weights)[..., None]

    x = np.arange(20.0)
    made = report({"x": x, "y": x + 100.5 * (x > 9)}, leaf=offset, max_depth=1)
    page = opened(made)
    assert errors(page) == pytest.approx([0], abs=1e-9)
    type_row(page, {"x": 3})
    assert "use treehood predict" in page.inner_text("#answer")


@pytest.mark.parametrize("learner", ["rpart", "ctree", "j48", "tree"])
def test_gap_routes_show_only_where_training_had_gaps(opened, learner):
    X, y, _ = related(0, gaps=0)
    page = opened(report(X | {"y": y}, learner, holdout=0))
    shown = page.text_content("#drawing") + page.inner_text("#leaves")
    assert len(page.locator("#drawing .card").all()) > 1
    assert "gap" not in shown
    assert "missing" not in shown
    assert "Where a gap goes" not in page.inner_text("#node")


def test_a_split_that_met_gaps_says_where_they_go(opened):
    X, y, _ = related(0)
    page = opened(report({"size": X["size"], "mass": X["size"][::-1], "y": y}, "j48", holdout=0))
    assert "% of gaps" in page.text_content("#drawing")
    assert "Where a gap goes" in page.inner_text("#node")


def test_a_phones_matrix_keeps_its_row_names_and_tells_long_ones_apart(opened):
    labels = [f"a disease of the leaf that is known as type {n}" for n in range(12)]
    page = opened(report({"x": [*range(12)] * 3, "y": labels * 3}, holdout=0))
    page.set_viewport_size({"width": 340, "height": 700})
    names = page.locator("#matrix tbody th")
    assert len(set(names.all_inner_texts())) == 12
    before = names.first.bounding_box()["x"]
    assert page.evaluate("matrix.scrollLeft = 500; matrix.scrollLeft") > 0
    assert names.first.bounding_box()["x"] == pytest.approx(before, abs=1)


def test_the_class_that_the_curves_and_leaves_are_about(opened):
    X, y = datasets.load("iris").split_target()
    model = treehood.TreeClassifier(max_depth=2).fit(X, y)
    page = opened(report(model, test="iris", positive="virginica"))

    def rate(hits, rows):
        low, high = wilson(hits / rows, rows)
        return f"{rows} {hits / rows:.1%} {low:.1%} to {high:.1%}"

    assert " ".join(page.inner_text("#leaf-3").split()).count(rate(5, 54)) == 2
    page.select_option("#positive", label="setosa")
    assert "1.000" in page.inner_text("#roc p")
    assert "3.00" in page.inner_text("#lift p")
    assert rate(0, 54) in " ".join(page.inner_text("#leaf-3").split())
    page.select_option("#leaf-rate", "own")
    assert rate(49, 54) in " ".join(page.inner_text("#leaf-3").split())


def test_a_regression_node_shows_its_spread(opened):
    page = opened(report({"x": [1, 1, 2, 2], "y": [0.5, 2.5, 7.5, 13.5]}))
    page.click("#node-2")
    assert "mean of 10.5, and a standard deviation of 3." in page.inner_text("#spread")
    assert "SD 3" in page.text_content("#node-2")


def test_the_slider_for_k(opened):
    X, y = datasets.load("iris").split_target()
    page, maps = opened(report("iris", "knn", holdout=0)), set()
    for stage in "0", "4", "9":
        page.fill("#stage", stage)
        model = treehood.KNNClassifier(int(page.inner_text("#stage-value").split()[2])).fit(X, y)
        assert errors(page) == pytest.approx([100 - 100 * model.score(X, y)], abs=0.06)
        maps.add(page.inner_html("#areas"))
    assert len(maps) == 3
    assert "euclidean" in page.inner_text("#settings")
    assert "virginica" in page.inner_text("#matrix")


@pytest.mark.parametrize("target", ["species", "body_mass_g"])
@pytest.mark.parametrize("learner", ["tree", "knn"])
@pytest.mark.filterwarnings("ignore::treehood.TreehoodWarning")
def test_a_narrow_window_needs_no_sideways_scrolling(opened, learner, target):
    page = opened(report("penguins", learner, target=target), 340, 700)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


@pytest.mark.parametrize("learner", ["tree", "knn"])
def test_users_text_stays_text(opened, learner):
    table = {AWKWARD[1]: AWKWARD * 3, "x": [1] * 24, "<img src=x>": AWKWARD * 3}
    page = opened(report(table, learner, holdout=0))
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    assert all(text in page.inner_text("#matrix") for text in AWKWARD[:3])
