"""Error along a setting, along pruning, and the shapes of criteria."""

from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

import treehood
from treehood import Array, Criterion
from treehood.text import plural
from treehood_lab.inputs import learners
from treehood_lab.inputs.facts import facts_of
from treehood_lab.lessons.recording import recording
from treehood_lab.outputs.text import clipped, setting
from treehood_lab.views.plots import canvas
from treehood_lab.views.plots.canvas import BLUE, FAINT, INK, LINE, ORANGE, axes, headed, plain
from treehood_lab.views.plots.scatter import mark

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from treehood_lab.studies import Curve

_DASHES = ("-", "--", "-.", ":")


def plot_curve(curve: "Curve", *, against: str | None = None, ax: "Axes | None" = None) -> "Axes":
    """The training and held-out scores of `treehood_lab.curve`, along its setting.

    `against="leaves"` puts the trees' size along the bottom instead.
    """
    if against not in (None, "leaves") or (against and None in curve.leaves):
        raise treehood.SettingError(f'against is {against!r}; give None or, for trees, "leaves".')
    values: list[Any] = curve.leaves if against else curve.values
    are_numbers = all(
        isinstance(one, Real) and not isinstance(one, bool) and np.isfinite(float(one))
        for one in values
    )
    x = np.array(values if are_numbers else range(len(values)), float)
    order = x.argsort(kind="stable")
    low, high = np.array(curve.intervals, float)[order].T
    scores = np.array([curve.training, curve.held_out], float)[:, order]

    ax = axes(ax, height=4)
    is_ordered = are_numbers or all(isinstance(one, Real | None) for one in values)
    entries = _errors(ax, x[order], scores[0], scores[1], "held out", joined=is_ordered)
    if is_ordered and len(x) > 1:
        band: Any = ax.fill_between(x[order], low, high, color=ORANGE, alpha=0.15, linewidth=0)
    else:
        band = ax.vlines(x[order], low, high, color=ORANGE, alpha=0.3, linewidth=6)
    best = _ringed(ax, x[curve.best_index], curve.held_out[curve.best_index])
    if are_numbers:
        _numbered(ax, x)
    else:
        names = [clipped(setting(one), 24) for one in values]
        canvas.name_ticks(ax, x.tolist(), names)
    ax.set(xlabel=plain(against or curve.setting), ylabel=plain(curve.metric))
    chosen = clipped(setting(curve.best), 24)
    canvas.legend(ax, [*entries, (band, "95% interval"), (best, f"best: {chosen}")])
    headed(ax, f"{curve.learner} on {curve.data}", f"{curve.splits}.")
    return ax


def plot_pruning(model: Any, X: Any, y: Any, *, ax: "Axes | None" = None, **fit: Any) -> "Axes":
    """Error against leaves after each step of a tree's pruners, as they work on those rows.

    A copy of the model is fitted. `fit` is passed on: `sample_weight`, `X_val`, `y_val`.
    """
    model = facts_of(model).answerer
    steps = []
    if learners.settings_of(model).get("pruning"):
        with recording() as record:
            model = learners.build(model).fit(X, y, **fit)
        steps = record.pruning
    if not steps:
        raise treehood.SettingError(
            'The pruning sequence is that of one tree with a pruner. Set pruning="reduced_error" '
            "(--pruning reduced_error), or another."
        )
    leaves = [s.n_leaves for s in steps]
    training = [s.training_error for s in steps]
    held_out = [s.validation_error for s in steps]
    name = "validation"
    # A pruner that chose among a whole path of trees may have left it in its notes.
    for notes in model.pruning_.values():
        path = notes.get("path")
        if len({s.pruner for s in steps}) == 1 and _is_path(path):
            leaves = path["leaves"]
            training = path["training_error"]
            held_out = path.get("validation_error", [None] * len(leaves))
            name = "cross-validation"

    ax = axes(ax, height=4)
    x = np.array(leaves, float)
    errors = np.array([training, held_out], float)
    entries = _errors(ax, x, errors[0], errors[1], name)
    kept = ax.axvline(model.n_leaves_, color=FAINT, linestyle=":", linewidth=1.2)
    _numbered(ax, x)
    is_error = facts_of(model).task == "classification"
    ax.set(xlabel="leaves", ylabel="error" if is_error else "mean squared error")
    canvas.legend(ax, [*entries, (kept, f"kept: {plural(model.n_leaves_, 'leaf', 'leaves')}")])
    pruners = ", then ".join(dict.fromkeys(step.pruner for step in steps))
    headed(ax, f"Pruning by {pruners}", "Read it from right to left.")
    return ax


