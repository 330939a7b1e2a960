"""Running jobs through joblib: here, in other processes, or on a Dask cluster."""

import signal
import threading
import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import islice
from numbers import Real
from typing import Any

import attrs

import treehood
from treehood import SettingError
from treehood.threads import thread_count
from treehood_lab.studies import shipping
from treehood_lab.studies.fits import (
    FitJob,
    FitOutcome,
    choose_companions,
    group_by_search,
    run_together,
)
from treehood_lab.studies.learner import Learner
from treehood_lab.studies.problem import LearningProblem
from treehood_lab.studies.shipping import PickledJob, SharedInput
from treehood_lab.studies.splits import Fold

WORTH_PROCESSES = 6.0
"""Seconds of work that repay starting processes, each of which loads NumPy and the kernels."""

WARM_UP = 3.0
"""Seconds that the first fit may spend on imports, and so says nothing of the others."""

CONNECT_SECONDS = 10

JobResult = list[FitOutcome] | treehood.TreehoodError


@attrs.frozen
class Workers:
    """Where fits run. With `n_jobs=-1`, a study that proves short never starts a process."""

    n_jobs: int | None = None
    scheduler: Any = None
    """A Dask scheduler's address, or a client."""
    timeout: float | None = None

    def __attrs_post_init__(self) -> None:
        thread_count(self.n_jobs)  # refuses a bad one
        if self.timeout is None:
            return
        if not (isinstance(self.timeout, Real) and 0 < self.timeout < 1e8):
            raise SettingError(f"timeout is {self.timeout!r}; give a number of seconds above 0.")
        is_main = threading.current_thread() is threading.main_thread()
        if self.scheduler is not None or not (is_main and hasattr(signal, "setitimer")):
            raise SettingError("timeout cannot stop a fit on Dask, on Windows or in a thread.")
        if self.n_jobs not in (None, 1):
            backend = type(_backend()).__name__
            if backend not in ("LokyBackend", "MultiprocessingBackend", "SequentialBackend"):
                raise SettingError(
                    f"timeout cannot stop a fit under joblib's {backend}, which runs it in a "
                    "thread. Use the default backend, or n_jobs=1."
                )

    def run(self, jobs: Sequence[FitJob]) -> Generator[tuple[int, JobResult]]:
        """As each job ends, its number and its outcomes, or the error that stopped it."""
        if not jobs:
            return
        treehood.report(treehood.Progress("Fitting", 0, len(jobs)))
        with closing(self._results(jobs)) as results:
            for count, result in enumerate(results, 1):
                treehood.report(treehood.Progress("Fitting", count, len(jobs)))
                yield result

    def outcomes(self, jobs: Sequence[FitJob]) -> list[list[FitOutcome]]:
        """Every job's outcomes, in order. The first failure ends the work."""
        found = {}
        with closing(self.run(jobs)) as results:
            for place, done in results:
                if isinstance(done, Exception):
                    raise done
                found[place] = done
        return [found[place] for place in range(len(jobs))]

    def cross_validate(
        self,
        problem: LearningProblem,
        folds: Sequence[Fold],
        learners: Sequence[Learner],
        training: Sequence[bool] | None = None,
    ) -> list[list[FitOutcome]]:
        """`[learner][fold]`. `training` says in which folds the training rows are scored too."""
        together = group_by_search(learners, problem.task)
        seed = problem.splits.seed
        jobs = [
            FitJob(
                problem,
                fold,
                [learners[at] for at in batch],
                seed + n,
                bool(training and training[n]),
            )
            for n, fold in enumerate(folds)
            for batch in together
        ]
        found: list[list[FitOutcome]] = [[] for _ in learners]
        for batch, outcomes in zip(together * len(folds), self.outcomes(jobs), strict=True):
            for place, outcome in zip(batch, outcomes, strict=True):
                found[place].append(outcome)
        return found

    def _results(self, jobs: Sequence[FitJob]) -> Generator[tuple[int, JobResult]]:
        waiting = list(range(len(jobs)))
        if self.scheduler is None and self.n_jobs in (None, 1, -1):
            times: list[float] = []
            while waiting and not self._is_long(times, len(waiting)):
                start = time.perf_counter()
                results = _attempt_next(jobs, waiting, self.timeout)
                times += [(time.perf_counter() - start) / len(results)] * len(results)
                waiting = [place for place in waiting if place not in results]
                yield from results.items()
        if waiting:
            yield from self._elsewhere(jobs, waiting)

    def _is_long(self, times: list[float], left: int) -> bool:
        if self.n_jobs != -1 or left < 2 or not times:
            return False
        spent = sum(times) - min(times[0], WARM_UP)
        if spent < WORTH_PROCESSES / 10 or spent / len(times) * left < WORTH_PROCESSES:
            return False
        import joblib

        return bool(joblib.cpu_count() > 1)

    def _elsewhere(
        self, jobs: Sequence[FitJob], places: list[int]
    ) -> Iterator[tuple[int, JobResult]]:
        from concurrent.futures import BrokenExecutor

        import joblib

        packed = shipping.pack_jobs([jobs[place] for place in places])
        calls = (
            joblib.delayed(_remote)(place, *parts, self.timeout)
            for place, parts in zip(places, packed, strict=True)
        )
        with ExitStack() as stack:
            if self.scheduler is not None:
                stack.enter_context(_cluster(self.scheduler))
            n_jobs = -1
            if self.scheduler is None and self.n_jobs is not None:
                wanted = joblib.cpu_count() if self.n_jobs == -1 else thread_count(self.n_jobs)
                n_jobs = max(2, min(wanted, len(places)))
            results = _as_they_end(calls, n_jobs)
            stack.callback(_abandon, results)
            try:
                for place, done, messages in results:
                    for message in messages:
                        warnings.warn(message, treehood.TreehoodWarning, stacklevel=2)
                    yield place, done
            except BrokenExecutor as error:
                raise treehood.TreehoodError(
                    "A worker process died: it ran out of memory, or a plugin ended it. "
                    "Try --n-jobs 1."
                ) from error


