"""Everything that decides how a tree grows."""

from collections.abc import Callable

import attrs
import numpy as np

from treehood.arrays import Bools
from treehood.components.criterion import Criterion
from treehood.components.stopping import StoppingRule
from treehood.components.ties import TieBreaker


@attrs.frozen(eq=False, kw_only=True)
class Rules:
    """The settings of one fit, with every name resolved."""

    criterion: Criterion
    stopping: tuple[StoppingRule, ...] = ()
    numeric_split: str = "threshold"
    categorical_split: str = "multiway"
    split_ties: tuple[TieBreaker, ...] = ()
    label_ties: tuple[TieBreaker, ...] = ()
    rng: Callable[[], np.random.Generator]
    pick_columns: Callable[[Bools], Bools] | None = None
    """Given the columns `[node, column]` that vary at each node, those to search."""
