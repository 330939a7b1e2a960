"""The exercise of pruning a given tree on validation rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import treehood
from treehood import Tree, TreeNode
from treehood.text import listing, plural
from treehood_lab.lessons.exercises import sheets, trees
from treehood_lab.lessons.exercises.sheets import Columns, Draft, Wishes
from treehood_lab.lessons.exercises.themes import Theme
from treehood_lab.lessons.tree_steps import place
from treehood_lab.outputs import document
from treehood_lab.outputs.document import TextBlock

_N_DISTINCT = 12
_TRIES_FOR_A_TREE = 30
"""Validation rows are cheaper to draw again than a tree is."""


class Round(NamedTuple):
    """The validation rows that a tree gets wrong, as it is and with each split removed."""

    tree: Tree
    wrong: list[int]
    wrong_without: list[tuple[TreeNode, list[int]]]

    @property
    def best(self) -> list[TreeNode]:
        """The splits whose removal leaves the fewest mistakes, in the order of their numbers."""
        return [node for node, wrong in self.wrong_without if len(wrong) == self.fewest]

    @property
    def fewest(self) -> int:
        return min(len(wrong) for _, wrong in self.wrong_without)


def draft(theme: Theme, rng: np.random.Generator, wishes: Wishes) -> Draft | None:
    """One try at a problem."""
    population = trees.Population(theme, rng, wishes.numeric, n_columns=4)
    training = population.draw(rng.permutation(len(population))[:_N_DISTINCT], noise=0.15)
    # Rows that come several times make a node with no majority rare.
    copies = rng.integers(1, 4, _N_DISTINCT)
    training = {name: np.repeat(values, copies).tolist() for name, values in training.items()}
    model, record = trees.grow(training, wishes.criterion)
    tree = model.tree_
    # Every node needs a plain majority, since any may become a leaf.
    has_tie = any(one.label_tie_rule or one.tied_columns for one in record.decisions)
    if has_tie or not (
        3 + wishes.ties <= (~tree.is_leaf).sum() <= 5 and trees.has_every_branch(tree)
    ):
        return None
    for _ in range(_TRIES_FOR_A_TREE):
        order = rng.permutation(len(population))
        tables = {"training": training, "validation": population.draw(order[:10], noise=0.1)}
        if wishes.teach:
            tables["test"] = population.draw(order[10:16])
        if not all(_reaches_leaves(tree, table) for table in tables.values()):
            continue
        rounds = _list_rounds(tree, tables["validation"])
        if rounds is None or any(len(one.best) > 1 for one in rounds[:-1]) != wishes.ties:
            continue
        pruned = _prune(tables, wishes.criterion)
        assert str(pruned) == str(rounds[-1].tree), "the rounds must end where the pruner does"
        if wishes.teach and not _helps(tree, pruned, tables["test"]):
            continue
        problem = _pose(theme, tree, tables, wishes)
        answer = _solve(rounds, tables)
        return Draft(tables, list(problem), list(answer))
    return None


def _reaches_leaves(tree: Tree, table: Columns) -> bool:
    """Whether the tree has a branch for all the rows' values."""
    matrix = tree.schema.encode(sheets.split_target(table)[0], "exercise")
    return bool(tree.is_leaf[tree.apply(matrix)].all())


def _find_wrong(tree: Tree, table: Columns) -> list[int]:
    """The numbers, from 1, of the rows that the tree gets wrong."""
    X, y = sheets.split_target(table)
    assert tree.classes is not None
    answers = tree.classes[tree.classify(tree.schema.encode(X, "exercise"))]
    return [int(row) + 1 for row in (answers != y).nonzero()[0]]


def _helps(full: Tree, pruned: Tree, test: Columns) -> bool:
    return len(_find_wrong(pruned, test)) < len(_find_wrong(full, test))


def _list_rounds(tree: Tree, validation: Columns) -> list[Round] | None:
    """Each round of pruning, the last of which removes nothing. None if they make a poor problem.

    They do if nothing is removed, or everything, or if a removal that changes nothing is left.
    """
    rounds: list[Round] = []
    while len(tree) > 1:
        splits = map(tree.node, (~tree.is_leaf).nonzero()[0].tolist())
        without = [(one, _find_wrong(tree.collapsed([one.index]), validation)) for one in splits]
        now = Round(tree, _find_wrong(tree, validation), without)
        rounds.append(now)
        if now.fewest >= len(now.wrong):
            return rounds if len(rounds) > 1 and now.fewest > len(now.wrong) else None
        tree = tree.collapsed([now.best[0].index])
    return None


