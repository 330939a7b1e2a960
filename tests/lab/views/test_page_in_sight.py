"""What the reader of a report is looking at stays in sight, by keyboard and on a phone."""

import numpy as np
import pytest

from tests.tables import mixed
from treehood_lab import report

pytestmark = pytest.mark.slow

PHONE = (360, 640)
WINDOWS = [(1280, 720), PHONE, (640, 360)]

IS_IN_SIGHT = """element => {
    // Its corners and its middle are on the screen, and nothing lies over them.
    const box = element.getBoundingClientRect();
    const points = [[0.1, 0.1], [0.9, 0.1], [0.5, 0.5], [0.1, 0.9], [0.9, 0.9]];
    const owner = element.closest("#drawing .card, #drawing .more")?.parentNode ?? element;
    return points.every(([x, y]) => owner.contains(
        document.elementFromPoint(box.left + x * box.width, box.top + y * box.height)));
}"""

BROKEN_WORDS = """root => {
    // The words that take more than one line, or stick out of the window.
    const broken = [], texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        for (const word of texts.currentNode.data.matchAll(/\\S*\\d\\S*|\\p{L}+/gu)) {
            const range = new Range();
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            const boxes = [...range.getClientRects()];
            const isOut = boxes.some(box => box.left < 0 || box.right > innerWidth);
            if (isOut || new Set(boxes.map(box => box.top)).size > 1) broken.push(word[0]);
        }
    }
    return broken;
}"""


def focus_is_in_sight(page):
    return page.evaluate(f"({IS_IN_SIGHT})(document.activeElement)")


def focused(page):
    return page.evaluate("document.activeElement.id")


@pytest.fixture(scope="module")
def large():
    """Deep and wide, and with more branches at the root than the drawing shows at first."""
    X, y, _ = mixed(0, 400)
    town = [f"town {number}" for number in np.random.default_rng(0).integers(16, size=400)]
    return report(X | {"town": town, "y": y}, categorical_split="multiway", min_samples_leaf=1)


@pytest.fixture(scope="module")
def j48():
    """With long thresholds, dates and negative numbers among the splits that lose."""
    X, y, signal = mixed(0, 300)
    noise = np.random.default_rng(0).normal(size=(3, 300))
    X["PassengerFare"] = (7.8958 + signal + 2 * noise[0]).round(4)
    X["temperature"] = (signal + 3 * noise[1] - 1234.5).round(3)
    X["boarded"] = np.datetime64("2021-06-01") + (30 * (signal + noise[2])).astype("m8[D]")
    return report(X | {"y": y}, "j48")


@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_the_focused_node_is_in_sight_after_each_key(opened, large, window):
    page = opened(large, *window)
    page.click("#unfold")
    page.focus("#node-0")
    page.evaluate("scrollTo(0, 0)")
    downward = [*["ArrowDown", "ArrowRight"] * 5, *["ArrowLeft"] * 3, "ArrowUp", "Enter", "Enter"]
    across = ["Home", "ArrowDown", *["ArrowRight"] * 12, "Enter"]  # to the card of more branches
    visited = set()
    for key in [*downward, *across]:
        page.keyboard.press(key)
        visited.add(focused(page))
        assert focus_is_in_sight(page), (key, focused(page))
    assert len(visited) > 15
    assert "more-0" in visited


@pytest.mark.parametrize("window", WINDOWS[:2], ids=str)
def test_the_table_of_leaves_hands_the_focus_on(opened, large, window):
    page = opened(large, *window)
    links = page.locator("#leaf-table a")
    at_first = links.all_inner_texts()
    page.press("#more-leaves", "Enter")
    leaf = page.evaluate("document.activeElement.textContent")
    assert leaf in set(links.all_inner_texts()) - set(at_first)
    assert focus_is_in_sight(page)
    page.keyboard.press("Enter")
    assert focused(page) == f"node-{leaf}"
    assert focus_is_in_sight(page)
    page.keyboard.press("ArrowUp")
    assert focused(page) == f"node-{large.model.tree_.parent[int(leaf)]}"


def test_j48s_panel_can_be_read_on_a_phone(opened, j48):
    page = opened(j48, *PHONE)
    page.click("#node-0")
    assert page.locator("#node-0").evaluate(IS_IN_SIGHT)
    assert page.locator("#node h2").evaluate(IS_IN_SIGHT)
    assert page.locator("#counts").evaluate(IS_IN_SIGHT)
    assert "boarded <= 2021-" in page.inner_text("#rivals")
    for node in np.flatnonzero(~j48.model.tree_.is_leaf)[:8].tolist():
        page.evaluate("index => view.reveal(view.nodes[index])", node)
        assert page.locator("#node").evaluate(BROKEN_WORDS) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE[0]


@pytest.mark.parametrize("width", [360, 768, 1000])
def test_a_leafs_rule_and_rates_are_seen_together(opened, j48, width):
    page = opened(j48, width, 640)
    assert page.locator("#leaf-table").evaluate(BROKEN_WORDS) == []
    assert page.locator("#leaf-frame").evaluate("frame => frame.scrollWidth <= frame.clientWidth")
    leaf = page.locator("#leaf-table tbody").first
    leaf.evaluate("leaf => leaf.scrollIntoView()")
    assert leaf.evaluate(IS_IN_SIGHT)


def test_long_names_and_large_numbers_fit_a_phone(opened):
    X, _, signal = mixed(0)
    name = "the_dose_in_milligrams_that_was_given_on_the_first_day_of_the_trial"
    rows = {name: X["dose"], "colour": X["colour"], f"price_of_{name}": 1e8 * signal}
    page = opened(report(rows, max_depth=3), *PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE[0]
    broken = page.locator("#leaf-table").evaluate(BROKEN_WORDS)
    assert [word for word in broken if word not in name] == []
