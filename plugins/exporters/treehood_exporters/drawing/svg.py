"""A tree as a picture."""

from numbers import Integral
from typing import Any

import attrs
import numpy as np

from treehood import SettingError, Tree, TreeNode
from treehood.colors import GREY, N_COLORS, RAMP, class_colors, ramp_color
from treehood.text import amount, plural
from treehood_exporters.drawing import layout
from treehood_exporters.drawing.markup import (
    FAINT,
    FONT,
    INK,
    LINE,
    element,
    tooltip,
    width_of,
    words,
    wrapped,
)

MARGIN, GAP, DROP = 16, 14, 44
"""Around the picture, between neighbours, and from a card down to its branches' tests."""
TITLE, SMALL, LEADING = 13, 11, 15
WIDEST_EDGE, EDGE = 20, "#8795a5"


@attrs.define
class _Card:
    """A node, with the test that leads to it written above."""

    node: TreeNode | None
    """None for the card that stands for the branches that did not fit."""
    parent: int
    level: int
    weight: float
    test: list[str]
    title: list[str]
    note: str
    folded: str = ""
    is_rounded: bool = False
    x: float = 0
    y: float = 0
    floor: float = 0
    """Where the tallest card of its level ends."""

    @property
    def width(self) -> float:
        title = max(width_of(line, TITLE, bold=True) for line in self.title)
        return max(60, title, width_of(self.note, SMALL), width_of(self.folded, SMALL)) + 16

    @property
    def test_width(self) -> float:
        return max((width_of(line, TITLE) + 8 for line in self.test), default=0)

    @property
    def height(self) -> float:
        return 39 + LEADING * (len(self.title) + bool(self.folded))


def render(tree: Tree, max_leaves: int | None, root: int, highlight: Any) -> str:
    """What `Tree.svg` returns."""
    if max_leaves is not None and not (isinstance(max_leaves, Integral) and max_leaves >= 2):
        raise SettingError(f"max_leaves is {max_leaves!r}; give a whole number of 2 or more.")
    ends = [] if highlight is None else highlight if isinstance(highlight, list) else [highlight]
    for name, node in ("root", root), *(("highlight", end) for end in ends):
        if not (isinstance(node, Integral) and 0 <= int(node) < len(tree)):
            raise SettingError(f"{name} is {node!r}; the nodes are numbered 0 to {len(tree) - 1}.")
    return _Drawing(tree, max_leaves, int(root), ends).svg()


