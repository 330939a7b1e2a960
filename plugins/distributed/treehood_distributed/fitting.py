"""From a Dask frame to a sample whose rows are codes on the workers."""

from functools import partial
from typing import Any

import attrs
import numpy as np

from treehood import DataError, Progress, SettingError, report
from treehood.arrays import Floats, Ints
from treehood.estimators.greedy import GrowthPlan, sample_of
from treehood.tables.weights import LARGE_WEIGHT, check_weights, name_weighting, weigh_classes
from treehood.threads import Threads
from treehood.trees.constraints import check_constraints
from treehood.trees.sample import Sample
from treehood_compiled.binned.bins import Bins
from treehood_compiled.binned.chunks import NO_ROWS, Census, refuse_side_columns
from treehood_compiled.binned.codes import Codes
from treehood_compiled.binned.fitting import check_bins
from treehood_compiled.binned.store import BinnedRows, store_rows
from treehood_compiled.binned.survey import Survey
from treehood_distributed.partitions import Partitions
from treehood_distributed.rows import OnWorkers, PartitionedRows, ask
from treehood_distributed.sources import Source, list_sources

_WORK = "Putting the partitions in bins"
_STAY = "needs the rows themselves, but those of a Dask frame stay on the workers"
_ELSE = "or fit on one machine."


def bin_partitions(
    model: Any, plan: GrowthPlan, X: Any, y: Any, sample_weight: Any
) -> tuple[Sample, Floats | None]:
    """The sample; and weights for its `y`, which has one entry for each class."""
    n_bins = check_bins(model.bins, plan.rules)
    _refuse_what_needs_rows(model, plan)
    sources, task = list_sources(X, y, sample_weight), model.task

    report(Progress(_WORK, 0, 3))
    join = partial(_join_censuses, task)
    census, sizes = Partitions(sources).ask(join, _take_census, task, model.categorical)
    if not census.n_rows:
        raise DataError(NO_ROWS)
    filled = [source for source, size in zip(sources, sizes, strict=True) if size]
    parts = Partitions(filled, census.n_rows * len(census.schema))
    report(Progress(_WORK, 1, 3))
    survey = parts.ask(Survey.joined, _survey, census, sizes, n_bins)
    census.tell(model, survey.sampled)
    bins = survey.choose_bins(census.schema, Threads())
    report(Progress(_WORK, 2, 3))
    coded = parts.map(_encode, census, sizes, bins, task)

    # The checks of a table in memory need only the extremes of the targets and the weights.
    y, per_class = census.targets, None
    if task == "classification":
        y = np.arange(len(y))
        per_class = weigh_classes(model.class_weight, model.classes_, y, census.class_totals)
    weights = _Weights(*ask(coded, _Weights.WAYS, _Weights.measure, per_class))
    if not weights.n_rows:
        raise SettingError("class_weight is zero for every row, which leaves none to learn.")
    is_weighted = census.is_weighted or per_class is not None
    heaviest = np.full(len(y), weights.largest) if is_weighted else None
    sample, scale = sample_of(model, survey.sampled[:1].repeat(len(y), 0), y, heaviest), None
    if is_weighted and plan.row_counters:
        check_weights(
            np.array([weights.own_total / weights.n_rows]),
            plan.row_counters,
            LARGE_WEIGHT,
        )
        scale = weights.find_scale()
    model._settings["side_columns"] = ()
    check_constraints(sample, plan.rules)

    stored = coded.map(_store, sample, per_class, scale)
    report(Progress(_WORK, 3, 3))
    on_workers: Any = OnWorkers(int(weights.n_rows), _blame_pruners(plan))
    sample = attrs.evolve(
        sample,
        X=on_workers,
        rows=on_workers,
        weights=on_workers if is_weighted else None,
        weighting=weights.name(getattr(model, "class_weight", None), scale),
        store=lambda sample, _: PartitionedRows(sample, bins, stored, 1),
    )
    return sample, census.class_totals if task == "classification" else None


def _refuse_what_needs_rows(model: Any, plan: GrowthPlan) -> None:
    refuse_side_columns(model)
    rules = plan.rules
    if hasattr(model, "n_trees"):
        raise SettingError(
            "A forest cannot be grown on a Dask frame. Fit one tree; or give the forest a table in "
            "memory, and spread its trees with joblib.parallel_config(backend='dask')."
        )
    readers = [c for c in rules.constraints if {"X", "y", "weights"} & set(c.inputs)]
    readers += [rules.gaps] * (not rules.stops_gaps)  # type: ignore[list-item]
    readers += [rules.criterion] * bool(rules.criterion.loss)  # type: ignore[list-item]
    readers += [s for s in (rules.numeric_split, rules.categorical_split) if s.learn]  # type: ignore[misc]
    if readers or model.leaf is not None:
        title = readers[0].title if readers else f"The leaf {model.leaf!r}"
        raise SettingError(f"{title} {_STAY}. Leave it out, {_ELSE}")


