import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import treehood
from tests.tables import AWKWARD
from treehood_lab import curve, datasets, views


@pytest.fixture
def ax():
    return Figure().subplots()


def colour_at(ax, x, y):
    image = ax.images[0]
    (left, right, bottom, top), pixels = image.get_extent(), image.get_array()
    line = int((y - bottom) / (top - bottom) * len(pixels))
    line = line if image.origin == "lower" else -1 - line
    return tuple(np.ravel(pixels[line, int((x - left) / (right - left) * pixels.shape[1])]))


def test_regions_change_colour_where_the_model_changes_its_answer(ax):
    X, y = {"u": [0, 10, 0, 10], "v": [0, 0, 10, 10]}, list("aaab")
    model = treehood.TreeClassifier().fit(X, y)
    assert views.plot_regions(model, X, y, columns=["u", "v"], ax=ax) is ax
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("u", "v")
    assert colour_at(ax, 4.5, 9) == colour_at(ax, 9, 4.5) != colour_at(ax, 5.5, 5.5)


@pytest.mark.parametrize(("distance", "nearest"), [("euclidean", (10, 4)), ("manhattan", (0, 0))])
def test_voronoi_cells_follow_the_distance(ax, distance, nearest):
    views.plot_voronoi({"u": [0, 10], "v": [0, 4]}, ["a", "b"], distance, columns=["u", "v"], ax=ax)
    assert colour_at(ax, 0, 0) != colour_at(ax, 10, 4)
    assert colour_at(ax, 6.4, 0) == colour_at(ax, *nearest)


def test_lines_hold_the_numbers_that_they_stand_for(ax):
    result = curve("iris", vary="max_depth=0..3", folds=3)
    drawn = [list(line.get_ydata()) for line in views.plot_curve(result, ax=ax).lines]
    assert list(result.training) in drawn
    assert list(result.held_out) in drawn
    peaks = [line.get_ydata().max() for line in views.plot_impurities(["entropy", "gini"]).lines]
    assert peaks == [1, 0.5]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("text", [*AWKWARD, r"$\notacommand{$"])
def test_text_is_never_read_as_mathematics(text, tmp_path):
    X, y = {text: [text, "b", "b"], "v": [0, 1, 2]}, [text, "_b", "_b"]
    model = treehood.KNNClassifier(2).fit(X, y)
    for ax in views.plot_regions(model), views.plot_neighbors(model, {text: "b", "v": 1}):
        views.save_plot(ax, tmp_path / "picture.svg")
        assert sum("_b" in entry.get_text() for entry in ax.get_legend().get_texts()) == 1


@pytest.mark.parametrize(
    "line",
    [
        "fit penguins --max-depth 2",
        "fit iris --learner knn -k 1",
        "fit iris --pruning reduced_error --picture pruning",
        "fit iris --criterion gini --picture impurity",
        "fit iris --target petal_width --max-depth 2",
        "fit iris --learner density_tree --no-estimate",
        "curve iris --learner knn --vary k=1..5",
        "compare iris --vary max_depth=0,2 --folds 3",
    ],
)
@pytest.mark.slow
def test_the_commands_draw(command, line):
    assert command(f"{line} --plot picture.png")[0] == 0
    assert Path("picture.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "draw",
    [
        lambda X, y: views.plot_regions(treehood.TreeClassifier().fit(X, y), X, y),
        lambda X, y: views.plot_voronoi(X, y),
        lambda X, y: views.plot_neighbors(treehood.KNNClassifier().fit(X, y), [5, 3, 1, 1]),
        lambda X, y: views.plot_pruning(
            treehood.TreeClassifier(pruning="reduced_error").fit(X, y), X, y
        ),
        lambda X, y: views.plot_impurities(["gini"]),
        lambda X, y: views.plot_curve(curve("iris", vary="max_depth=0..1", folds=2)),
        lambda X, y: views.check_plot("picture.png"),
    ],
)
def test_without_matplotlib_the_message_names_the_extra(draw, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(treehood.SettingError, match=r"treehood\[plot\]"):
        draw(*datasets.load("iris").split_target())


def test_a_vector_is_drawn_by_its_first_entry():
    X, y = {"a": [1, 2, 3, 4], "b": [1, 2, 1, 2]}, [0.5, 1.5, 7.5, 9.5]
    model = treehood.TreeRegressor(leaf="quantiles([0.1, 0.9])", max_depth=1).fit(X, y)
    ax = views.plot_regions(model, X, y, resolution=20)
    assert "q0.1" in [one.get_ylabel() for one in [*ax.figure.axes, *ax.child_axes]]
