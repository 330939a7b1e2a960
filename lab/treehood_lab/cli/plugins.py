"""`treehood plugins`."""

from typing import Annotated

import typer

from treehood_lab.catalogue import KINDS, plugins
from treehood_lab.cli import console


def command(
    kind: Annotated[
        str | None, typer.Argument(metavar="[KIND]", help=f"One of {', '.join(KINDS)}.")
    ] = None,
) -> None:
    """List each plugin's name, parameters, provider and summary, and any that is broken."""
    console.say(plugins(kind))
