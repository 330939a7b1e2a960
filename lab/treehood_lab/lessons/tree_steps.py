"""The tree engine's record as a worked solution: each node in turn, and then the pruning."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

import treehood
from treehood import Candidate, NodeDecision, PruningStep, TreeNode
from treehood.text import amount, listing, plural, tally
from treehood_lab.lessons.recording import GrowthRecord
from treehood_lab.outputs import document
from treehood_lab.outputs.document import TextBlock, figure
from treehood_lab.outputs.text import answer

_MOST_CONDITIONS = 4
_BASE_CASES = {
    "pure": "its targets agree",
    "alike": "no column tells its rows apart",
    "no candidate": "every split is too small or ruled out",
}


def entropy() -> Any:
    """The built-in, whatever has been loaded under its name."""
    return treehood.component("criterion", "treehood/mutual_information")


def impurity_of(node: TreeNode, criterion: Any) -> float:
    """The plugin's value for a node's counts, where the engine had no need to ask for it."""
    shares = np.array(list(node.counts.values())) / node.weight
    rng = np.random.default_rng(0)
    with suppress(Exception), np.errstate(all="ignore"):
        return float(criterion.apply(counts=shares, rng=rng))
    with criterion.guard(), np.errstate(all="ignore"):  # it counts on a batch, as with axis=1
        return float(np.ravel(criterion.apply(counts=shares[None], rng=rng))[0])


def place(node: TreeNode) -> str:
    """The way to a node, or its last few steps."""
    steps: list[str] = []
    while (parent := node.parent) is not None and len(steps) < _MOST_CONDITIONS:
        steps.insert(0, str(node.condition))
        node = parent
    return ", ".join(["..."] * (node.parent is not None) + steps) or "all rows"


def all_totals(totals: Mapping[Any, float]) -> str:
    """Every label with its weight, to check by hand. Among many, those of 0 are left out."""
    return tally(totals, most=len(totals), zeros=len(totals) <= 4)


class Growth:
    """The nodes of the tree as it was grown, each before its children."""

    def __init__(self, record: GrowthRecord, model: Any) -> None:
        self._decisions, self._tree = record.decisions, record.decisions[0].node.tree
        named = model.criterion
        self._criterion = (
            treehood.component("criterion", named) if isinstance(named, str) else named
        )
        self._is_entropy = self._criterion.function is entropy().function
        # A criterion that chooses among the gains is named for its choice, not for its impurity.
        own_name = "impurity" if self._criterion.choose else self._criterion.name
        self._impurity = "entropy" if self._is_entropy else own_name
        self._classes = None if self._tree.classes is None else self._tree.classes.tolist()
        self._sums_counts = not (self._criterion.statistics or self._criterion.needs_rows)

    def blocks(self) -> Iterator[TextBlock]:
        yield document.sentences(self._key())
        for node in self._tree.walk():
            decision = self._decisions[node.index]
            yield document.heading(f"Node {node.index}: {place(node)}")
            if decision.candidates:
                yield document.sentences(self._contents(decision))
                yield self._candidates(decision)
                yield document.sentences(*self._verdict(decision))
            else:
                yield document.sentences(self._contents(decision), *self._verdict(decision))

    def _key(self) -> str:
        spec = self._criterion.spec
        by = f" by the preference that {spec} gives it" if self._criterion.choose else ""
        if not self._criterion.is_impurity:
            return f"Splits are scored by {spec}, and * marks the best{by}."
        known_as = " (the conditional entropy)" if self._is_entropy else ""
        return (
            f"A split's gain is the node's {self._impurity} less the weighted mean of its "
            f"branches', shown as after{known_as}. * marks the best{by}."
        )

    def _contents(self, decision: NodeDecision) -> str:
        node, criterion = decision.node, self._criterion
        values = {}
        if self._classes is None:
            text = f"{node.contents}, answer {amount(node.prediction)}"
            values["mean squared error"] = node.mistakes / node.weight
        else:
            rows = plural(node.rows, "row") + ", with the weights" * self._tree.is_weighted
            text = f"{rows} [{all_totals(node.counts)}]"
            values["entropy"] = impurity_of(node, entropy())
        if decision.impurity is not None:
            values[self._impurity] = decision.impurity
        elif criterion.is_impurity and self._sums_counts:
            values[self._impurity] = impurity_of(node, criterion)
        return ", ".join([text, *(f"{name} {figure(v)}" for name, v in values.items())]) + "."

    def _candidates(self, decision: NodeDecision) -> TextBlock:
        rows = [row for one in decision.candidates for row in self._rows(one, one is decision.best)]
        names = list(dict.fromkeys(name for row in rows for name in row))
        texts = ("", "split", "counts", "weights", "sums")
        align = "".join("<" if name in texts else ">" for name in names)
        header = [self._impurity if name == "impurity" else name for name in names]
        return document.table(
            header, [[row.get(name, "") for name in names] for row in rows], align
        )

    def _rows(self, split: Candidate, is_best: bool) -> Iterator[dict[str, str]]:
        """A row for each branch. The first also has what holds for the whole split."""
        for at, condition in enumerate(split.conditions):
            row = {"": "*" * (is_best and not at), "split": str(condition)}
            if self._classes is not None and self._sums_counts:
                totals = dict(zip(self._classes, split.sums[at], strict=True))
                row["weights" if self._tree.is_weighted else "counts"] = all_totals(totals)
            else:
                row["weight"] = amount(split.weights[at])
                if self._criterion.statistics:
                    row["sums"] = ", ".join(map(amount, split.sums[at]))
            if split.impurities is not None:
                row["impurity"] = figure(split.impurities[at])
            if not at:
                row |= {} if split.after is None else {"after": figure(split.after)}
                row["score" if split.after is None else "gain"] = figure(split.score)
                if split.preference is not None:
                    is_out = split.preference == -np.inf
                    row["preference"] = "ruled out" if is_out else figure(split.preference)
            yield row

    def _verdict(self, decision: NodeDecision) -> Iterator[str]:
        node, best, cause = decision.node, decision.best, decision.stopped_by
        if best is not None and decision.column_tie_rule:
            chooser = tie_breaker(decision.column_tie_rule)
            tied = listing(decision.tied_columns, 20, quoted=False)
            yield f"Tie among {tied}: {chooser} picks {best.column}."
        if cause is None:
            assert best is not None
            nodes = listing((child.index for child in node.children), quoted=False)
            yield f"Split on {best.column}, into nodes {nodes}."
            return
        if decision.label_tie_rule:
            yield f"The labels tie: {tie_breaker(decision.label_tie_rule)} picks {node.prediction}."
        is_label = self._classes is not None
        refusal = "ends growth here" if best is None else f"refuses the split on {best.column}"
        why = _BASE_CASES.get(cause, f"the stopping rule {cause} {refusal}")
        why = why.replace("targets", "labels") if is_label and cause == "pure" else why
        yield f"Leaf {answer(node.prediction, is_label)}: {why}."


def tie_breaker(name: str) -> str:
    return name if name == "their order" else f"the tie-breaker {name}"


def pruning(steps: Sequence[PruningStep], task: str) -> Iterator[TextBlock]:
    """A table for each pruner, with the tree's size and errors after each of its edits."""
    starts = [at for at, step in enumerate(steps) if step.action == "start"]
    error = "error" if task == "classification" else "MSE"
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
