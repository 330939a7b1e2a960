"""For those who write plugins and those who grade them: checks, pytest cases and new packages."""

from treehood_lab.testing.checking import check
from treehood_lab.testing.pytest_cases import Case, cases, parametrize_with_checks
from treehood_lab.testing.results import CheckReport, Fault, Result
from treehood_lab.testing.scaffold import new_plugin

__all__ = [
    "Case",
    "CheckReport",
    "Fault",
    "Result",
    "cases",
    "check",
    "new_plugin",
    "parametrize_with_checks",
]
