"""When a study measures its learners by the loss that they declare."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

import treehood
from treehood_lab.inputs.losses import identify_loss
from treehood_lab.studies.learner import Learner
from treehood_lab.studies.metrics import LOSS
from treehood_lab.studies.problem import LearningProblem


def judge_by_loss(
    problem: LearningProblem, learners: Sequence[Learner], options: Mapping[str, Any]
) -> LearningProblem:
    """Unless a metric or costs were given, a loss that all the learners share is the metric."""
    is_asked = LOSS in (problem.metric, *problem.others)
    if not is_asked and (options.get("metric") is not None or problem.costs is not None):
        return problem
    if _share_a_loss(learners, problem.task):
        return problem if is_asked else attrs.evolve(problem, metric=LOSS)
    if is_asked and learners:
        raise treehood.SettingError(
            "The metric loss needs one leaf or criterion that declares a loss, such as --leaf "
            "median, and the same for every learner. Choose another metric."
        )
    return problem


def _share_a_loss(learners: Sequence[Learner], task: str) -> bool:
    first = None
    for learner in learners:
        for entry in learner.grid or [{}]:
            try:
                loss = identify_loss(learner.varied(entry, task).build(task))
            except Exception:  # its fits will report that
                return False
            if loss is None or loss != (first := first or loss):
                return False
    return first is not None
