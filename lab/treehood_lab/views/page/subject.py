"""What a page is about: a fitted model, with the rows that it learned and those held out."""

from pathlib import PurePath
from typing import Any

import attrs

import treehood
from treehood.text import listing, plural
from treehood_lab.inputs import learners
from treehood_lab.inputs.examples import Examples, check_labels, is_path, name_of, read, weights_in
from treehood_lab.inputs.facts import facts_of
from treehood_lab.modelling.describing import Facts, identifier_facts, other_rows, reading_facts
from treehood_lab.modelling.predicting import schema_of
from treehood_lab.modelling.setup import Setup
from treehood_lab.outputs.progress import working
from treehood_lab.studies.splits import Splits
from treehood_lab.views import models

HOLDOUT = 0.25
FEW_ROWS = 20
"""A table of no more is an exercise: by default all of it is learned."""


@attrs.frozen(eq=False, kw_only=True)
class PageSubject:
    fitted: Any
    title: str
    summary: str
    facts: Facts
    """How the tables were read."""
    rows: dict[str, Examples]
    """Those that are known, of "training" and then "held-out" or "test"."""
    setup: Setup | None
    """Fits the model again, to hear why it chose its splits. None without the training rows."""


def is_model(source: Any) -> bool:
    """Whether `report` was given a model, or a model file, and not a table."""
    is_file = is_path(source) and str(source).lower().endswith((".json", ".json.gz"))
    return is_file or hasattr(source, "fit")


def check_task(learner: Any) -> None:
    task = learners.tasks_of(learner)[0]
    if task == "density":
        raise treehood.SettingError(
            "The page is about a model's errors, and a density has none. Fit and save it, and then "
            "see it with treehood show, as text or with --plot."
        )


def fit_subject(setup: Setup, holdout: float | None, test: Any) -> PageSubject:
    """Fit the learner, on all the rows that are not held out."""
    training, held_out, summary = _divided(setup, holdout, test)
    if test is not None and held_out is not None:
        check_labels(training, held_out)
    with working("Fitting"), treehood.inner_fits(setup.data.y, quiet=False):
        fitted = setup.fit(training)
    name = setup.learner if isinstance(setup.learner, str) else type(fitted).__name__
    return PageSubject(
        fitted=fitted,
        title=_write_title(fitted, name, setup.data),
        summary=summary + _describe_search(fitted),
        facts=reading_facts(setup) + identifier_facts(fitted),
        rows={"training": training} | ({} if held_out is None else {"held-out": held_out}),
        setup=setup,
    )


def load_subject(source: Any, test: Any, train: Any, reading: dict[str, Any]) -> PageSubject:
    """A model that is fitted already. It is only ever asked for its answers."""
    fitted = treehood.load(source) if is_path(source) else source
    model = models.predictor(fitted, "A report")
    check_task(model)
    if facts_of(model).schema is None:
        raise treehood.SettingError(f"A {type(model).__name__} is not a treehood model.")
    if test is None:
        raise treehood.SettingError(
            "A model holds no rows to measure it on. Give some that it has not seen, as in "
            "treehood report model.json --test new.csv."
        )
    given = {"training": train, "test": test}
    rows = {name: _read_for(model, one, reading) for name, one in given.items() if one is not None}
    classes = facts_of(model).classes
    if classes is not None:
        check_labels(attrs.evolve(rows["test"], y=classes, weights=None), rows["test"])
    setup = None
    if train is not None:
        unset: dict[str, Any] = {"validation": None, "seed": None, "n_jobs": None}
        setup = Setup(data=rows["training"], learner=model, settings={}, reading=reading, **unset)
    name = _base(name_of(source)) if is_path(source) else type(fitted).__name__
    facts = [fact for title, part in rows.items() for fact in other_rows(title.title(), part)]
    summary = f"This is the model as it was given, tested on {_count(rows['test'])}."
    return PageSubject(
        fitted=fitted,
        title=_write_title(fitted, name, rows["test"]),
        summary=summary + _describe_search(fitted),
        facts=[*facts, ("Target", str(rows["test"].target)), *identifier_facts(fitted)],
        rows=rows,
        setup=setup,
    )


