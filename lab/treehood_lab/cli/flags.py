"""From an annotated parameter, such as `seed: Annotated[int, Option(help="...")]`, to click's."""

import glob
import os
from collections.abc import Sequence
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

import click


class Option:
    """A flag. With no `names` it is called after its parameter, and a truth value gets --no- too.

    A list is a flag that may be repeated. `panel` is its heading in the help.
    """

    def __init__(
        self,
        *names: str,
        help: str,
        metavar: str | None = None,
        panel: str = "Options",
        min: int | None = None,
    ) -> None:
        self.names = names
        self.help = help
        self.metavar = metavar
        self.panel = panel
        self.min = min


class Argument(Option):
    """A word with no flag before it. A list takes any number, and expands wildcards."""


class Command(click.Command):
    """A command whose help lists its flags under their headings."""

    def __init__(self, name: str, callback: Any, annotations: dict[str, Any], required: set[str]):
        self.flags: dict[str, Option] = {key: get_args(one)[1] for key, one in annotations.items()}
        params = [parameter(key, one, key in required) for key, one in annotations.items()]
        super().__init__(name, callback=callback, params=params, help=callback.__doc__)

    def format_arguments(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """They are listed with the flags."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        panels: dict[str, list[tuple[str, str]]] = {}
        for param in self.get_params(ctx):
            flag = self.flags.get(param.name or "")
            if isinstance(flag, Argument):
                panels.setdefault("Arguments", []).append((flag.metavar or "", flag.help))
                continue
            record = param.get_help_record(ctx)
            if record:
                panels.setdefault(flag.panel if flag else "Options", []).append(record)
        for panel, records in panels.items():
            with formatter.section(panel):
                formatter.write_dl(records, col_max=32)


def parameter(name: str, annotation: Any, required: bool = False) -> click.Parameter:
    """Click's parameter for `Annotated[kind, flag]`."""
    kind, flag = get_args(annotation)
    if isinstance(kind, UnionType):
        [kind] = set(get_args(kind)) - {NoneType}
    is_list = get_origin(kind) is list
    if isinstance(flag, Argument):
        many: dict[str, Any] = {"nargs": -1, "callback": _expanded} if is_list else {}
        return click.Argument([name], required=required, metavar=flag.metavar, **many)
    word = name.replace("_", "-")
    if kind is bool:
        names = flag.names or [f"--{word}/--no-{word}"]
        return click.Option([*names, name], is_flag=True, help=flag.help)
    if get_origin(kind) is Literal:
        kind = click.Choice(get_args(kind))
    elif flag.min is not None:
        kind = click.IntRange(flag.min)
    return click.Option(
        [*(flag.names or [f"--{word}"]), name],
        type=str if is_list else kind,
        multiple=is_list,
        metavar=flag.metavar,
        help=flag.help,
    )


def _expanded(ctx: click.Context, param: click.Parameter, words: Sequence[str]) -> list[str]:
    """Each word, or the files that it matches: the shells of Windows leave * to the program.

    Click would expand every word there, such as the * of `--keep *`.
    """
    found = []
    for word in words:
        matches = [] if os.path.exists(word) else glob.glob(os.path.expanduser(word))
        found += sorted(matches) or [word]
    return found
