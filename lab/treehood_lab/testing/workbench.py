"""The child's side of checking a file: it loads the work, and runs what the parent asks for."""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

import treehood
from treehood import Component
from treehood_lab.submissions import child
from treehood_lab.testing import mistakes
from treehood_lab.testing.contract import Contract, complete
from treehood_lab.testing.key import make_key


class Workbench:
    """Holds the components of one file, and the contract of the one that is being checked."""

    def __init__(self, registered: Sequence[bytes]) -> None:
        self._registered = registered

    def load(self, work: str | Component) -> dict[str, Any]:
        """Run a file, or take one component. Lists the components, and any cells that failed."""
        child.register(self._registered)
        errors: list[str] = []
        if isinstance(work, Component):
            self._components = [work]
        elif work.endswith(".ipynb"):
            from treehood_lab.testing.notebooks import run_notebook  # IPython is slow to load

            self._components, errors = run_notebook(work)
        else:
            try:
                self._components = treehood.components_in(work)
            except treehood.PluginError as error:
                if isinstance(error.__cause__, SystemExit):
                    return {"exits": str(error)}
                raise
            sys.path.append(str(Path(work).parent))  # for an import inside a function
        listed = [(c.kind, c.name, c.aliases, c.spec) for c in self._components]
        return {"components": listed, "errors": errors}

    def take_up(
        self, place: int, chosen: Mapping[str, Any], usual: Mapping[str, Any], forgives_slow: bool
    ) -> dict[str, Any]:
        """Turn to one component, at the reference's parameters. Names it and its checks."""
        component = complete(self._components[place], chosen, usual)
        self._contract = Contract(component, None, self._components, forgives_slow=forgives_slow)
        return {"spec": component.spec, "checks": list(self._contract)}

    def run_check(self, name: str) -> tuple[str, dict[str, str] | None]:
        """The status of one check of the contract, and its fault."""
        verdict = self._contract.verdict(name)
        return verdict.status, None if verdict.fault is None else attrs.asdict(verdict.fault)

    def runs_soundly(self) -> bool:
        return self._contract.runs_soundly()

    def ask(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Call a method of the component's `Examinee`."""
        try:
            return self._contract.ask(method, *arguments)
        except (Exception, SystemExit) as error:
            raise treehood.PluginError(mistakes.raised(self._contract.component, error)) from error

    def solve(self, draw: int) -> dict[str, Any]:
        """The answer key of a part of a solution."""
        return make_key(self._contract.component, self._components, draw).to_json()
