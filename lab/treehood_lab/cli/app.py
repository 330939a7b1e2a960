"""Parsing a command line, running its command, and reporting a mistake without a traceback."""

import inspect
import io
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import fields
from importlib import import_module
from typing import Annotated, Any

import click
from click.core import ParameterSource

import treehood
from treehood.estimators.scikit_learn import OUR_NAMES
from treehood_lab.cli import console, flags
from treehood_lab.cli.options import Format, Group, Learning
from treehood_lab.outputs.files import protecting

Plugins = Annotated[
    list[str] | None,
    flags.Option(
        "--plugin",
        metavar="FILE",
        help="Load the decorated functions of a Python file. Repeatable.",
    ),
]


class Application(click.Group):
    """Decision trees and nearest neighbours in which every decision is a plugin.

    Start with: treehood fit iris
    """

    def __init__(self, summaries: Mapping[str, str]) -> None:
        settings = {"help_option_names": ["-h", "--help"], "max_content_width": 120}
        params = [flags.parameter("plugin", Plugins)]
        super().__init__("treehood", params=params, help=self.__doc__, context_settings=settings)
        click.version_option(package_name="treehood", message="treehood %(version)s")(self)
        self.summaries = summaries

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.summaries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in self.summaries:
            from difflib import get_close_matches

            guesses = get_close_matches(cmd_name, self.summaries, 1)
            guess = f" Did you mean {guesses[0]!r}?" if guesses else ""
            ctx.fail(f"No such command {cmd_name!r}.{guess}")
        module = import_module(f"{__package__}.{cmd_name.replace('-', '_')}")
        return _with_shared_flags(cmd_name, module.command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands without importing them."""
        with formatter.section("Commands"):
            formatter.write_dl(list(self.summaries.items()))


def run(args: list[str], commands: Mapping[str, str]) -> int:
    """Parse the arguments and run the command. A user's mistake gets no traceback."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            # What is piped is a file in the making, and treehood's files are UTF-8.
            stream.reconfigure(
                encoding=None if stream.isatty() else "utf-8", errors="backslashreplace"
            )
    app = Application(commands)
    try:
        with console.reporting(), app.make_context("treehood", args or ["--help"]) as context:
            return int(app.invoke(context) or 0)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "treehood"
        console.note(f"error: {_explain_usage(error)}\nSee {path} --help.")
        return 2
    except SystemExit as stop:
        console.note(f"error: {_who_exited(stop)}, so the command did not finish. Remove the call.")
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


def _explain_usage(error: click.UsageError) -> str:
    flag = error.option_name if isinstance(error, click.NoSuchOption) else ""
    ours = OUR_NAMES.get(flag.lstrip("-").replace("-", "_"))
    if ours:
        return f"There is no {flag}. That is scikit-learn's name for {ours}."
    return " ".join(error.format_message().split())


def _who_exited(stop: SystemExit) -> str:
    """No command calls `sys.exit`, so a plugin did."""
    frames = traceback.extract_tb(stop.__traceback__)
    # The built-in exit() and quit() add a frame of Python's own.
    last = next(frame for frame in reversed(frames) if "_sitebuiltins" not in frame.filename)
    return f"{last.filename} line {last.lineno}: {last.name} called sys.exit({stop.code!r})"


def _with_shared_flags(name: str, command: Callable[..., int | None]) -> click.Command:
    """The command as click should see it: with `--plugin`, and each group's flags spelt out."""
    own = dict(inspect.signature(command, eval_str=True).parameters)
    groups: dict[str, type[Group]] = {
        key: own.pop(key).annotation
        for key, parameter in list(own.items())
        if inspect.isclass(parameter.annotation) and issubclass(parameter.annotation, Group)
    }
    shared = {field.name: field.type for group in groups.values() for field in fields(group)}
    annotations = {key: parameter.annotation for key, parameter in own.items()}
    annotations |= {key: one for key, one in shared.items() if key not in own} | {"plugin": Plugins}

    def spelt_out(**values: Any) -> int | None:
        context = click.get_current_context()
        given = {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in values.items()
            if context.get_parameter_source(key) is ParameterSource.COMMANDLINE
        }
        plugin_files = [*context.find_root().params["plugin"], *values["plugin"]]
        for path in dict.fromkeys(plugin_files):
            _load(path)
        made = {
            key: group(**{f.name: given.get(f.name) for f in fields(group) if f.name not in own})
            for key, group in groups.items()
        }
        config = next((g.from_file for g in made.values() if isinstance(g, Learning)), {})
        made = {k: g.configured(config) if isinstance(g, Format) else g for k, g in made.items()}
        with protecting(plugin_files):
            return command(**{key: given[key] for key in own.keys() & given}, **made)

    spelt_out.__doc__ = command.__doc__
    required = {key for key, parameter in own.items() if parameter.default is parameter.empty}
    return flags.Command(name, spelt_out, annotations, required)


def _load(path: str) -> None:
    components = treehood.components_in(path)
    if not components:
        raise treehood.PluginError(
            f"{path} defines no component. Put one of treehood's decorators, such as "
            "@treehood.impurity(), above each function."
        )
    for component in components:
        treehood.register(component)
