"""Asking the gap rule where the rows go that a level's splits cannot place."""

from typing import Any

import attrs
import numpy as np

from treehood import forms
from treehood.arrays import Array, Bools, Floats, Ints, list_distinct, offsets, read_only
from treehood.components.caller import Caller
from treehood.components.gap_rule import GapRule, StandIn
from treehood.components.stopping import Split
from treehood.errors import PluginError
from treehood.forms import STOP, GapRoutes, SplitForms
from treehood.text import one_line
from treehood.trees.routing import Router
from treehood.trees.rows import Rows, start_rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.tree import Tree


def guess_gaps(
    rules: Rules, sample: Sample, splits: SplitForms, rows: Array, weights: Floats
) -> None:
    """Give each split that met no gap in training the route that the rule guesses for one.

    `rows` and `weights` are those of every branch, end to end. One call serves a whole tree.
    """
    rule = rules.gaps
    if not rule.inputs and rule.run(rule.function) == 0:
        return  # it sends no row on
    is_open = (splits.n_branches > 0) & ((splits.gap == STOP) | splits.is_gap_guessed)
    splits.is_gap_guessed = is_open
    n_stand_ins = np.zeros(len(splits), np.int64)
    takes_unseen = bool(rule.declared("unseen"))
    routes = GapRoutes(np.zeros(len(rows)), n_stand_ins, SplitForms.blank(0), takes_unseen)
    _share_out(rules, sample, splits, routes, is_open, rows, weights)


def route_gaps(rules: Rules, rows: Rows, splits: SplitForms) -> SplitForms:
    """The splits, with the shares and stand-ins that the rule gives them on those rows."""
    if not splits.n_branches.any():
        return splits
    rule = rules.gaps
    n = len(splits)
    first = offsets(splits.n_branches)
    bare = attrs.evolve(splits, gap=np.full(n, STOP), gaps=None)
    child = rows.route(bare, rows.row, rows.node)
    is_settled = splits.n_branches == 0
    owner = np.arange(n).repeat(splits.n_branches)
    shares = np.zeros(first[-1]) if splits.gaps is None else splits.gaps.shares.copy()
    met_gaps = np.bincount(rows.node, child == STOP, n) > 0
    if rule.declared("searched"):  # gaps that were there in training keep the side that they won
        is_settled |= met_gaps & (splits.gap != STOP)
    elif splits.gaps is not None:  # a raised split keeps a fixed side, or a branch might empty
        is_settled |= np.bincount(owner, shares % 1, n) == 0
    bare.gap = np.where(is_settled, splits.gap, STOP)
    bare.is_gap_guessed = ~met_gaps & (splits.n_branches > 0)

    weights = np.ones(len(child)) if rows.weights is None else rows.weights
    if splits.gaps is None:
        is_asked = ~is_settled & met_gaps if rules.defers_stand_ins else ~is_settled
        found = _ask_stand_ins(rule, rules, rows, bare, child, weights, is_asked)
    else:  # a raised split keeps its stand-ins, so that the rows below it stay where they are
        found = splits.gaps.n_stand_ins, splits.gaps.stand_ins
    routes = GapRoutes(shares, *found, bool(rule.declared("unseen")))
    if len(routes.stand_ins):
        waiting = (child == STOP).nonzero()[0]
        router = Router(attrs.evolve(bare, gaps=routes), first)
        placed, child_of, _ = router.follow_gaps(
            rows.sample.X, rows.row[waiting], rows.node[waiting]
        )
        child[waiting[placed]] = child_of

    is_placed = child != STOP
    sizes = None if rows.shares is None else rows.shares[is_placed]
    branch_rows = np.bincount(child[is_placed], sizes, first[-1])
    branch_weights: Array = np.bincount(child[is_placed], weights[is_placed], first[-1])
    _share_out(rules, rows.sample, bare, routes, ~is_settled, branch_rows, branch_weights)
    return bare


def add_stand_ins(rules: Rules, sample: Sample, tree: Tree) -> SplitForms:
    """A pruned tree's splits, with the stand-ins that were put off while it grew."""
    rows = start_rows(sample)
    bare = attrs.evolve(tree.splits, gaps=None)
    parts = []
    for depth in range(tree.depth[-1]):
        nodes = (tree.depth == depth).nonzero()[0]
        is_inner = ~tree.is_leaf[nodes]
        rows = rows.keep(is_inner.nonzero()[0])
        parts.append(route_gaps(rules, rows, bare.take(nodes[is_inner])))
        rows = rows.partition(parts[-1])
    return SplitForms.placed(parts, (~tree.is_leaf).nonzero()[0], len(tree))


