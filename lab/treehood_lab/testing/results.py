"""What the checks found, as text and as rows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple

import attrs

from treehood.text import plural, printable
from treehood_lab.outputs.document import Document, Row, TextBlock, verbatim
from treehood_lab.submissions.child import as_text

_COLUMNS = ("file", "kind", "name", "status", "passed", "failed", "problem", "input", "advice")
_LONGEST = 4000
"""Characters of a message: a plugin's exception can hold anything."""


def _frozen(items: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(items)


def _cut(value: object) -> str:
    text = as_text(value)
    return text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "..."


@attrs.frozen
class Fault:
    """A broken promise: what happened, on which input, and what to change."""

    problem: str = attrs.field(converter=_cut)
    input: str = attrs.field(default="", converter=_cut)
    advice: str = attrs.field(default="", converter=_cut)
    check: str = ""

    def __str__(self) -> str:
        parts = {f"{self.check}: ": self.problem, "  input: ": self.input, "  fix: ": self.advice}
        return "\n".join(
            label + "\n".join(map(printable, text.splitlines())).replace("\n", "\n    ")
            for label, text in parts.items()
            if text
        )


class Verdict(NamedTuple):
    """What one check found."""

    check: str
    status: Literal["passed", "slow", "failed", "skipped"]
    fault: Fault | None = None


@attrs.frozen
class Result:
    """The checks of one component. A file that shows no component has one, with no kind or name."""

    file: str
    kind: str
    name: str
    """With the parameters that it was checked at, where any were set."""
    passed: tuple[str, ...] = attrs.field(default=(), converter=_frozen)
    faults: tuple[Fault, ...] = attrs.field(default=(), converter=_frozen)
    skipped: tuple[str, ...] = attrs.field(default=(), converter=_frozen)
    """Checks that an earlier fault made pointless."""
    slow: Fault | None = attrs.field(default=None, kw_only=True)
    """Why it cannot take a batch, where that was not required."""
    part: str = attrs.field(default="", kw_only=True)
    """The `kind:name` of the reference that it was compared with, if any."""

    @classmethod
    def of(cls, file: str, heading: tuple[str, str, str], verdicts: Sequence[Verdict]) -> "Result":
        """From the `kind`, `name` and `part`, and what each check found."""
        kind, name, part = heading
        passed = [verdict.check for verdict in verdicts if verdict.status == "passed"]
        faults = [verdict.fault for verdict in verdicts if verdict.status == "failed"]
        skipped = [verdict.check for verdict in verdicts if verdict.status == "skipped"]
        slow = next((verdict.fault for verdict in verdicts if verdict.status == "slow"), None)
        return cls(file, kind, name, passed, faults, skipped, slow=slow, part=part)

    @property
    def status(self) -> str:
        """One of passed, slow (a pass), failed, missing, unloadable, timeout and crashed."""
        if not self.faults:
            return "slow" if self.slow else "passed"
        first = self.faults[0].check
        return first if first in ("missing", "unloadable", "timeout", "crashed") else "failed"

    @property
    def title(self) -> str:
        return f"{self.kind}:{self.name}" if self.name else "(the whole file)"

    def text(self, *, brief: bool = False) -> str:
        if self.slow and not self.faults:
            head = f"slow  {printable(self.title)}  (right, but it is called on one case at a time)"
            return "\n      ".join([head, *str(self.slow).splitlines()])
        if not self.faults:
            names = "" if brief else f": {', '.join(self.passed)}"
            return f"ok    {printable(self.title)}  ({plural(len(self.passed), 'check')}{names})"
        lines = [line for fault in self.faults for line in str(fault).splitlines()]
        if self.skipped:
            lines.append(f"Not tried until that is mended: {', '.join(self.skipped)}.")
        return "\n      ".join([f"FAIL  {printable(self.title)}", *lines])


@attrs.frozen(repr=False)
class CheckReport(Document):
    """What `check` returns. It prints as the command does, and is true if everything passed."""

    results: tuple[Result, ...] = attrs.field(converter=_frozen)

    @property
    def passed(self) -> bool:
        return not any(result.faults for result in self.results)

    def rows(self) -> list[Row]:
        """One for each file and component. The problem is that of the first check that failed."""
        rows = []
        for result in self.results:
            first = result.faults[0] if result.faults else result.slow or Fault("")
            failed = [fault.check for fault in result.faults]
            head = result.file, result.kind, result.name, result.status, list(result.passed), failed
            values = (*head, first.problem, first.input, first.advice)
            rows.append(dict(zip(_COLUMNS, values, strict=True)))
        return rows

    def __bool__(self) -> bool:
        return self.passed

    def blocks(self) -> list[TextBlock]:
        return [verbatim("\n".join(self._lines()))]

    def _lines(self) -> Iterator[str]:
        for file, results in groupby(self.results, lambda result: result.file):
            if file:
                yield printable(file)
            indent = "  " if file else ""
            for result in results:
                for line in result.text(brief=len(self.results) > 3).splitlines():
                    yield indent + line
        good = sum(not result.faults for result in self.results)
        yield f"{good:,} of {len(self.results):,} passed."