class _Drawing:
    def __init__(self, tree: Tree, max_leaves: int | None, root: int, ends: list[int]) -> None:
        self.tree, self.root = tree, root
        self.path: set[int] = set()
        for node in ends:
            while node >= 0:
                self.path.add(int(node))
                node = tree.parent[node]
        self.leaves = layout.leaves_below(tree)
        self.has_formulas = tree.fill is not None  # which have no one number to take a colour from
        if tree.classes is None:
            self.numbers = tree.value.reshape(len(tree), -1)[:, 0]
            self.low, self.high = float(self.numbers.min()), float(self.numbers.max())
        else:
            self.colors = class_colors(len(tree.classes))
        self.cards = self._cards(layout.unfolded(tree, root, max_leaves, self.path))

    def svg(self) -> str:
        width, bottom = self._place()
        shift = max(0, 300 - width) / 2  # a legend needs some width
        for card in self.cards:
            card.x += MARGIN + shift
        width += 2 * shift
        key, bottom = self._key(width, bottom + 28)
        parts = [*self._edges(), *map(self._card, self.cards), *key]
        width, height = round(width + 2 * MARGIN), round(bottom + MARGIN)
        paper = element("rect", width=width, height=height, rx=6, fill="#fff")
        return element(
            "svg",
            "\n".join(["", paper, *parts, ""]),
            xmlns="http://www.w3.org/2000/svg",
            width=width,
            height=height,
            viewBox=f"0 0 {width} {height}",
            font_family=FONT,
            text_anchor="middle",
            fill=INK,
            role="img",
            aria_label=f"A decision tree of {plural(self.leaves[self.root], 'leaf', 'leaves')}",
        )

    def _cards(self, shown: dict[int, list[int]]) -> list[_Card]:
        cards = [self._describe(self.tree.node(self.root), -1, 0, shown)]
        for place, card in enumerate(cards):  # which grows as it is read
            if card.node is None or card.node.index not in shown:
                continue
            drawn, left_out = set(shown[card.node.index]), []
            for child in card.node.children:
                if child.index in drawn:
                    cards.append(self._describe(child, place, card.level + 1, shown))
                else:
                    left_out.append(child)
            if left_out:
                weight, rows = sum(c.weight for c in left_out), sum(c.rows for c in left_out)
                title, note = [f"{len(left_out):,} more", "branches"], _count(rows)
                cards.append(_Card(None, place, card.level + 1, weight, [], title, note))
        return cards

    def _describe(
        self, node: TreeNode, parent: int, level: int, shown: dict[int, list[int]]
    ) -> _Card:
        card = _Card(node, parent, level, node.weight, [], [], _count(node.rows))
        if parent >= 0 and (condition := node.condition):
            test = condition.brief()[1]
            plain = test.removesuffix(" or missing") if condition.gaps else test
            card.test = wrapped(plain, 18, 3) + ["or missing"] * (plain != test)
            card.test += [f"and {node.gap_note}"] * bool(node.gap_note)
            card.is_rounded = not condition.categories and "~" in test
        if node.is_leaf and self.tree.classes is None:
            card.title = _write_numbers(node)
        elif node.is_leaf:
            card.title = wrapped(str(node.prediction), 16, 3)
            counts = self.tree.counts[node.index]
            right = counts[self.tree.label[node.index]]
            if not node.is_empty and right < counts.sum():
                card.note += f" · {min(right / node.weight, 0.99):.0%}"
        elif question := node.children[0].condition:
            subject = question.brief()[0]
            card.title = wrapped(subject, 24 if question.terms else 16, 4 if question.terms else 3)
            card.is_rounded |= bool(question.terms) and "~" in subject
            if self.tree.classes is None and not self.has_formulas:
                card.note += f" · {self.numbers[node.index]:.4g}"
            if node.index not in shown:
                card.folded = f"+ {self.leaves[node.index]:,} leaves"
        return card

    def _place(self) -> tuple[float, float]:
        """Give every card its place. Returns their width and the lowest point."""
        cards = self.cards
        widths = [max(card.width, card.test_width) for card in cards]
        centres = layout.tidy([card.parent for card in cards], widths, GAP)
        levels: list[list[_Card]] = [[] for _ in range(cards[-1].level + 1)]
        for card, x in zip(cards, centres.tolist(), strict=True):
            card.x = x
            levels[card.level].append(card)
        y = float(MARGIN)
        for level in levels:
            if level[0].level:
                y += DROP + 10 + LEADING * max(len(card.test) for card in level)
            floor = y + max(card.height for card in level)
            for card in level:
                card.y, card.floor = y, floor
            y = floor
        return float((centres + np.array(widths) / 2).max()), y

    def _share(self, index: int) -> float:
        """How far a node's number lies from the tree's lowest to its highest."""
        value, span = self.numbers[index], self.high - self.low
        return float((value - self.low) / span) if span else 0.5

    def _color(self, card: _Card) -> str:
        """That of a leaf's answer. Rows that are yet to be told apart have none."""
        if card.node is None or not card.node.is_leaf or self.has_formulas:
            return EDGE
        if self.tree.classes is None:
            return ramp_color(self._share(card.node.index))
        return self.colors[int(self.tree.label[card.node.index])]

    def _is_faded(self, card: _Card) -> bool:
        return bool(self.path) and (card.node is None or card.node.index not in self.path)

    def _edges(self) -> list[str]:
        """Ribbons that leave a card side by side, each as wide as its share of the weight."""
        scale = WIDEST_EDGE / self.cards[0].weight
        used = [0.0] * len(self.cards)
        edges = []
        for card in self.cards[1:]:
            above, width = self.cards[card.parent], card.weight * scale
            x = above.x - above.weight * scale / 2 + used[card.parent] + width / 2
            used[card.parent] += width
            end = card.y - 8 - LEADING * len(card.test)
            middle = (above.floor + end) / 2
            edges.append(
                element(
                    "path",
                    d=f"M{x:.1f} {above.y + above.height:.1f}V{above.floor:.1f}"
                    f"C{x:.1f} {middle:.1f} {card.x:.1f} {middle:.1f} {card.x:.1f} {end:.1f}",
                    fill="none",
                    stroke=self._color(card),
                    stroke_width=max(width, 1.0),
                    stroke_opacity="0.15" if self._is_faded(card) else "0.6",
                )
            )
        return edges

    def _card(self, card: _Card) -> str:
        node, x, y = card.node, card.x, card.y
        left = x - card.width / 2
        box = {"width": card.width, "height": card.height, "rx": 6}
        parts = [tooltip(self._details(node))] if node else []
        if card.folded:
            parts.append(element("rect", "", x=left + 4, y=y + 4, fill="#fff", stroke=LINE, **box))
        if node and node.is_leaf:
            color = self._color(card)
            tint = {"fill": color, "fill_opacity": "0.16", "stroke": color, "stroke_width": 1.5}
            parts.append(element("rect", "", x=left, y=y, **tint, **box))
        else:
            outline = {"fill": "#fff", "stroke": LINE, "stroke_dasharray": None if node else "4 3"}
            parts.append(element("rect", "", x=left, y=y, **outline, **box))
        for row, line in enumerate(reversed(card.test)):
            parts.append(words(line, x, y - 7 - LEADING * row, TITLE))
        for line in card.title:
            y += LEADING
            parts.append(words(line, x, y + 3, TITLE, font_weight="bold" if node else None))
        if node:
            parts += self._bar(node.index, left + 8, y + 10, card.width - 16)
        parts.append(words(card.note, x, y + 32, SMALL, fill=FAINT))
        if card.folded:
            parts.append(words(card.folded, x, y + 32 + LEADING, SMALL, font_style="italic"))
        return element(
            "g",
            "".join(parts),
            data_node=node.index if node else None,
            opacity="0.3" if self._is_faded(card) else None,
        )

    def _bar(self, index: int, x: float, y: float, width: float) -> list[str]:
        """The shares of the classes or, in regression, where the node's number lies."""
        if self.has_formulas:
            pieces = [(1.0, "#e4e7eb")]
        elif self.tree.classes is None:
            filled = 0.04 + 0.96 * self._share(index)
            pieces = [(filled, ramp_color(self._share(index))), (1 - filled, "#e4e7eb")]
        else:
            shares = self.tree.counts[index] / self.tree.weight[index]
            pieces = [*zip(shares[:N_COLORS].tolist(), self.colors, strict=False)]
            pieces.append((float(shares[N_COLORS:].sum()), GREY))
        bar = []
        for share, color in pieces:
            if share > 0:
                bar.append(element("rect", x=x, y=y, width=share * width, height=9, fill=color))
                x += share * width
        return bar

    def _details(self, node: TreeNode) -> list[str]:
        lines = [f"Node {node.index}: {node.condition or 'all rows'}", node.contents]
        if not node.is_leaf and (question := node.children[0].condition):
            lines.append(f"Splits on {question.subject}")
        for turn, tests in enumerate(node.stand_ins, 1):
            pairs = zip(tests, node.children, strict=True)
            ways = (f"{test} counts as {child.condition}" for test, child in pairs if test)
            lines.append(f"Stand-in {turn}: {'; '.join(ways)}")
        is_plain = not isinstance(node.prediction, dict)
        return [*lines, f"Answer: {node.prediction if is_plain else node.answer}"]

    def _key(self, width: float, y: float) -> tuple[list[str], float]:
        """The legend and the footnotes, and where they end."""
        parts, y = self._scale(y) if self.tree.classes is None else self._legend(width, y)
        notes = []
        if self.has_formulas:
            parts, y = [], y - 17
        if self.tree.outputs:
            notes.append(f"Colours and bars show {self.tree.outputs[0]}.")
        if any(card.node and card.node.stand_ins for card in self.cards):
            notes.append("Gaps follow the stand-ins in a node's tooltip first.")
        drawn = sum(card.node.is_leaf for card in self.cards if card.node)
        if drawn < self.leaves[self.root]:
            notes.append(f"Folded: the whole has {self.leaves[self.root]:,} leaves.")
        if self.tree.is_weighted:
            notes.append("Widths, bars and percentages go by weight.")
        if self.root:
            notes.append(f"This is the part under node {self.root}.")
        if any(card.is_rounded for card in self.cards):
            notes.append("~ marks a rounded number; a node's tooltip has it in full.")
        for note in notes:
            y += 17
            parts.append(words(note, MARGIN, y, SMALL, fill=FAINT, text_anchor="start"))
        return parts, y

    def _legend(self, width: float, y: float) -> tuple[list[str], float]:
        labels = list(self.tree.node(self.root).counts)
        present = self.tree.counts[self.root].nonzero()[0]
        entries = [(str(labels[at]), self.colors[at]) for at in present[present < N_COLORS]]
        if len(present) > len(entries):
            entries.append((f"{len(present) - len(entries):,} more", GREY))
        parts, x = [], 0.0
        for label, color in entries:
            name = wrapped(label, 32, 1)[0]
            needed = 17 + width_of(name, TITLE)
            if x and x + needed > width:
                x, y = 0, y + 19
            swatch = element("rect", x=MARGIN + x, y=y - 11, width=12, height=12, rx=2, fill=color)
            text = words(name, MARGIN + x + 17, y, TITLE, text_anchor="start")
            parts.append(element("g", tooltip([label]) + swatch + text))
            x += needed + 14
        return parts, y

    def _scale(self, y: float) -> tuple[list[str], float]:
        low, high = amount(self.low), amount(self.high)
        x, n = MARGIN + width_of(low, TITLE) + 6, 6 * len(RAMP)
        parts = [words(low, x - 6, y, TITLE, text_anchor="end")]
        for step in range(n):
            color = ramp_color(step / (n - 1))
            parts.append(element("rect", x=x + 4 * step, y=y - 11, width=5, height=12, fill=color))
        return [*parts, words(high, x + 4 * n + 7, y, TITLE, text_anchor="start")], y


def _count(rows: float) -> str:
    """Divided rows leave long fractions."""
    return plural(float(amount(rows, 4)), "row")


def _write_numbers(node: TreeNode) -> list[str]:
    """A regression leaf's number or, a line to each, its outputs or the terms of its formula."""
    found = node.prediction
    if not isinstance(found, dict):
        return [amount(found)]
    if node.tree.outputs:
        lines = [f"{wrapped(name, 16, 1)[0]}: {amount(x, 4)}" for name, x in found.items()]
    else:
        lines = [amount(found.pop(None))]
        for name, weight in found.items():
            lines.append(f"{'-+'[weight > 0]} {amount(abs(weight))}·{wrapped(name, 16, 1)[0]}")
    return lines if len(lines) <= 6 else [*lines[:5], f"and {len(lines) - 5:,} more"]
