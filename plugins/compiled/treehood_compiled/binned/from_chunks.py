"""Binning a table that a function gives in chunks. It is read to count, and again to store."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import attrs
import numpy as np

from treehood import DataError, Progress, SettingError, report
from treehood.arrays import Floats
from treehood.estimators.greedy import Greedy
from treehood.estimators.in_parts import make_sample
from treehood.tables.survey import Survey
from treehood.threads import Threads
from treehood.trees.plan import GrowthPlan
from treehood.trees.sample import Sample
from treehood_compiled.binned.census import Census
from treehood_compiled.binned.coded_rows import store_rows
from treehood_compiled.binned.from_memory import check_bins, expect_cells
from treehood_compiled.binned.intake import Intake
from treehood_compiled.binned.quantiles import BinSurvey


class _UnsettledTextError(Exception):
    """A chunk has text. Whether that stands for numbers or dates depends on the other chunks."""


def bin_chunks(
    model: Greedy, plan: GrowthPlan, read: Callable[[], Iterable[Any]], y: Any, sample_weight: Any
) -> tuple[Sample, Floats | None]:
    """The sample of a table that `read()` gives in chunks, and its rows' own weights."""
    n_bins = check_bins(model.bins, plan.rules)
    intake = Intake.of(model)
    if not (isinstance(y, str) and isinstance(sample_weight, str | None)):
        raise SettingError(
            "X is a function that gives chunks of rows, so y, and any sample_weight, must be the "
            "names of columns in those chunks."
        )
    try:
        census, surveys = _take_census(read(), y, sample_weight, intake, n_bins)
    except _UnsettledTextError:
        texts = Survey.join(intake.survey_text(table, y, sample_weight) for table in read())
        intake = intake.settle(texts)
        census, surveys = _take_census(read(), y, sample_weight, intake, n_bins)
    encoder = census.tell(model)

    def read_again() -> Iterator[Any]:
        n_done = 0
        for table in read():
            chunk = intake.read(table, y, sample_weight)
            yield chunk
            n_done += len(chunk.X)
            report(Progress("Putting the rows in bins", n_done, census.n_rows))

    expect_cells(census.n_rows * len(encoder.schema) * getattr(model, "n_trees", 1))
    with Threads(model.n_jobs) as threads:
        bins = surveys[0].choose_bins(encoder.schema, threads)
        codes, target, own_weights = encoder.encode(read_again(), census.n_rows, bins, threads)
    sample = make_sample(model, plan, codes, target, own_weights, encoder.targets.ordered)
    if not (plan.pruners or plan.needs_validation):  # only the store will read these
        sample = attrs.evolve(sample, rows=sample.rows.astype(np.uint32))
    return attrs.evolve(sample, store=partial(store_rows, codes)), own_weights


def _take_census(
    tables: Iterable[Any], y: str, weights: str | None, intake: Intake, n_bins: int
) -> tuple[Census, list[BinSurvey]]:
    """The table's census and, if it has any rows, its survey."""
    census = Census()
    surveys: list[BinSurvey] = []
    for table in tables:
        before = census
        try:
            if intake.must_settle(table, y, weights):
                raise _UnsettledTextError
            chunk = intake.read(table, y, weights)
            census = before.then(Census.of(chunk, intake))
        except DataError as error:  # it counts rows from the start of the chunk
            n_done = before.n_rows + before.n_unlabelled
            place = f"In the chunk after the table's first {n_done:,} rows"
            raise DataError(f"{place}: {error}") from None
        if len(chunk.X):
            # The chunk numbers its categories in its own way, but those get a bin each anyway.
            _, matrix = chunk.X.select(list(census.columns)).encode()
            expect_cells(matrix.size)
            survey = BinSurvey.of(matrix, n_bins, intake.list_present(chunk), before.n_present)
            surveys = [BinSurvey.joined([*surveys, survey])]
    return census, surveys
