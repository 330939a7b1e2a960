"""Studies: how well a learner does on rows that it has not seen, and which choice does best."""

from typing import TYPE_CHECKING

from treehood_lab import lazy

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

_HOMES = {
    "comparing": "compare",
    "comparison": "Comparison",
    "curves": "curve Curve",
    "evaluation": "evaluate Evaluation",
    "metrics": "Metric",
    "splits": "Splits",
    "tuning": "tune Tuning",
}
__all__, __getattr__ = lazy.exports(__name__, _HOMES)
