"""What people work with: the command line, studies, views, plugin checks and data sets.

Each command has a function of its name, which is imported at first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from treehood_lab import datasets as datasets
    from treehood_lab import studies as studies
    from treehood_lab import testing as testing
    from treehood_lab import views as views
    from treehood_lab.catalogue import plugins as plugins
    from treehood_lab.lessons.inspecting import inspect as inspect
    from treehood_lab.lessons.tracing import trace as trace
    from treehood_lab.modelling.fitting import fit as fit
    from treehood_lab.modelling.predicting import predict as predict
    from treehood_lab.studies import compare as compare
    from treehood_lab.studies import curve as curve
    from treehood_lab.studies import evaluate as evaluate
    from treehood_lab.studies import tune as tune
    from treehood_lab.testing import check as check
    from treehood_lab.testing import new_plugin as new_plugin
    from treehood_lab.views import explain as explain
    from treehood_lab.views import report as report
    from treehood_lab.views import show as show

_HOMES = {
    "modelling.fitting": "fit",
    "modelling.predicting": "predict",
    "catalogue": "plugins",
    "lessons.tracing": "trace",
    "lessons.inspecting": "inspect",
    "studies": "evaluate curve compare tune",
    "views": "show explain report",
    "testing": "check new_plugin",
}
_HOME = {name: home for home, names in _HOMES.items() for name in names.split()}
_PACKAGES = ("datasets", "studies", "testing", "views")


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_HOME, *_PACKAGES])
