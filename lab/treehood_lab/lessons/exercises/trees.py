"""The exercise of growing a tree."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

import treehood
from treehood import Array, Tree
from treehood.text import listing
from treehood_lab.lessons import answer_steps
from treehood_lab.lessons.exercises import sheets
from treehood_lab.lessons.exercises.sheets import Columns, Draft, Wishes
from treehood_lab.lessons.exercises.themes import Theme
from treehood_lab.lessons.recording import GrowthRecord, recording
from treehood_lab.lessons.tree_steps import Growth
from treehood_lab.outputs import document
from treehood_lab.outputs.document import TextBlock

MARGIN = 0.03
"""The least by which a gain beats its rivals. Rounding by hand costs about a tenth of it."""

IMPURITIES = {
    "entropy": ("entropy", "-p x log2(p) - q x log2(q), where 0 x log2(0) is 0"),
    "gini": ("Gini impurity", "1 - p^2 - q^2"),
    "error": ("error", "the smaller of p and q"),
}


class Population:
    """Every row that some of a theme's columns can make, labelled by a small hidden tree."""

    def __init__(
        self,
        theme: Theme,
        rng: np.random.Generator,
        numeric: bool,
        n_columns: int = 3,
        interacting: bool = False,
    ):
        *two_valued, three_valued = theme.categories
        names = [three_valued, *rng.permutation(two_valued).tolist()][:n_columns]
        values: list[Any] = [theme.categories[name] for name in names]
        if numeric:
            measure = theme.small[rng.integers(2)]
            names[-1] = measure.name
            values[-1] = np.sort(measure.lowest + rng.choice(11, 4, replace=False)).tolist()
        order = rng.permutation(n_columns)
        self._names = [names[at] for at in order]
        self._values = [values[at] for at in order]
        self._theme = theme
        self._rng = rng
        self._codes = np.array(list(product(*(range(len(one)) for one in self._values))))
        # The hidden tree tests one column, and then another in each branch.
        first, *others = rng.permutation(n_columns)
        branch = self._codes[:, first]
        second = rng.choice(others, 4)[branch]
        leaves = rng.integers(2, size=(4, 4))
        if interacting:  # the second test has opposite meanings in neighbouring branches
            second[:] = others[0]
            leaves = (np.arange(4)[:, None] + [0, 1, *rng.integers(2, size=2)] + leaves[0, 0]) % 2
        self.unused = self._names[others[-1]]
        """With `interacting`, a column that the hidden tree does not test."""
        self._truth = leaves[branch, self._codes[np.arange(len(second)), second]]

    def __len__(self) -> int:
        return len(self._codes)

    def draw(self, rows: Array, noise: float = 0) -> Columns:
        """Those rows. Each label is wrong with the chance `noise`."""
        labels = self._truth[rows] ^ (self._rng.random(len(rows)) < noise)
        columns = zip(self._names, self._values, self._codes[rows].T, strict=True)
        table = {name: [values[code] for code in codes] for name, values, codes in columns}
        return table | {self._theme.target: [self._theme.labels[one] for one in labels]}


def grow(table: Columns, criterion: str) -> tuple[Any, GrowthRecord]:
    with recording(with_cuts=True) as record:
        model = treehood.TreeClassifier(f"treehood/{criterion}").fit(*sheets.split_target(table))
    return model, record


def has_every_branch(tree: Tree) -> bool:
    """Handouts differ on a branch with no rows, so an exercise has none."""
    return not any(node.is_empty for node in tree.walk(empty=True))


def draft(theme: Theme, rng: np.random.Generator, wishes: Wishes) -> Draft | None:
    """One try at a problem."""
    population = Population(theme, rng, wishes.numeric, interacting=bool(wishes.teach))
    order = rng.permutation(len(population))
    n_rows = int(rng.integers(8, 11))
    table = population.draw(order[:n_rows], noise=0 if wishes.teach else 0.1)
    X, y = sheets.split_target(table)
    if min(map(y.count, theme.labels)) < 3:
        return None
    # Greedy search goes astray where a needless column looks best, and that is quick to see.
    is_sifted = wishes.teach and not wishes.numeric
    if is_sifted and not _looks_best(population.unused, table, wishes.criterion):
        return None
    model, record = grow(table, wishes.criterion)
    tree = model.tree_
    if not (2 <= (~tree.is_leaf).sum() <= 5 and has_every_branch(tree)):
        return None
    if not (_is_clear(record, wishes.ties) and _has_clear_cuts(record)):
        return None
    # Of the rows that the table lacks, the new ones are two that end as far apart as they can.
    ends = model.apply(sheets.split_target(population.draw(order[n_rows:]))[0])
    usable = [at for at in ends.argsort(kind="stable") if tree.is_leaf[ends[at]]]
    if len(usable) < 2:
        return None
    new_rows = sheets.split_target(population.draw(order[n_rows:][[usable[0], usable[-1]]]))[0]
    smallest = None
    if wishes.teach:
        smallest = treehood.OptimalTreeClassifier().fit(X, y).tree_
        if smallest.is_leaf.sum() >= model.n_leaves_ or not has_every_branch(smallest):
            return None
    problem = _pose(theme, table, new_rows, wishes)
    answer = _solve(model, record, new_rows, smallest)
    return Draft({"training": table}, list(problem), list(answer))


