"""Orange's .tab files, whose second and third lines declare each column's kind and role."""

from collections.abc import Iterator
from itertools import chain, islice

from treehood.reading.job import Job, Record, flag
from treehood.reading.plans import Declared, Plan, plan_columns
from treehood.tables.texts import tidy
from treehood.text import quote
from treehood_readers.layout import find_table

_KINDS = {
    **dict.fromkeys(["c", "continuous", "numeric", "n"], "number"),
    **dict.fromkeys(["d", "discrete", "categorical"], "category"),
    **dict.fromkeys(["s", "string", "text"], "text"),
    **dict.fromkeys(["t", "time", ""]),
}
_ROLES = {word: role for role in ("class", "meta", "ignore", "weight") for word in (role, role[0])}


def is_orange(head: list[Record], job: Job) -> bool:
    """Whether the first three records are names, kinds and roles."""
    if len(head) < 3 or not job.options.header or job.options.skip:
        return False
    names, kinds, roles = ([cell.strip() for cell in row] for _, row in head)
    words = [word for cell in roles for word in cell.split() if "=" not in word]
    if not (len(names) == len(kinds) >= len(roles) and set(words) <= set(_ROLES)):
        return False
    # A nominal column may list its values, with spaces between, in place of a kind.
    if not all(kind in _KINDS or " " in kind for kind in kinds):
        return False
    spelt_out = any(len(word) > 1 for word in (*words, *set(kinds).intersection(_KINDS)))
    terse = job.delimiter == "\t" and set(kinds) <= set("cdst") and len(words) < len(names)
    return len(names) > 1 and (spelt_out or terse)


def read_orange(records: Iterator[Record], job: Job) -> tuple[list[Plan], Iterator[Record]]:
    """The columns' plans, with the class last, and the rows."""
    header, kinds, flags = ((at, list(map(tidy, row))) for at, row in islice(records, 3))
    for line, _ in kinds, flags:
        job.skipped(line, "Orange's kinds and roles")
    kind_of = dict(zip(header[1], kinds[1], strict=True))
    role_of = {
        name: _ROLES[word]
        for name, cell in zip(header[1], flags[1], strict=False)
        for word in cell.split()
        if word in _ROLES
    }
    names, rows = find_table(chain([header], records), job)
    declared = [
        Declared(
            _KINDS.get(kind_of.get(name, ""), "category"),
            aside=role_of.get(name) in ("meta", "ignore"),
        )
        for name in names
    ]
    plans = plan_columns(names, job, declared)
    for plan in () if job.options.schema else plans:
        if role_of.get(plan.name) == "class":
            job.note(f"Column {quote(plan.name)} is marked as the class.")
        elif role_of.get(plan.name) == "weight":
            job.note(f"Column {quote(plan.name)} holds weights; {flag('weights')} uses them.")
    return sorted(plans, key=lambda plan: role_of.get(plan.name) == "class"), rows
