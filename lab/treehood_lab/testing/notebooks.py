"""Loading a submission, which may be a Jupyter notebook."""

import json
import linecache
import re
import sys
from pathlib import Path
from types import ModuleType

import treehood
from treehood import Component

_MAGIC = re.compile(r"^([ \t]*)(?:[%!?].*|[\w.]+\?+|\w+ *= *[%!].*)$", re.MULTILINE)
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
    for number, source in enumerate(_code_cells(path), 1):
        try:
            _run(source, f"{path}, code cell {number}", module)
        except (Exception, SystemExit) as error:
            errors.append(f"Code cell {number} failed: {type(error).__name__}: {error}")
    found = [value for value in vars(module).values() if isinstance(value, Component)]
    installed = {c.function for c in treehood.plugins() if c.provider != "local"}
    own = {(c.kind, c.name): c for c in reversed(found) if c.function not in installed}
    return list(own.values())[::-1], errors


def _code_cells(path: str) -> list[str]:
    try:
        cells = json.loads(Path(path).read_text("utf-8-sig"))["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise treehood.PluginError(
            f"{path} is not a Jupyter notebook ({type(error).__name__}: {error}). Save it again."
        ) from None


def _run(source: str, name: str, module: ModuleType) -> None:
    try:
        code = compile(source, name, "exec")
    except SyntaxError:
        code = compile(_MAGIC.sub(r"\1pass", source), name, "exec")
    linecache.cache[name] = len(source), None, source.splitlines(True), name  # to quote a line
    exec(code, vars(module))
