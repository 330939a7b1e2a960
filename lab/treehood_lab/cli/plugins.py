"""`treehood plugins`."""

from typing import Annotated

from treehood import KINDS
from treehood_lab.catalogue import plugins
from treehood_lab.cli import console
from treehood_lab.cli.flags import Argument


def command(
    kind: Annotated[
        str | None, Argument(metavar="[KIND]", help=f"One of {', '.join(KINDS)}.")
    ] = None,
) -> None:
    """List each plugin's name, parameters, provider and summary, and any that is broken."""
    console.say(plugins(kind))
