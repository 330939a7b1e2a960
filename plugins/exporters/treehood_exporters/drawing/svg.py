"""A tree as a picture: where its cards go, and how they are painted."""

from numbers import Integral

import numpy as np

from treehood import SettingError, Tree
from treehood.colors import GREY, N_COLORS, RAMP, class_colors, ramp_color
from treehood.text import plural
from treehood_exporters.drawing import folding, layout
from treehood_exporters.drawing.cards import (
    LEADING,
    SMALL,
    TITLE,
    Card,
    CardWriter,
    answers_with_numbers,
    write_number,
    write_tooltip,
)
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

MARGIN = 16
GAP = 14
"""Between neighbouring cards."""
DROP = 34
"""From a card down to its branches' tests."""
WIDEST_EDGE = 20
EDGE = "#8795a5"
EMPTY = "#e4e7eb"
NOTE_LEADING = 17


def render(tree: Tree, max_leaves: int | None, root: int, highlight: int | list[int] | None) -> str:
    """What `Tree.svg` returns."""
    if max_leaves is not None and not (isinstance(max_leaves, Integral) and max_leaves >= 2):
        raise SettingError(f"max_leaves is {max_leaves!r}; give a whole number of 2 or more.")
    ends = highlight if isinstance(highlight, list) else [highlight]
    named = [("root", root), *(("highlight", end) for end in ends if end is not None)]
    for name, node in named:
        if not (isinstance(node, Integral) and 0 <= node < len(tree)):
            raise SettingError(f"{name} is {node!r}; the nodes are numbered 0 to {len(tree) - 1}.")
    return _Drawing(tree, max_leaves, int(root), [node for _, node in named[1:]]).paint()


