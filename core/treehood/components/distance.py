"""Distances: how far apart are two rows?"""

from collections.abc import Callable, Sequence
from typing import ClassVar

import attrs

from treehood.components.base import Claim, Component, Function, decorator


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Distance(Component):
    """Measures pairs of rows. `distance` makes one."""

    kind: ClassVar[str] = "distance"
    leading: ClassVar[tuple[str, ...]] = ("u", "v")
    optional: ClassVar[tuple[str, ...]] = ("learned",)

    metric: Claim = False
    learn: Function | None = None


def distance(
    _: None = None,
    /,
    *,
    name: str | None = None,
    aliases: Sequence[str] = (),
    metric: Claim = False,
    learn: Function | None = None,
) -> Callable[[Function], Distance]:
    """Make a distance of a function of rows `u` and `v`, `[..., column]`, which broadcast."""
    return decorator(Distance, _, name, aliases=aliases, metric=metric, learn=learn)
