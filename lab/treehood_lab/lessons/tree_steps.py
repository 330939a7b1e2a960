"""The tree engine's record as a worked solution: each node in turn, and then the pruning."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from treehood import Candidate, NodeDecision, PruningStep, TreeNode
from treehood.text import amount, listing, plural, tally
from treehood.trees.column_cuts import ColumnCuts
from treehood_lab.lessons import answer_steps
from treehood_lab.lessons.arithmetic import Arithmetic, entropy_of, find_means, impurity_of
from treehood_lab.lessons.node_rows import RowFinder, RowsAtNode, plugins_of
from treehood_lab.lessons.recording import GrowthRecord
from treehood_lab.outputs import document
from treehood_lab.outputs.document import TextBlock, figure

_MOST_CONDITIONS = 4
_MOST_TIED_CUTS = 6
_BASE_CASES = {
    "pure": "its targets agree",
    "alike": "no column tells its rows apart",
    "no candidate": "every split is too small or ruled out",
}
_TEXT_HEADINGS = ("", "split", "cut", "counts", "weights", "sums", "note")


def place(node: TreeNode) -> str:
    """The way to a node, or its last few steps."""
    steps: list[str] = []
    while (parent := node.parent) is not None and len(steps) < _MOST_CONDITIONS:
        steps.insert(0, str(node.condition))
        node = parent
    return ", ".join((["..."] if node.parent is not None else []) + steps) or "all rows"


def all_totals(totals: Mapping[Any, float]) -> str:
    """Every label with its weight, to check by hand. Among many, those of 0 are left out."""
    return tally(totals, most=len(totals), zeros=len(totals) <= 4)


def name_mistakes(model: Any) -> str:
    """What a fitted tree's `mistakes` are a sum of."""
    [judge] = plugins_of(model, "leaf", "leaf") or plugins_of(model, "criterion", "criterion")
    if judge.loss is not None:
        return "loss"
    if model.task == "regression":
        return "MSE"
    return "error" if model.tree_.costs is None else "cost"


class _Rules:
    """The plugins that a tree was grown with."""

    def __init__(self, model: Any) -> None:
        [self.criterion] = plugins_of(model, "criterion", "criterion")
        [self.gaps] = plugins_of(model, "gaps", "gap_rule")
        self.constraints = plugins_of(model, "constraints", "constraint")
        self.on_candidates = [one for one in self.constraints if "split" in one.inputs]
        self._bins = model.bins

    def find_obstacle(self, cuts: ColumnCuts | None) -> str:
        """Why a column's cuts cannot be shown, if they cannot."""
        plugins = [self.criterion, *self.on_candidates]
        if cuts is not None and cuts.shape is not None:
            plugins.append(cuts.shape)
        for plugin in plugins:
            if "rng" in plugin.inputs:
                return f"the {plugin.noun} {plugin.name} draws at random"
        if cuts is not None:
            return ""
        if self._bins is not None:
            return f"bins={self._bins} lets the engine try only some"
        return "there are too many to keep"