def _share_out(
    rules: Rules,
    sample: Sample,
    splits: SplitForms,
    routes: GapRoutes,
    is_open: Bools,
    rows: Array,
    weights: Floats,
) -> None:
    """Ask the rule for the shares of the splits that are open, and store them in the splits."""
    rule = rules.gaps
    first = offsets(splits.n_branches)
    columns = splits.sole_column
    for size in list_distinct(splits.n_branches[is_open]):
        alike = (is_open & (splits.n_branches == size)).nonzero()[0]
        # With the splits innermost in memory, a sum or maximum over the branches is fast.
        at = first[alike] + np.arange(size)[:, None]
        split = Split(
            "to a gap rule", column=columns[alike], rows=rows[at].T, weights=weights[at].T
        )
        routes.shares[at] = _ask_shares(rule, rules.offer(rule, sample), split).T
    splits.gap[is_open] = STOP

    # A whole share with no stand-in before it is simply the branch that gaps take.
    if not routes.takes_unseen:
        owner = np.arange(len(splits)).repeat(splits.n_branches)
        whole = ((routes.shares == 1) & (routes.n_stand_ins == 0)[owner]).nonzero()[0]
        splits.gap[owner[whole]] = whole - first[owner[whole]]
        routes.shares[whole] = 0
    splits.gaps = routes if routes.shares.any() or len(routes.stand_ins) else None


def _ask_shares(rule: GapRule, inputs: dict[str, Any], split: Split) -> Floats:
    if "split" in rule.inputs:
        shares = Caller(rule, **inputs)(split.weights.shape, split=split)
    else:
        with rule.guard():
            shares = np.full(split.weights.shape, rule.run(rule.function, **inputs), np.float64)
    shares = np.asfortranarray(shares)  # so that a sum over the branches is fast
    if not (shares.min() >= 0 and shares.max() < np.inf):
        wrong = np.flatnonzero((~np.isfinite(shares) | (shares < 0)).any(axis=1))
        raise PluginError(
            f"{rule.title} gave the shares {one_line(shares[wrong[0]])}; expected finite numbers "
            "of 0 or more."
        )
    total = shares.sum(axis=1, keepdims=True)
    normalised: Floats = shares / np.where(total > 0, total, 1)
    return normalised


def _ask_stand_ins(
    rule: GapRule,
    rules: Rules,
    rows: Rows,
    splits: SplitForms,
    child: Ints,
    weights: Floats,
    is_asked: Bools,
) -> tuple[Ints, SplitForms]:
    """How many stand-ins each split has, and all of them end to end, in the form of splits."""
    sample = rows.sample
    first = offsets(splits.n_branches)
    counts = np.zeros(len(splits), np.int64)
    found = []
    for node in is_asked.nonzero()[0] if rule.stand_ins else ():
        assert rule.stand_ins is not None
        items = slice(*rows.bounds[node : node + 2])
        X = sample.X.take(rows.row[items], axis=0)
        X[:, list(sample.side)] = np.nan  # new rows need not have these
        y = sample.look_up_targets(rows.row[items])
        given = rule.run(
            rule.stand_ins,
            np.where(child[items] == STOP, STOP, child[items] - first[node]),
            X=X,
            y=y if y.ndim == 1 else np.nan_to_num(y[:, 0]),  # the first of several targets
            weights=read_only(weights[items]),
            column=int(splits.sole_column[node]),
            columns=sample.schema.columns,
            rng=rules.rng() if rule.asks(rule.stand_ins, "rng") else None,
        )
        with rule.guard():
            stored = [_store(one, splits.n_branches[node], rows) for one in given]
        found += stored
        counts[node] = len(stored)
    return counts, SplitForms.joined(found or [SplitForms.blank(0)])


def _store(stand_in: StandIn, n_branches: int, rows: Rows) -> SplitForms:
    split = SplitForms.blank(1, n_branches)
    branches = stand_in.branches
    column = rows.sample.schema.columns[stand_in.column]
    if column.is_category:
        codes = sorted(branches)
        split.shape[0] = forms.SUBSET
        split.keys = np.array(codes, np.int64)
        split.values = taken = np.array([branches[code] for code in codes], np.float64)
        fits = 0 <= codes[0] <= codes[-1] < len(column.categories)
    else:
        split.shape[0] = forms.INTERVALS
        split.values = np.array([stand_in.threshold, 0], np.float64)
        split.keys = taken = np.array(branches, np.int64)
        fits = len(taken) == 2 and taken[0] != taken[1] and np.isfinite(split.values[0])
    is_usable = stand_in.column >= 0 and stand_in.column not in rows.sample.side
    if not (fits and is_usable and np.isin(taken, np.arange(n_branches)).all()):
        raise ValueError(f"{stand_in} does not send {column.name!r} down {n_branches} branches")
    split.column[0] = stand_in.column
    split.bounds[1] = len(split.keys)
    return split
