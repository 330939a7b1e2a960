"""What a drawing says: a card for each node, with the test that leads to it written above."""

import attrs

from treehood import Condition, Tree, TreeNode
from treehood.text import amount, grouped, plural
from treehood.trees.formula_text import read_formula
from treehood_exporters.drawing.folding import find_agreed_labels, sum_below
from treehood_exporters.drawing.markup import width_of, wrapped
from treehood_exporters.notes import formula_notes

TITLE = 13
SMALL = 11
"""The sizes of text."""
LEADING = 15
"""From one line of text to the next."""

_LINE = 20
"""The letters in a line of a test."""
_MOST_LINES = 4


@attrs.define
class Card:
    node: TreeNode | None
    """None for the card that stands for the branches that did not fit."""
    parent: int
    level: int
    weight: float
    rows: str
    test: list[str] = attrs.Factory(list)
    title: list[str] = attrs.Factory(list)
    figure: str = ""
    """Under the bar: a class's share, or a split's own number."""
    folded: str = ""
    is_answer: bool = False
    """Whether the title is an answer, and not a question."""
    label: int | None = None
    """The class that it answers with."""
    is_rounded: bool = False
    x: float = 0
    y: float = 0
    floor: float = 0
    """Where the tallest card of its level ends."""

    @property
    def notes(self) -> list[str]:
        return [line for line in (self.figure, self.rows, self.folded) if line]

    @property
    def width(self) -> float:
        title = max(width_of(line, TITLE, bold=True) for line in self.title)
        return max(60, title, *(width_of(line, SMALL) for line in self.notes)) + 20

    @property
    def test_width(self) -> float:
        return max((width_of(line, TITLE) + 8 for line in self.test), default=0)

    @property
    def height(self) -> float:
        return 25 + LEADING * len(self.title) + (LEADING - 1) * len(self.notes)


class CardWriter:
    """`shown` has the children to draw under each open node."""

    def __init__(self, tree: Tree, shown: dict[int, list[int]]) -> None:
        self.tree = tree
        self.shown = shown
        self.n_leaves = sum_below(tree, tree.is_leaf).astype(int)
        self._agreed = find_agreed_labels(tree)
        # A picture writes all its cuts with < or all with ≤: whichever most of them need.
        tests = [tree.node(node).children[0].condition for node in shown]
        cuts = [test for test in tests if test and test.operator == "<="]
        self._is_strict = 2 * sum(test.is_strict for test in cuts) > len(cuts)

    def write_cards(self, root: int) -> list[Card]:
        """Level by level."""
        cards = [self._write_card(self.tree.node(root), -1, 0)]
        for place, card in enumerate(cards):  # which grows as it is read
            if card.node is None or card.node.index not in self.shown:
                continue
            drawn = set(self.shown[card.node.index])
            left_out = []
            for child in card.node.children:
                if child.index in drawn:
                    cards.append(self._write_card(child, place, card.level + 1))
                else:
                    left_out.append(child)
            if left_out:
                weight = sum(child.weight for child in left_out)
                rows = _count_rows(sum(child.rows for child in left_out))
                title = [f"{len(left_out):,} more", "branches"]
                cards.append(Card(None, place, card.level + 1, weight, rows, title=title))
        return cards

    def _write_card(self, node: TreeNode, parent: int, level: int) -> Card:
        card = Card(node, parent, level, node.weight, _count_rows(node.rows))
        condition = node.condition
        if parent >= 0 and condition is not None:
            card.test = self._write_test(condition)
            card.is_rounded = not condition.categories and "~" in "".join(card.test)
            if node.gap_note:
                card.test.append(f"and {node.gap_note}")
        is_open = node.index in self.shown
        if not (is_open or node.is_leaf):
            card.folded = f"{self.n_leaves[node.index]:,} leaves"

        label = int(self._agreed[node.index])
        if not is_open and label >= 0:
            card.is_answer = True
            card.label = label
            card.title = wrapped(str(list(node.counts)[label]), 16, 3)
        elif node.is_leaf:
            card.is_answer = True
            card.title = _write_numbers(node)
        else:
            question = node.children[0].condition
            assert question is not None
            subject = question.brief()[0]
            card.title = wrapped(subject, 24, 4) if question.terms else wrapped(subject, 16, 3)
            card.is_rounded |= bool(question.terms) and "~" in subject
        card.figure = self._write_figure(card, node)
        return card

    def _write_test(self, condition: Condition) -> list[str]:
        if not condition.categories:
            test = attrs.evolve(condition, gaps=False).brief(self._is_strict)[1]
            lines = wrapped(test, _LINE, 3)
        elif condition.operator == "in":
            lines = _list_names(condition.write_categories(), "", "or")
        else:
            return _list_names(condition.write_categories(), "not ", "nor")  # gaps are none either
        if condition.mentions_gaps and condition.operator != "missing":
            lines.append("or missing")
        return lines

    def _write_figure(self, card: Card, node: TreeNode) -> str:
        """Of two classes, the rarer one's share. Of more, the answer's. Or a split's number."""
        tree = self.tree
        if tree.classes is None:
            has_number = answers_with_numbers(tree) and not node.is_leaf
            found = node.prediction if has_number else None
            number = next(iter(found.values())) if isinstance(found, dict) else found
            return "" if number is None else write_number(number)
        counts = tree.counts[node.index]
        if len(tree.classes) == 2:
            event = 0 if tree.counts[0, 0] < tree.counts[0, 1] else 1
            name = list(node.counts)[event]
            said = wrapped(name, 14, 1)[0] if isinstance(name, str) else f"are {name}"
            return f"{_write_percent(counts[event] / counts.sum())} {said}"
        if card.label is None:
            return ""
        return f"{_write_percent(counts[card.label] / counts.sum())} right"


