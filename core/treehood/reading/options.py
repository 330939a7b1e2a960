"""The keywords of `read_table`, as a reader gets them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import attrs

from treehood.components.reader import Reader
from treehood.errors import SettingError
from treehood.tables.table import Schema
from treehood.tables.values import flag
from treehood.text import quote


def _markers(missing: Any) -> tuple[str, ...] | None:
    if missing is None:
        return None
    many = isinstance(missing, Iterable) and not isinstance(missing, str)
    return tuple(str(marker).strip() for marker in (missing if many else [missing]))


def _delimiter(delimiter: str | None) -> str | None:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(delimiter or "", delimiter)


def _names(names: Any) -> tuple[str | int, ...]:
    if names is None:
        return ()
    return tuple(names) if isinstance(names, Iterable) and not isinstance(names, str) else (names,)


@attrs.frozen(kw_only=True)
class ReadOptions(Mapping[str, Any]):
    """The keywords of `read_table`, checked: `options.encoding` or `options["encoding"]`."""

    ignore: tuple[str | int, ...] = attrs.field(default=(), converter=_names)
    categorical: tuple[str | int, ...] = attrs.field(default=(), converter=_names)
    numeric: tuple[str | int, ...] = attrs.field(default=(), converter=_names)
    missing: tuple[str, ...] | None = attrs.field(default=None, converter=_markers)
    header: bool = True
    header_rows: int | None = None
    delimiter: str | None = attrs.field(default=None, converter=_delimiter)
    quotes: bool | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str = "utf-8"
    sheet: str | int | None = None
    skip: int | None = None
    schema: Schema | None = None
    reader: str | Reader | None = None
    name: str = "the file"
    """What messages call the file."""
    rows: int | None = None
    """The most rows in a table of `read_chunks`; None for `read_table`."""

    def __attrs_post_init__(self) -> None:
        delimiter = self.delimiter
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            self._refuse("delimiter", "one character, 'tab' or 'space'")
        if self.decimal not in (None, ".", ","):
            self._refuse("decimal", "'.' or ','")
        if self.dates is not None and "%" not in self.dates:
            self._refuse("dates", "a format such as %d/%m/%Y")
        for name, least in ("skip", 0), ("header_rows", 1):
            count = self[name]
            if count is not None and not (isinstance(count, int) and least <= count < 2**31):
                self._refuse(name, f"a number of lines, {least} or more")
        if not isinstance(self.quotes, bool | None):
            self._refuse("quotes", "True or False")
        if not isinstance(self.header, bool):
            raise SettingError(f"header= must be True or False, not {quote(self.header)}.")
        try:
            "".encode(self.encoding)
        except (LookupError, TypeError, ValueError):
            self._refuse("encoding", "a text encoding such as utf-8, cp1252 or utf-16")

    def _refuse(self, name: str, expected: str) -> None:
        raise SettingError(f"{flag(name)} must be {expected}, not {quote(self[name])}.")

    def ignores(self, name: str, names: list[str]) -> bool:
        """Whether `ignore` has that one of a file's columns, by name or position."""
        return name in self.ignore or any(
            isinstance(place, int) and -len(names) <= place < len(names) and names[place] == name
            for place in self.ignore
        )

    def __getitem__(self, name: str) -> Any:
        return attrs.asdict(self, recurse=False)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(attrs.fields_dict(ReadOptions))

    def __len__(self) -> int:
        return len(attrs.fields(ReadOptions))
