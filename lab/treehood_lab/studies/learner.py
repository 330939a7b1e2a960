"""A learner as a study holds it: what to build afresh for each fold, and what to search within."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any, Self

import attrs

import treehood
from treehood_lab.inputs import learners
from treehood_lab.studies.frames import is_outsider
from treehood_lab.studies.old_studies import pin_model
from treehood_lab.studies.wording import assignments, show

KINDS = {
    setting: kind
    for kind, record in treehood.KINDS.items()
    for setting in record.settings
    if kind != "learner"
}
"""The settings that name components, and the kind that each takes."""

_OF_KNN = {"k", "distance", "vote", "scale", "distance_ties"}


@attrs.frozen(eq=False)
class Learner:
    """A name, a recipe or an estimator, with settings.

    With a `grid`, each fit first chooses one of its entries, on `inner_folds` of its own rows.
    """

    source: Any
    settings: Mapping[str, Any] = attrs.field(factory=dict)
    grid: tuple[Mapping[str, Any], ...] = ()
    inner_folds: int | None = None
    has_old_defaults: bool = False
    """Whether it belongs to a study that an earlier release began."""

    @classmethod
    def of(cls, source: Any, settings: Mapping[str, Any], varied: Iterable[str] = ()) -> Self:
        """The keywords in a name, as in "knn(k=3)", become settings.

        With no source it is a tree, or kNN if that alone has one of the settings, set or `varied`.

        >>> Learner.of("knn(k=3, distance=minkowski(p=3))", {"k": 9, "scale": "range"}).settings
        {'k': 3, 'scale': 'range', 'distance': 'minkowski(p=3)'}
        """
        own = {}
        if source is None:
            keys = {key.partition(".")[0] for key in (*settings, *varied)}
            source = "knn" if keys & _OF_KNN else "tree"
        if isinstance(source, str) and "(" in source and source.rstrip().endswith(")"):
            spec = treehood.parse_name(source, learners.literal)
            if not spec.args:
                source = source.partition("(")[0].strip()
                own = spec.kwargs
        elif not isinstance(source, str | treehood.Recipe) and (
            isinstance(source, type) or not hasattr(source, "get_params")
        ):
            raise treehood.SettingError(
                f'The learner is a {type(source).__name__}; give a name such as "knn", or an '
                "estimator such as TreeClassifier(). Rows and targets go first, as a pair (X, y)."
            )
        return cls(source, {**settings, **own})

    @property
    def name(self) -> str:
        """How reports refer to it."""
        return show(self.source) + (f"({assignments(self.settings)})" if self.settings else "")

    @property
    def tasks(self) -> tuple[str, ...]:
        return learners.tasks_of(self.source)

    @property
    def costs(self) -> Any:
        return self.settings.get("costs") or learners.settings_of(self.source).get("costs")

    def build(self, task: str, seed: int | None = None, n_jobs: int | None = None) -> Any:
        """The unfitted estimator. One that came with a seed of its own keeps it."""
        seed = None if learners.settings_of(self.source).get("random_state") else seed
        settings = dict(self.settings)
        # An estimator with no setting for costs is only judged by them.
        if hasattr(self.source, "fit") and "costs" not in learners.settings_of(self.source):
            settings.pop("costs", None)
        model = learners.build(self.source, task, settings, seed=seed, n_jobs=n_jobs)
        if self.has_old_defaults and isinstance(self.source, str):
            model = pin_model(model, self.source, settings)
        # A pipeline fits its steps in place, so each fold needs its own, and the user keeps theirs.
        return copy.deepcopy(model) if is_outsider(model) else model

    def build_first(self, task: str) -> Any:
        """The unfitted estimator, with the first entry of its grid if it has one."""
        return self.varied(next(iter(self.grid), {}), task).build(task)

    def varied(self, changes: Mapping[str, Any], task: str) -> "Learner":
        """With those changes, and no grid. A key is "learner", a setting or "setting.parameter"."""
        settings = {**self.settings}
        settings |= {key: v for key, v in changes.items() if key != "learner" and "." not in key}
        changed = Learner.of(changes.get("learner", self.source), settings)
        changed = attrs.evolve(changed, has_old_defaults=self.has_old_defaults)
        for key, value in changes.items():
            if "." in key:
                changed = changed._with_parameter(key, value, task)
        return changed

    def _with_parameter(self, key: str, value: Any, task: str) -> "Learner":
        owner, _, parameter = key.partition(".")
        current = learners.settings_of(self.build(task))
        used = []
        for setting in filter(current.__contains__, KINDS):
            given = current[setting]
            items = list(given) if isinstance(given, list | tuple) else [given]
            for place, item in enumerate(items):
                part = treehood.component(KINDS[setting], item) if isinstance(item, str) else item
                if not isinstance(part, treehood.Component):
                    continue
                used.append(f"{setting} {part.name} ({', '.join(part.defaults) or 'none'})")
                if owner in (setting, part.name) and parameter in part.defaults:
                    items[place] = part.with_params(**{parameter: value})
                    new = items if isinstance(given, list | tuple) else items[0]
                    return attrs.evolve(self, settings={**self.settings, setting: new})
        raise treehood.SettingError(
            f"Cannot vary {key}: {self.name} uses no such plugin or parameter. Set the plugin too, "
            f"as in --distance minkowski --vary distance.p=1,2. In use, with their parameters: "
            f"{'; '.join(used) or 'none'}."
        )
