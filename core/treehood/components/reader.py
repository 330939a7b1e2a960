"""Readers: how do a file's bytes become rows?"""

from collections.abc import Iterable

import attrs

from treehood.components.base import Component, Function, make_decorator


def to_suffixes(suffixes: str | Iterable[str]) -> tuple[str, ...]:
    several = [suffixes] if isinstance(suffixes, str) else suffixes
    return tuple("." + suffix.lower().removeprefix(".") for suffix in several)


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Reader(Component):
    """A reader is a function that takes an open binary file, already unzipped, and yields
    chunks of rows: anything that `as_table` takes. Its cells are then read as a CSV's are.

    It may also name `options` (`ReadOptions`), `schema` (a model's, or None) and `note(sentence)`.
    The built-ins name `log` and yield `Block`s, to keep line numbers; those two are provisional.
    suffixes: the endings of the files that it reads without being named.
    recognises: a test of a file's first bytes. With it, content decides and not the suffix.
    typed: it yields finished `Table`s, of `options.rows` rows, and has applied every option itself.
    """

    kind = "reader"
    noun, plural = "reader", "readers"
    hook = "treehood_readers"
    settings = ("reader",)
    decorators = "@treehood.reader()"
    leading = ("file",)
    offered = ("options", "schema", "note", "log")

    suffixes: tuple[str, ...] = attrs.field(default=(), converter=to_suffixes)
    recognises: Function | None = None
    typed: bool = False


reader = make_decorator(Reader, "reader")