class Growth:
    """The nodes of the tree as it was grown, each before its children."""

    def __init__(self, record: GrowthRecord, model: Any, all_cuts: bool = False) -> None:
        self._decisions = record.decisions
        root = record.decisions[0]
        self._tree = root.node.tree
        self._model = model
        self._all_cuts = all_cuts
        self._cuts = record.cuts
        self._rules = _Rules(model)
        self._finder = RowFinder(root)
        self._criterion = self._rules.criterion
        self._arithmetic = Arithmetic(self._criterion)
        self._classes = None if self._tree.classes is None else self._tree.classes.tolist()
        self._sums_counts = not (self._criterion.statistics or self._criterion.needs_rows)
        self._has_gaps = bool(np.isnan(root.training[0]).any())
        self._answers = answer_steps.NodeAnswers(model, self._rules.constraints)

    def blocks(self) -> Iterator[TextBlock]:
        yield document.sentences(self._arithmetic.explain(), *self._explain_settings())
        for node in self._tree.walk():
            decision = self._decisions[node.index]
            rows = self._finder.find(node)
            yield document.heading(f"Node {node.index}: {place(node)}")
            said = [self._describe_contents(decision), *self._list_left_out(decision, rows)]
            if not decision.candidates:
                yield document.sentences(*said, *self._give_verdict(decision, rows))
                continue
            yield document.sentences(*said)
            tables, remarks = self._show_cuts(decision, rows)
            yield from tables
            yield self._tabulate_candidates(decision, rows)
            sums = list(self._arithmetic.write_sums(decision, rows))
            if sums:
                yield document.items(*sums)
            yield document.sentences(*remarks, *self._give_verdict(decision, rows))

    def _explain_settings(self) -> Iterator[str]:
        rules = self._rules
        if self._has_gaps and not rules.gaps.declared("searched"):
            is_total = self._criterion.declared("is_total")
            times = "" if is_total else ", times their share of the node"
            yield (
                f"Under the gap rule {rules.gaps.spec}, a column is scored on the rows that have "
                f"a value there{times}."
            )
        if (self._tree.rows % 1).any():
            yield "A row that is divided among branches counts by its share."
        for constraint in rules.on_candidates:
            yield f"Only the cuts that the constraint {constraint.spec} allows are candidates."
        yield from self._answers.explain()

    def _describe_contents(self, decision: NodeDecision) -> str:
        node = decision.node
        criterion = self._criterion
        values = {}
        if self._classes is None:
            text = f"{node.contents}, answer {node.answer}"
            is_squared = name_mistakes(self._model) == "MSE"
            values["mean squared error" if is_squared else "loss"] = node.mistakes / node.weight
        else:
            size = plural(float(amount(node.rows)), "row")
            if self._tree.is_weighted:
                size += ", with the weights"
            text = f"{size} [{all_totals(node.counts)}]"
            values["entropy"] = entropy_of(list(node.counts.values()))
        if decision.impurity is not None:
            values[self._arithmetic.impurity] = decision.impurity
        elif criterion.is_impurity and self._sums_counts and "node" not in criterion.inputs:
            values[self._arithmetic.impurity] = impurity_of(node, criterion)
        return ", ".join([text, *(f"{name} {figure(v)}" for name, v in values.items())]) + "."

    def _list_left_out(self, decision: NodeDecision, rows: RowsAtNode) -> Iterator[str]:
        """The columns that vary at a node, and yet have no candidate."""
        if decision.shown is None:
            return
        X = (
            rows.X
            if not self._rules.gaps.declared("searched")
            else np.nan_to_num(rows.X, nan=np.inf)
        )
        varies = np.fmin.reduce(X) < np.fmax.reduce(X)
        varies[decision.training[3]] = False
        names = [name for name, one in zip(self._tree.schema.names, varies, strict=True) if one]
        barred = [name for name in names if name in decision.ruled_out]
        if barred:
            by = [one.spec for one in self._rules.constraints if "split" not in one.inputs]
            yield f"The constraint {' or '.join(by)} rules out {listing(barred, 20, quoted=False)}."
        offered = {*barred, *(split.column for split in decision.candidates)}
        without = [name for name in names if name not in offered]
        if decision.candidates and without:
            yield f"Every split on {listing(without, 20, quoted=False)} is too small or ruled out."

    def _show_cuts(
        self, decision: NodeDecision, rows: RowsAtNode
    ) -> tuple[list[TextBlock], list[str]]:
        """A table of each column's cuts, if those are wanted, and a remark on each tie."""
        tables = list[TextBlock]()
        remarks = []
        unlisted = dict[str, list[str]]()
        for best in decision.candidates:
            column = best.conditions[0].column
            is_alone = best.n_candidates <= 1 and not self._all_cuts
            if column is None or is_alone:
                continue
            cuts = self._cuts.get((decision.node.index, best.column))
            obstacle = self._rules.find_obstacle(cuts)
            if obstacle or cuts is None:
                unlisted.setdefault(obstacle, []).append(best.column)
                continue
            if self._all_cuts and len(cuts) > 1:
                tables += self._tabulate_cuts(cuts, best, decision, rows)
            if cuts.n_tied:
                remarks.append(_write_tie(best, cuts))
        for cause, names in unlisted.items():
            columns = listing(names, quoted=False)
            remarks.append(f"The other cuts of {columns}, and any ties, are not shown: {cause}.")
        return tables, remarks

    def _tabulate_cuts(
        self, cuts: ColumnCuts, best: Candidate, decision: NodeDecision, rows: RowsAtNode
    ) -> Iterator[TextBlock]:
        which = f"What the shape {cuts.shape.spec} tries for" if cuts.shape else "Every cut of"
        yield document.sentences(f"{which} {best.column}:")
        lines = []
        for split, verdict in cuts.list_cuts():
            branches = list(self._describe_branches(split, decision, rows))
            line = {name: " | ".join(one[name] for one in branches) for name in branches[0]}
            del line["split"]
            is_scored = verdict not in ("too small", "ruled out")
            figures = self._arithmetic.list_figures(split) if is_scored else {}
            lines.append({"cut": _name_cut(split)} | line | figures | {"note": verdict})
        yield _tabulate(lines)

    def _tabulate_candidates(self, decision: NodeDecision, rows: RowsAtNode) -> TextBlock:
        """A row for each branch. A split's first also has what holds for all of it."""
        lines = []
        for split in decision.candidates:
            first, *rest = self._describe_branches(split, decision, rows)
            mark = {"": ("*" if split is decision.best else "")}
            lines += [mark | first | self._arithmetic.list_figures(split), *rest]
        return _tabulate(lines)

    def _describe_branches(
        self, split: Candidate, decision: NodeDecision, rows: RowsAtNode
    ) -> Iterator[dict[str, str]]:
        impurities = self._arithmetic.list_impurities(split)
        is_variance = self._arithmetic.formula == "variance"
        means = find_means(split, rows, decision)[0] if is_variance else None
        for at, condition in enumerate(split.conditions):
            line = {"split": str(condition)}
            if self._classes is not None and self._sums_counts:
                totals = dict(zip(self._classes, split.sums[at], strict=True))
                line["weights" if self._tree.is_weighted else "counts"] = all_totals(totals)
            else:
                line["weight"] = amount(split.weights[at])
                if means is not None:
                    line["mean"] = amount(means[at])
                elif self._criterion.statistics:
                    line["sums"] = ", ".join(map(amount, split.sums[at]))
            if impurities is not None:
                line[self._arithmetic.impurity] = figure(impurities[at])
            yield line

    def _give_verdict(self, decision: NodeDecision, rows: RowsAtNode) -> Iterator[str]:
        node = decision.node
        best = decision.best
        cause = decision.stopped_by
        if best is not None and decision.column_tie_rule:
            chooser = tie_breaker(decision.column_tie_rule)
            tied = listing(decision.tied_columns, 20, quoted=False)
            yield f"Tie among {tied}: {chooser} picks {best.column}."
        if cause is None:
            assert best is not None
            nodes = listing((child.index for child in node.children), quoted=False)
            yield f"Split on {best.column}, into nodes {nodes}."
            yield from answer_steps.explain_gap_routes(node, best)
            return
        yield from self._answers.derive(node, rows)
        if decision.label_tie_rule and self._tree.row_leaf is None:
            yield f"The labels tie: {tie_breaker(decision.label_tie_rule)} picks {node.prediction}."
        refusal = "ends growth here" if best is None else f"refuses the split on {best.column}"
        why = _BASE_CASES.get(cause, f"the stopping rule {cause} {refusal}")
        is_label = self._classes is not None
        why = why.replace("targets", "labels") if is_label and cause == "pure" else why
        yield f"Leaf {node.answer}: {why}."


