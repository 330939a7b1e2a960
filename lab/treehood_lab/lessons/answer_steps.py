"""How a tree answers: a leaf's value, the way that gaps take, and one query from root to leaf."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from treehood import Array, Candidate, Condition, Tree, TreeNode
from treehood.text import amount, listing
from treehood_lab.lessons.arithmetic import chain, operand
from treehood_lab.lessons.node_rows import RowsAtNode, plugins_of, satisfies


class NodeAnswers:
    """Says where a leaf's answer comes from, unless it is just the majority or the mean."""

    def __init__(self, model: Any, constraints: Sequence[Any]) -> None:
        [criterion] = plugins_of(model, "criterion", "criterion")
        own = [criterion] if criterion.leaf_value is not None else []
        self._fitted_by = next(iter(plugins_of(model, "leaf", "leaf") or own), None)
        self._bounded_by = " and ".join(one.spec for one in constraints if one.bounds)

    def explain(self) -> Iterator[str]:
        if self._fitted_by is not None:
            plugin = f"{self._fitted_by.noun} {self._fitted_by.spec}"
            yield f"Each node's answer is what the {plugin} makes of its rows."
        if self._bounded_by:
            yield f"Answers are clipped to the bounds that {self._bounded_by} sets."

    def derive(self, node: TreeNode, rows: RowsAtNode) -> Iterator[str]:
        if node.tree.row_leaf is not None:  # it has no answer but for a row
            return
        value = node.tree.value_at(np.array([node.index]))[0]
        if node.tree.classes is None:
            is_moved = self._fitted_by is None and amount(rows.mean) != node.answer
            if self._bounded_by and is_moved:
                yield f"Its mean, {amount(rows.mean)}, is clipped to {node.answer}."
            return
        if not np.allclose(value, np.array(list(node.counts.values())) / node.weight):
            yield f"Its probabilities are {_by_class(node.tree, value)}."
        yield from _compare_costs(node.tree, value)


def explain_gap_routes(node: TreeNode, split: Candidate) -> Iterator[str]:
    """Where a row goes that lacks the split's value, unless a branch's condition has said so."""
    if any(condition.gaps for condition in split.conditions):
        return
    children = node.children
    who = f"A row with no {split.column}"
    for turn, tests in enumerate(node.stand_ins, 1):
        pairs = zip(tests, children, strict=True)
        ways = [f"{test} to node {child.index}" for test, child in pairs if test is not None]
        yield f"Stand-in {turn}, where {split.column} is missing: {', '.join(ways)}."
        who = "A row that no stand-in can place"
    shares = [(child.gap_share, child.index) for child in children if child.gap_share]
    is_guessed = any(child.path[-1].is_gap_guessed for child in children)
    if len(shares) == 1 and is_guessed and not node.stand_ins:
        return  # no training row had a gap here, and a textbook's solution has no such step
    if len(shares) == 1:
        yield f"{who} goes to node {shares[0][1]}."
    elif shares:
        ways = [f"{amount(share, 4)} to node {index}" for share, index in shares]
        yield f"{who} is divided: {listing(ways, 12, quoted=False)}."
    elif node.stand_ins or split.known < 1:
        yield f"{who} stops here."


