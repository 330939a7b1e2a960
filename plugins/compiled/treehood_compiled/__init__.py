"""Fast versions of the engines' searches, compiled by numba.

Registering imports neither numba nor a search: each is loaded when it is first used.
"""

import treehood


@treehood.hookimpl
def treehood_distances() -> list[treehood.Distance]:
    return []
