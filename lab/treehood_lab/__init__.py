"""What people work with: the command line, studies, views, plugin checks and data sets.

Each command has a function of its name, which is imported at first use.
"""

from typing import TYPE_CHECKING

from treehood_lab import lazy

if TYPE_CHECKING:
    from treehood_lab import datasets as datasets
    from treehood_lab import studies as studies
    from treehood_lab import testing as testing
    from treehood_lab import views as views
    from treehood_lab.catalogue import plugins as plugins
    from treehood_lab.lessons.exercises.setting import exercise as exercise
    from treehood_lab.lessons.inspecting import inspect as inspect
    from treehood_lab.lessons.tracing import trace as trace
    from treehood_lab.modelling.fitting import fit as fit
    from treehood_lab.modelling.matching import neighbors as neighbors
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
    "modelling.matching": "neighbors",
    "catalogue": "plugins",
    "lessons.tracing": "trace",
    "lessons.exercises.setting": "exercise",
    "lessons.inspecting": "inspect",
    "studies": "evaluate curve compare tune",
    "views": "show explain report",
    "testing": "check new_plugin",
    "": "datasets studies testing views",
}
__all__, __getattr__ = lazy.exports(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
