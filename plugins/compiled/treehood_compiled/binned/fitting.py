"""What the setting `bins` does to a fit."""

from functools import partial
from numbers import Integral
from typing import Any

import attrs

from treehood import SettingError
from treehood._engine import Rules, Sample, Threads, compiled
from treehood_compiled.binned.bins import MOST_BINS, Survey
from treehood_compiled.binned.codes import Codes
from treehood_compiled.binned.store import store_rows

STEPS_IN_A_CELL = 20
"""About how many steps of its loops a fit takes for each cell of the table."""


def bin_sample(model: Any, rules: Rules, sample: Sample) -> Sample:
    """The sample, set to be stored as codes."""
    n_bins = check_bins(model.bins, rules)
    compiled.expect(sample.X.size * STEPS_IN_A_CELL * getattr(model, "n_trees", 1))
    with Threads(model.n_jobs) as threads:
        bins = Survey.of(sample.X, n_bins).choose_bins(sample.schema, threads)
        codes = Codes.of(sample.X, bins, threads)
    return attrs.evolve(sample, store=partial(store_rows, codes))


def check_bins(bins: Any, rules: Rules | None = None) -> int:
    """The number of bins, unless it is none, or a plugin needs more than each bin's sums."""
    if isinstance(bins, bool) or not isinstance(bins, Integral) or not 2 <= int(bins) <= MOST_BINS:
        raise SettingError(
            f"bins is {bins!r}; give a whole number from 2 to {MOST_BINS:,}, such as 255."
        )
    if rules is not None and rules.criterion.needs_rows:
        raise SettingError(
            f"{rules.criterion.title} needs the rows themselves, and bins keeps only their sums. "
            "Choose a criterion that works on sums, or fit without bins."
        )
    if rules is not None and rules.numeric_split.columns == "several":
        raise SettingError(
            f"{rules.numeric_split.title} cuts across several columns, and bins keeps each "
            "column's sums apart. Choose another numeric_split, or fit without bins."
        )
    return int(bins)
