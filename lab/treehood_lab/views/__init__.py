"""Seeing a model: as text, code, pictures and a page.

Each `plot_*` function draws on the matplotlib axes `ax`, or new ones, and returns them. A command
with `--plot FILE` calls `check_plot(FILE, *inputs)` before its work and, for instance,
`save_plot(plot_curve(result), FILE)` after it. For a fitted model, `cli.pictures.Plotting` has the
flags and does both.
"""

from typing import TYPE_CHECKING

from treehood_lab import lazy

if TYPE_CHECKING:
    from treehood_lab.views.explaining import Explanation as Explanation
    from treehood_lab.views.explaining import explain as explain
    from treehood_lab.views.plots.canvas import check_plot as check_plot
    from treehood_lab.views.plots.canvas import save_plot as save_plot
    from treehood_lab.views.plots.lines import plot_curve as plot_curve
    from treehood_lab.views.plots.lines import plot_impurities as plot_impurities
    from treehood_lab.views.plots.lines import plot_pruning as plot_pruning
    from treehood_lab.views.plots.neighbors import plot_neighbors as plot_neighbors
    from treehood_lab.views.plots.ranks import plot_ranks as plot_ranks
    from treehood_lab.views.plots.regions import plot_regions as plot_regions
    from treehood_lab.views.plots.regions import plot_voronoi as plot_voronoi
    from treehood_lab.views.reporting import Report as Report
    from treehood_lab.views.reporting import report as report
    from treehood_lab.views.showing import show as show

_HOMES = {
    "reporting": "report Report",
    "showing": "show",
    "explaining": "explain Explanation",
    "plots.canvas": "check_plot save_plot",
    "plots.lines": "plot_curve plot_impurities plot_pruning",
    "plots.neighbors": "plot_neighbors",
    "plots.ranks": "plot_ranks",
    "plots.regions": "plot_regions plot_voronoi",
}
__all__, __getattr__ = lazy.exports(__name__, _HOMES)
