"""A forest as one query: clean the cells once, ask every tree, and add up the answers by row.

A forest has some 100,000 tests, which is far more than databases expect of a query. Three things
here are only to keep them fast: `_hide_constant`, `_CleanCategory` and `_LOOKS_RARE`.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from treehood import Column, DataError, SettingError, Tree
from treehood.mistakes import weigh_labels
from treehood_exporters.code.answers import AnswerList, ExportedAnswers, numbers_at
from treehood_exporters.code.sql_cases import CaseWriter
from treehood_exporters.code.sql_cells import (
    LIMITS,
    CategoryCell,
    Cell,
    DateCell,
    NumberCell,
    describe_needs,
    list_zoned,
    make_cells,
)
from treehood_exporters.code.sql_text import (
    refuse_clashes,
    write_comments,
    write_double,
    write_table,
    write_title,
    write_value,
)
from treehood_exporters.code.steps import list_steps
from treehood_exporters.voters import TIE

ROW = "treehood_row"
MOST_COLUMNS = 1600
"""PostgreSQL allows no more in one table."""

_LOOKS_RARE = """\
  -- Every row passes, but PostgreSQL guesses that one will. Otherwise it would take the query for
  -- so costly that it compiled the trees to machine code, for many minutes.
  WHERE t.n + 1 = 1 + t.n AND t.n + 2 = 2 + t.n AND t.n + 3 = 3 + t.n AND k.tree + 1 = 1 + k.tree
  -- No row passes, but PostgreSQL guesses that a third will, and so joins them by hashing.
  UNION ALL SELECT t.n, 0 FROM treehood_cells AS t WHERE t.n + 1 < 0"""


def write_forest_query(answers: ExportedAnswers, table: str) -> str:
    """A query that gives the table's own columns, each row's number, and then the answers."""
    _check(answers)
    trees = answers.voters.trees
    cleaning, cells = _clean_cells(answers.columns)
    zoned = list_zoned(cells)
    writer = CaseWriter(cells, _hide_constant)
    # A tree gives its number itself or, where there are several, their place in a list.
    listed = AnswerList() if answers.classes or answers.tree.outputs else None

    def write_answer(tree: Tree, node: int) -> str:
        if listed is None:
            return writer.write_answer(numbers_at(tree, node)[0])
        return str(listed.find(tree, node))

    asking = ["  SELECT t.n, CASE k.tree"]
    for number, tree in enumerate(trees, 1):
        case = writer.write_case(list(list_steps(tree)), partial(write_answer, tree))
        asking.append(f"WHEN {number} THEN " + "\n".join(case))
    asking.append("  END AS answer")
    asking.append("  FROM treehood_cells AS t CROSS JOIN treehood_trees AS k")
    asking += [f"  {cell.join}" for cell in zoned]
    asking.append(_LOOKS_RARE)

    source = write_table(table)
    numbers = ", ".join(f"({number})" for number in range(1, len(trees) + 1))
    tables = [
        _name_table("rows", [f"  SELECT *, ROW_NUMBER() OVER () AS {ROW} FROM {source}"]),
        _name_table("cells", cleaning),
        *(cell.write_seconds(source) for cell in zoned),
        f"treehood_trees (tree) AS (VALUES {numbers})",
        _name_table("ends", asking),
        *(_average_numbers(answers) if listed is None else _average_lists(answers, listed)),
    ]
    heading = [
        f"A forest of {len(trees):,} decision trees, exported by treehood.",
        *describe_needs(answers.columns),
        "COALESCE(number, t.one) is that number. SQLite is slow to plan for many bare numbers.",
    ]
    results = ", ".join(f"r.r{at} AS {write_title(name)}" for at, name in enumerate(answers.names))
    return "\n".join(
        [
            *write_comments(heading),
            "WITH " + ", ".join(tables),
            f"SELECT t.*, {results}",
            f"FROM treehood_rows AS t LEFT JOIN treehood_results AS r ON r.n = t.{ROW}",
            f"ORDER BY t.{ROW};",
        ]
    )


def _check(answers: ExportedAnswers) -> None:
    if any(tree.splits.divides_rows for tree in answers.voters.trees):
        raise SettingError(
            "This forest divides a row with a gap among the branches, which SQL can do for one "
            "tree only. Export it as Python, or fit it with gaps='largest' or gaps='surrogates'."
        )
    refuse_clashes(answers.columns)
    if any(name.lower() == ROW for name in answers.tree.schema.names):
        raise DataError(f"A forest's SQL adds a column {ROW!r}. Rename yours and fit again.")
    if len(answers.columns) + 2 > MOST_COLUMNS:
        raise DataError(
            f"The forest reads {len(answers.columns):,} columns, and its SQL can take "
            f"{MOST_COLUMNS - 2:,}. Export it as Python or ONNX."
        )


def _name_table(name: str, lines: list[str]) -> str:
    return "\n".join([f"treehood_{name} AS MATERIALIZED (", *lines, ")"])


def _hide_constant(number: float) -> str:
    """SQLite compares each constant with all before it, which takes minutes for a forest."""
    return f"COALESCE({write_value(number)}, t.one)"


class _CleanNumber(Cell):
    """A number, or NULL for a gap."""

    def __init__(self, x: str) -> None:
        self.x = x
        self.present = f"{x} IS NOT NULL"
        self.gap = f"{x} IS NULL"

    def at_most(self, cut: float) -> str:
        return f"{self.x} <= {_hide_constant(cut)}"

    def above(self, cut: float) -> str:
        return f"{self.x} > {_hide_constant(cut)}"

    def as_number(self, fill: float | None) -> str:
        return self.x if fill is None else f"COALESCE({self.x}, {write_value(fill)})"


class _CleanCategory(Cell):
    """A pattern such as '%,3,%' for the category's code, or NULL for a gap.

    It is matched with LIKE, since SQLite and DuckDB make a table of every list after IN.
    """

    def __init__(self, column: Column, x: str) -> None:
        self.column = column
        self.x = x
        self.present = f"{x} IS NOT NULL"
        self.gap = f"{x} IS NULL"

    def among(self, categories: Sequence[Any]) -> str:
        codes = ",".join(map(str, self.column.codes_of(categories)))
        return f"',{codes},' LIKE {self.x}"

    def as_number(self, fill: float | None) -> str:
        code = f"CAST(NULLIF(TRIM({self.x}, '%,'), 'new') AS DOUBLE PRECISION)"
        return code if fill is None else f"COALESCE({code}, {write_value(fill)})"


def _clean_cells(columns: list[Column]) -> tuple[list[str], dict[str, Cell]]:
    """The query of the cells that the trees read, and the tests of those cells."""
    lines = [f"  SELECT t.{ROW} AS n, {write_double(1.0)} AS one"]
    cells: dict[str, Cell] = {}
    raw_cells = make_cells(columns).values()
    for place, (column, raw) in enumerate(zip(columns, raw_cells, strict=True), 1):
        x = f"t.x{place}"
        if isinstance(raw, NumberCell):
            value = raw.as_number(None)
            cells[column.name] = _CleanNumber(x)
        elif isinstance(raw, CategoryCell):
            patterns = [f"'%,{code},%'" for code in range(len(column.categories))]
            value = raw.look_up(patterns, f"CASE WHEN {raw.present} THEN 'new' END")
            cells[column.name] = _CleanCategory(column, x)
        else:
            assert isinstance(raw, DateCell)
            value = raw.x
            cells[column.name] = DateCell(column, x, place)
        lines.append(f"  , {value} AS x{place}")
    return [*lines, "  FROM treehood_rows AS t", f"  {LIMITS}"], cells


def _average_numbers(answers: ExportedAnswers) -> list[str]:
    mean = f"SUM(CAST(answer AS DOUBLE PRECISION) / {len(answers.voters.trees)})"
    return [_name_table("results", [f"  SELECT n, {mean} AS r0 FROM treehood_ends GROUP BY n"])]


def _average_lists(answers: ExportedAnswers, listed: AnswerList) -> list[str]:
    """The tables that give each row's mean probabilities or outputs, and its label."""
    entries = ",\n  ".join(_list_entries(answers, listed))
    totals = [
        "  SELECT e.n, a.place, SUM(a.vote) AS votes, MIN(a.turn) AS turn,",
        "    SUM(CAST(a.merit AS DOUBLE PRECISION)) AS merit,",
        f"    SUM(CAST(a.amount AS DOUBLE PRECISION)) / {len(answers.voters.trees)} AS mean",
        "  FROM treehood_ends AS e JOIN treehood_answers AS a ON a.answer = e.answer",
        "  GROUP BY e.n, a.place",
    ]
    tables = [
        f"treehood_answers (answer, place, amount, merit, vote, turn) AS MATERIALIZED (VALUES\n"
        f"  {entries}\n)",
        _name_table("totals", totals),
    ]
    results = []
    source = "treehood_totals"
    if answers.classes:
        ranking = [
            "  SELECT *, ROW_NUMBER()",
            "    OVER (PARTITION BY n ORDER BY is_tied DESC, votes DESC, turn) AS standing",
            "  FROM (",
            f"    SELECT *, merit >= MAX(merit) OVER (PARTITION BY n) * (1 - {TIE!r}) AS is_tied",
            "    FROM treehood_totals",
            "  ) AS totals",
        ]
        tables.append(_name_table("ranks", ranking))
        source = "treehood_ranks"
        labels = (f"WHEN {at} THEN {write_value(one)}" for at, one in enumerate(answers.classes))
        results.append(f"CASE MAX(CASE standing WHEN 1 THEN place END) {' '.join(labels)} END")
    if answers.probabilities or not answers.classes:
        places = range(len(answers.number_names))
        results += [f"SUM(CASE place WHEN {place} THEN mean ELSE 0 END)" for place in places]
    lines = ["  SELECT n", *(f"  , {result} AS r{at}" for at, result in enumerate(results))]
    return [*tables, _name_table("results", [*lines, f"  FROM {source} GROUP BY n"])]


def _list_entries(answers: ExportedAnswers, listed: AnswerList) -> Iterator[str]:
    """A line for each class, or output, of each answer. Those that would add nothing are left out.

    A class's merit is what it saves, under costs. Its turn is its place in the order for ties.
    """
    voters = answers.voters
    turns = {place: turn for turn, place in enumerate(voters.tie_order)}
    costs = answers.tree.costs
    for (amounts, label), answer in listed.places.items():
        merits = weigh_labels(np.array(amounts), costs).tolist()
        for place, (amount, merit) in enumerate(zip(amounts, merits, strict=True)):
            if amount or place == label or costs is not None:
                vote = int(voters.ties_by_votes and place == label)
                figures = f"{write_value(amount)}, {write_value(merit)}"
                yield f"({answer}, {place}, {figures}, {vote}, {turns.get(place, 0)})"
