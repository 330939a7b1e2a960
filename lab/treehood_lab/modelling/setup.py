"""A learner with its rows: what `fit` and `trace` start from."""

import inspect
from collections.abc import Mapping
from typing import Any

import attrs

import treehood
from treehood_lab.inputs import learners
from treehood_lab.inputs.examples import Examples, examples, name_of
from treehood_lab.outputs.progress import working

ROLES = ("target", "task", "weights", "group", "time")
"""The keywords that say what a table's columns are for."""
_READING = {*ROLES, *inspect.signature(treehood.read_table).parameters}


@attrs.frozen(eq=False, kw_only=True)
class Setup:
    """`reading` holds the keywords of `examples` that the user gave."""

    data: Examples
    validation: Examples | None
    learner: Any
    settings: Mapping[str, Any]
    reading: Mapping[str, Any]
    seed: int | None
    n_jobs: int | None

    def build(self) -> Any:
        """A new, unfitted estimator."""
        return learners.build(
            self.learner, self.data.task, self.settings, seed=self.seed, n_jobs=self.n_jobs
        )

    def fit(self, rows: Examples, model: Any = None) -> Any:
        """The learner, or another unfitted model, fitted on those rows."""
        model = self.build() if model is None else model
        extras = {} if rows.weights is None else {"sample_weight": rows.weights}
        if self.validation is not None:
            extras |= {"X_val": self.validation.X, "y_val": self.validation.fitted_y}
        takes = inspect.signature(model.fit).parameters
        takes_any = any(one.kind is one.VAR_KEYWORD for one in takes.values())
        for name, flag in ("sample_weight", "--weights"), ("X_val", "--validation"):
            if name in extras and name not in takes and not takes_any:
                message = f"{type(model).__name__} has no use for {flag}, so leave it out."
                if name == "X_val":
                    message += " To measure the error on other rows, use --test."
                raise treehood.SettingError(message)
        model.fit(rows.X, rows.fitted_y, **extras)
        return model


def set_up(
    source: Any,
    learner: Any,
    settings: Mapping[str, Any],
    reading: Mapping[str, Any],
    *,
    validation: Any = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    takes_several: bool = False,
) -> Setup:
    """Read the rows, as that learner needs them."""
    tasks = learners.tasks_of(learner)
    with working(f"Reading {name_of(source)}"):
        data = examples(source, tasks=tasks, takes_several=takes_several, **reading)
    return Setup(
        data=data,
        validation=None if validation is None else data.alike(validation),
        learner=learner,
        settings=settings,
        reading=reading,
        seed=seed,
        n_jobs=n_jobs,
    )


def settings_and_reading(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A Python function's keywords apart: the learner's, and those that say how to read.

    >>> settings_and_reading({"max_depth": 2, "target": "species"})
    ({'max_depth': 2}, {'target': 'species'})
    """
    reading = {key: value for key, value in keywords.items() if key in _READING}
    return {key: value for key, value in keywords.items() if key not in reading}, reading