class _Drawing:
    def __init__(self, tree: Tree, max_leaves: int | None, root: int, ends: list[int]) -> None:
        self.tree = tree
        self.root = root
        self.path: set[int] = set()
        for node in ends:
            while node >= 0:
                self.path.add(int(node))
                node = tree.parent[node]
        writer = CardWriter(tree, folding.unfold(tree, root, max_leaves, self.path))
        self.cards = writer.write_cards(root)
        self.n_leaves = int(writer.n_leaves[root])
        self.colors = class_colors(0 if tree.classes is None else len(tree.classes))
        # A formula has no one number to take a colour from.
        self.has_numbers = answers_with_numbers(tree)
        if self.has_numbers:
            self.numbers = tree.value.reshape(len(tree), -1)[:, 0]
            drawn = self.numbers[[card.node.index for card in self.cards if card.node]]
            self.low = float(drawn.min())
            self.high = float(drawn.max())

    def paint(self) -> str:
        cards_width, bottom = self._place_cards()
        notes = self._list_notes()
        width = max(cards_width, 300, *(1.05 * width_of(note, SMALL) for note in notes))
        for card in self.cards:
            card.x += MARGIN + (width - cards_width) / 2
        parts = [*self._paint_edges(), *map(self._paint_card, self.cards)]

        y = bottom + 28
        if self.has_numbers:
            parts += self._paint_scale(y)
        elif self.tree.classes is not None:
            legend, y = self._paint_legend(width, y)
            parts += legend
        else:
            y -= NOTE_LEADING
        for note in notes:
            y += NOTE_LEADING
            parts.append(words(note, MARGIN, y, SMALL, fill=FAINT, text_anchor="start"))

        width = round(width + 2 * MARGIN)
        height = round(y + MARGIN)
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
            aria_label=f"A decision tree of {plural(self.n_leaves, 'leaf', 'leaves')}",
        )

    def _place_cards(self) -> tuple[float, float]:
        """Give every card its place. Returns their width and the lowest point."""
        cards = self.cards
        widths = [max(card.width, card.test_width) for card in cards]
        centres = layout.tidy([card.parent for card in cards], widths, GAP)
        levels: list[list[Card]] = [[] for _ in range(cards[-1].level + 1)]
        for card, x in zip(cards, centres.tolist(), strict=True):
            card.x = x
            levels[card.level].append(card)
        y = float(MARGIN)
        for level in levels:
            if level[0].level:
                y += DROP + 10 + LEADING * max(len(card.test) for card in level)
            floor = y + max(card.height for card in level)
            for card in level:
                card.y = y
                card.floor = floor
            y = floor
        return float((centres + np.array(widths) / 2).max()), y

    def _find_share(self, index: int) -> float:
        """How far a node's number lies from the lowest that is drawn to the highest."""
        span = self.high - self.low
        return float((self.numbers[index] - self.low) / span) if span else 0.5

    def _choose_color(self, card: Card) -> str:
        """That of its answer. Rows that are yet to be told apart have none."""
        if card.label is not None:
            return self.colors[card.label]
        if card.node is not None and card.is_answer and self.has_numbers:
            return ramp_color(self._find_share(card.node.index))
        return EDGE

    def _choose_opacity(self, card: Card) -> float:
        """The surer a label, the deeper its tint."""
        if card.node is None or card.label is None:
            return 0.16
        counts = self.tree.counts[card.node.index]
        lead = 2 * counts[card.label] / counts.sum() - 1
        return 0.06 + 0.16 * max(float(lead), 0)

    def _is_faded(self, card: Card) -> bool:
        return bool(self.path) and (card.node is None or card.node.index not in self.path)

    def _paint_edges(self) -> list[str]:
        """Ribbons that leave a card side by side, each as wide as its share of the weight."""
        scale = WIDEST_EDGE / self.cards[0].weight
        used = [0.0] * len(self.cards)
        edges = []
        for card in self.cards[1:]:
            above = self.cards[card.parent]
            width = card.weight * scale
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
                    stroke=self._choose_color(card),
                    stroke_width=max(width, 1.5),
                    stroke_opacity="0.15" if self._is_faded(card) else "0.6",
                )
            )
        return edges

    def _paint_card(self, card: Card) -> str:
        node = card.node
        parts = [tooltip(write_tooltip(node))] if node else []
        parts += self._paint_box(card)
        for row, line in enumerate(reversed(card.test)):
            parts.append(words(line, card.x, card.y - 7 - LEADING * row, TITLE))
        y = card.y + 3
        for line in card.title:
            y += LEADING
            parts.append(words(line, card.x, y, TITLE, font_weight="bold" if node else None))
        if node:
            width = card.width - 20
            parts += self._paint_bar(node.index, card.x - width / 2, y + 7, width)
        y += 15
        for line in card.notes:
            y += LEADING - 1
            color = None if line is card.figure else FAINT
            style = "italic" if line is card.folded else None
            parts.append(words(line, card.x, y, SMALL, fill=color, font_style=style))
        return element(
            "g",
            "".join(parts),
            data_node=node.index if node else None,
            opacity="0.3" if self._is_faded(card) else None,
        )

    def _paint_box(self, card: Card) -> list[str]:
        """A folded card is the top of a stack. An answer is tinted."""
        left = card.x - card.width / 2
        color = self._choose_color(card) if card.is_answer else LINE

        def paint(shift: float, **look: object) -> str:
            box = {"width": card.width, "height": card.height, "rx": 6}
            return element("rect", "", x=left + shift, y=card.y + shift, **box, **look)

        parts = [paint(4, fill="#fff", stroke=color)] if card.folded else []
        parts.append(paint(0, fill="#fff", stroke=color, stroke_dasharray=None if card.node else 4))
        if card.is_answer:
            opacity = f"{self._choose_opacity(card):.2f}"
            parts.append(paint(0, fill=color, fill_opacity=opacity, stroke=color, stroke_width=1.5))
        return parts

    def _paint_bar(self, index: int, x: float, y: float, width: float) -> list[str]:
        """The shares of the classes or, in regression, where the node's number lies."""
        if self.has_numbers:
            share = self._find_share(index)
            filled = 0.04 + 0.96 * share
            pieces = [(filled, ramp_color(share)), (1 - filled, EMPTY)]
        elif self.tree.classes is None:
            return [element("rect", x=x, y=y + 4, width=width, height=1, fill=LINE)]
        else:
            shares = self.tree.counts[index] / self.tree.weight[index]
            pieces = list(zip(shares[:N_COLORS].tolist(), self.colors, strict=False))
            pieces.append((float(shares[N_COLORS:].sum()), GREY))
        bar = []
        for share, color in pieces:
            if share > 0:
                bar.append(element("rect", x=x, y=y, width=share * width, height=9, fill=color))
                x += share * width
        return bar

    def _list_notes(self) -> list[str]:
        nodes = [card.node for card in self.cards if card.node]
        notes = []
        if self.tree.outputs and self.has_numbers:
            notes.append(f"Colours and bars show {self.tree.outputs[0]}.")
        if self.tree.fill is not None:
            notes.append("A leaf's tooltip has its whole formula, and any limits of its answers.")
        if any(node.met_gaps and node.stand_ins for node in nodes):
            notes.append("Gaps follow the stand-ins in a node's tooltip first.")
        if sum(node.is_leaf for node in nodes) < self.n_leaves:
            notes.append(f"Folded: the whole has {self.n_leaves:,} leaves.")
        if self.tree.is_weighted:
            notes.append("Widths, bars and percentages go by weight.")
        if self.root:
            notes.append(f"This is the part under node {self.root}.")
        if any(card.is_rounded for card in self.cards):
            notes.append("~ marks a rounded number; a node's tooltip has it in full.")
        return notes

    def _paint_legend(self, width: float, y: float) -> tuple[list[str], float]:
        """The classes' colours, and the height of the last line."""
        labels = list(self.tree.node(self.root).counts)
        present = self.tree.counts[self.root].nonzero()[0]
        entries = [(str(labels[at]), self.colors[at]) for at in present[present < N_COLORS]]
        if len(present) > len(entries):
            entries.append((f"{len(present) - len(entries):,} more", GREY))
        parts = []
        x = 0.0
        for label, color in entries:
            name = wrapped(label, 32, 1)[0]
            needed = 17 + width_of(name, TITLE)
            if x and x + needed > width:
                x = 0
                y += 19
            swatch = element("rect", x=MARGIN + x, y=y - 11, width=12, height=12, rx=2, fill=color)
            text = words(name, MARGIN + x + 17, y, TITLE, text_anchor="start")
            parts.append(element("g", tooltip([label]) + swatch + text))
            x += needed + 14
        return parts, y

    def _paint_scale(self, y: float) -> list[str]:
        low = write_number(self.low)
        x = MARGIN + 1.1 * width_of(low, TITLE) + 6
        n_steps = 6 * len(RAMP)
        parts = [words(low, x - 6, y, TITLE, text_anchor="end")]
        for step in range(n_steps):
            color = ramp_color(step / (n_steps - 1))
            parts.append(element("rect", x=x + 4 * step, y=y - 11, width=5, height=12, fill=color))
        high = write_number(self.high)
        return [*parts, words(high, x + 4 * n_steps + 7, y, TITLE, text_anchor="start")]
