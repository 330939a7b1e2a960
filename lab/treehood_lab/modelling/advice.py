"""When a learner that tunes itself would plainly do better."""

import math
import re
import shlex
import warnings
from typing import Any

import numpy as np

import treehood
from treehood_lab.inputs import learners
from treehood_lab.inputs.examples import Examples, has_known_label
from treehood_lab.inputs.facts import facts_of
from treehood_lab.modelling import measuring
from treehood_lab.modelling.measuring import Score
from treehood_lab.modelling.setup import Setup

FEWEST_ROWS = 20
"""On fewer held-out rows than this, nothing is plain."""
RARE = 0.15
"""The classes other than the commonest are rare if they hold at most this share together."""


def advice(
    setup: Setup,
    model: Any,
    training: Score,
    held_out: Score | None,
    baseline: Score | None,
    test: Examples | None,
) -> list[str]:
    """Sentences that point to `tuned_tree` or `tuned_knn`, if there is cause."""
    known = facts_of(model)
    is_knn = known.answers_by == "neighbors"
    # A forest fits its training rows by design, and is none the worse for it.
    if known.answers_by == "forest" or baseline is None:
        return []
    if training.name == "loss" or setup.data.several:  # the tuned learners would not serve
        return []
    found = rare_class_advice(setup, model, held_out or training, baseline)
    if known.answerer is not model:
        return found
    column = swamping_column(setup, model) if is_knn else None
    if column:
        found.append(
            f"The scale of {column} swamps the distance, so the other columns hardly count. Try "
            "--scale standard, or --learner tuned_knn, which chooses the scaling for you."
        )
    if test is not None and held_out is not None:
        held_out = _fair_score(setup.data, model, test, held_out)
    if held_out is not None and overfits(training, held_out, baseline):
        name, choice = ("tuned_knn", "k") if is_knn else ("tuned_tree", "its size")
        found.append(
            "The model overfits: it does far better on its training rows than on new ones. "
            f"Try --learner {name}, which chooses {choice} by cross-validation."
        )
    return found


def rare_class_advice(setup: Setup, model: Any, score: Score, baseline: Score) -> list[str]:
    """Where one label is nearly always right, and the model does not halve its error."""
    settings = learners.settings_of(model)
    known = facts_of(facts_of(model).answerer)
    is_handled = any(settings.get(key) for key in ("costs", "class_weight"))
    is_handled |= settings.get("metric") in ("auc", "log_loss")
    is_handled |= bool(re.search("shrinkage|log_loss", str(settings.get("pruning"))))
    if known.task != "classification" or known.answers_by is None or is_handled:
        return []
    totals = setup.data.class_totals()
    label = max(totals, key=totals.__getitem__)
    share = 1 - totals[label] / sum(totals.values())
    if (
        share > RARE
        or np.sum(setup.data.y != label) < FEWEST_ROWS
        or score.value < baseline.value / 2
    ):
        return []
    rare = max(totals.keys() - {label}, key=lambda one: (totals[one], str(one)))
    return [
        f"The class {rare} is rare, so always answering {label} is right {1 - share:.0%} of the "
        "time, and the error says little. For probabilities that rank the rows, try --learner "
        f"{'tuned_knn' if known.is_knn else 'tuned_tree'} --metric auc (or log_loss). If missing "
        f"one is costly, say so with --cost {shlex.quote(f'{rare}:{label}=5')}."
    ]


def _fair_score(train: Examples, model: Any, test: Examples, score: Score) -> Score | None:
    """The test score without the file's own faults, or None if they cannot be told apart."""
    schema, matrix = train.X.encode()
    if not set(schema.names) <= set(test.X.names):  # it lacks side columns, or has no names
        return score
    with warnings.catch_warnings(action="ignore"):  # answering these rows has warned already
        cells = schema.encode(test.X)
        is_known = ~np.isnan(cells) & ~(schema.is_category & (cells < 0))
        if (~np.isnan(matrix).all(axis=0) & ~is_known.any(axis=0)).any():  # a column is lost
            return None
        if train.task == "regression":  # targets that lie elsewhere are likely in other units
            return score if abs(test.y.mean() - train.y.mean()) <= train.y.std() else None
        rows = has_known_label(train, test)
        if rows.all():
            return score
        has_weight = test.weights is None or test.weights[rows].any()
        return measuring.measure(model, test.take(rows)) if has_weight else None


def overfits(training: Score, held_out: Score, baseline: Score) -> bool:
    """Whether the held-out error is too far above the training error for chance, and to ignore.

    The gap must pass two standard errors by 5 points or, in regression, by a tenth of the
    baseline's RMSE.
    """
    error = held_out.value
    n = held_out.rows
    if training.name == "error":
        least = 0.05
        spread = math.sqrt(max(error * (1 - error), 0) / n)
    else:
        least = 0.1 * baseline.value
        spread = error / math.sqrt(2 * n)
    return n >= FEWEST_ROWS and error - training.value > least + 2 * spread


def swamping_column(setup: Setup, model: Any) -> str | None:
    """The column with 80% of all the variance and 5 times the others' median spread, if any."""
    schema = model.schema_  # in which an identifier is constant
    matrix = schema.encode(setup.data.X)
    unit = np.fmax.reduce(np.abs(matrix), axis=None, initial=1)
    spreads = np.zeros(len(schema))
    for place, cells in enumerate(matrix.T):
        values = cells[~np.isnan(cells)]
        if len(values) and schema.is_category[place]:
            # Two categories differ by 0 or 1. This is the spread of numbers that differ as much.
            shares = np.bincount(values.astype(int)) / len(values)
            spreads[place] = math.sqrt(max(1 - float(shares @ shares), 0) / 2) / unit
        elif len(values) and np.ptp(values / unit):
            spreads[place] = (values / unit).std()
    widest = int(spreads.argmax())
    others = np.delete(spreads, widest)
    others = others[others > 0]
    if not len(others) or schema.is_category[widest]:
        return None
    swamps = spreads[widest] > max(2 * np.linalg.norm(others), 5 * np.median(others))
    return schema.names[widest] if swamps and _feels_scale(model, schema, matrix, widest) else None


def _feels_scale(model: Any, schema: treehood.Schema, matrix: Any, column: int) -> bool:
    """Whether a change of that column's unit moves the distances. Many distances undo it."""
    picked = np.linspace(0, len(matrix) - 1, 12).astype(int)
    rows = np.unique([*picked, np.nanargmin(matrix[:, column]), np.nanargmax(matrix[:, column])])
    settings: dict[str, Any] = {"k": len(rows)}
    # The made-up labels below have no weights or costs.
    settings |= dict.fromkeys({"class_weight", "costs"} & learners.settings_of(model).keys())
    distances = []
    for factor in 1, 0.5:
        sample = matrix[rows]
        sample[:, column] *= factor
        X = schema.decode(sample)
        try:
            probe = learners.build(model, settings=settings)
            with warnings.catch_warnings(action="ignore"):
                distances.append(probe.fit(X, np.arange(len(rows)) % 2).kneighbors(X)[0])
        except treehood.TreehoodError:  # a distance that cannot learn from so few rows
            return False
    return not np.allclose(distances[0], distances[1], rtol=1e-3, atol=0)
