"""Fast versions of the engines' searches, compiled by numba.

Registering imports neither numba nor a search: each is loaded when it is first used.
"""

import treehood
from treehood_compiled import compiled_backend, indexes


@treehood.hookimpl
def treehood_indexes() -> list[treehood.Index]:
    return [indexes.auto, indexes.every_pair, indexes.kd_tree, indexes.scan, indexes.product]


@treehood.hookimpl
def treehood_backends() -> list[treehood.Backend]:
    return [compiled_backend.backend]
