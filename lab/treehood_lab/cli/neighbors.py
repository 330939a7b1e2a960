"""`treehood neighbors`."""

import sys
from contextlib import nullcontext
from typing import Annotated

from treehood_lab.cli.flags import Argument, Option
from treehood_lab.cli.options import File, Format, Output, Text, Texts, names
from treehood_lab.modelling.matching import neighbors
from treehood_lab.outputs.progress import working


def command(
    file: File,
    queries: Annotated[
        Text, Argument(metavar="[QUERIES]", help="Rows to look up. Default: those of FILE.")
    ] = None,
    k: Annotated[
        int | None, Option("-k", "--k", metavar="N", help="Neighbours for each row. Default: 5.")
    ] = None,
    radius: Annotated[
        float | None,
        Option(metavar="DISTANCE", help="Only pairs this near: all, unless -k is given."),
    ] = None,
    keep: Annotated[
        Texts,
        Option(
            metavar="A,B", help="Columns to copy and not measure, such as an ID. '*' copies all."
        ),
    ] = None,
    distance: Annotated[
        str, Option(metavar="NAME", help="euclidean (the default), gower for mixed tables, ...")
    ] = "euclidean",
    scale: Annotated[
        str, Option(metavar="HOW", help="auto (by range), standard, range, length or none.")
    ] = "auto",
    index: Annotated[str, Option(metavar="NAME", help="auto (the default), hnsw, ...")] = "auto",
    target: Annotated[
        Text,
        Option(metavar="COLUMN", help="A column that is not measured, but may be learned from."),
    ] = None,
    categorical: Annotated[
        Texts, Option(metavar="A,B", help="Columns to read as categories.")
    ] = None,
    numeric: Annotated[Texts, Option(metavar="A,B", help="Columns to read as numbers.")] = None,
    seed: Annotated[int, Option(metavar="N", help="For an index that draws lots. Default: 0.")] = 0,
    n_jobs: Annotated[int, Option(metavar="N", help="Threads. Default: every core.")] = -1,
    output: Output = None,
    *,
    layout: Format,
) -> None:
    """Pair each row with the rows most like it, as CSV. It needs no target.

    For example: treehood neighbors customers.csv --keep id --distance gower --radius 0.01
    """
    prints_on_terminal = output in (None, "-") and sys.stdout.isatty()
    with nullcontext() if prints_on_terminal else working("Finding neighbours"):
        neighbors(
            file,
            queries,
            k=k,
            radius=radius,
            keep=names(keep),
            target=target,
            output=output or "-",
            distance=distance,
            scale=None if scale == "none" else scale,
            index=index,
            categorical=names(categorical),
            numeric=names(numeric),
            random_state=seed,
            n_jobs=n_jobs,
            **layout.keywords(),
        )
