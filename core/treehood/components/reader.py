"""Readers: how do a file's bytes become rows?"""

from collections.abc import Iterable

import attrs

from treehood.components.base import Component, Function, make_decorator


def to_suffixes(suffixes: str | Iterable[str]) -> tuple[str, ...]:
    several = [suffixes] if isinstance(suffixes, str) else suffixes
    return tuple("." + suffix.lower().removeprefix(".") for suffix in several)


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Reader(Component):
    """A reader is a function that takes an open binary file, and yields chunks of rows.

    A chunk is anything that `as_table` takes. Text cells are read as a CSV's are; numbers, dates
    and a frame's categoricals keep their kind. A column that one chunk lacks is a gap there, and
    rows without names are a file without a header.

    The file is already unzipped, and can seek unless it was zipped or comes by a pipe. A reader is
    called for each file of a folder, and twice for a large file that is read in chunks.

    It may also name `options` (`ReadOptions`), `schema` (a model's, or None) and `note(sentence)`.
    The built-ins name `log` and yield `Block`s, to keep line numbers; those two are provisional.

    Parameters
    ----------
    suffixes : list of str
        The endings of the files that it reads without being named, in any case and before any
        `.gz`.
    recognises : function (head)
        A test of a file's first bytes, up to 8,192. With it, a suffix alone is not enough.
    typed : bool
        It yields finished `Table`s of `options.rows` rows (one table, if that is None), and has
        applied every option itself. `as_table` makes one, and `treehood.cells` has what it takes to
        build one column by column.
    """

    kind = "reader"
    noun = "reader"
    plural = "readers"
    hook = "treehood_readers"
    settings = ("reader",)
    decorators = "@treehood.reader()"
    leading = ("file",)
    offered = ("options", "schema", "note", "log")

    suffixes: tuple[str, ...] = attrs.field(default=(), converter=to_suffixes)
    recognises: Function | None = None
    typed: bool = False


reader = make_decorator(Reader, "reader")
