"""Studies: how well a learner does on rows that it has not seen, and which choice does best."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from treehood_lab.studies.comparing import compare as compare
    from treehood_lab.studies.comparison import Comparison as Comparison
    from treehood_lab.studies.curves import Curve as Curve
    from treehood_lab.studies.curves import curve as curve
    from treehood_lab.studies.evaluation import Evaluation as Evaluation
    from treehood_lab.studies.evaluation import evaluate as evaluate
    from treehood_lab.studies.metrics import Metric as Metric
    from treehood_lab.studies.splits import Splits as Splits
    from treehood_lab.studies.tuning import Tuning as Tuning
    from treehood_lab.studies.tuning import tune as tune

_HOME = {
    "compare": "comparing",
    "Comparison": "comparison",
    "curve": "curves",
    "Curve": "curves",
    "evaluate": "evaluation",
    "Evaluation": "evaluation",
    "Metric": "metrics",
    "Splits": "splits",
    "tune": "tuning",
    "Tuning": "tuning",
}
__all__ = list(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME[name]}"), name)
