"""What the learners that choose their own settings share."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

import treehood

Settings = Mapping[str, Any]

METRICS = ("error", "log_loss", "auc")


class Tuned(treehood.Model):
    """Chooses settings on the training rows, and then answers as that model does."""

    best_estimator_: Any
    chosen_: dict[str, Any]
    """Its settings. The plain learner, given these, is the same model."""
    scores_: list[dict[str, Any]]
    """What was tried, best first, each with its cross-validated `error`, or other `metric`. That of
    the best flatters it: to measure a tuned learner, use rows that it was not given."""

    candidates: Sequence[Settings] | None
    categorical: Any
    identifiers: str
    n_jobs: int | None
    random_state: Any

    @treehood.document_parameters
    def fit(
        self, X: treehood.TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Try the candidates by cross-validation, and fit the best on all the rows."""
        seed = self.random_state
        if not isinstance(seed, Integral):  # every candidate must get the same folds
            seed = int(np.random.default_rng(seed).integers(2**31))
        with treehood.inner_fits(y):
            chosen, scores = self._choose(X, y, sample_weight, int(seed))
        best = self._model(chosen, int(seed)).fit(X, y, sample_weight)
        self.best_estimator_ = best
        self.chosen_ = chosen
        self.scores_ = scores
        return self

    @treehood.document_parameters
    def predict(self, X: treehood.TableLike) -> Any:
        """The chosen model's answers."""
        return self._answerer().predict(X)

    def save(self, path: Any) -> None:
        """Save the chosen model, which is what `treehood.load` gives back."""
        for method in (Tuned.predict, Classifies.predict_proba):
            if getattr(type(self), method.__name__, method) is not method:
                raise treehood.ModelFileError(
                    f"This {type(self).__name__} has its own {method.__name__}, but would be saved "
                    "as the model that it chose, and come back with other answers. Pickle it."
                )
        self._answerer().save(path)

    def get_state(self) -> dict[str, Any]:
        """For a pickle, and for the file of a model that holds this one."""
        return {"model": self.best_estimator_, "chosen": self.chosen_, "scores": self.scores_}

    def set_state(self, state: dict[str, Any]) -> None:
        saved = treehood.Saved(state, "state.")
        self.best_estimator_ = saved.get("model", self._kind())
        self.chosen_ = saved.get("chosen", dict)
        self.scores_ = saved.get("scores", list)

    def get_facts(self) -> dict[str, Any]:
        best = self.best_estimator_
        return {**best.get_facts(), "chosen": self.chosen_, "answerer": best}

    def __getattr__(self, name: str) -> Any:
        """What the chosen model learned, such as `tree_`, and its other methods."""
        is_lent = name in ("apply", "contributions", "kneighbors", "radius_neighbors") or (
            name.endswith("_") and name[0] != "_"
        )
        if is_lent and "best_estimator_" in self.__dict__:
            return getattr(self.best_estimator_, name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __str__(self) -> str:
        if "best_estimator_" not in self.__dict__:
            return repr(self)
        chosen = ", ".join(f"{name}={value!r}" for name, value in self.chosen_.items())
        return f"chosen: {chosen}\n{self.best_estimator_}"

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        """What a notebook shows: the chosen model's drawing, if it has one."""
        chosen: Any = self.__dict__.get("best_estimator_")
        bundle = chosen._repr_mimebundle_() if hasattr(chosen, "_repr_mimebundle_") else {}
        return {**bundle, "text/plain": str(self)}

    def _choose(
        self, X: Any, y: Any, sample_weight: Any, seed: int
    ) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        raise NotImplementedError

    def _read_metric(self) -> str:
        """What the candidates are ranked by. Under `costs`, the error is their mean."""
        metric = getattr(self, "metric", "error")
        if not (isinstance(metric, str) and metric in METRICS):
            raise treehood.SettingError(
                f"metric is {metric!r}; a tuned learner chooses by {', '.join(METRICS)}."
            )
        return metric

    def _kind(self) -> Any:
        raise NotImplementedError

    def _model(self, settings: Settings, seed: int) -> Any:
        shared = {"categorical": self.categorical, "n_jobs": self.n_jobs, "random_state": seed}
        shared["identifiers"] = self.identifiers
        if self.task == "classification":
            shared |= {"class_weight": self.class_weight, "costs": self.costs}
        return self._kind()(**{**shared, **settings})

    def _answerer(self) -> Any:
        """Before a fit, a model that will say that it is not fitted."""
        return self.__dict__.get("best_estimator_") or self._kind()()

    def _listed(self, built_in: Sequence[Settings]) -> list[Settings]:
        """The built-in candidates, and then the user's."""
        more = [self.candidates] if isinstance(self.candidates, Mapping) else self.candidates or ()
        if not (isinstance(more, list | tuple) and all(isinstance(one, Mapping) for one in more)):
            raise treehood.SettingError(
                f"candidates is {self.candidates!r}; give a list of settings to try as well, "
                f"such as [{built_in[0]!r}]."
            )
        return [*built_in, *more]


def name_score(metric: str, loss: float) -> dict[str, float]:
    """A candidate's entry in `scores_`. The loss of an AUC is 1 less that."""
    return {metric: 1 - loss if metric == "auc" else loss}


class Classifies(Tuned):
    metric: str

    @treehood.document_parameters
    def predict_proba(self, X: treehood.TableLike) -> Any:
        """The chosen model's probabilities, `[row, class]`."""
        return self._answerer().predict_proba(X)
