"""A submission as a learner. It is fitted in a child process, which never gets held-out labels."""

import hashlib
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

import treehood
from treehood import Array, Component, PluginError
from treehood_lab.inputs import learners
from treehood_lab.inputs.facts import facts_of
from treehood_lab.submissions import child
from treehood_lab.submissions.child import Child, ChildEnded, as_text


class SubmittedLearner(treehood.Estimator):
    """Stands in for the learner that a submission's components make.

    Each fit has a process of its own, because one fold's training labels are the held-out labels
    of the others.

    Parameters
    ----------
    files : sequence of paths
        Python files in one folder. The first that defines a component is used.
    task : str
        "classification", "regression" or "density".
    base : name, recipe or estimator, optional
        The learner that takes the components. By default a tree or a kNN, as they suggest.
    settings : mapping, optional
        The instructor's settings, for every submission alike.
    version : str
        A digest of the code, so that a study's log does not recall an earlier draft's scores.
    leaf, criterion, side_columns : optional
        Those among the settings. A study scores by their loss, and never by a student's.
    random_state : int, optional
        The seed of the learner in the child.
    """

    def __init__(
        self,
        files: Sequence[str] = (),
        task: str = "classification",
        base: Any = None,
        settings: Mapping[str, Any] | None = None,
        version: str = "",
        leaf: Any = None,
        criterion: Any = None,
        side_columns: Any = (),
        random_state: int | None = None,
    ) -> None:
        self.files = files
        self.task = task
        self.base = base
        self.settings = settings
        self.version = version
        self.leaf = leaf
        self.criterion = criterion
        self.side_columns = side_columns
        self.random_state = random_state

    def __repr__(self) -> str:
        return Path(self.files[0]).name

    def fit(self, X: treehood.Table, y: Any = None, sample_weight: Any = None) -> Self:
        """Start a child, and fit the submission there."""
        with treehood.inner_fits() as labels:  # of the whole table, which a fold may lack
            labels = None if labels is None else np.unique(labels)
        self._child = Child(Path(self.files[0]).parent, secrets=())
        with self._talking():
            self._child.start(_Runner(self.get_params(), child.pack(child.find_registered())))
            self._child.allow(np.inf)  # a study's timeout interrupts the wait
            found = self._child.call(_Runner.fit, X, y, sample_weight, labels)
            self._has_probabilities = bool(found["has_probabilities"])
            self.n_leaves_ = None if found["n_leaves"] is None else int(found["n_leaves"])
            self.chosen_ = {as_text(key): as_text(value) for key, value in found["chosen"].items()}
            self.outputs_ = tuple(map(as_text, found["outputs"]))
            remarks = [as_text(remark) for remark in found["remarks"]]
        for remark in remarks:
            warnings.warn(remark, treehood.TreehoodWarning, stacklevel=2)
        self.schema_ = X.encode()[0]
        if self.task == "classification":
            self.classes_ = np.unique(y)
        return self

    def predict(self, X: treehood.Table) -> Array:
        """The submission's labels or numbers."""
        return self._answer("predict", X)

    def score_samples(self, X: treehood.Table) -> Array:
        """The submission's log densities."""
        return self._answer("score_samples", X)

    @property
    def predict_proba(self) -> Callable[[treehood.Table], Array]:
        """The submission's probabilities. As in scikit-learn, it is absent if there are none."""
        if not self._has_probabilities:
            raise AttributeError("predict_proba")
        return self._predict_proba

    def _predict_proba(self, X: treehood.Table) -> Array:
        shares = self._answer("predict_proba", X)
        has_shape = shares.shape == (len(X), len(self.classes_)) and shares.dtype.kind in "fi"
        # Otherwise 1 for every class would be a perfect log loss.
        if not (has_shape and (shares >= 0).all() and np.allclose(shares.sum(axis=1), 1)):
            raise PluginError("Its probabilities are not [row, class] shares that sum to 1.")
        return shares

    def _answer(self, method: str, X: treehood.Table) -> Array:
        # The rows go in the order of their values: a file's own order may follow its labels.
        order = np.lexsort(X.encode()[1].T)
        with self._talking():
            answers = np.array(self._child.call(_Runner.answer, method, X.take(order)))
            if answers.shape[:1] != (len(X),) or answers.dtype == object:
                raise PluginError(f"Its {method} did not give an answer for each of the rows.")
        return answers[np.argsort(order)]

    @contextmanager
    def _talking(self) -> Iterator[None]:
        """A failure ends the child at once, since a study may keep the error, and so this model."""
        try:
            with child.distrusting():
                yield
        except ChildEnded as error:
            self._child.stop()
            raise PluginError(f"Its process ended ({error}).") from None
        except BaseException:
            self._child.stop()
            raise


