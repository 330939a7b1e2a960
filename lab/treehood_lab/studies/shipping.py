"""Sending a job to another process, so that names mean there what they mean here."""

import pickle
import re
import socket
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

import attrs

import treehood
from treehood_lab.inputs.learners import settings_of
from treehood_lab.studies.fits import FitJob
from treehood_lab.studies.frames import is_outsider, without_frame
from treehood_lab.studies.learner import Learner

LOCAL = "local"
"""The provider of what the user has registered."""

_lock = threading.Lock()
_registered: dict[tuple[str, str], bytes] = {}
_collected = threading.local()


def list_named_plugins(learner: Learner, task: str) -> list[treehood.Component]:
    """The known components that a learner may use: those whose name is in its settings."""
    text = f"{learner.name} {learner.grid!r}"
    with suppress(Exception, SystemExit):  # the fit will report it
        text += repr(settings_of(learner.build(task)))
    words = set(re.findall(r"\w+", text))
    return [c for c in treehood.plugins() if not words.isdisjoint((c.name, *c.aliases))]


@attrs.frozen
class LocalPlugins:
    """The user's registered components by kind and name, each pickled apart, to fail alone."""

    pickled: dict[tuple[str, str], bytes]

    @classmethod
    def here(cls) -> Self:
        import cloudpickle

        pickled = {}
        for component in treehood.plugins():
            if component.provider == LOCAL:
                with suppress(Exception):  # a job that needs it says so
                    pickled[component.kind, component.name] = cloudpickle.dumps(component)
        return cls(pickled)

    def register(self) -> dict[tuple[str, str], str]:
        """Make them this process's own, in place of an earlier study's. Returns any faults."""
        faults = {}
        with _lock:
            for key in _registered.keys() - self.pickled.keys():
                del _registered[key]
                for offer in treehood.plugins(key[0]):
                    if offer.name == key[1] and offer.provider != LOCAL:
                        treehood.register(offer)
            for key, pickled in self.pickled.items():
                try:
                    if _registered.get(key) != pickled:
                        with collect_warnings():  # the user has been told what it overrides
                            treehood.register(pickle.loads(pickled))
                        _registered[key] = pickled
                except Exception as error:
                    faults[key] = str(error)
        return faults


@attrs.frozen(eq=False)
class SharedInput:
    """What several jobs share. joblib sends it to a Dask cluster once, if it says it is large."""

    content: Any
    n_rows: int

    def __sizeof__(self) -> int:
        return 8 * self.n_rows


def pack_jobs(jobs: Sequence[FitJob]) -> Iterator[tuple["PickledJob", SharedInput, SharedInput]]:
    """Each job in three parts: its code and settings, its table, and its fold."""
    plugins = LocalPlugins.here()
    tables = {}
    folds = {}
    for job in jobs:
        problem = job.problem
        wants_frame = True
        with suppress(Exception, SystemExit):  # the fit will report it
            wants_frame = is_outsider(job.learners[0].build(problem.task))
        key = (id(problem), wants_frame)
        if key not in tables:
            bare = attrs.evolve(problem, metric=None, others=(), later_metrics=())  # type: ignore[arg-type]
            if not wants_frame:
                data = without_frame(problem.data)
                held = data if problem.held is problem.data else without_frame(problem.held)
                bare = attrs.evolve(bare, data=data, held=held)
            tables[key] = SharedInput(bare, len(problem.data) + len(problem.held))
        fold = job.fold
        if id(fold) not in folds:
            n_listed = len(fold.test) if fold.trained is None else len(fold.test) + fold.n_train
            folds[id(fold)] = SharedInput(fold, n_listed)
        yield PickledJob.of(job, plugins), tables[key], folds[id(fold)]


@attrs.frozen(eq=False)
class PickledJob:
    """What may hold the user's code. We unpickle it ourselves, so as to explain a failure."""

    pickled: bytes
    plugins: LocalPlugins
    needs: list[tuple[str, str, str | None]]
    """The kind, name and provider of the plugins that it names."""

    @classmethod
    def of(cls, job: FitJob, plugins: LocalPlugins) -> Self:
        import cloudpickle

        try:
            metrics = job.problem.metric, job.problem.others, job.problem.later_metrics
            pickled = cloudpickle.dumps((metrics, job.learners, job.seed, job.scores_training))
        except Exception as error:
            raise treehood.PluginError(
                f"{job.learners[0].name}, or the metric, cannot be sent to a worker: {error}. "
                "Run with --n-jobs 1."
            ) from error
        used = list_named_plugins(job.learners[0], job.problem.task)
        return cls(pickled, plugins, [(c.kind, c.name, c.provider) for c in used])

    def unpack(self, table: SharedInput, fold: SharedInput) -> FitJob:
        faults = self.plugins.register()
        there = {(c.kind, c.name, c.provider) for c in treehood.plugins()}
        for kind, name, provider in self.needs:
            if provider == LOCAL:
                sent = (kind, name) in self.plugins.pickled
                advice = faults.get((kind, name)) if sent else "It cannot be pickled."
            else:
                advice = None if (kind, name, provider) in there else f"Install {provider} there."
            if advice:
                noun = kind.replace("_", " ")
                raise treehood.PluginError(f"{_worker()} lacks the {noun} {name!r}. {advice}")
        try:
            (metric, others, later), *rest = pickle.loads(self.pickled)
        except Exception as error:
            raise treehood.PluginError(f"{_worker()} cannot load the learner. {error}") from None
        problem = attrs.evolve(table.content, metric=metric, others=others, later_metrics=later)
        return FitJob(problem, fold.content, *rest)


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings from treehood. `catch_warnings` would take every thread's."""
    if not isinstance(warnings.showwarning, _WarningCollector):
        warnings.showwarning = _WarningCollector(warnings.showwarning)
        warnings.simplefilter("always", treehood.TreehoodWarning)
    before = getattr(_collected, "messages", None)
    _collected.messages = []
    try:
        yield _collected.messages
    finally:
        _collected.messages = before


@attrs.frozen
class _WarningCollector:
    otherwise: Any

    def __call__(self, message: Any, *details: Any, **more: Any) -> None:
        collected = getattr(_collected, "messages", None)
        if collected is None or not isinstance(message, treehood.TreehoodWarning):
            self.otherwise(message, *details, **more)
        elif str(message) not in collected:
            collected.append(str(message))


def _worker() -> str:
    with suppress(KeyError, ValueError):
        return f"The worker {sys.modules['distributed'].get_worker().address}"
    return f"A worker on {socket.gethostname()}"