def _blame_pruners(plan: GrowthPlan) -> str:
    """Only running a pruner shows whether it reads the rows."""
    suspects = [*plan.pruners, *(r for r in plan.rules.stopping if r.declared("needs_validation"))]
    who = " or ".join(plugin.title for plugin in suspects) or "A plugin"
    advice = "Prune by the tree alone, as cost_complexity(alpha=0.001) does"
    if plan.needs_validation:
        advice = "Give it validation rows of its own (X_val and y_val, or --validation)"
    return f"{who} {_STAY}. {advice}, {_ELSE}"


def _take_census(source: Source, task: str, categorical: Any) -> tuple[Census, list[int]]:
    with source.reading() as chunks:
        census = Census.joined([Census.of(chunk, task, categorical)[0] for chunk in chunks], task)
    return census, [census.n_rows]


def _join_censuses(task: str, parts: list[tuple[Census, list[int]]]) -> tuple[Census, list[int]]:
    sizes = [size for _, its_sizes in parts for size in its_sizes]
    return Census.joined([census for census, _ in parts], task), sizes


def _survey(source: Source, census: Census, sizes: list[int], n_bins: int) -> Survey:
    first_row, surveys = sum(sizes[: source.number]), []
    with source.reading() as chunks:
        for chunk in (chunk for chunk in chunks if len(chunk.X)):
            matrix = census.schema.encode(chunk.X)
            surveys.append(Survey.of(matrix, n_bins, None, first_row, census.n_rows))
            first_row += len(matrix)
    return Survey.joined(surveys)


Coded = tuple[Codes, Ints, Floats | None]
"""A partition's codes, its class numbers or targets, and its rows' own weights."""


def _encode(source: Source, census: Census, sizes: list[int], bins: Bins, task: str) -> Coded:
    with source.reading() as chunks:
        return census.encode(chunks, sizes[source.number], bins, task, Threads())


def _weigh(coded: Coded, per_class: Floats | None) -> Floats | None:
    _, y, own = coded
    return own if per_class is None else per_class[y] * (1 if own is None else own)


def _store(
    coded: Coded, like: Sample, per_class: Floats | None, scale: tuple[float, float] | None
) -> BinnedRows:
    (codes, y, _), weights = coded, _weigh(coded, per_class)
    if weights is not None and scale is not None:
        weights = weights / scale[0] * scale[1]
    rows = np.arange(len(y)) if weights is None else weights.nonzero()[0]
    X: Any = codes  # it is indexed as the matrix would be
    sample = attrs.evolve(like, X=X, y=y, weights=weights, rows=rows.astype(np.uint32))
    stored = store_rows(codes, sample, Threads())
    stored.held = None  # the client, and not each partition, turns sums into cuts
    return stored


@attrs.frozen
class _Weights:
    """What is known of the rows that weigh something."""

    n_rows: int
    total: float
    own_total: float
    smallest: float
    largest: float
    has_fractions: bool

    WAYS = [np.add, np.add, np.add, np.minimum, np.maximum, np.logical_or]  # noqa: RUF012

    @staticmethod
    def measure(coded: Coded, per_class: Floats | None) -> tuple[Any, ...]:
        weights, own, n = _weigh(coded, per_class), coded[2], len(coded[1])
        if weights is None:
            return n, n, n, 1.0, 1.0, False
        present = weights[weights > 0]
        own_total = len(present) if own is None else own[weights > 0].sum()
        extremes = present.min(initial=np.inf), present.max(initial=0)
        return len(present), present.sum(), own_total, *extremes, (present % 1).any()

    def find_scale(self) -> tuple[float, float] | None:
        """What `rescale_to_rows` would divide the weights by, and then multiply them by."""
        n_rows = max(self.n_rows, self.own_total)
        return (
            None if n_rows == self.total else (self.largest, n_rows / (self.total / self.largest))
        )

    def name(self, class_weight: Any, scale: tuple[float, float] | None) -> str:
        """What `name_weighting` would call them, found from one weight that is like them."""
        if self.smallest == self.largest:
            like = self.largest if scale is None else scale[1]
        else:
            is_whole = scale is None and not self.has_fractions
            like = max(2, self.total // self.n_rows) if is_whole else 0.5
        return name_weighting(np.array([like]), class_weight)