def _looks_best(name: str, table: Columns, criterion: str) -> bool:
    """Whether no column gains more than that one, given a branch for each value."""
    X, y = sheets.split_target(table)
    score = treehood.component("criterion", f"treehood/{criterion}").score
    gains = {}
    for column, values in X.items():
        pairs = Counter(zip(values, y, strict=True))
        gains[column] = score([[pairs[value, label] for label in set(y)] for value in set(values)])
    return bool(gains[name] >= max(gains.values()) - 1e-9)


def _is_clear(record: GrowthRecord, ties: bool) -> bool:
    """Whether every column wins by the margin, apart from a tie if one is wanted."""
    for decision in record.decisions:
        if decision.best is not None:
            winners = decision.tied_columns or [decision.best.column]
            scores = [one.score for one in decision.candidates if one.column not in winners]
            if decision.best.score - max(scores, default=-1) < MARGIN:
                return False
    return any(decision.tied_columns for decision in record.decisions) == ties


def _has_clear_cuts(record: GrowthRecord) -> bool:
    """Whether each numeric column's best threshold beats its others by the margin."""
    for cuts in record.cuts.values():
        others = [cut.score for cut, note in cuts.list_cuts() if note != "best"]
        if others and cuts.best.score - max(others) < MARGIN:
            return False
    return True


def _pose(theme: Theme, table: Columns, new_rows: Columns, wishes: Wishes) -> Iterator[TextBlock]:
    impurity, formula = IMPURITIES[wishes.criterion]
    n_rows = len(table[theme.target])
    columns = listing(new_rows, quoted=False)
    yield document.sentences(
        f"The table describes {n_rows} {theme.things}. Grow a decision tree that predicts "
        f"{theme.target} from the columns {columns}."
    )
    yield sheets.show_table(table)
    yield document.heading("Rules")
    numbers = [name for name, values in table.items() if not isinstance(values[0], str)]
    thresholds = [
        f"The number {name} is split in two instead, by a test {name} <= t. Try every t halfway "
        "between two neighbouring values among the node's rows, and keep the best. It may be "
        "tested again further down."
        for name in numbers
    ]
    yield document.items(
        f"If the two labels have the shares p and q of some rows, their {impurity} is {formula}.",
        "A split has a branch for each value of its column.",
        *thresholds,
        f"A split's gain is the node's {impurity} less the mean {impurity} of its branches, each "
        "weighted by its share of the node's rows.",
        "Split each node on the column with the highest gain, even if that is 0."
        + (" Of columns that tie, take the one furthest left in the table." if wishes.ties else ""),
        "A node whose rows all have one label is a leaf, and answers with it.",
    )
    yield document.heading("Questions")
    queries = "; ".join(
        f"({letter}) {sheets.name_values(new_rows, row)}"
        for letter, row in zip("ab", sheets.list_rows(new_rows), strict=True)
    )
    questions = [
        f"What is the {impurity} of the whole table, and what is each column's gain there? Give "
        "two decimal places.",
        "Grow the whole tree, and draw it. Show the gains at every node that you split.",
        f"What does your tree answer for these new rows? {queries}.",
    ]
    if wishes.teach:
        questions.append(
            "Find a tree with as few leaves as possible that also gets every row of the table "
            "right. Why did the rules above miss it?"
        )
    yield document.items(*questions, numbered=True)
    if wishes.criterion == "entropy":
        yield document.sentences("Without a calculator, use log2(a/b) = log2(a) - log2(b), and:")
        numerals = range(1, n_rows + 1)
        logs = [f"{math.log2(n):.3f}" for n in numerals]
        yield document.table(["n", *numerals], [["log2(n)", *logs]])


def _solve(
    model: Any, record: GrowthRecord, new_rows: Columns, smallest: Tree | None
) -> Iterator[TextBlock]:
    tree = model.tree_
    root = record.decisions[0]
    gains = ", ".join(f"{one.column} {document.figure(one.score)}" for one in root.candidates)
    yield document.heading("1. The root")
    yield document.sentences(
        f"Before any split: {document.figure(root.impurity)}. The gains: {gains}. Node 0, below, "
        "has the working."
    )
    yield document.heading("2. The tree")
    yield document.verbatim(str(tree))
    yield document.heading("3. The new rows")
    encoded = tree.schema.encode(new_rows, "exercise")
    for letter, row in zip("ab", encoded, strict=True):
        yield document.sentences(f"({letter}) {' '.join(answer_steps.follow_query(tree, row))}")
    if smallest is not None:
        yield document.heading("4. A smallest tree")
        yield document.verbatim(str(smallest))
        yield document.sentences(
            f"It has {smallest.is_leaf.sum()} leaves, against the greedy tree's {model.n_leaves_}. "
            "An exhaustive search finds none with fewer, and any other of this size is as right.",
            "Greedy search judges a split by its own gain, and never by the splits that it makes "
            "possible further down.",
        )
    yield document.heading("The working", 1)
    yield from Growth(record, model, all_cuts=True).blocks()
