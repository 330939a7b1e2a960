"""From a Dask frame to a sample whose rows are codes on the workers."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from treehood import Progress, Schema, SettingError, report
from treehood.arrays import Floats
from treehood.components.base import Component
from treehood.estimators.greedy import Greedy, sample_of
from treehood.estimators.in_parts import spell_order
from treehood.tables.survey import Survey
from treehood.tables.weights import warn_of_large_counts, weigh_classes
from treehood.threads import Threads
from treehood.trees.ask_constraints import check_constraints
from treehood.trees.class_order import order_classes
from treehood.trees.plan import GrowthPlan
from treehood.trees.sample import Sample
from treehood_compiled.binned.bins import Bins
from treehood_compiled.binned.census import Census, Encoder
from treehood_compiled.binned.coded_rows import BinnedRows, store_rows
from treehood_compiled.binned.from_memory import check_bins
from treehood_compiled.binned.intake import Intake
from treehood_compiled.binned.quantiles import BinSurvey
from treehood_distributed.client_rows import OnWorkers, PartitionedRows
from treehood_distributed.pairing import Source, list_sources
from treehood_distributed.partitions import Partitions
from treehood_distributed.weight_totals import Coded, WeightTotals, weigh_partition

_WORK = "Putting the partitions in bins"
_STAY = "needs the rows themselves, but those of a Dask frame stay on the workers"
_ELSE = "or fit on one machine."


def bin_partitions(
    model: Greedy, plan: GrowthPlan, X: Any, y: Any, sample_weight: Any
) -> tuple[Sample, Floats | None]:
    """The sample; and weights for its `y`, which has one entry for each class."""
    n_bins = check_bins(model.bins, plan.rules)
    intake = Intake.of(model)
    _refuse_what_needs_rows(model, plan)
    sources = list_sources(X, y, sample_weight)

    report(Progress(_WORK, 0, 3))
    if _may_hold_text(X):
        intake = intake.settle(Partitions(sources).ask(Survey.join, _survey_text, intake))
    census, sizes = Partitions(sources).ask(_join_censuses, _take_census, intake)
    encoder = census.tell(model)
    filled = [source for source, size in zip(sources, sizes, strict=True) if size.n_rows]
    parts = Partitions(filled, census.n_rows * len(encoder.schema))
    report(Progress(_WORK, 1, 3))
    survey = parts.ask(BinSurvey.joined, _survey, intake, encoder.schema, sizes, n_bins)
    bins = survey.choose_bins(encoder.schema, Threads())
    report(Progress(_WORK, 2, 3))
    coded = parts.map(_encode, intake, encoder, sizes, bins)
    sample = _make_sample(model, plan, encoder, bins, coded)
    report(Progress(_WORK, 3, 3))
    return sample, encoder.targets.totals if model.task == "classification" else None


def _make_sample(
    model: Greedy, plan: GrowthPlan, encoder: Encoder, bins: Bins, coded: Partitions
) -> Sample:
    """The checks of a table in memory need only the extremes of the targets and the weights."""
    class_weight = getattr(model, "class_weight", None)
    y = encoder.targets.values
    per_class = None
    if model.task == "classification":
        y = np.arange(len(y))
        per_class = weigh_classes(class_weight, model.classes_, y, encoder.targets.totals)
    weights = coded.ask(WeightTotals.joined, WeightTotals.measure, per_class)
    is_weighted = encoder.is_weighted or per_class is not None
    heaviest = np.full(len(y), weights.largest) if is_weighted else None
    sample = sample_of(model, np.zeros((len(y), len(encoder.schema))), y, heaviest)
    scale = None
    if is_weighted and plan.row_counters:
        warn_of_large_counts(np.array([weights.n_counted // weights.n_rows]), plan.row_counters)
        scale = weights.find_scale()
    sample = order_classes(sample, spell_order(model, y, encoder.targets.ordered))
    check_constraints(sample, plan.rules)

    stored = coded.map(_store, sample, per_class, scale)
    on_workers: Any = OnWorkers(weights.n_rows, _blame_pruners(plan))
    return attrs.evolve(
        sample,
        X=on_workers,
        rows=on_workers,
        weights=on_workers if is_weighted else None,
        weighting=weights.name(class_weight, scale),
        store=lambda sample, _: PartitionedRows(sample, bins, stored, 1),
    )


def _refuse_what_needs_rows(model: Greedy, plan: GrowthPlan) -> None:
    rules = plan.rules
    if hasattr(model, "n_trees"):
        raise SettingError(
            "A forest cannot be grown on a Dask frame. Fit one tree; or give the forest a table in "
            "memory, and spread its trees with joblib.parallel_config(backend='dask')."
        )
    readers: list[Component] = []
    for constraint in rules.constraints:
        if {"X", "y", "weights"} & set(constraint.inputs):
            readers.append(constraint)
    if not rules.guesses_gaps:
        readers.append(rules.gaps)
    if rules.criterion.loss:
        readers.append(rules.criterion)
    readers += [shape for shape in (rules.numeric_split, rules.categorical_split) if shape.learn]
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


def _may_hold_text(X: Any) -> bool:
    """By its types alone. Chunks that come from files are typed already."""
    dtypes = X.dtypes if hasattr(X, "dtypes") else [getattr(X, "dtype", np.dtype(float))]
    return any(dtype.kind in "OSTU" for dtype in dtypes)


def _survey_text(source: Source, intake: Intake) -> Survey:
    return intake.survey_text(source.X, source.y, source.weights)


class _Size(NamedTuple):
    """A partition's rows, and how many of those weigh something."""

    n_rows: int
    n_present: int


