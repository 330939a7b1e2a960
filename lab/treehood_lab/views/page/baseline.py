"""The baseline: one answer for every row, chosen on the training rows and scored on the others."""

from typing import Any

import attrs
import numpy as np

from treehood import Array
from treehood.text import amount
from treehood_lab.inputs import learners
from treehood_lab.inputs.examples import Examples
from treehood_lab.inputs.facts import facts_of
from treehood_lab.studies import metrics
from treehood_lab.studies.scoring import fit_baseline
from treehood_lab.views import models
from treehood_lab.views.page.scoring import ScoredRows
from treehood_lab.views.page.spreads import recall_spreads


def baseline_figures(model: Any, parts: list[ScoredRows]) -> dict[str, Any] | None:
    """Its `answer`, `why`, and its `error` on the last part.

    None if the training rows are not given, and the model remembers too little of them.
    """
    scored = parts[-1]
    if parts[0].name == "training":
        return _score(scored, attrs.evolve(parts[0].rows, y=parts[0].truth))
    facts = facts_of(model)
    has_loss = metrics.is_loss(scored.scorer.metric)
    means = None if has_loss else _recall_means(model)
    # The baseline of those means is that of a row for each class, or of one row at the mean.
    if means is not None and facts.classes is not None:
        return _score(scored, attrs.evolve(scored.rows, y=np.arange(len(means)), weights=means))
    if means is not None:
        return _score(scored, attrs.evolve(scored.rows, y=means, weights=None))
    if facts.is_knn:
        own = scored.recall_training()
        return _score(scored, attrs.evolve(own.rows, y=own.truth))
    if has_loss and facts.tree is not None:
        root = facts.tree.collapsed([0])
        error = scored.score(root.answer(models.encode(model, scored.rows.X)))
        return {"answer": root.node(0).answer, "why": "as one leaf would", "error": error}
    return None


def _score(scored: ScoredRows, training: Examples) -> dict[str, Any]:
    baseline = fit_baseline(scored.scorer, training, scored.model)
    assert baseline is not None
    error = scored.scorer.score(scored.truth, baseline.answers(scored.rows), scored.weights).score
    if metrics.is_loss(scored.scorer.metric):
        answer = baseline.answer.tree_.node(0).answer
        return {"answer": answer, "why": "as one leaf would", "error": error}
    answer = amount(baseline.answer, 4) if scored.labels is None else baseline.answer
    return {"answer": answer, "why": f"{baseline.reason} in training", "error": error}


def _recall_means(model: Any) -> Array | None:
    """The model's `target_means_`. An older file has none, but a tree's root may tell them."""
    means: Array | None = getattr(model, "target_means_", None)
    tree = facts_of(model).tree
    if means is not None or tree is None:
        return means
    if tree.classes is None:
        return None if recall_spreads(model, tree) is None else tree.value[:1]
    return None if learners.settings_of(model).get("class_weight") else tree.counts[0]
