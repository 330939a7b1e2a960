"""What the checks and the rescaling of weights need to know, added up across the partitions."""

from typing import Any

import attrs
import numpy as np

from treehood import Array
from treehood.arrays import Floats
from treehood.tables.weights import name_weighting
from treehood_compiled.binned.codes import Codes

Coded = tuple[Codes, Array, Floats | None]
"""A partition's codes, its class numbers or targets, and its rows' own weights."""


def weigh_partition(coded: Coded, per_class: Floats | None) -> Floats | None:
    """Each row's own weight, times that of its class. None if all rows weigh 1."""
    _, y, own = coded
    if per_class is None:
        return own
    return per_class[y] * (1 if own is None else own)


@attrs.frozen
class WeightTotals:
    """Of the rows that weigh something."""

    n_rows: int
    total: float
    own_total: float
    """Of the rows' own weights; NaN unless they are whole numbers."""
    smallest: float
    largest: float
    has_fractions: bool

    @classmethod
    def measure(cls, coded: Coded, per_class: Floats | None) -> "WeightTotals":
        _, y, own = coded
        weights = weigh_partition(coded, per_class)
        if weights is None:
            return cls(len(y), len(y), len(y), 1.0, 1.0, False)
        present = weights[weights > 0]
        own = np.ones(len(present)) if own is None else own[weights > 0]
        return cls(
            n_rows=len(present),
            total=present.sum(),
            own_total=np.nan if (own % 1).any() else own.sum(),
            smallest=present.min(initial=np.inf),
            largest=present.max(initial=0),
            has_fractions=bool((present % 1).any()),
        )

    @classmethod
    def joined(cls, parts: list["WeightTotals"]) -> "WeightTotals":
        return cls(
            n_rows=sum(part.n_rows for part in parts),
            total=sum(part.total for part in parts),
            own_total=sum(part.own_total for part in parts),
            smallest=min(part.smallest for part in parts),
            largest=max(part.largest for part in parts),
            has_fractions=any(part.has_fractions for part in parts),
        )

    @property
    def n_counted(self) -> float:
        """The rows that the table stands for."""
        return self.n_rows if np.isnan(self.own_total) else self.own_total

    def find_scale(self) -> tuple[float, float] | None:
        """What `rescale_to_rows` would divide the weights by, and then multiply them by."""
        if self.n_counted == self.total:
            return None
        return self.largest, self.n_counted / (self.total / self.largest)

    def name(self, class_weight: Any, scale: tuple[float, float] | None) -> str:
        """What `name_weighting` would call them, found from one weight that is like them."""
        if self.smallest == self.largest:
            like = self.largest if scale is None else scale[1]
        else:
            is_whole = scale is None and not self.has_fractions
            like = max(2, self.total // self.n_rows) if is_whole else 0.5
        return name_weighting(np.array([like]), class_weight)