def _write_title(fitted: Any, name: str, rows: Examples) -> str:
    """A tree is not called optimal unless the search has shown that it is."""
    if facts_of(fitted).is_optimal is False:
        name = "The best tree found"
    return f"{name} on {_base(rows.name)}"


def _describe_search(fitted: Any) -> str:
    """A further sentence, if an exhaustive search fell short."""
    if facts_of(fitted).is_optimal is not False:
        return ""
    cause = "ran out of time"
    if getattr(fitted, "costs_", None) is not None and len(fitted.classes_) > 2:
        cause += ", or could only use each class's mean cost"
    return f" The search {cause}, so there may be a better tree."


def _read_for(model: Any, source: Any, reading: dict[str, Any]) -> Examples:
    """Rows read as the model's were. The target is the column that the model does not read."""
    facts = facts_of(model)
    schema = schema_of(model)
    options = dict(reading)
    target = options.pop("target", None)
    weights = options.pop("weights", None)
    table = read(source, **options, schema=schema)
    spare = [name for name in table.names if name not in (*model.schema_.names, weights)]
    if not (schema.named and table.named):
        spare = [name for name in table.names if name != weights][len(schema) :]
    if target is None and len(spare) != 1:
        raise treehood.DataError(
            f"{name_of(source)} has several columns that the model does not read: "
            f"{listing(spare)}. Name the target with --target."
            if spare
            else f"{name_of(source)} has no column but the model's own, so there is no target to "
            "measure against. To get answers for its rows, use treehood predict."
        )
    if schema.named and target in model.schema_.names:
        raise treehood.DataError(f"The model reads {target!r}, so that cannot be its target.")
    target = spare[0] if target is None else target
    X, y = table.split_target(target, like=[0.5] if facts.classes is None else facts.classes)
    found = Examples(
        name=name_of(source),
        X=X if weights is None else X.drop(weights),
        y=y,
        weights=None if weights is None else weights_in(X, weights),
        task=facts.task,
        target=target,
        weight_column=weights,
    )
    if set(model.schema_.names) <= set(X.names):
        found = attrs.evolve(found, X=X.select(model.schema_.names))
    return _weighing(found)


def _divided(
    setup: Setup, holdout: float | None, test: Any
) -> tuple[Examples, Examples | None, str]:
    """The rows to fit on, those to hold out, and a sentence about them."""
    data = _weighing(setup.data)
    if test is not None and holdout is not None:
        raise treehood.SettingError("Give either test rows or a holdout, not both.")
    if test is not None:
        held = _weighing(data.alike(test))
        summary = f"Fitted on {_count(data)}. Held out: {_base(held.name)}, {_count(held)}."
        return data, held, summary
    if holdout == 0 or (holdout is None and len(data) <= FEW_ROWS):
        return data, None, f"Fitted on all {_count(data)}. None is held out (--holdout, --test)."
    splits = Splits(holdout=HOLDOUT if holdout is None else holdout, seed=setup.seed or 0)
    [fold] = splits.of(data.y.astype(float) if data.task == "regression" else data.y)
    training = data.take(fold.train)
    held = data.take(fold.test)
    return training, held, f"Fitted on {_count(training)}, with {len(held):,} more held out."


def _base(name: str) -> str:
    return PurePath(name).name


def _count(rows: Examples) -> str:
    return plural(len(rows), "row")


def _weighing(rows: Examples) -> Examples:
    """A row of weight 0 is absent."""
    rows = rows if rows.weights is None else rows.take(rows.weights > 0)
    if not len(rows):
        raise treehood.DataError(f"{rows.name} has no row with a target and a weight above 0.")
    return rows
