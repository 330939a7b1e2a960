"""How a table was read and what was learned from it, in words."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

import treehood
from treehood.text import amount, listing, plural
from treehood_lab.inputs import learners
from treehood_lab.inputs.examples import Examples, list_by_target
from treehood_lab.inputs.facts import facts_of
from treehood_lab.inputs.targets import list_reasons
from treehood_lab.modelling.measuring import measure
from treehood_lab.modelling.setup import Setup
from treehood_lab.outputs.text import setting, table

Facts = list[tuple[str, str]]

_KINDS = {"number": "Numbers", "date": "Dates", "ordered": "Ordered", "category": "Categories"}
_MOST_COLUMNS = 30
_MOST_IMPORTANCES = 10


def target_facts(data: Examples, reading: Mapping[str, Any]) -> Facts:
    """The source, the target and the task, with the flag for each that was not given."""
    size = f"{data.name}, {plural(len(data), 'row')}"
    facts = [("Table", size), *(("Note", note) for note in data.X.notes)]
    if data.target is None:
        return [*facts, ("Task", "density: every column is modelled, and there is no target")]
    choice = data.default_target
    if data.several:
        facts.append(("Targets", listing(data.several, _MOST_COLUMNS, quoted=False)))
    elif choice is None:
        facts.append(("Target", data.target))
    else:
        facts.append(("Target", f"{data.target} ({choice.reason}; --target sets it)"))
        if choice.passed_over:
            facts.append(("Passed over", f"{list_reasons(choice.passed_over)}; not learned from"))
    inferred = "" if reading.get("task") else " (inferred; --task sets it)"
    facts.append(("Task", data.task + inferred))
    for rows in list_by_target(data)[:_MOST_COLUMNS]:
        name = f"{rows.target}: " if data.several else ""
        facts += [(title, name + values) for title, values in _describe_values(rows)]
    if data.weight_column:
        facts.append(("Weights", data.weight_column))
    elif data.weights is not None:
        facts.append(("Weights", data.X.weight_column or "those that the file gives"))
    if data.group_column:
        facts.append(("Group", f"{data.group_column} (held out whole, and not learned from)"))
    if data.time_column:
        facts.append(("Time", f"{data.time_column} (earlier rows predict later ones)"))
    return facts


def _describe_values(data: Examples) -> Facts:
    if data.task == "classification":
        totals = attrs.evolve(data, weights=None).class_totals()  # rows, never weights
        return [("Classes", list_classes(totals))]
    if data.y.dtype.kind in "iuf":
        return [("Range", f"{amount(data.y.min())} to {amount(data.y.max())}")]
    return []


def list_classes(totals: Mapping[Any, float]) -> str:
    return listing((f"{label} ({amount(total)})" for label, total in totals.items()), quoted=False)


def reading_facts(setup: Setup, sizes: bool = True) -> Facts:
    """`target_facts`, and then the columns by kind, with their numbers of categories if `sizes`."""
    facts = target_facts(setup.data, setup.reading)
    schema, matrix = setup.data.X.encode()
    for kind, title in _KINDS.items():
        names = [
            f"{column.name} ({len(column.categories):,})"
            if sizes and column.categories
            else column.name
            for column in schema.columns
            if column.kind == kind
        ]
        if names:
            facts.append((title, listing(names, _MOST_COLUMNS, quoted=False)))
    gaps = zip(schema.names, np.isnan(matrix).sum(axis=0).tolist(), strict=True)
    gappy = [f"{name} ({count:,})" for name, count in gaps if count]
    if gappy:
        facts.append(("Gaps", listing(gappy, _MOST_COLUMNS, quoted=False)))
    if setup.validation is not None:
        facts += other_rows("Validation", setup.validation)
    return facts


def other_rows(title: str, rows: Examples) -> Facts:
    """A second table's size, and how it was read."""
    size = f"{rows.name}, {plural(len(rows), 'row')}"
    return [(title, size), *(("Note", note) for note in rows.X.notes)]


def model_text(model: Any, max_lines: int | None) -> str:
    """The model as it prints itself, but a long tree is cut short."""
    known = facts_of(facts_of(model).answerer)
    if known.answers_by != "tree" or not known.trees:
        return str(known.answerer)
    [tree] = known.trees
    text = tree.text(max_lines=max_lines)
    if max_lines and len(tree) > max_lines:
        text += "\n--max-lines 0 prints it all."
    return text


