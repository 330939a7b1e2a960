"""Who takes part in a comparison: learners, their variations, and files of plugins."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

import treehood
from treehood import SettingError
from treehood_lab.inputs.examples import TASKS
from treehood_lab.studies import grids
from treehood_lab.studies.learner import Learner
from treehood_lab.studies.tuning import searching
from treehood_lab.studies.wording import assignments, show
from treehood_lab.submissions.learner import SubmittedLearner, digest_code

_OF_LOSS = ("leaf", "criterion", "side_columns")


@attrs.frozen(eq=False)
class Entrant:
    """A learner with `changes` still to make."""

    learner: Learner
    changes: Mapping[str, Any] = attrs.field(factory=dict)

    @property
    def tasks(self) -> tuple[str, ...]:
        """None, if there is no such learner."""
        try:
            return Learner.of(self.changes.get("learner", self.learner.source), {}).tasks
        except treehood.TreehoodError:
            return ()

    def resolved(self, task: str) -> Learner:
        """The learner to fit. It is built once here, so that what is wrong shows before any fit."""
        varied = self.learner.varied(self.changes, task)
        varied.build(task)
        return attrs.evolve(varied, grid=self.learner.grid, inner_folds=self.learner.inner_folds)


@attrs.frozen(eq=False, kw_only=True)
class Submission(Entrant):
    """A student's files, which are never run in this process. `learner` has the shared settings."""

    files: Sequence[Path]
    has_base: bool
    """Whether the instructor chose the learner. Otherwise the submission's components do."""

    def resolved(self, task: str) -> Learner:
        settings = dict(self.learner.settings)
        of_loss = {name: settings[name] for name in _OF_LOSS if name in settings}
        stand_in = SubmittedLearner(
            files=[str(file.absolute()) for file in self.files],
            task=task,
            base=self.learner.source if self.has_base else None,
            settings=settings,
            version=digest_code(self.files),
            **of_loss,
        )
        return Learner(stand_in)


def entrants(
    learners: Any,
    settings: Mapping[str, Any],
    vary: Any,
    submissions: Any,
    seed: int,
    baseline: str | None = None,
) -> dict[str, Entrant]:
    """By name: each learner with each combination of `vary`, and then each submission.

    A `baseline` that names a learner joins the submissions.
    """
    axes = grids.axes(vary)
    found: list[tuple[str, Entrant]] = []
    bases = list(_named(learners, settings, axes, seed))
    for name, base in bases:
        for changes in grids.combinations(axes):
            values = list(changes.values())
            is_name = len(values) == 1 and not isinstance(values[0], int | float | None)
            label = show(values[0]) if is_name else assignments(changes)
            label = f"{name}, {label}" if label and len(bases) > 1 else label or name
            found.append((label, Entrant(base, changes)))
    if submissions:
        found = found if learners or axes else []
        base = bases[0][1] if learners else Learner.of(None, settings)
        for name, files in _submissions(submissions):
            found.append((name, Submission(base, files=files, has_base=bool(learners))))
        is_learner = any(recipe.name == baseline for recipe in treehood.plugins("learner"))
        if is_learner and baseline not in dict(found):
            found.insert(0, (str(baseline), Entrant(Learner.of(baseline, settings))))
    names = [name for name, _ in found]
    repeated = {name for name in names if names.count(name) > 1}
    if repeated:
        raise SettingError(
            f"Two learners are called {min(repeated)!r}. List each once, or name them in a mapping."
        )
    return dict(found)


def shared_tasks(found: Iterable[Entrant]) -> tuple[str, ...]:
    """The tasks that most of them do, for a table whose target could be either."""
    each = [entrant.tasks for entrant in found]
    votes = {task: sum(task in tasks for tasks in each) for task in TASKS}
    return tuple(task for task in TASKS if votes[task] == max(votes.values()))


def short_names(paths: Iterable[Any]) -> list[str]:
    """The files' names without their endings, or as they were given where those would clash.

    >>> short_names(["a/iris.csv", "a/wine.csv", "b/wine.csv"])
    ['iris', 'a/wine.csv', 'b/wine.csv']
    """
    texts = list(map(os.fspath, paths))
    stems = [Path(text.removesuffix(".gz")).stem for text in texts]
    return [s if stems.count(s) == 1 else text for s, text in zip(stems, texts, strict=True)]


def _named(
    learners: Any, settings: Mapping[str, Any], varied: Iterable[str], seed: int
) -> Iterator[tuple[str, Learner]]:
    if not isinstance(learners, Mapping):
        several = isinstance(learners, list | tuple)
        for source in (learners if several else [learners]) or [None]:
            learner = Learner.of(source, settings, varied)
            yield learner.name if source is None else show(source), learner
        return
    for name, entry in learners.items():
        own = {**settings, **(entry if isinstance(entry, Mapping) else {"learner": entry})}
        source, grid, tries, folds = (
            own.pop(key, None) for key in ("learner", "grid", "tries", "inner_folds")
        )
        if source is None and any(recipe.name == name for recipe in treehood.plugins("learner")):
            source = name
        learner = Learner.of(source, own, [*varied, *grids.axes(grid)])
        searches = (grid, tries, folds) != (None, None, None)
        yield str(name), searching(learner, grid, tries, folds, seed) if searches else learner


def _submissions(submissions: Any) -> Iterator[tuple[str, list[Path]]]:
    """Each submission's name and files: a file, those in a folder, or those of each subfolder."""
    files: list[Path] = []
    folders: list[Path] = []
    for given in [submissions] if isinstance(submissions, str | os.PathLike) else submissions:
        path = Path(given).expanduser()
        loose = [path] if path.is_file() else sorted(path.glob("*.py"))
        nested = [] if loose else sorted({file.parent for file in path.glob("[!.]*/*.py")})
        if not loose + nested:
            raise SettingError(f"{given} is neither a Python file nor a folder that holds some.")
        files += loose
        folders += nested
    yield from ((name, [file]) for name, file in zip(short_names(files), files, strict=True))
    # The name that most students share, such as hw.py, is tried before a helper or a draft.
    uses = Counter(file.name for folder in folders for file in folder.glob("*.py"))
    for folder in folders:
        yield folder.name, sorted(folder.glob("*.py"), key=lambda file: (-uses[file.name], file))