def digest_code(files: Sequence[Path]) -> str:
    """Of the files, and of the Python files beside them that they may import by name."""
    found = hashlib.blake2b(digest_size=10)
    folder = files[0].parent
    waiting = list(files)
    for path in waiting:  # which grows
        source = path.read_bytes()
        found.update(source)
        for word in sorted(set(re.findall(r"\w{1,100}", source.decode(errors="ignore")))):
            beside = [*folder.glob(f"{word}.py"), *sorted(folder.glob(f"{word}/**/*.py"))]
            waiting += [other for other in beside if other not in waiting]
    return found.hexdigest()


class _Runner:
    """The child's side: it holds the fitted model."""

    def __init__(self, params: Mapping[str, Any], registered: Sequence[bytes]) -> None:
        self._params = params
        self._registered = registered

    def fit(self, X: treehood.Table, y: Any, weights: Any, labels: Any) -> dict[str, Any]:
        child.register(self._registered)
        weighted = {} if weights is None else {"sample_weight": weights}
        with _explaining(), warnings.catch_warnings(record=True, action="always") as caught:
            self._model = self._build()
            with treehood.inner_fits(labels):
                self._model.fit(X, y, **weighted)
            facts = facts_of(self._model)
        return {
            "has_probabilities": facts.gives_probabilities,
            "n_leaves": facts.n_leaves,
            "chosen": {key: getattr(value, "spec", value) for key, value in facts.chosen.items()},
            "outputs": facts.outputs,
            "remarks": [
                str(w.message) for w in caught if isinstance(w.message, treehood.TreehoodWarning)
            ],
        }

    def answer(self, method: str, X: treehood.Table) -> Array:
        with _explaining():
            return np.asarray(getattr(self._model, method)(X))

    def _build(self) -> Any:
        task = self._params["task"]
        base = self._params["base"]
        parts = _choose_parts(self._params["files"], task)
        if "learner" in parts:
            base = parts["learner"]
            parts = {}
        settings = dict(self._params["settings"] or {})
        if base is None:
            base = _choose_base(parts, settings)
        takes = learners.settings_of(learners.build(base, task, settings))
        # Where a file has parts of a tree and of a kNN, the learner takes those that are for it.
        suitable = {setting: part for setting, part in parts.items() if setting in takes}
        settings |= suitable or parts
        return learners.build(base, task, settings, seed=self._params["random_state"])


def _choose_parts(files: Sequence[str], task: str) -> dict[str, Component]:
    """By setting, the last component that suits the task, from the first file that has any."""
    defined = next(filter(None, map(treehood.components_in, files)), [])
    defined = [component for component in defined if component.settings]
    if not defined:
        raise PluginError(f"{files[0]} defines no component with a treehood decorator.")
    parts = {component.settings[0]: component for component in defined if _suits(component, task)}
    if not parts:
        raise PluginError(f"{files[0]} defines no component for {task}.")
    return parts


def _suits(component: Component, task: str) -> bool:
    if isinstance(component, treehood.Recipe):
        return task in component.tasks
    return component.task in (task, "any")


def _choose_base(parts: Mapping[str, Component], settings: Mapping[str, Any]) -> str:
    """A tree, unless a setting is for a kNN alone, or no part is for a tree alone but one is."""
    of_tree = learners.settings_of(treehood.TreeClassifier()).keys()
    of_knn = learners.settings_of(treehood.KNNClassifier()).keys()
    if settings.keys() & (of_knn - of_tree):
        return "knn"
    if parts.keys() & (of_tree - of_knn):
        return "tree"
    return "knn" if parts.keys() & (of_knn - of_tree) else "tree"


@contextmanager
def _explaining() -> Iterator[None]:
    """Any failure of the submission's code, as an error that the parent reports."""
    try:
        yield
    except treehood.TreehoodError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"{type(error).__name__}: {error}") from error