def model_facts(setup: Setup, model: Any) -> Facts:
    """The learner and its size, and whatever it decided for itself."""
    known = facts_of(model)
    answerer = known.answerer
    facts = [("Learner", _learner(setup, model)), *identifier_facts(model)]
    if answerer is not model:
        facts.append(("Chose", _assignments(known.chosen.items())))
    if known.size is not None:
        facts.append(("Size", known.size))
    facts += [(str(title), setting(value)) for title, value in known.summary.items()]
    if isinstance(answerer, treehood.TreeClassifier | treehood.TreeRegressor):
        facts += _pruning_facts(setup, answerer)
    return facts


def identifier_facts(model: Any) -> Facts:
    """The columns that the model left out, if any."""
    identifiers = facts_of(model).identifiers
    if not identifiers:
        return []
    names = listing(identifiers, _MOST_COLUMNS, quoted=False)
    return [("Left out", f"{names} (as identifiers; --identifiers keep learns from them)")]


def describe_saved(model: Any, path: object) -> str:
    """Where a model was saved, and whether the file gives the training rows away."""
    if facts_of(model).is_knn or hasattr(facts_of(model).answerer, "training_rows"):
        return f"{path} (it holds the training rows, so share it only as you would the table)"
    return str(path)


def _pruning_facts(setup: Setup, model: Any) -> Facts:
    facts = []
    grown_on = model.tree_.node(0).rows
    data = setup.data
    present = len(data) if data.weights is None else np.count_nonzero(data.weights)
    if grown_on < present and (model.stopping or model.pruning) and setup.validation is None:
        held = f"{present - grown_on:,} were held out to stop or prune it"
        facts.append(("Grown on", f"{grown_on:,} rows; {held} (--validation gives others)"))
    for pruner, notes in model.pruning_.items():
        chose = _assignments((key, value) for key, value in notes.items() if np.isscalar(value))
        if chose:
            facts.append(("Pruning", f"{pruner}: {chose}"))
    return facts


def beside_greedy(setup: Setup, model: Any) -> str:
    """An optimal tree's size and error, and those of the greedy tree under the same limits."""
    shared = learners.settings_of(treehood.TreeClassifier())
    settings = {k: v for k, v in learners.settings_of(model).items() if k in shared}
    with treehood.inner_fits():
        greedy = setup.fit(setup.data, treehood.TreeClassifier(**settings))
    name = "optimal" if facts_of(model).is_optimal else "best in the time"
    rows = []
    for title, one in (name, model), (f"greedy ({greedy.criterion})", greedy):
        score = measure(one, setup.data)
        tree = facts_of(one).trees[0]
        rows.append([title, f"{tree.is_leaf.sum():,}", tree.depth[-1], score.figure, score.basis])
    return table(["Tree", "Leaves", "Depth", "Training error", ""], rows, "<>>><")


def importances(names: Sequence[str], shares: treehood.Array) -> str:
    """The columns with the largest shares of the gain."""
    order = np.argsort(-shares, kind="stable")
    rows = [[names[at], f"{shares[at]:.1%}"] for at in order[:_MOST_IMPORTANCES]]
    rest = order[_MOST_IMPORTANCES:]
    if len(rest):
        rows.append([f"({len(rest):,} more)", f"{shares[rest].sum():.1%}"])
    return table(["Column", "Importance"], rows)


def _learner(setup: Setup, model: Any) -> str:
    """Its name, and the settings that differ from its estimator's defaults."""
    name = setup.learner if isinstance(setup.learner, str) else type(model).__name__
    defaults = learners.defaults_of(model)
    changed = [
        (key, value)
        for key, value in learners.settings_of(model).items()
        if key != "n_jobs" and (key == "criterion" or repr(value) != repr(defaults.get(key)))
    ]
    return f"{name}: {_assignments(changed)}" if changed else name


def _assignments(pairs: Iterable[tuple[str, Any]]) -> str:
    return ", ".join(f"{key}={setting(value)}" for key, value in pairs)