def answers_with_numbers(tree: Tree) -> bool:
    """Whether each node has a number of its own, and not labels, a formula or a model."""
    has_labels = tree.classes is not None or tree.has_several_labels
    return not has_labels and tree.fill is None and tree.row_leaf is None


def write_number(number: float) -> str:
    """As every answer in a drawing is written."""
    return grouped(amount(number, 4))


def write_tooltip(node: TreeNode) -> list[str]:
    """All that is known of the node, with nothing rounded."""
    lines = [f"Node {node.index}: {node.condition or 'all rows'}", node.contents]
    children = node.children
    if children and children[0].condition:
        lines.append(f"Splits on {children[0].condition.subject}")
    for turn, tests in enumerate(node.stand_ins if node.met_gaps else [], 1):
        pairs = zip(tests, children, strict=True)
        ways = (f"{test} counts as {child.condition}" for test, child in pairs if test)
        lines.append(f"Stand-in {turn}: {'; '.join(ways)}")
    is_plain = node.tree.row_leaf is None and not isinstance(node.prediction, dict)
    return [*lines, f"Answer: {node.prediction if is_plain else node.answer}", *formula_notes(node)]


def _list_names(names: list[str], start: str, conjunction: str) -> list[str]:
    """A set of categories, in lines that never leave in doubt where a name ends."""
    if all(" " not in name for name in names):
        lines = [start + wrapped(names[0], _LINE, 1)[0]]
        for place, name in enumerate(names[1:], 1):
            is_last = place == len(names) - 1
            word = wrapped(name, _LINE, 1)[0]
            word = f"{conjunction} {word}" if is_last else word
            lines[-1] += "" if is_last else ","
            if len(lines[-1]) + len(word) < _LINE:
                lines[-1] += f" {word}"
            elif len(lines) < _MOST_LINES - 1 or is_last:
                lines.append(word)
            else:
                return [*lines, f"{conjunction} {len(names) - place:,} more"]
        return lines
    if len(names) == 1:
        return wrapped(start + names[0], _LINE, 3)
    listed = names if len(names) <= _MOST_LINES else names[: _MOST_LINES - 1]
    lines = []
    for name in listed:
        whole = wrapped(name, _LINE + 6, 1)[0]
        lines.append(f"{conjunction} {whole}" if lines else start + whole)
    if len(listed) < len(names):
        lines.append(f"{conjunction} {len(names) - len(listed):,} more")
    return lines


def _write_percent(share: float) -> str:
    """Only none at all is 0%, and only all is 100%."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _count_rows(rows: float) -> str:
    """Divided rows leave long fractions."""
    return plural(float(amount(rows, 4)), "row")


def _write_numbers(node: TreeNode) -> list[str]:
    """A leaf's number or, a line to each, its outputs or the terms of its formula."""
    tree = node.tree
    if tree.row_leaf is not None:
        return wrapped(node.answer, 16, 2)
    if tree.fill is not None:
        terms = read_formula(tree, node.index).write_terms("·", write_number)
        lines = [line for term in terms for line in wrapped(term, 30, 2)]
    elif tree.has_several_labels:
        lines = [wrapped(f"{name}: {label}", 30, 1)[0] for name, label in node.prediction.items()]
    elif tree.outputs:
        numbers = node.prediction.items()
        lines = [f"{wrapped(name, 16, 1)[0]}: {write_number(x)}" for name, x in numbers]
    else:
        lines = [write_number(node.prediction)]
    return lines if len(lines) <= 6 else [*lines[:5], "…"]
