"""Building the typer application around the one command that is to run."""

import inspect
import io
import sys
from collections.abc import Callable, Mapping
from dataclasses import fields
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated, Any

import typer

import treehood
from treehood_lab.cli import console
from treehood_lab.cli.options import Format, Group, Learning
from treehood_lab.cli.shortcut import take_shortcuts

Plugins = Annotated[
    list[str] | None,
    typer.Option(
        "--plugin",
        metavar="FILE",
        help="Load the decorated functions of a Python file. Repeatable.",
        show_default=False,
    ),
]


_UsageError: Any = typer.BadParameter.__base__
"""Not exported by typer, which may bring a click of its own."""


def run(args: list[str], commands: Mapping[str, str]) -> int:
    """Parse the arguments and run the command. A user's mistake gets no traceback."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            # What is piped is a file in the making, and treehood's files are UTF-8.
            stream.reconfigure(
                encoding=None if stream.isatty() else "utf-8", errors="backslashreplace"
            )
    args = args or ["--help"]
    try:
        with console.reporting():
            parser = _parser(_application(args, commands))
            return int(parser.main(args, "treehood", standalone_mode=False) or 0)
    except _UsageError as error:
        path = error.ctx.command_path if error.ctx else "treehood"
        console.note(f"error: {' '.join(error.format_message().split())}\nSee {path} --help.")
        return 2
    except typer.Abort:
        return 130
    except SystemExit as stop:
        if isinstance(stop.code, str):
            console.note(stop.code)
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except treehood.TreehoodError as error:
        console.note(f"error: {error}")
    except BrokenPipeError:
        raise
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        console.note(f"error: {where}{error.strerror or error}.")
    except MemoryError:
        console.note("error: There is not enough memory. Try fewer rows or columns.")
    return 1


def _parser(app: typer.Typer) -> Any:
    group: Any = typer.main.get_command(app)
    take_shortcuts(group, {"plugin": Plugins})
    for command in app.registered_commands:
        take_shortcuts(group.commands[command.name], command.callback.__annotations__)
    return group


def _application(args: list[str], commands: Mapping[str, str]) -> typer.Typer:
    asks_help = "--help" in args or "-h" in args
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode="rich" if asks_help else None,
        context_settings={"help_option_names": ["-h", "--help"] if asks_help else []},
    )
    early_plugins: list[str] = []

    @app.callback()
    def options(
        plugin: Plugins = None,
        version: Annotated[
            bool,
            typer.Option("--version", help="Show the version.", callback=_version, is_eager=True),
        ] = False,
    ) -> None:
        """Decision trees and nearest neighbours in which every decision is a plugin.

        Start with: treehood fit iris
        """
        early_plugins.extend(plugin or ())

    words = (word for before, word in zip(["", *args], args, strict=False) if before != "--plugin")
    wanted = next((word for word in words if not word.startswith("-")), None)
    for name, summary in commands.items():
        module = f"{__package__}.{name.replace('-', '_')}"
        if name == wanted and find_spec(module):
            function = _with_shared_flags(import_module(module).command, early_plugins)
            app.command(name, short_help=summary)(function)
        elif name != wanted and (asks_help or wanted not in commands):
            app.command(name, help=summary)(lambda: None)
    return app


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        console.say(f"treehood {version('treehood')}")
        raise typer.Exit


def _with_shared_flags(command: Callable[..., Any], early: list[str]) -> Callable[..., None]:
    """The command as typer should see it: with `--plugin`, and each group's flags spelt out."""
    own = dict(inspect.signature(command, eval_str=True).parameters)
    groups: dict[str, type[Group]] = {
        name: own.pop(name).annotation
        for name, parameter in list(own.items())
        if inspect.isclass(parameter.annotation) and issubclass(parameter.annotation, Group)
    }
    shared = {field.name: field.type for group in groups.values() for field in fields(group)}
    shared["plugin"] = Plugins

    def spelt_out(**values: Any) -> None:
        for path in dict.fromkeys([*early, *(values["plugin"] or ())]):
            _load(path)
        made = {
            name: group(**{f.name: values[f.name] for f in fields(group) if f.name not in own})
            for name, group in groups.items()
        }
        config = next((g.from_file for g in made.values() if isinstance(g, Learning)), {})
        made = {k: g.configured(config) if isinstance(g, Format) else g for k, g in made.items()}
        command(**{name: values[name] for name in own}, **made)

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [parameter.replace(kind=keyword) for parameter in own.values()] + [
        inspect.Parameter(name, keyword, default=None, annotation=annotation)
        for name, annotation in shared.items()
        if name not in own
    ]
    spelt_out.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spelt_out.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    spelt_out.__doc__ = command.__doc__
    return spelt_out


def _load(path: str) -> None:
    components = treehood.components_in(path)
    if not components:
        raise treehood.PluginError(
            f"{path} defines no component. Put one of treehood's decorators, such as "
            "@treehood.impurity(), above each function."
        )
    for component in components:
        treehood.register(component)
