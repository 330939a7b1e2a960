"""A split as a list of checks, each of which `TreeEnsemble` can make at one node."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from treehood import Column, Condition, TreeNode

LEQ, LT, GTE, EQ, MEMBER = 0, 1, 2, 4, 6
"""The operator's numbers for <=, <, >=, == and membership of a set."""

Sum = tuple[tuple[float, Column], ...]
"""The weights and columns of an oblique split."""


class Check(NamedTuple):
    """The rows whose `feature` compares so with `operand` go to the node `goal`."""

    feature: Hashable
    """A column's name, a `Sum`, or the number of a split whose branch was worked out before."""
    mode: int
    operand: float | list[int]
    takes_gaps: bool
    goal: int


class CheckList(NamedTuple):
    """The first check that a row passes decides. A row that passes none goes to `otherwise`."""

    checks: list[Check]
    otherwise: int


def list_checks(node: TreeNode, children: list[TreeNode]) -> CheckList:
    """Where the node's split sends a row. A row that stays has the node itself as its goal."""
    goals = [child.index for child in children]
    tests = [child.condition for child in children]
    checks = _check_branches(tests, goals)
    places_all_values = checks[-1].operand == math.inf or checks[-1].mode == GTE
    if places_all_values and any(check.takes_gaps for check in checks):
        return CheckList(checks[:-1], checks[-1].goal)

    stand_ins = node.stand_ins
    gap_goals = [
        child.index
        for child, test in zip(children, tests, strict=True)
        if test and not test.gaps and child.gap_share == 1
    ]
    if (stand_ins or gap_goals) and not (places_all_values or node.takes_unseen):
        # A new category stays at the node. Only gaps go on.
        checks.append(Check(checks[0].feature, GTE, -math.inf, False, node.index))
    for stand_in in stand_ins:
        checks += _check_branches(stand_in, goals)
    return CheckList(checks, gap_goals[0] if gap_goals else node.index)


def _check_branches(tests: Sequence[Condition | None], goals: list[int]) -> list[Check]:
    """Gaps and listed categories come first, then numbers from low to high, then all the rest."""
    listed = []
    cuts = []
    rest = []
    for test, goal in zip(tests, goals, strict=True):
        if test is None:
            continue
        feature = test.column.name if test.column else test.terms
        if test.operator == "missing":  # no value is below minus infinity
            listed.append(Check(feature, LT, -math.inf, True, goal))
        elif test.column and test.operator == "in":
            codes = test.column.codes_of(test.categories)
            listed.append(Check(feature, MEMBER, codes, test.gaps, goal))
        elif test.operator in ("not in", "present"):
            rest.append(Check(feature, GTE, -math.inf, test.gaps, goal))
        else:
            cuts += [Check(feature, LEQ, end, test.gaps, goal) for end in _list_ends(test)]
    return [*listed, *sorted(cuts, key=lambda check: check.operand), *rest]


def _list_ends(test: Condition) -> list[float]:
    """The upper end of each interval that passes."""
    if test.operator == "outside":
        return [test.low or 0.0, math.inf]
    return [math.inf if test.high is None else test.high]
