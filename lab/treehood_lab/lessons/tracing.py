"""`trace`: a fit as a worked solution, from what the engines recorded."""

import csv
from collections.abc import Iterator, Sequence
from io import StringIO
from typing import Any

import treehood
from treehood.text import listing, plural
from treehood_lab.inputs.examples import read
from treehood_lab.inputs.facts import facts_of
from treehood_lab.lessons import answer_steps, neighbor_steps, tree_steps
from treehood_lab.lessons.recording import recording
from treehood_lab.modelling.fitting import Fit
from treehood_lab.modelling.setup import Setup, set_up, settings_and_reading
from treehood_lab.outputs import document
from treehood_lab.outputs.document import Document, TextBlock
from treehood_lab.outputs.files import PathLike, check_output

SAMPLE_QUERIES = 3
"""The training rows that a kNN answers when it is given no query."""


class Trace(Document):
    """The records of one fit: a tree's `decisions` and `pruning`, or a kNN's `ballots`."""

    def __init__(
        self,
        setup: Setup,
        result: Fit,
        queries: Any = None,
        *,
        all_cuts: bool = False,
        all_rows: bool = False,
    ) -> None:
        self._setup = setup
        self._result = result
        self._all_cuts = all_cuts
        self._all_rows = all_rows
        unfitted = setup.build()
        if facts_of(unfitted).answers_by is not None:  # so it is known before the work is done
            self._require_traceable(unfitted)
        self._queries = None if queries is None else _read_queries(setup, queries)
        with recording(with_cuts=True) as self._record:
            result.train()
        self.model = result.model
        self._inner = facts_of(self.model).answerer
        self._require_traceable(self._inner)
        self.decisions = self._record.decisions
        self.pruning = self._record.pruning
        self.ballots = []
        self._asks_itself = False
        if _is_knn(self._inner):
            if self._queries is None and result.test is not None:
                self._queries = result.test.X
            elif self._queries is None:
                self._queries = setup.data.X.take(slice(SAMPLE_QUERIES))
                self._asks_itself = True
            self.ballots = self._inner.ballots(self._queries)
        elif not self.decisions:
            raise treehood.SettingError("The learner grew its tree elsewhere, and left no record.")
        result.measure()

    def _require_traceable(self, model: Any) -> None:
        is_knn = _is_knn(model)
        if not (is_knn or isinstance(model, treehood.TreeClassifier | treehood.TreeRegressor)):
            raise treehood.SettingError(
                f"trace follows one greedy tree or a kNN, and {type(model).__name__} is neither. "
                "Use treehood fit to see its model."
            )
        if self._all_cuts and is_knn:
            raise treehood.SettingError("--all-cuts is for a tree. A kNN has --all-rows.")
        if self._all_rows and not is_knn:
            raise treehood.SettingError("--all-rows is for a kNN. A tree has --all-cuts.")

    def blocks(self) -> Iterator[TextBlock]:
        setup = self._setup
        result = self._result
        yield document.heading(f"Worked solution for {setup.data.name}", 1)
        yield document.facts(result.reading_facts() + result.model_facts())
        yield from self._neighbors() if _is_knn(self._inner) else self._tree()
        yield document.heading("Result")
        yield document.verbatim(result.model_text())
        yield document.facts(result.scores())

    def _tree(self) -> Iterator[TextBlock]:
        yield from tree_steps.Growth(self._record, self._inner, self._all_cuts).blocks()
        yield from tree_steps.pruning(self.pruning, self._inner)
        if self._queries is not None:
            tree = self._inner.tree_
            encoded = tree.schema.encode(self._queries, "trace")
            for title, row in zip(_titles(self._queries), encoded, strict=True):
                yield document.heading(title)
                yield document.sentences(*answer_steps.follow_query(tree, row))

    def _neighbors(self) -> Iterator[TextBlock]:
        assert self._queries is not None
        said = ["Training rows are numbered from 1."]
        if self._asks_itself:
            said.append(
                "The queries are the first training rows, so each finds itself. --query or --test "
                "gives others."
            )
        yield document.sentences(*said)
        elections = neighbor_steps.Elections(self._inner, self._all_rows)
        yield from elections.explain_scaling()
        for at, title in enumerate(_titles(self._queries)):
            yield document.heading(title)
            yield from elections.follow(self._queries.take(slice(at, at + 1)), self.ballots[at])


def trace(
    data: Any,
    learner: Any = "tree",
    *,
    queries: Any = None,
    all_cuts: bool = False,
    all_rows: bool = False,
    test: Any = None,
    validation: Any = None,
    estimate: bool = False,
    output: PathLike | None = None,
    max_lines: int | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    **keywords: Any,
) -> Trace:
    """Fit a greedy tree or a kNN as `fit` does, and tell every step. `to_markdown` typesets it.

    Parameters
    ----------
    data, learner
        As for `fit`.
    queries : path, table or list of rows, optional
        Rows to answer. A kNN that has none takes the `test` rows, or else the first training rows.
    all_cuts : bool, default False
        List every cut that a tree tried.
    all_rows : bool, default False
        List the rows that a kNN's voters beat, too.
    test, validation, estimate, output, max_lines, seed, n_jobs, **keywords
        As for `fit`.

    Returns
    -------
    Trace

    Examples
    --------
    >>> root = trace("playtennis").decisions[0]
    >>> round(root.impurity, 3), root.best.column, round(root.best.score, 3)
    (0.94, 'outlook', 0.247)
    """
    check_output(output, data, test, validation, queries)
    settings, reading = settings_and_reading(keywords)
    setup = set_up(
        data, learner, settings, reading, validation=validation, seed=seed, n_jobs=n_jobs
    )
    result = Fit(setup, test=test, estimate=estimate, output=output, max_lines=max_lines)
    return Trace(setup, result, queries, all_cuts=all_cuts, all_rows=all_rows)


def typed_queries(setup: Setup, texts: Sequence[str]) -> treehood.Table:
    """Rows as typed at a command line: each has its values with commas, in the columns' order."""
    schema = setup.data.X.encode()[0]
    lines = StringIO()
    writer = csv.writer(lines, quoting=csv.QUOTE_ALL)
    writer.writerow(schema.names)
    for text in texts:
        cells = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
        if len(cells) != len(schema):
            raise treehood.SettingError(
                f"--query {text!r} has {plural(len(cells), 'value')}. Give {len(schema)}, with "
                f"commas, for {listing(schema.names, 20, quoted=False)}; ? is a gap."
            )
        writer.writerow(cells)
    lines.seek(0)
    lines.name = "--query"
    table: treehood.Table = treehood.read_table(
        lines, schema=schema, delimiter=",", decimal=".", skip=0, dates=setup.reading.get("dates")
    )
    return table


def _read_queries(setup: Setup, source: Any) -> treehood.Table:
    schema = setup.data.X.encode()[0]
    table = read(source, **setup.data.layout, schema=schema)
    columns = table.select(schema.locate(table.names, table.named))
    if columns.names == schema.names:
        return columns
    return treehood.as_table(
        dict(zip(schema.names, map(columns.__getitem__, columns), strict=True))
    )


def _titles(queries: treehood.Table) -> Iterator[str]:
    columns = [[f"{name} = {cell or '?'}" for cell in queries.text(name)] for name in queries.names]
    for number, values in enumerate(zip(*columns, strict=True), 1):
        yield f"Query {number}: {listing(values, 6, quoted=False)}"


def _is_knn(model: Any) -> bool:
    return facts_of(model).answers_by == "neighbors"