def _tabulate(lines: list[dict[str, str]]) -> TextBlock:
    names = list(max(lines, key=len) | {name: "" for line in lines for name in line})
    align = "".join("<" if name in _TEXT_HEADINGS else ">" for name in names)
    return document.table(names, [[line.get(name, "") for name in names] for line in lines], align)


def _name_cut(split: Candidate) -> str:
    """Its conditions but the last, which follows from them."""
    return " | ".join(map(str, split.conditions[:-1]))


def _write_tie(best: Candidate, cuts: ColumnCuts) -> str:
    others = cuts.list_tied(_MOST_TIED_CUTS)
    more = f" and {cuts.n_tied - len(others):,} more" if cuts.n_tied > len(others) else ""
    tie = f"Tie among the cuts {'; '.join(map(_name_cut, [best, *others]))}{more}"
    if cuts.shape is not None:
        return f"{tie}: the shape {cuts.shape.name} picks {_name_cut(best)}."
    by_gaps = any(one.conditions[0].high == best.conditions[0].high for one in others)
    which = "the lowest, with the gaps on its left," if by_gaps else "the lowest"
    return f"{tie}: {which} stands for {best.column}."


def tie_breaker(name: str) -> str:
    return name if name == "their order" else f"the tie-breaker {name}"


def pruning(steps: Sequence[PruningStep], model: Any) -> Iterator[TextBlock]:
    """A table for each pruner, with the tree's size and errors after each of its edits."""
    starts = [at for at, step in enumerate(steps) if step.action == "start"]
    error = name_mistakes(model)
    for start, end in zip(starts, [*starts[1:], len(steps)], strict=False):
        validates = steps[start].validation_error is not None
        header = ["step", "leaves", f"training {error}", f"validation {error}"]
        rows = [
            [_edit(s), f"{s.n_leaves:,}", figure(s.training_error), figure(s.validation_error)]
            for s in steps[start:end]
        ]
        yield document.heading(f"Pruning by {steps[start].pruner}")
        yield document.table(header[: 3 + validates], [row[: 3 + validates] for row in rows])
        if end == start + 1:
            yield document.sentences("It leaves the tree as it is.")


def _edit(step: PruningStep) -> str:
    if step.node is None:
        return "before" if step.action == "start" else "give the nodes new values"
    verb = "make a leaf of" if step.action == "collapse" else "raise a subtree to"
    return f"{verb} {place(step.node) if step.node.index else 'the root'}"