def _take_census(source: Source, intake: Intake) -> tuple[Census, list[_Size]]:
    with source.reading(intake) as chunks:
        census = Census.joined(Census.of(chunk, intake) for chunk in chunks)
    return census, [_Size(census.n_rows, census.n_present)]


def _join_censuses(parts: list[tuple[Census, list[_Size]]]) -> tuple[Census, list[_Size]]:
    sizes = [size for _, its_sizes in parts for size in its_sizes]
    return Census.joined(census for census, _ in parts), sizes


def _survey(
    source: Source, intake: Intake, schema: Schema, sizes: list[_Size], n_bins: int
) -> BinSurvey:
    first_row = sum(size.n_present for size in sizes[: source.number])
    n_rows = sum(size.n_present for size in sizes)
    surveys = []
    with source.reading(intake) as chunks:
        for chunk in chunks:
            if len(chunk.X):
                rows = intake.list_present(chunk)
                surveys.append(
                    BinSurvey.of(schema.encode(chunk.X), n_bins, rows, first_row, n_rows)
                )
                first_row += len(rows)
    return BinSurvey.joined(surveys)


def _encode(
    source: Source, intake: Intake, encoder: Encoder, sizes: list[_Size], bins: Bins
) -> Coded:
    with source.reading(intake) as chunks:
        return encoder.encode(chunks, sizes[source.number].n_rows, bins, Threads())


def _store(
    coded: Coded, like: Sample, per_class: Floats | None, scale: tuple[float, float] | None
) -> BinnedRows:
    codes, y, _ = coded
    weights = weigh_partition(coded, per_class)
    if weights is not None and scale is not None:
        weights = weights / scale[0] * scale[1]
    rows = np.arange(len(y)) if weights is None else weights.nonzero()[0]
    if like.n_classes:  # its `y` gives each class its place in the declared order
        y = like.y.astype(y.dtype)[y]
    X: Any = codes  # it is indexed as the matrix would be
    sample = attrs.evolve(like, X=X, y=y, weights=weights, rows=rows.astype(np.uint32))
    stored = store_rows(codes, sample, Threads())
    stored.held = None  # the client, and not each partition, turns sums into cuts
    return stored
