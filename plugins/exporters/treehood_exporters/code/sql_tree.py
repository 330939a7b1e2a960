"""A tree as a query that SQLite, DuckDB and PostgreSQL all answer alike."""

from collections.abc import Iterator

from treehood import DataError
from treehood_exporters.code.answers import LEAF, PREDICTION, ExportedAnswers, list_ends, numbers_at
from treehood_exporters.code.sql_cases import CaseWriter
from treehood_exporters.code.sql_cells import (
    LARGEST,
    LIMITS,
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
from treehood_exporters.code.steps import list_forks, list_steps
from treehood_exporters.voters import TIE

MOST_MIXED_CLASSES = 100
"""To pick a divided row's label, the query compares every pair of classes."""


def write_tree_query(answers: ExportedAnswers, table: str) -> str:
    """A query that gives the table's own columns, and then the answers."""
    refuse_clashes(answers.columns)
    writer = CaseWriter(make_cells(answers.columns))
    zoned = list_zoned(writer.cells)
    heading = ["A decision tree, exported by treehood.", *describe_needs(answers.columns)]
    tables = [cell.write_seconds(write_table(table)) for cell in zoned]
    if answers.tree.splits.divides_rows:
        heading.append("A row with a gap is divided, and gets the weighted mean of its pieces.")
        divided = _DividedRows(answers, writer)
        tables.append(divided.write_branches())
        expressions = [divided.write_column(name) for name in answers.names]
    else:
        expressions = _write_cases(answers, writer)
    pairs = zip(expressions, answers.names, strict=True)
    results = ", ".join(f"{expression} AS {write_title(name)}" for expression, name in pairs)

    sources = [f"FROM {write_table(table)} AS t"]
    if LARGEST in results:
        heading.append("What sorts above the largest number, such as NaN, is a gap.")
        sources.append(LIMITS)
    sources += [cell.join for cell in zoned]
    lines = write_comments(heading)
    if tables:
        lines.append("WITH " + ", ".join(tables))
    return "\n".join([*lines, f"SELECT t.*, {results}", *sources]) + ";"


def _write_cases(answers: ExportedAnswers, writer: CaseWriter) -> list[str]:
    """Each column of the result, for a tree that divides no row."""
    steps = list(list_steps(answers.tree))
    ends = {step.node.index for step in steps if step.action != "open"}
    rows = {node: answers.at(node) for node in ends}
    cases = []
    for name in answers.names:
        results = {node: writer.write_answer(row[name]) for node, row in rows.items()}
        cases.append("\n".join(writer.write_case(steps, results.__getitem__)))
    return cases


class _DividedRows:
    """Writes a recursive subquery, which follows the pieces of one row down the tree."""

    def __init__(self, answers: ExportedAnswers, writer: CaseWriter) -> None:
        self.answers = answers
        self.writer = writer
        self.forks = list(list_forks(answers.tree))
        self.ends = {node: numbers_at(answers.tree, node) for node in list_ends(answers.tree)}
        self.pieces = list(self._follow_pieces())

    def write_branches(self) -> str:
        """A table of the tree's branches, with the share of a gap that each takes."""
        rows = [f"(-1, 0, {write_double(0.0)})"]
        for fork in self.forks:
            for _, child in fork.tests:
                rows.append(f"({fork.node}, {child}, {write_value(fork.shares.get(child, 0.0))})")
        listed = ",\n  ".join(rows)
        return f"treehood_branches (parent, child, gap_share) AS (VALUES\n  {listed}\n)"

    def write_column(self, name: str) -> str:
        """One column of the result."""
        return "\n  ".join(["(", *self.pieces, *self._mix(name)]) + "\n)"

    def _follow_pieces(self) -> Iterator[str]:
        """A table of the nodes that one row reaches, each with its share of the row."""
        write_test = self.writer.write_test
        yield "-- `goal` is the next child, NULL to divide the row, or the node itself to end."
        yield "WITH RECURSIVE pieces (node, share, goal) AS ("
        yield f"  SELECT -1, {write_double(1.0)}, 0"
        yield "  UNION ALL"
        yield "  SELECT b.child,"
        yield "  CASE WHEN p.goal IS NULL THEN p.share * b.gap_share ELSE p.share END,"
        yield "  CASE b.child"
        for fork in self.forks:
            yield f"    WHEN {fork.node} THEN CASE"
            for test, child in fork.tests:
                yield f"      WHEN {write_test(test)} THEN {child}"
            if fork.detour_test is not None and fork.stand_ins:
                yield f"      WHEN {write_test(fork.detour_test)} THEN CASE"
                for test, child in fork.stand_ins:
                    yield f"        WHEN {write_test(test)} THEN {child}"
                yield f"        ELSE {'NULL' if fork.shares else fork.node} END"
            elif fork.detour_test is not None:
                yield f"      WHEN {write_test(fork.detour_test)} THEN NULL"
            yield f"      ELSE {fork.node}"
            yield "    END"
        yield "    ELSE b.child"
        yield "  END"
        yield "  FROM pieces AS p JOIN treehood_branches AS b ON b.parent = p.node"
        yield "  WHERE b.child = p.goal OR p.goal IS NULL AND b.gap_share > 0"
        yield ")"

    def _mix(self, name: str) -> Iterator[str]:
        """One column of the result, from the pieces that have ended."""
        answers = self.answers
        ended = "FROM pieces AS p WHERE p.goal = p.node"
        if name == LEAF and answers.leaf:
            yield f"SELECT p.node {ended} ORDER BY p.share DESC, p.node LIMIT 1"
        elif name == PREDICTION and answers.classes:
            yield from self._choose_label()
            yield "FROM (SELECT COUNT(*) AS n, MAX(p.node) AS node"
            for place in range(len(answers.classes)):
                yield f", {self._write_mean(place)} AS p{place}"
            yield f"{ended}) AS m"
        else:
            yield f"SELECT {self._write_mean(answers.number_names.index(name))}"
            yield ended

    def _write_mean(self, place: int) -> str:
        """Of the number that has that place in the nodes' answers."""
        cases = [
            f"  WHEN {node} THEN {self.writer.write_answer(numbers[place])}"
            for turn, (node, numbers) in enumerate(self.ends.items())
            if numbers[place] or turn == 0  # a CASE needs one WHEN
        ]
        return "\n  ".join(["SUM(p.share * CASE p.node", *cases, "  ELSE 0", "END)"])

    def _choose_label(self) -> Iterator[str]:
        """A whole row gets its node's label. A divided row gets the first that none later beats."""
        classes = self.answers.classes
        if len(classes) > MOST_MIXED_CLASSES:
            raise DataError(
                f"The tree divides rows among {len(classes):,} classes, and its SQL can take "
                f"{MOST_MIXED_CLASSES}. Export it as Python, or fit it with gaps='surrogates'."
            )
        merits = [f"m.p{place}" for place in range(len(classes))]
        if self.answers.savings is not None:
            yield "-- The label that saves most beside the worst has the least expected cost."
            merits = [_weigh(merits, savings) for savings in self.answers.savings]
        yield "SELECT CASE"
        yield "  WHEN m.n = 1 THEN CASE m.node"
        for node in self.ends:
            yield f"    WHEN {node} THEN {write_value(self.answers.label_at(node))}"
        yield "  END"
        for place, label in enumerate(classes[:-1]):
            wins = (f"{merits[place]} >= {other} * (1 - {TIE!r})" for other in merits[place + 1 :])
            yield f"  WHEN {' AND '.join(wins)} THEN {write_value(label)}"
        yield f"  ELSE {write_value(classes[-1])}"
        yield "END"


def _weigh(probabilities: list[str], savings: list[float]) -> str:
    pairs = zip(savings, probabilities, strict=True)
    terms = [f"{write_value(saved)} * {probability}" for saved, probability in pairs if saved]
    return f"({' + '.join(terms) or 0})"
