"""`treehood show`."""

import sys
from typing import Annotated

import treehood
from treehood_lab.cli import console
from treehood_lab.cli.flags import Option
from treehood_lab.cli.options import Model, Output, Reading, Text
from treehood_lab.cli.pictures import Plotting
from treehood_lab.outputs.files import check_output
from treehood_lab.outputs.text import printable_lines
from treehood_lab.views import showing


def command(
    model: Model,
    format: Annotated[
        Text,
        Option(
            "--format",
            "-f",
            metavar="FORMAT",
            help="text, or an exporter such as rules, dot, svg, python, sql or onnx. Default: by "
            "the ending of -o, or text.",
        ),
    ] = None,
    output: Output = None,
    tree: Annotated[
        int | None, Option(metavar="N", help="One tree of a forest, counted from 1.")
    ] = None,
    empty: Annotated[
        bool, Option("--empty", help="text: list the branches that no row took.")
    ] = False,
    gap_routes: Annotated[
        bool, Option("--gap-routes", help="Say where gaps go even where training had none.")
    ] = False,
    max_leaves: Annotated[
        int | None,
        Option(metavar="N", help="svg: fold the tree to this size. Default: 16; 0 for all."),
    ] = None,
    root: Annotated[
        int | None, Option(metavar="NODE", help="svg: draw only the part under this node.")
    ] = None,
    table: Annotated[
        Text, Option("--table", metavar="NAME", help="sql: the table to read. Default: data.")
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="python, sql: give each class's probability too.")
    ] = False,
    leaf: Annotated[
        bool, Option("--leaf", help="python, sql: give the number of the node that answers too.")
    ] = False,
    data: Annotated[
        Text, Option(metavar="FILE", help="Rows for --plot to draw. A kNN has its own.")
    ] = None,
    *,
    plotting: Plotting,
    reading: Reading,
) -> None:
    """Print a saved model as text or rules, draw it, or export it as code.

    For example: treehood show model.json -o tree.svg
    """
    output = None if output == "-" else output
    check_output(output, model, data)
    plotting.check(model, data, output)
    if plotting.plot is None and (data is not None or reading.given()):
        raise treehood.SettingError("--data, and the flags that say how to read it, need --plot.")
    fitted = treehood.load(model)
    if output or format or plotting.plot is None:
        shown = showing.show(
            fitted,
            format,
            output=output,
            table=table,
            tree=tree,
            empty=empty,
            gap_routes=gap_routes,
            max_leaves=max_leaves,
            root=root,
            probabilities=probabilities,
            leaf=leaf,
        )
        if output is None:
            _print(shown)
    plotting.draw(fitted, None if data is None else reading.examples(data, [fitted.task]))


def _print(shown: str | bytes) -> None:
    """Code must reach a pipe exactly, and in UTF-8. A terminal must not be steered by it."""
    takes_bytes = hasattr(sys.stdout, "buffer") and not sys.stdout.isatty()
    if isinstance(shown, bytes):
        if not takes_bytes:
            raise treehood.SettingError("This format is not text. Write it to a file with -o FILE.")
        sys.stdout.flush()
        sys.stdout.buffer.write(shown)
    elif not takes_bytes:
        console.say(shown)
        if printable_lines(shown) != shown:
            console.note("Control characters are spelt out here. For the exact text, use -o FILE.")
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(f"{shown}\n".encode(errors="backslashreplace"))
