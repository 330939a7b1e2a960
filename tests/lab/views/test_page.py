"""The report's controls, in a browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

import treehood
from tests.tables import AWKWARD, OUTSIDE_SHAPES, mixed, queries, records
from treehood_lab import datasets, report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed"),
]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def opened(browser, tmp_path):
    """Open a report. It must raise no error, and fetch nothing."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("file:") or faults.append(request))

    def open_page(made):
        made.write(tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_page
    page.close()
    assert not faults


def errors(page):
    return [float(text.strip("%")) for text in page.locator("#scores dd").all_inner_texts()]


def test_nodes_fold_and_unfold_by_mouse_and_keyboard(opened):
    made = report("iris", holdout=0)
    page = opened(made)
    cards = page.locator("#drawing .card")
    page.click("#unfold")
    assert cards.count() == len(made.model.tree_)
    page.click("#toggle-2")
    assert cards.count() == 3
    page.press("#toggle-2", "Enter")
    assert cards.count() == len(made.model.tree_)
    page.click("#fold")
    assert cards.count() == 1


def test_a_node_shows_its_counts_and_the_splits_that_lost(opened):
    page = opened(report("playtennis"))
    scores = [float(text) for text in page.locator("#rivals .number").all_inner_texts()]
    assert scores == pytest.approx([0.247, 0.152, 0.048, 0.029], abs=1e-3)
    page.click("#node-3")
    assert "outlook = sunny" in page.inner_text("#node h2")
    assert page.inner_text("#counts").split() == ["no", "3", "60.0%", "yes", "2", "40.0%"]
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
        for name, value in row.items():
            field = page.locator(f"#fields [aria-label={name}]")
            if not field.count():  # the tree never asks for it
                continue
            if name in ("size", "dose"):
                field.fill("" if value is None else repr(value))
            else:
                field.select_option(
                    label={None: "(missing)", "mauve": "(any other value)"}.get(value, value)
                )
        assert page.inner_text("#answer") == expected
    page.fill("#fields [aria-label=size]", "1,5")
    assert "size must be a number" in page.inner_text("#path")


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
    page = opened(report("penguins", learner, target=target))
    page.set_viewport_size({"width": 340, "height": 700})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


@pytest.mark.parametrize("learner", ["tree", "knn"])
def test_users_text_stays_text(opened, learner):
    table = {AWKWARD[1]: AWKWARD * 3, "x": [1] * 24, "<img src=x>": AWKWARD * 3}
    page = opened(report(table, learner, holdout=0))
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    assert all(text in page.inner_text("#matrix") for text in AWKWARD[:3])
