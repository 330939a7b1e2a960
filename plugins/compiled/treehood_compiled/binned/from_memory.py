"""Binning a table that is in memory, and what `bins` cannot serve."""

from functools import partial
from numbers import Integral
from typing import Any

import attrs
import numpy as np

from treehood import SettingError
from treehood.threads import Threads
from treehood.trees.rows import Rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood_compiled import accelerator
from treehood_compiled.binned.bins import MOST_BINS
from treehood_compiled.binned.coded_rows import store_rows
from treehood_compiled.binned.codes import Codes
from treehood_compiled.binned.quantiles import BinSurvey

STEPS_IN_A_CELL = 20
"""About how many steps of its loops a fit takes for each cell of the table."""
_ROWS_TO_JUDGE = 2000


def bin_rows(sample: Sample, rules: Rules, n_trees: int, n_bins: int, threads: Threads) -> Rows:
    """The sample's rows as codes. Any part of their `sample` is then stored with the same codes."""
    n_bins = check_bins(n_bins, rules)
    expect_cells(sample.X.size * n_trees)
    bins = BinSurvey.of(sample.X, n_bins, sample.rows).choose_bins(sample.schema, threads)
    codes = Codes.of(sample.X, bins, threads)
    return store_rows(codes, attrs.evolve(sample, store=partial(store_rows, codes)), threads)


def rank_rows(sample: Sample, rules: Rules, threads: Threads) -> Rows | None:
    """The rows with a bin for every value, if a forest grows faster so than on sorted columns.

    A node then reads only the columns that it drew, where sorted ones must all be kept in order.
    That pays if most columns have few values, or the shape needs no order. The trees are the same.
    """
    if rules.criterion.needs_rows or rules.numeric_split.columns == "several":
        return None
    some_rows = sample.X[:: 1 + len(sample.X) // _ROWS_TO_JUDGE]
    n_values = (np.diff(np.sort(some_rows, axis=0), axis=0) > 0).sum(axis=0)
    n_varied = np.count_nonzero(n_values > len(some_rows) // 2)
    has_long_list = any(len(column.categories) >= MOST_BINS for column in sample.schema.columns)
    is_sorting_faster = 3 * n_varied > len(n_values) and not rules.numeric_split.ends_only
    if is_sorting_faster or has_long_list:
        return None
    survey = BinSurvey.of(sample.X, MOST_BINS - 1, sample.rows)
    if any(values is None for values in survey.distinct):
        return None
    codes = Codes.of(sample.X, survey.choose_bins(sample.schema, threads), threads)
    return store_rows(codes, sample, threads)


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


def expect_cells(n_cells: int) -> None:
    """Announce the work of growing a tree on so many cells, so that large work is compiled."""
    accelerator.expect(n_cells * STEPS_IN_A_CELL)
