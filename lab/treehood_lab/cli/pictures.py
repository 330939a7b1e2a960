"""The flags for a picture of a fitted model.

def command(..., *, plotting: Plotting) -> None:
    plotting.check(file)         # before the work
    plotting.draw(model, data)   # does nothing without --plot
"""

from dataclasses import dataclass
from typing import Annotated, Any

import treehood
from treehood_lab import views
from treehood_lab.cli.flags import Option
from treehood_lab.cli.options import Group, names
from treehood_lab.inputs.examples import Examples
from treehood_lab.inputs.facts import facts_of
from treehood_lab.inputs.learners import settings_of

PICTURES = ("regions", "voronoi", "pruning", "impurity")


def _flag(metavar: str, help: str, name: str) -> Any:
    return Option(name, metavar=metavar, help=help, panel="Pictures")


Plot = Annotated[str | None, _flag("FILE", "Draw a picture: .png, .svg or .pdf.", "--plot")]
Axes = Annotated[
    list[str] | None,
    _flag("A,B", "The picture's two columns. Default: those that matter most.", "--axes"),
]


@dataclass
class Plotting(Group):
    """Which picture, and where it goes."""

    plot: Plot = None
    picture: Annotated[
        str | None,
        _flag(
            "KIND",
            "regions (the default), voronoi (the default for 1-NN), pruning or impurity.",
            "--picture",
        ),
    ] = None
    axes: Axes = None

    def check(self, *inputs: object) -> None:
        """Refuse what could not be drawn or written."""
        if self.plot is None and (self.picture or self.axes):
            raise treehood.SettingError("--picture and --axes need --plot FILE.")
        if self.picture not in (None, *PICTURES):
            raise treehood.SettingError(
                f"--picture got {self.picture!r}; give one of {', '.join(PICTURES)}."
            )
        if self.plot is not None:
            views.check_plot(self.plot, *inputs)

    def draw(self, model: Any, data: Examples | None, validation: Examples | None = None) -> None:
        """Draw a fitted model, with the rows that it was fitted on. A kNN has its own."""
        if self.plot is not None:
            from treehood_lab.views.models import predictor

            picture = self._picture(predictor(model, "A plot"), data, validation)
            views.save_plot(picture, self.plot)

    def _picture(self, model: Any, data: Examples | None, validation: Examples | None) -> Any:
        facts = facts_of(model)
        settings = settings_of(model)
        picture = self.picture or ("voronoi" if facts.is_knn and model.k == 1 else "regions")
        if picture == "impurity":
            if "criterion" not in settings:
                raise treehood.SettingError(f"A {type(model).__name__} has no criterion to draw.")
            return views.plot_impurities([settings["criterion"]])
        if data is None and not facts.is_knn:
            raise treehood.SettingError(
                f"A {type(model).__name__} does not keep its rows, which this picture needs. Add "
                "--data FILE. For a drawing of a tree, use --format svg."
            )
        X, y = model.training_rows() if data is None else (data.X, data.y)
        columns = names(self.axes) or None
        if picture == "regions":
            target = data.target if data and isinstance(data.target, str) else "target"
            return views.plot_regions(model, X, y, columns=columns, target=target)
        if y is None:
            raise treehood.SettingError(f"The picture {picture!r} needs a target.")
        if picture == "voronoi":
            own = {key: settings[key] for key in settings.keys() & {"distance", "scale"}}
            X = X if facts.schema is None else facts.schema.decode(facts.schema.encode(X))
            return views.plot_voronoi(X, y, columns=columns, task=facts.task, **own)
        more = {} if validation is None else {"X_val": validation.X, "y_val": validation.y}
        return views.plot_pruning(model, X, y, sample_weight=data and data.weights, **more)
