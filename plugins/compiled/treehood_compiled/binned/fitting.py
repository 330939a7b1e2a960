"""What the setting `bins` does to a fit."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from numbers import Integral
from typing import Any

import attrs
import numpy as np

from treehood import DataError, Progress, SettingError, report
from treehood.arrays import Floats
from treehood.estimators.greedy import GrowthPlan
from treehood.tables.weights import weigh_rows
from treehood.threads import Threads
from treehood.trees.rows import Rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood_compiled import accelerator
from treehood_compiled.binned.bins import MOST_BINS
from treehood_compiled.binned.chunks import NO_ROWS, Census, Chunk, refuse_side_columns
from treehood_compiled.binned.codes import Codes
from treehood_compiled.binned.store import store_rows
from treehood_compiled.binned.survey import Survey

STEPS_IN_A_CELL = 20
"""About how many steps of its loops a fit takes for each cell of the table."""


def bin_rows(sample: Sample, rules: Rules, n_trees: int, n_bins: int, threads: Threads) -> Rows:
    """The sample's rows as codes. Any part of their `sample` is then stored with the same codes."""
    n_bins = check_bins(n_bins, rules)
    accelerator.expect(sample.X.size * STEPS_IN_A_CELL * n_trees)
    bins = Survey.of(sample.X, n_bins, sample.rows).choose_bins(sample.schema, threads)
    codes = Codes.of(sample.X, bins, threads)
    return store_rows(codes, attrs.evolve(sample, store=partial(store_rows, codes)), threads)


def bin_chunks(
    model: Any, plan: GrowthPlan, read: Callable[[], Iterable[Any]], y: Any, sample_weight: Any
) -> tuple[Sample, Floats | None]:
    """The sample of a table that `read()` gives in chunks, and its rows' own weights."""
    n_bins = check_bins(model.bins, plan.rules)
    refuse_side_columns(model)
    if not (isinstance(y, str) and isinstance(sample_weight, str | None)):
        raise SettingError(
            "X is a function that gives chunks of rows, so y, and any sample_weight, must be the "
            "names of columns in those chunks."
        )

    def read_chunks(n_rows: int) -> Iterator[Chunk]:
        done = 0
        for table in read():
            yield (chunk := Chunk.of(table, y, sample_weight))
            report(Progress("Putting the rows in bins", done := done + len(chunk.X), n_rows))

    census, survey = _take_census(model, read(), y, sample_weight, n_bins)
    census.tell(model, survey.sampled)
    _expect(model, census.n_rows * len(census.schema))
    with Threads(model.n_jobs) as threads:
        bins = survey.choose_bins(census.schema, threads)
        chunks = read_chunks(census.n_rows)
        codes, target, own = census.encode(chunks, census.n_rows, bins, model.task, threads)
    weights = own
    if model.task == "classification":
        weights = weigh_rows(model.class_weight, model.classes_, target, own)
    sample = model._make_sample(plan, codes, target, weights, own)
    if not (plan.pruners or plan.needs_validation):  # only the store will read these
        sample = attrs.evolve(sample, rows=sample.rows.astype(np.uint32))
    return attrs.evolve(sample, store=partial(store_rows, codes)), own


def _take_census(
    model: Any, tables: Iterable[Any], y: str, weights: str | None, n_bins: int
) -> tuple[Census, Survey]:
    censuses: list[Census] = []
    surveys: list[Survey] = []
    for table in tables:
        try:
            census, matrix = Census.of(Chunk.of(table, y, weights), model.task, model.categorical)
            censuses = [Census.joined([*censuses, census], model.task)]
        except DataError as error:  # it counts rows from the start of the chunk
            done = sum(part.n_rows + part.n_unlabelled for part in censuses)
            raise DataError(
                f"In the chunk after the table's first {done:,} rows: {error}"
            ) from None
        if census.n_rows:
            survey = Survey.of(matrix, n_bins, None, censuses[0].n_rows - census.n_rows)
            surveys = [Survey.joined([*surveys, survey])]
    if not surveys:
        raise DataError(NO_ROWS)
    return censuses[0], surveys[0]


def _expect(model: Any, n_cells: int) -> None:
    accelerator.expect(n_cells * STEPS_IN_A_CELL * getattr(model, "n_trees", 1))


def check_bins(bins: Any, rules: Rules) -> int:
    """The number of bins, unless it is none, or a plugin needs more than each bin's sums."""
    if isinstance(bins, bool) or not isinstance(bins, Integral) or not 2 <= int(bins) <= MOST_BINS:
        raise SettingError(
            f"bins is {bins!r}; give a whole number from 2 to {MOST_BINS:,}, such as 255."
        )
    if rules.criterion.needs_rows:
        raise SettingError(
            f"{rules.criterion.title} needs the rows themselves, and bins keeps only their sums. "
            "Choose a criterion that works on sums, or fit without bins."
        )
    if rules.numeric_split.columns == "several":
        raise SettingError(
            f"{rules.numeric_split.title} cuts across several columns, and bins keeps each "
            "column's sums apart. Choose another numeric_split, or fit without bins."
        )
    return int(bins)
