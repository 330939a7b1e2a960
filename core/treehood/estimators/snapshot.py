"""A fit as plain data. Model files and pickles both hold one."""

from typing import Any

import attrs

from treehood.arrays import Array, Floats
from treehood.tables import Schema
from treehood.tables.several import Targets

FORMAT_VERSION = 3
"""The version of what model files and pickles hold. Releases wrote 1 and 2."""


@attrs.frozen(kw_only=True)
class Snapshot:
    """All that a fitted model needs in order to answer. `Model._capture` makes one."""

    settings: dict[str, Any]
    """Those that it was fitted with, components by their exact names."""
    schema: Schema
    classes: Array | None
    costs: Floats | None
    gap_shares: Floats | None
    state: dict[str, Any]
    """What `get_state` gave."""
    state_version: int
    targets: Targets | None = None
    """If there are several. `classes` is then None."""
    plugins: dict[str, Any] = attrs.field(factory=dict)
    """By setting, the components that it calls to predict. Only a pickle can carry them along."""
