"""`treehood new-plugin`."""

import os
import shlex
from typing import Annotated

from treehood import KINDS
from treehood_lab.catalogue import kind_of
from treehood_lab.cli import console
from treehood_lab.cli.flags import Argument, Option
from treehood_lab.testing import scaffold


def command(
    name: Annotated[str, Argument(metavar="NAME", help="The component, and its folder.")],
    kind: Annotated[
        str, Option("--kind", metavar="KIND", help=f"{', '.join(KINDS)}.")
    ] = "criterion",
    folder: Annotated[
        str, Option("--folder", metavar="FOLDER", help="Where the new folder goes.")
    ] = ".",
) -> None:
    """Write a plugin package, with a working component and tests, that is ready to install."""
    home = scaffold.new_plugin(name, kind, folder=folder)
    kind = kind_of(kind)
    component = scaffold.component_of(name)
    written = "\n".join(f"  {path}" for path in sorted(home.rglob("*")) if path.is_file())
    # Without a slash, pip would look for a published package of that name.
    path = shlex.quote(os.path.join(".", home))
    console.say(
        f"Wrote\n{written}\nNext:\n  python -m pip install -e {path}\n"
        f"  treehood check {kind}:{component}\n"
        f"  {scaffold.first_command(kind, component)}"
    )
