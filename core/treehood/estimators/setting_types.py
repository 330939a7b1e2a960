"""What the estimators' settings take, for type checkers and editors."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from treehood.components.base import Component

if TYPE_CHECKING:
    from numpy.random import Generator, RandomState

C = TypeVar("C", bound=Component)

Several: TypeAlias = str | C | Sequence[str | C] | None
"""No plugin of a kind, one, or a list: each by its name, or itself."""

ClassWeight: TypeAlias = str | Mapping[Any, float] | None
"""By label, or "balanced"."""

Costs: TypeAlias = Mapping[Any, Mapping[Any, float]] | None
"""By the actual label, and then by the predicted one."""

Seed: TypeAlias = "int | Generator | RandomState | None"
"""In quotes, so that a fit that draws nothing need not import `numpy.random`."""