def plot_impurities(
    criteria: Sequence[str | Criterion] | str = ("mutual_information", "gini", "error"),
    *,
    scaled: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """Each criterion's impurity at a node of two classes. `scaled` makes every peak 1.

    One that is not an impurity is shown by its score for the split that parts the two classes.
    """
    criteria = [criteria] if isinstance(criteria, str | Criterion) else criteria
    chosen = [treehood.component("criterion", c) if isinstance(c, str) else c for c in criteria]
    if not chosen:
        raise treehood.SettingError("Name at least one criterion, such as gini.")
    shares = np.linspace(0, 1, 201)
    curves = [_impurities(criterion, shares) for criterion in chosen]

    ax = axes(ax, height=4)
    entries = []
    colors = treehood.class_colors(len(chosen))
    for at, (criterion, values) in enumerate(zip(chosen, curves, strict=True)):
        values = values / (np.nanmax(np.abs(values)) or 1) if scaled else values
        [line] = ax.plot(shares, values, _DASHES[at % 4], color=colors[at], linewidth=2)
        entries.append(
            (line, clipped(criterion.spec) + (" *" if not criterion.is_impurity else ""))
        )
    ylabel = "impurity over its peak" if scaled else "impurity"
    ax.set(xlabel="share of the first class", ylabel=ylabel)
    ax.set_xlim(0, 1)
    ax.grid(color=LINE, linewidth=0.6)
    canvas.legend(ax, entries)
    note = "* Not an impurity: its score for the split that parts 100 rows by class."
    headed(ax, "Impurity of two classes", note * any(not c.is_impurity for c in chosen))
    return ax


def _impurities(criterion: Any, shares: Array) -> Array:
    if not isinstance(criterion, Criterion):
        raise treehood.SettingError(f"{criterion!r} is not a criterion; give one, or its name.")
    if criterion.statistics or criterion.needs_rows:
        raise treehood.SettingError(
            f"{criterion.title} does not score the shares of classes, so it has no such curve."
        )
    rng = np.random.default_rng(0)

    def of(share: float) -> float:
        classes = np.array([share, 1 - share])
        if criterion.is_impurity:
            return float(criterion.apply(counts=classes, rng=rng))
        return float(criterion.score(np.diag(100 * classes), rng=rng)) if classes.all() else np.nan

    with np.errstate(divide="ignore", invalid="ignore"):
        return np.array([of(share) for share in shares])


def _is_path(note: Any) -> bool:
    return isinstance(note, dict) and {"leaves", "training_error"} <= note.keys()


def _errors(
    ax: "Axes", x: Array, training: Array, held_out: Array, name: str, joined: bool = True
) -> list[tuple[Any, str]]:
    entries = []
    size = 4.5 if len(x) <= 40 else 0
    for scores, label, color, style in (
        (training, "training", BLUE, "s" + "--" * joined),
        (held_out, name, ORANGE, "o" + "-" * joined),
    ):
        if not np.isnan(scores).all():
            entries.append((ax.plot(x, scores, style, color=color, markersize=size)[0], label))
    ax.grid(axis="y", color=LINE, linewidth=0.6)
    ax.set_axisbelow(True)
    return entries


def _ringed(ax: "Axes", x: float, y: float) -> Any:
    ax.scatter([x], [y], s=150, c="none", edgecolors=INK, zorder=4)
    return mark("o", fillstyle="none", markersize=10)


def _numbered(ax: "Axes", x: Array) -> None:
    """Whole numbers get whole ticks, and values that multiply get a log scale."""
    from matplotlib import ticker

    if x.min() > 0 and x.max() >= 30 * x.min() and np.median(x) < x.max() / 3:
        ax.set_xscale("log")
        steps = (1, 2, 5) if x.max() < 2000 * x.min() else (1,)
        ax.xaxis.set_major_locator(ticker.LogLocator(subs=steps))
        ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.10g}"))
        ax.xaxis.set_minor_locator(ticker.NullLocator())
    elif not (x % 1).any():
        ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
