"""`treehood explain`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import treehood
from treehood_lab import views
from treehood_lab.cli import console
from treehood_lab.cli.flags import Option
from treehood_lab.cli.options import File, Format, Model, Text, Texts, names
from treehood_lab.cli.pictures import Axes
from treehood_lab.inputs.examples import name_of
from treehood_lab.inputs.facts import facts_of
from treehood_lab.outputs.files import check_output, writing
from treehood_lab.views import explaining, models

ROWS_SHOWN = 10


def command(
    model: Model,
    file: File,
    rows: Annotated[
        Texts,
        Option(
            "--rows",
            "--row",
            metavar="N,M",
            help=f"Which, from 1: as 3,7 or 1-20 or all. Default: the first {ROWS_SHOWN}.",
        ),
    ] = None,
    plot: Annotated[
        Text,
        Option(
            metavar="FILE",
            help="Draw one row: its path (.svg), or its neighbours (.png, .svg or .pdf).",
            panel="Pictures",
        ),
    ] = None,
    axes: Axes = None,
    *,
    layout: Format,
) -> None:
    """Say why a saved model answers a row as it does: its path, or its neighbours and their votes.

    For example: treehood explain model.json penguins --row 7
    """
    fitted = models.predictor(model, "An explanation")
    _check_picture(fitted, plot, axes, model, file)
    table = explaining.rows_for(fitted, file, layout.keywords())
    asked = _numbers(names(rows) or [f"1-{min(len(table), ROWS_SHOWN)}"], len(table))
    numbers = explaining.numbers_in(table, asked, name_of(file))
    if plot is not None and len(numbers) != 1:
        raise treehood.SettingError("--plot draws one row. Pick it, as with --row 1.")
    for place, one in enumerate(explaining.explained(fitted, table, numbers)):
        console.say(("\n" if place else "") + one.text)
        if plot is not None and one.node is not None:
            with writing(plot) as stream:
                stream.write(one.node.tree.svg(highlight=list(one.ends)) + "\n")
        elif plot is not None:
            query = table.take([one.row - 1])
            views.save_plot(views.plot_neighbors(fitted, query, columns=names(axes) or None), plot)
    if not rows and len(table) > ROWS_SHOWN:
        console.note(
            f"\nThese are the first {ROWS_SHOWN} of {len(table):,} rows. --rows picks any."
        )


def _numbers(texts: list[str], n_rows: int) -> Iterator[int]:
    for text in texts if n_rows else ():
        found = re.fullmatch(
            r"(\d{1,18})(?:-(\d{1,18}))?", f"1-{n_rows}" if text == "all" else text
        )
        if not found or int(found[2] or found[1]) < int(found[1]):
            raise treehood.SettingError(f"--rows got {text!r}; write it like 3,7 or 1-20 or all.")
        yield from range(int(found[1]), int(found[2] or found[1]) + 1)


def _check_picture(model: Any, plot: str | None, axes: Texts, *inputs: str) -> None:
    facts = facts_of(model)
    if axes and (plot is None or not facts.is_knn):
        raise treehood.SettingError("--axes is for the --plot of a kNN's neighbours.")
    if plot is None:
        return
    if facts.is_knn:
        views.check_plot(plot, *inputs)
    elif facts.tree is None:
        raise treehood.SettingError(
            f"--plot draws a path through one tree, or neighbours; a {type(model).__name__} has "
            "neither. For its decision regions, use treehood show --plot."
        )
    elif Path(plot).suffix.lower() != ".svg":
        raise treehood.SettingError("A path through a tree is drawn as SVG: end the name in .svg.")
    else:
        check_output(plot, *inputs)
