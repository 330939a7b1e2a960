"""Loading a submission, which may be a Jupyter notebook."""

import json
import linecache
import re
import sys
import textwrap
from pathlib import Path
from types import ModuleType

import treehood
from treehood import Component

_MAGIC = re.compile(r"([ \t]*)(?:[%!?].*|[\w.]+\?+|\w+ *= *[%!].*)")
"""IPython's own lines, such as `%matplotlib inline`, `!pip install` and `np.sum?`."""


def load(path: str) -> tuple[list[Component], list[str]]:
    """The components that a file defines, and the errors of any cells that failed.

    A notebook's cells run in order. One that fails stops no other, since trying out unfinished
    work is what a notebook is for.
    """
    if not path.endswith(".ipynb"):
        return treehood.components_in(path), []
    module = sys.modules["_treehood_notebook"] = ModuleType("_treehood_notebook")
    vars(module)["display"] = print
    sys.path.append(str(Path(path).absolute().parent))
    errors = []
    # Looked for after each cell, since a later one may use a part's name for something else.
    found: dict[int, Component] = {}
    for number, source in enumerate(_code_cells(path), 1):
        try:
            _run(source, f"{path}, code cell {number}", module)
        except (Exception, SystemExit) as error:
            errors.append(f"Code cell {number} failed: {type(error).__name__}: {error}")
        found |= {id(it): it for it in vars(module).values() if isinstance(it, Component)}
    installed = {c.function for c in treehood.plugins() if c.provider != "local"}
    # A copy with other parameters shares its function, and does not replace the definition.
    first = {(c.name, c.function): c for c in reversed(found.values())}
    own = {(c.kind, c.name): c for c in found.values() if first[c.name, c.function] is c}
    return [c for c in own.values() if c.function not in installed], errors


def _code_cells(path: str) -> list[str]:
    try:
        cells = json.loads(Path(path).read_text("utf-8-sig"))["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise treehood.PluginError(
            f"{path} is not a Jupyter notebook ({type(error).__name__}: {error}). Save it again."
        ) from None


def _run(source: str, name: str, module: ModuleType) -> None:
    lines, code = textwrap.dedent(source).split("\n"), None
    while code is None:
        try:
            code = compile("\n".join(lines), name, "exec")
        except SyntaxError as error:  # only the line at fault, as a formula's may start with !=
            at = min(error.lineno or 1, len(lines)) - 1
            if not (magic := _MAGIC.fullmatch(lines[at])):
                raise
            lines[at] = f"{magic[1]}pass"
    linecache.cache[name] = len(source), None, source.splitlines(True), name  # to quote a line
    exec(code, vars(module))
