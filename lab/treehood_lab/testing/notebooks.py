"""Running a submitted notebook in IPython. It takes over the process, so only a child does this."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from IPython.core.compilerop import CachingCompiler
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import treehood
from treehood import Component

_SKIPPED_MAGICS = ("matplotlib", "gui", "pip", "uv", "conda", "mamba", "micromamba")
"""They open windows or install packages, which a grader has no use for."""


class _Compiler(CachingCompiler):
    """Names each cell as a student would, for messages."""

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        return f"code cell {number}"


def run_notebook(path: str) -> tuple[list[Component], list[str]]:
    """The components that a notebook defines, and the errors of any cells that failed.

    The cells run in order. One that fails stops no other, since trying out unfinished work is what
    a notebook is for.
    """
    cells = _read_code_cells(path)
    shell = _start_shell()
    sys.path.append(str(Path(path).parent))
    errors = []
    found: dict[int, Component] = {}
    for number, source in enumerate(cells, 1):
        shell.execution_count = number
        outcome = shell.run_cell(source)
        error = outcome.error_before_exec or outcome.error_in_exec
        if error is not None:
            errors.append(f"Code cell {number} failed: {type(error).__name__}: {error}")
        # Looked for after each cell, since a later one may use a part's name for something else.
        found |= {id(it): it for it in shell.user_ns.values() if isinstance(it, Component)}
    installed = {c.function for c in treehood.plugins() if c.provider != "local"}
    # A copy with other parameters shares its function, and does not replace the definition.
    first = {(c.name, c.function): c for c in reversed(found.values())}
    own = {(c.kind, c.name): c for c in found.values() if first[c.name, c.function] is c}
    return [c for c in own.values() if c.function not in installed], errors


def _start_shell() -> Any:
    config = Config(
        {"HistoryManager": {"enabled": False}, "InteractiveShell": {"xmode": "Minimal"}}
    )
    with tempfile.TemporaryDirectory() as profile:  # in place of the grader's own
        shell = InteractiveShell.instance(
            config=config, ipython_dir=profile, compiler_class=_Compiler
        )
    for name in _SKIPPED_MAGICS:
        shell.register_magic_function(lambda line: None, "line", name)
    return shell


def _read_code_cells(path: str) -> list[str]:
    try:
        cells = json.loads(Path(path).read_text("utf-8-sig"))["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise treehood.PluginError(
            f"{path} is not a Jupyter notebook ({type(error).__name__}: {error}). Save it again."
        ) from None
