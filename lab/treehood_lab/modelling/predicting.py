"""`predict`: a saved model's answers for a table of any size."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

import treehood
from treehood.errors import UnseenCategoryWarning
from treehood.text import listing, plural
from treehood_lab.inputs.examples import is_bundled, is_path, name_of, read
from treehood_lab.inputs.facts import check_outputs, facts_of
from treehood_lab.inputs.learners import check_methods, settings_of
from treehood_lab.outputs.files import PathLike, check_output, write_csv

CELLS_AT_ONCE = 400_000
MOST_ROWS = 20_000

Columns = dict[str, Sequence[Any]]


def predict(
    model: Any,
    data: Any,
    *,
    probabilities: bool = False,
    leaf: bool = False,
    keep: str | Sequence[str] = (),
    output: PathLike | None = None,
    **reading: Any,
) -> dict[str, list[Any]] | None:
    """The answers of a fitted model, or of a model file, for a file, a bundled table or a frame.

    Parameters
    ----------
    model : estimator or path
        A fitted model, or a model file.
    data : path, str or table
        A file, a folder, a bundled table's name, or a frame.
    probabilities : bool, default False
        Add a column `P(label)` for each class.
    leaf : bool, default False
        Add the number of the leaf that answered.
    keep : str or list of str, optional
        Columns of `data` to copy in front of the answers. "*" is all.
    output : path or "-", optional
        Write the answers there as CSV, a part at a time. "-" prints them.
    **reading
        The options of `treehood.read_table`.

    Returns
    -------
    dict of lists, or None with `output`
        A data frame's constructor takes it. The answers are under `prediction`, or `log_density`
        for a density. An answer of several numbers has a column for each.

    Examples
    --------
    >>> model = treehood.TreeClassifier().fit({"size": [1, 9]}, ["cat", "dog"])
    >>> predict(model, {"id": ["A7"], "size": [8]}, keep="id", probabilities=True)
    {'id': ['A7'], 'prediction': ['dog'], 'P(cat)': [0.0], 'P(dog)': [1.0]}
    """
    check_output(output, model, data)
    kept = [keep] if isinstance(keep, str) else keep
    parts = answers(model, data, probabilities, kept, reading, leaf=leaf)
    if output is not None:
        write(output, parts)
        return None
    return gather(parts)


def gather(parts: Iterator[Columns]) -> dict[str, list[Any]]:
    """The parts as one dict of lists."""
    whole: dict[str, list[Any]] = {}
    for part in parts:
        for name, values in part.items():
            whole.setdefault(name, []).extend(values)
    return whole


def write(output: PathLike | None, parts: Iterator[Columns]) -> None:
    """Write the parts as one CSV. Nothing is written if the first one fails."""
    first = next(parts)
    rows = (zip(*part.values(), strict=True) for part in chain([first], parts))
    write_csv(output, list(first), chain.from_iterable(rows))


def answers(
    model: Any,
    source: Any,
    probabilities: bool,
    keep: Sequence[str],
    reading: dict[str, Any],
    tell: Callable[[str], object] = lambda note: None,
    leaf: bool = False,
) -> Iterator[Columns]:
    """The output's columns, some rows at a time. At the end, `tell` gets the reader's notes."""
    model = treehood.load(model) if is_path(model) else model
    facts = facts_of(model)
    if facts.schema is None:
        raise treehood.SettingError(f"{model!r} is not a fitted treehood model, nor a model file.")
    if facts.task == "neighbors":
        raise treehood.SettingError(
            "This model only finds neighbours, and predicts nothing. Call its kneighbors in "
            "Python, or run treehood neighbors on the table."
        )
    if probabilities and not facts.gives_probabilities:
        what = type(model).__name__ if facts.task == "classification" else f"{facts.task} model"
        raise treehood.SettingError(
            f"This is a {what}, so it has no class probabilities. Leave --probabilities out."
        )
    if leaf and facts.answers_by not in ("tree", "forest"):
        raise treehood.SettingError(
            f"A {type(facts.answerer).__name__} does not answer by leaves. Leave --leaf out."
        )
    if leaf and "leaf" in facts.outputs:
        raise treehood.SettingError("The model has an output called 'leaf', so leave --leaf out.")
    schema = schema_of(model)
    unseen: Counter[str] = Counter()
    notes: Sequence[str] = ()
    tables = _tables(source, schema, 0 if facts.classes is None else len(facts.classes), reading)
    for number, table in enumerate(tables):
        # The model warns of the first part only. Unseen categories are counted over all, below.
        with treehood.inner_fits(quiet=number > 0), warnings.catch_warnings():
            if schema.named and table.named:
                warnings.simplefilter("ignore", UnseenCategoryWarning)
            own = _answers(model, table, probabilities, leaf)
        yield _kept(table, keep, own) | own
        unseen += _unseen(schema, table)
        notes = table.notes
    for note in notes:
        tell(f"{name_of(source)}: {note}")
    if unseen:
        found = listing(
            (f"{name} ({plural(count, 'row')})" for name, count in unseen.items()), quoted=False
        )
        warnings.warn(
            f"{name_of(source)} has categories that the model does not know, in {found}. Those "
            "rows were answered all the same.",
            UnseenCategoryWarning,
            stacklevel=3,
        )


def schema_of(model: Any) -> treehood.Schema:
    """The columns that new rows need. Side columns matter only to the fit."""
    schema: treehood.Schema = model.schema_
    side = settings_of(model).get("side_columns") if schema.named else ()
    side = [side] if isinstance(side, str) else side or ()
    return schema.select(at for at, name in enumerate(schema.names) if name not in side)


def _tables(
    source: Any, schema: treehood.Schema, n_classes: int, reading: dict[str, Any]
) -> Iterator[treehood.Table]:
    if is_bundled(source) or not is_path(source):
        return iter([read(source, **reading, schema=schema)])
    rows = min(MOST_ROWS, max(100, CELLS_AT_ONCE // (len(schema) + n_classes)))
    tables: Iterator[treehood.Table] = treehood.read_chunks(
        source, rows=rows, schema=schema, **reading
    )
    return tables


def _answers(model: Any, table: treehood.Table, probabilities: bool, leaf: bool) -> Columns:
    facts = facts_of(model)
    check_methods(model, facts.task)
    is_density = facts.task == "density"
    found = np.asarray(model.score_samples(table) if is_density else model.predict(table))
    check_outputs(model, found, len(table))
    if found.ndim == 2:
        predicted = [f"prediction({name})" for name in facts.targets]
        columns = _by_name(predicted or facts.outputs, found)
    else:
        columns = {"log_density" if is_density else "prediction": found.tolist()}
    with treehood.inner_fits():  # `predict` has given the warnings
        if probabilities and facts.targets:
            by_target = zip(facts.targets, model.classes_, model.predict_proba(table), strict=True)
            for target, classes, shares in by_target:
                columns |= _by_name([f"P({target}={label})" for label in classes.tolist()], shares)
        elif probabilities:
            names = [f"P({label})" for label in model.classes_.tolist()]
            columns |= _by_name(names, model.predict_proba(table))
        if leaf and facts.tree is not None:
            columns["leaf"] = facts.answerer.apply(table).tolist()
        elif leaf:
            names = [f"leaf_{number}" for number in range(1, len(facts.trees) + 1)]
            columns |= _by_name(names, facts.answerer.apply(table))
    return columns


def _by_name(names: Sequence[str], rows: Any) -> Columns:
    return dict(zip(names, np.transpose(rows).tolist(), strict=True))


def _kept(table: treehood.Table, keep: Sequence[str], own: Columns) -> Columns:
    names = table.names if "*" in keep else table.select(keep).names
    clashes = [name for name in names if name in own]
    if clashes:
        raise treehood.SettingError(
            f"The output has a column {clashes[0]!r} of its own, so the table's cannot be kept. "
            "Rename it, or leave it out with --ignore."
        )
    return {name: table.text(name) for name in names}


def _unseen(schema: treehood.Schema, table: treehood.Table) -> Counter[str]:
    """For each column that the model has categories of, the rows with another value."""
    places = [
        at
        for at in schema.is_category.nonzero()[0].tolist()
        if schema.columns[at].lists_every_category
    ]
    if not (places and schema.named and table.named):
        return Counter()
    categories = schema.select(places)
    counts = np.count_nonzero(categories.encode(table) < 0, axis=0)
    return Counter(dict(zip(categories.names, counts.tolist(), strict=True)))
