"""A tree as rules, each with one clause for each column on its path."""

from collections.abc import Iterator

import attrs

from treehood import Tree, TreeNode
from treehood.forms import STOP
from treehood.text import amount, printable
from treehood.trees.clauses import Clause, Path, extend_path, join_clauses, walk_paths
from treehood.trees.detours import Detour, find_detour, staying, tests_of
from treehood_exporters.notes import formula_notes, marker_notes


@attrs.frozen
class Rule:
    """The rows that a node answers. At a node that is not a leaf, those that take no branch."""

    clauses: tuple[Clause, ...]
    node: TreeNode

    def __str__(self) -> str:
        premise = f"IF {join_clauses(self.clauses)} THEN" if self.clauses else "ALWAYS"
        support = f"  [{self.node.contents}]" if self.node.is_leaf else ""
        answer = "; ".join([_write_answer(self.node), *formula_notes(self.node)])
        return printable(f"{premise} {answer}{support}")


def write_rules(tree: Tree) -> str:
    """The leaves' rules, and then what becomes of the rows that meet none of them."""
    rules = list(merged_rules(tree))
    lines = marker_notes(tree)
    lines += [str(rule) for rule in rules if rule.node.is_leaf]

    stops = [str(rule) for rule in rules if not rule.node.is_leaf]
    if stops:
        lines += ["", "A row that takes no branch of a node gets that node's answer:", *stops]

    detours: list[str] = []
    for node, path in walk_paths(tree):
        detour = find_detour(node)
        if detour is not None and node.met_gaps:
            detours += map(printable, _describe_detour(node, path, detour))
    if detours:
        lines += ["", "A row that a test cannot place goes on by the first line that fits it:"]
        lines += detours
    if detours and tree.splits.divides_rows:
        lines.append("A divided row gets the mean of its parts' answers, weighted by their shares.")
    splits = tree.splits
    has_route = (splits.gap != STOP) | (splits.gaps is not None)
    if (splits.is_gap_guessed & has_route & ~tree.is_leaf).any():
        lines += ["", "Some tests met no gap in training. --gap-routes shows where one would go."]
    return "\n".join(lines)


def merged_rules(tree: Tree) -> Iterator[Rule]:
    """Rules of which every possible row meets exactly one, unless it takes a detour."""
    for node, path in walk_paths(tree):
        if node.is_leaf:
            yield Rule(tuple(path.values()), node)
            continue
        stays = staying(tests_of(node.children), find_detour(node))
        rest = None if stays is None else extend_path(path, stays)
        if rest is not None:
            yield Rule(tuple(rest.values()), node)


def _describe_detour(node: TreeNode, path: Path, detour: Detour) -> Iterator[str]:
    tests = {child.index: child.condition for child in node.children}
    # The path is what the row counts as having passed, so the gap is not merged into it.
    unplaced = extend_path({}, detour.test) or {}
    where = f"AFTER {join_clauses(path.values())}, " if path else ""
    yield f"{where}IF {join_clauses(unplaced.values())} THEN"
    for stand_in in detour.stand_ins:
        for child, test in stand_in.items():
            yield f"  if {test}, count it as {tests[child]}"
    parts = []
    for child, share in detour.shares.items():
        part = "it" if share == 1 else f"{amount(100 * share)}%"
        parts.append(f"{part} as {tests[child]}")
    outcome = f"count {', '.join(parts)}" if parts else f"answer {_write_answer(node)}"
    yield f"  otherwise {outcome}" if detour.stand_ins else f"  {outcome}"


def _write_answer(node: TreeNode) -> str:
    """As `TreeNode.answer`, but a long vector keeps every entry."""
    if node.tree.has_several_labels:
        return ", ".join(f"{name}: {label}" for name, label in node.prediction.items())
    if not node.tree.outputs:
        return node.answer
    return ", ".join(f"{name}: {amount(number)}" for name, number in node.prediction.items())
