"""The points, made ready for the fast searches, and the choice among those."""

import threading
from typing import Any, TypeVar

from treehood.arrays import Floats
from treehood.neighbors.shortlisters import Product, Scan, Shortlister, Tree
from treehood.neighbors.space import Space

S = TypeVar("S", Product, Scan, Tree)

PATHS: dict[str, Any] = {"tree": Tree, "scan": Scan, "product": Product}

_TREE_COLUMNS, _TREE_COLUMNS_BESIDE_PRODUCT = 64, 16
"""Up to this many columns, a k-d tree is built and tried."""


class Index:
    """Builds each search when it is first wanted."""

    def __init__(self, space: Space, rows: Floats) -> None:
        self.frame = space.frame()
        self._points, is_placed, has_gaps = self.frame.place(rows)
        self.placed, self.strays = is_placed.nonzero()[0], (~is_placed).nonzero()[0]
        form = self.frame.form
        is_narrow = self._points.shape[1] <= Product.MOST_COLUMNS
        self._is_euclidean = form.is_plain and form.order == 2 and not has_gaps and is_narrow
        self._built: dict[type, Any] = {}
        self._lock = threading.Lock()

    def choose(self, k: int, allow_product: bool, path: str | None = None) -> Shortlister:
        """The search that promises to be fastest, unless `path` names one that applies."""
        allow_product = allow_product and self._is_euclidean
        if path is not None and (allow_product or path != "product"):
            chosen: Shortlister = self._search(PATHS[path])
            return chosen
        n, width = self._points.shape
        if width <= (_TREE_COLUMNS_BESIDE_PRODUCT if allow_product else _TREE_COLUMNS):
            tree = self._search(Tree)
            if allow_product:
                if tree.cost(k) < Product.cost_of(n, width):
                    return tree
            elif tree.share_visited(k) < 0.3:
                return tree
        return self._search(Product) if allow_product else self._search(Scan)

    def _search(self, kind: type[S]) -> S:
        with self._lock:
            if kind not in self._built:
                self._built[kind] = kind(self._points, self.frame.form)
            built: S = self._built[kind]
            return built
