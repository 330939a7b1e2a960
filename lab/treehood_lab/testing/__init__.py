"""For those who write plugins and those who grade them: checks, pytest cases and new packages."""

from treehood_lab.testing.checking import check as check
from treehood_lab.testing.pytest_cases import Case as Case
from treehood_lab.testing.pytest_cases import cases as cases
from treehood_lab.testing.pytest_cases import parametrize_with_checks as parametrize_with_checks
from treehood_lab.testing.results import CheckReport as CheckReport
from treehood_lab.testing.results import Fault as Fault
from treehood_lab.testing.results import Result as Result
from treehood_lab.testing.scaffold import new_plugin as new_plugin
