"""How good a classifier's probabilities are, class by class: ROC, lift and calibration."""

from typing import Any

import numpy as np

import treehood
from treehood import Array
from treehood.text import listing
from treehood_lab.inputs.facts import ModelFacts, facts_of
from treehood_lab.studies.intervals import effective_size, wilson
from treehood_lab.views.page.scoring import ScoredRows

MOST_CLASSES = 30
"""The page has curves for the commonest classes, and for the one that was asked for."""
MOST_POINTS = 200
N_BINS = 10


def find_positive(facts: ModelFacts, part: ScoredRows, positive: Any) -> int | None:
    """The number of the class that was named, or else of the rarest that the rows have."""
    if part.labels is None:
        if positive is not None:
            raise treehood.SettingError("--positive names a class, and a regression has none.")
        return None
    n_classes = len(part.labels.categories if facts.classes is None else facts.classes)
    if positive is None:
        totals = np.bincount(part.truth, part.weights, n_classes)[:n_classes]
        return int(n_classes - 1 - np.where(totals > 0, totals, np.inf)[::-1].argmin())
    [number] = part.labels.codes_of([positive])
    if not 0 <= number < n_classes:
        known = listing(part.labels.categories[:n_classes])
        raise treehood.SettingError(
            f"positive is {positive!r}, which is none of the labels {known}."
        )
    return number


def ranking_figures(model: Any, parts: list[ScoredRows], positive: int) -> dict[int, list[Any]]:
    """For each class, by number, each set's curves. They are None if it has one kind of row."""
    classes = facts_of(model).classes
    if classes is None:
        return {}
    totals = np.bincount(parts[-1].truth, parts[-1].weights, len(classes))[: len(classes)]
    offered = sorted({positive, *np.argsort(-totals, kind="stable")[:MOST_CLASSES].tolist()})
    chances = [np.asarray(model.predict_proba(part.rows.X))[:, offered] for part in parts]
    return {
        number: [
            _curves(chance[:, at], part.truth == number, part.weights)
            for part, chance in zip(parts, chances, strict=True)
        ]
        for at, number in enumerate(offered)
    }


def _curves(chance: Array, is_in: Array, weights: Array) -> dict[str, Any] | None:
    if is_in.all() or not is_in.any():
        return None
    # Rows with one probability cannot be told apart, so they are passed together, highest first.
    level = np.unique(-chance.round(12), return_inverse=True)[1]
    hits, misses = (
        np.r_[0, np.bincount(level, side * weights).cumsum()] for side in (is_in, ~is_in)
    )
    taken = (hits + misses) / (hits[-1] + misses[-1])
    roc = np.c_[misses / misses[-1], hits / hits[-1]]
    drawn = np.unique(np.linspace(0, len(roc) - 1, MOST_POINTS).round().astype(int))
    shares = np.arange(1, 101) / 100
    middle = (taken[:-1] + taken[1:]) / 2
    bin_of = (middle * N_BINS).astype(int)[level]
    return {
        "auc": float(np.diff(roc[:, 0]) @ (roc[1:, 1] + roc[:-1, 1]) / 2),
        "roc": roc[drawn].round(4).tolist(),
        "lift": (np.interp(shares, taken, roc[:, 1]) / shares).round(4).tolist(),
        "whole": _compare(chance, is_in, weights),
        "bins": [
            _compare(chance[rows], is_in[rows], weights[rows])
            for rows in (bin_of == number for number in np.unique(bin_of)[::-1])
        ],
    }


def _compare(chance: Array, is_in: Array, weights: Array) -> dict[str, Any]:
    """Some rows' mean probability, beside the share of them that is in the class."""
    said, seen = (float(np.average(values, weights=weights)) for values in (chance, is_in))
    interval = wilson(seen, effective_size(weights))
    return {"rows": len(chance), "said": said, "seen": seen, "interval": interval}
