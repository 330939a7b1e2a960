"""Asking the constraints which columns and candidates a level may use, and what bounds follow."""

import numpy as np

from treehood.arrays import Bools, Floats, Ints, list_distinct, offsets
from treehood.components.caller import Caller
from treehood.components.constraint import Constraint, Proposal
from treehood.errors import PluginError, SettingError
from treehood.forms import MISSING, SplitForms
from treehood.trees.level import Level
from treehood.trees.rows import Rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample


def check_constraints(sample: Sample, rules: Rules) -> None:
    """Refuse what a constraint cannot judge, or what could take an answer outside its bounds."""
    for constraint in rules.constraints:
        if rules.numeric_split.columns == "several" and not constraint.oblique:
            raise SettingError(
                f"{constraint.title} cannot go with the split shape {rules.numeric_split.name!r}, "
                "which weighs several columns at once. Choose another numeric_split."
            )
    if rules.bounded_by is None:
        return
    obstacles = {
        f"a target of {sample.n_classes} classes. It needs two, or a number": sample.n_classes
        not in (0, 2),
        "linear leaves, which it cannot clip. Choose another leaf": sample.fill is not None,
        "a leaf that answers from the row. Choose another leaf": sample.row_leaf is not None,
        f"the stand-ins of {rules.gaps.name!r}. Choose another gap rule": rules.gaps.stand_ins,
    }
    for obstacle, is_there in obstacles.items():
        if is_there:
            raise SettingError(f"{rules.bounded_by.title} cannot go with {obstacle}.")


def allow_columns(rules: Rules, rows: Rows, level: Level, allowed: Bools) -> Bools:
    """`[node, column]`: those of the `allowed` that no constraint rules out."""
    sample = rows.sample
    n_columns = allowed.shape[1]
    for constraint in rules.constraints:
        if "split" in constraint.inputs:
            continue
        caller = Caller(constraint, key=n_columns, **rules.offer(constraint, sample))
        if not {"X", "y", "weights"} & set(constraint.inputs):
            allowed &= caller(allowed.shape, node=level.show(), **_so_far(constraint, allowed)) != 0
            continue
        for nodes, row, weights in rows.pad():
            inputs = {"y": sample.y[row], "weights": weights} | _so_far(constraint, allowed[nodes])
            inputs |= {"X": sample.X[row]} if "X" in constraint.inputs else {}
            allowed[nodes] &= (
                caller((len(nodes), n_columns), node=level.show()[nodes], **inputs) != 0
            )
    return allowed


def _so_far(constraint: Constraint, allowed: Bools) -> dict[str, Bools]:
    return {"allowed": allowed.copy()} if "allowed" in constraint.inputs else {}


def allow_candidates(
    rules: Rules, sample: Sample, level: Level, nodes: Ints, proposal: Proposal
) -> Bools:
    """For candidates at those nodes, whether every constraint accepts them."""
    allowed = np.ones(len(nodes), bool)
    for constraint in rules.candidate_constraints:
        caller = Caller(constraint, **rules.offer(constraint, sample))
        allowed &= caller(allowed.shape, node=level.show()[nodes], split=proposal) != 0
    return allowed


def inherit_bounds(
    rules: Rules, sample: Sample, level: Level, splits: SplitForms, children: Level
) -> tuple[Floats, Floats]:
    """The lowest and highest answer of each child: its parent's, narrowed by the constraints."""
    assert level.low is not None
    assert level.high is not None
    parent = np.arange(len(level)).repeat(splits.n_branches)
    first = offsets(splits.n_branches)
    floor = level.low[parent]
    ceiling = level.high[parent]
    values = children.counts / children.weight[:, None] if sample.n_classes else children.mean
    for size in list_distinct(splits.n_branches[parent]):
        alike = (splits.n_branches == size).nonzero()[0]
        at = first[alike, None] + np.arange(size)
        proposal = Proposal(
            column=splits.sole_column[alike],
            is_ordered=splits.is_ordered[alike],
            parts_gaps=splits.shape[alike] == MISSING,
            rows=children.rows[at],
            weights=children.weight[at],
            values=values[at],
        )
        for constraint in rules.constraints:
            if constraint.bounds is None:
                continue
            given = constraint.run(
                constraint.bounds, level.show()[alike], proposal, columns=sample.schema.columns
            )
            with constraint.guard():
                low, high = (np.full(at.shape, bound, np.float64) for bound in given)
            if not ((low <= high) & (low < np.inf) & (high > -np.inf)).all():
                raise PluginError(
                    f"{constraint.title} gave bounds that allow no answer: NaN, or low > high."
                )
            floor[at], ceiling[at] = (bound.clip(floor[at], ceiling[at]) for bound in (low, high))
    return floor, ceiling