def _backend() -> Any:
    """joblib's, which the caller may have chosen with `parallel_config`."""
    from joblib.parallel import get_active_backend

    return get_active_backend()[0]


def _as_they_end(calls: Iterator[Any], n_jobs: int) -> Generator[Any]:
    import joblib

    if _backend().supports_return_generator:
        yield from joblib.Parallel(n_jobs, return_as="generator_unordered")(calls)
        return
    with joblib.Parallel(n_jobs) as parallel:  # a few at a time, so that a log still grows
        size = 4 * joblib.effective_n_jobs(n_jobs)
        for batch in iter(lambda: list(islice(calls, size)), []):
            yield from parallel(batch)


def _abandon(results: Any) -> None:
    with warnings.catch_warnings(action="ignore"):  # joblib's, that some jobs were cancelled
        results.close()


@contextmanager
def _cluster(scheduler: Any) -> Iterator[None]:
    import joblib

    with connect(scheduler) as client, joblib.parallel_config(backend="dask", client=client):
        yield


@contextmanager
def connect(scheduler: Any) -> Iterator[Any]:
    """A client of that Dask scheduler, once it has a worker."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise SettingError('A scheduler needs Dask: pip install "treehood[dask]".') from None
    with ExitStack() as stack:
        client = scheduler
        try:
            if not isinstance(client, Client):
                client = stack.enter_context(Client(scheduler, timeout=CONNECT_SECONDS))
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise SettingError(
                f"Cannot use the Dask scheduler {scheduler}: {error}. Give an address such as "
                "tcp://HOST:8786, where a scheduler has at least one worker."
            ) from None
        try:
            yield client
        except KilledWorker as error:
            raise treehood.TreehoodError(f"Dask's workers died on one fit: {error}") from None


def _remote(
    place: int, pickled: PickledJob, table: SharedInput, fold: SharedInput, timeout: float | None
) -> tuple[int, JobResult, list[str]]:
    with shipping.collect_warnings() as messages:
        try:
            done = _attempt(pickled.unpack(table, fold), timeout)
        except treehood.TreehoodError as error:
            done = error
    return place, done, messages


class _OutOfTime(BaseException):
    """No `Exception`, so that a plugin's own handlers let it pass."""


def _attempt_next(
    jobs: Sequence[FitJob], waiting: list[int], timeout: float | None
) -> dict[int, JobResult]:
    """The results of the first waiting job, and of any that are faster done with it."""
    if timeout is None:  # a limit is for one fold
        # After a failure the first job is tried alone, so that each error goes with its own job.
        with suppress(Exception, SystemExit):
            places = choose_companions(jobs, waiting)
            if len(places) > 1:
                outcomes = run_together([jobs[place] for place in places])
                return dict(zip(places, outcomes, strict=True))
    return {waiting[0]: _attempt(jobs[waiting[0]], timeout)}


def _attempt(job: FitJob, timeout: float | None) -> JobResult:
    try:
        with ExitStack() as stack:
            if timeout is not None:
                stack.enter_context(_alarm(timeout))
            return job.run()
    except treehood.TreehoodError as error:
        return error
    except _OutOfTime:
        return treehood.PluginError(f"A fold took more than {timeout:g} s, and was stopped.")
    except (Exception, SystemExit) as error:
        name = job.learners[0].name
        failure = treehood.PluginError(f"{name} failed: {type(error).__name__}: {error}")
        failure.__cause__ = error
        return failure


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    def ring(*_: Any) -> None:
        raise _OutOfTime

    before = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