def _prune(tables: dict[str, Columns], criterion: str) -> Tree:
    model = treehood.TreeClassifier(f"treehood/{criterion}", pruning="treehood/reduced_error")
    X_val, y_val = sheets.split_target(tables["validation"])
    return model.fit(*sheets.split_target(tables["training"]), X_val=X_val, y_val=y_val).tree_


def _pose(
    theme: Theme, tree: Tree, tables: dict[str, Columns], wishes: Wishes
) -> Iterator[TextBlock]:
    yield document.sentences(
        f"This tree was grown on {tree.node(0).rows} {theme.things} to predict {theme.target}, and "
        "gets all of them right. Each line is a node, with the test that leads to it. A leaf's "
        "answer follows its arrow, and the brackets count each node's training rows by label."
    )
    yield document.verbatim(str(tree))
    yield document.sentences("Prune it on these validation rows.")
    yield sheets.show_table(tables["validation"], "V")
    yield document.heading("Rules")
    tie_rule = " Of splits that tie, take the one nearest the root, and then the one printed first."
    yield document.items(
        "To remove a split, make its node a leaf, and drop all that is below. The new leaf answers "
        "with the majority of the node's training rows, not of its validation rows.",
        "In each round, try removing each split in turn, the root's too, and count the whole "
        "tree's mistakes on the validation rows. Remove the split that leaves the fewest."
        + (tie_rule if wishes.ties else ""),
        "Stop when no removal lowers the number of mistakes.",
    )
    yield document.heading("Questions")
    questions = [
        "Which validation rows does the full tree get wrong?",
        "Prune the tree. For every round, give the number of mistakes after each possible removal.",
        "Draw the pruned tree. How many mistakes does it make on the training rows, and how many "
        "on the validation rows?",
    ]
    if "test" in tables:
        questions.append(
            "How many of the test rows below does each tree get wrong? Why do these rows judge "
            "the pruning more fairly than the validation rows do?"
        )
    yield document.items(*questions, numbered=True)
    if "test" in tables:
        yield sheets.show_table(tables["test"], "T")


def _solve(rounds: list[Round], tables: dict[str, Columns]) -> Iterator[TextBlock]:
    full = rounds[0].tree
    pruned = rounds[-1].tree
    yield document.heading("1. The full tree")
    yield document.sentences(f"It makes {_count(rounds[0].wrong, 'V')}.")
    yield document.heading("2. The rounds")
    for number, now in enumerate(rounds, 1):
        yield document.sentences(f"Round {number} starts with {_count(now.wrong, 'V')}.")
        rows = [
            [_name(node), node.prediction, len(wrong), _name_rows(wrong, "V")]
            for node, wrong in now.wrong_without
        ]
        yield document.table(["make a leaf of", "answer", "mistakes", "wrong rows"], rows, "<<><")
        if now is rounds[-1]:
            yield document.sentences("Every removal adds mistakes, so pruning stops.")
            continue
        tied = [f"Tie among {'; '.join(map(_name, now.best))}."] if len(now.best) > 1 else []
        yield document.sentences(*tied, f"Make a leaf of {_name(now.best[0])}.")
    yield document.heading("3. The pruned tree")
    yield document.verbatim(str(pruned))
    on_training = plural(len(_find_wrong(pruned, tables["training"])), "mistake")
    yield document.sentences(
        f"On the training rows it makes {on_training}: those outside their leaves' majorities.",
        f"On the validation rows it makes {_count(rounds[-1].wrong, 'V')}.",
    )
    if "test" in tables:
        before, after = (_count(_find_wrong(one, tables["test"]), "T") for one in (full, pruned))
        yield document.heading("4. The test rows")
        yield document.sentences(
            f"The full tree makes {before}, and the pruned tree {after}.",
            "The validation rows chose what to remove, so pruning cannot but do better on them. "
            "The test rows had no say, and show that the full tree had overfitted.",
        )


def _name(node: TreeNode) -> str:
    return place(node) if node.index else "the root"


def _name_rows(rows: list[int], prefix: str) -> str:
    return listing((f"{prefix}{row}" for row in rows), len(rows), quoted=False)


def _count(wrong: list[int], prefix: str) -> str:
    return plural(len(wrong), "mistake") + (f" ({_name_rows(wrong, prefix)})" if wrong else "")