def follow_query(tree: Tree, x: Array) -> Iterator[str]:
    """The way of one encoded row down the tree, and its answer."""
    _, ends, shares = tree.spread(x[None])
    nodes = [tree.node(end) for end in ends.tolist()]
    values = [_evaluate(node, x) for node in nodes]
    for node, share, value in zip(nodes, shares, values, strict=True):
        path = ", ".join(_list_steps(node, x)) or "the root"
        if len(nodes) == 1:
            yield f"Path: {path}."
        else:
            yield f"A share of {amount(share)} takes the path {path}, to {_show(tree, value)}."
        if not node.is_leaf:
            yield "No branch below fits it, so this node answers."
        if tree.fill is not None:
            yield from _write_formula(node, x, float(value))
    mixed = tree.answer(x[None])[0]
    if len(nodes) > 1:
        names = tree.outputs or ["mean"] if tree.classes is None else tree.classes.tolist()
        by_entry = np.reshape(values, (len(nodes), -1)).T
        for name, parts, total in zip(names, by_entry, np.ravel(mixed), strict=True):
            terms = [f"{amount(s)} x {operand(v)}" for s, v in zip(shares, parts, strict=True)]
            if tree.classes is None or total:
                yield f"{name}: {chain(terms)} = {amount(total)}."
    if tree.classes is None:
        yield f"Answer: {_show(tree, mixed)}."
    else:
        yield from _compare_costs(tree, mixed)
        if len(nodes) > 1 and tree.costs is None and np.isclose(mixed, mixed.max()).sum() > 1:
            yield "The labels tie, and for a divided row the first wins."
        yield f"Answer: {tree.classes[tree.classify(x[None])].tolist()[0]}."


def _list_steps(end: TreeNode, x: Array) -> Iterator[str]:
    """The conditions down to a node. One that the row does not meet gives way to what sent it."""
    names = end.tree.schema.names
    nodes = [end]
    while (parent := nodes[0].parent) is not None:
        nodes.insert(0, parent)

    def meets(test: Condition) -> bool:
        if test.column is None:
            return test.gaps or not any(np.isnan(x[names.index(c.name)]) for _, c in test.terms)
        cell = x[[names.index(test.column.name)]]
        if np.isnan(cell[0]):  # a guessed way for gaps is not in the condition's text
            return test.mentions_gaps
        return bool(satisfies(test, cell)[0])

    for parent, test, child in zip(nodes, end.path, nodes[1:], strict=False):
        if meets(test):
            yield str(test)
            continue
        stand_ins = (one for tests in parent.stand_ins for one in tests if one and meets(one))
        stand_in = next(stand_ins, None)
        how = f"by the stand-in {stand_in}" if stand_in else _name_share(child)
        yield f"{test} ({test.subject} is unknown: {how})"


def _name_share(child: TreeNode) -> str:
    share = child.gap_share
    return "such rows go this way" if share == 1 else f"{amount(share, 4)} of it goes this way"


def _evaluate(node: TreeNode, x: Array) -> Any:
    return node.tree.answer_at(x[None], np.zeros(1, np.int64), np.array([node.index]))[0]


def _write_formula(node: TreeNode, x: Array, value: float) -> Iterator[str]:
    formula = node.tree.formula_at(node.index)
    terms = [amount(float(formula.intercept))]
    for column in formula.slopes.nonzero()[0]:
        cell = x[column]
        if np.isnan(cell):
            cell = formula.fill[column]
            name = node.tree.schema.names[column]
            yield f"The missing {name} is taken as its mean in the leaf, {amount(cell)}."
        terms.append(f"{operand(formula.slopes[column])} x {operand(cell)}")
    if len(terms) == 1:
        return
    if formula.low < value < formula.high:
        yield f"{node.answer} = {' + '.join(terms)} = {amount(value)}."
    else:
        yield f"{node.answer} = {' + '.join(terms)}, held to the leaf's limit of {amount(value)}."


def _show(tree: Tree, value: Any) -> str:
    if tree.classes is not None:
        return f"[{_by_class(tree, value)}]"
    if not tree.outputs:
        return amount(float(value))
    pairs = zip(tree.outputs, value, strict=True)
    return listing((f"{name}: {amount(number)}" for name, number in pairs), 12, quoted=False)


def _by_class(tree: Tree, numbers: Array) -> str:
    assert tree.classes is not None
    pairs = zip(tree.classes.tolist(), numbers.tolist(), strict=True)
    return listing((f"{label}: {amount(number)}" for label, number in pairs), 12, quoted=False)


def _compare_costs(tree: Tree, probabilities: Array) -> Iterator[str]:
    if tree.costs is not None:
        expected = _by_class(tree, probabilities @ tree.costs)
        yield f"The expected cost of each answer is {expected}. The least wins."
