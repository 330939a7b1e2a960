"""The search that the exact indexes return, and the choice among their three methods."""

import math
import threading
from functools import cached_property
from typing import Any

import numpy as np

from treehood import Array
from treehood_compiled import accelerator
from treehood_compiled.indexes import loops
from treehood_compiled.indexes.coordinates import Coordinates
from treehood_compiled.indexes.matrix_product import Product, list_values
from treehood_compiled.indexes.scan_and_tree import KDTree, Scan

_METHODS: dict[str, Any] = {"tree": KDTree, "scan": Scan, "product": Product}

_TREE_COLUMNS, _TREE_COLUMNS_BESIDE_PRODUCT = 64, 16
"""Up to this many columns, a k-d tree is built and tried."""
_FEW_COLUMNS = 9
"""Above this many, it is tried on a sample first."""


class ExactSearch:
    """`method` is "tree", "scan", "product" or "fastest". Each is built when it is first wanted."""

    def __init__(self, method: str, coordinates: Coordinates, points: Array) -> None:
        self._method = method
        self._coordinates = coordinates
        self._points, fits = coordinates.place(points)
        self._inside = fits.nonzero()[0]
        self._outliers = (~fits).nonzero()[0]
        self._gap_share = np.isnan(points[:: len(points) // 256 + 1]).mean()
        self._built: dict[str, Any] = {}
        self._lock = threading.Lock()

    def __call__(self, queries: Array, k: int, room: int, radius: float = 0.0) -> Array:
        """`rows[query, candidate]`. A query out of range, or with too many to list, gets none."""
        queries, fits = self._coordinates.place(queries)
        room = min(room - len(self._outliers), len(self._points) + k)
        if room < k or not len(queries) or not len(self._points):
            return np.full((len(fits), 1), -1)
        accelerator.expect(len(queries) * self._points.size + 10 * self._points.size)
        results = loops.empty_results(len(queries), room)
        wanted = loops.Wanted(k, self._coordinates.growth, self._coordinates.score(radius))
        method = self._choose(max(k, room // 8) if radius else k)
        method.fill(results, queries, wanted, self._coordinates.slack(queries))
        rows = results.rows[: max(1, results.counts.max())].T.copy()
        if results.counts.min() < rows.shape[1]:
            rows[np.arange(rows.shape[1]) >= results.counts[:, None]] = -1
        if len(self._outliers):  # too large for the loops' sums, so they are on every list
            outliers = np.where(rows[:, :1] < 0, -1, self._outliers)
            rows = np.hstack([np.where(rows < 0, -1, self._inside[rows]), outliers])
        if fits.all():
            return rows
        everyone = np.full((len(fits), rows.shape[1]), -1)
        everyone[fits] = rows
        return everyone

    def _choose(self, k: int) -> Any:
        if self._method != "fastest":
            return self._build(self._method)
        form = self._coordinates.form
        n, width = self._points.shape
        rival = "product" if self._product_cost < math.inf else "scan"
        rival_cost = min(self._product_cost, Scan.cost(n, width, form))
        has_fast_rival = rival == "product" and form.is_plain
        is_narrow = width <= (_TREE_COLUMNS_BESIDE_PRODUCT if has_fast_rival else _TREE_COLUMNS)
        if is_narrow and (width <= _FEW_COLUMNS or self._may_prune):
            tree = self._build("tree")
            if 2 * Scan.cost(tree.share_visited(k) * tree.n_slots, width, form) < rival_cost:
                return tree
        return self._build(rival)

    @cached_property
    def _product_cost(self) -> float:
        """As `Product.cost`; inf where it does not apply, or a scan is faster."""
        form = self._coordinates.form
        n, width = self._points.shape
        # Where many gaps are skipped, or in very long sums, it rules too few points out.
        if form.order != 2 or width >= 1e5 or (form.skips_gaps and self._gap_share >= 0.2):
            return math.inf
        if form.is_plain:
            return Product.cost(n, width)
        values = list_values(self._points, form).values()
        n_numbers = width - len(values)
        n_terms = sum(map(len, values)) + n_numbers * (3 if self._gap_share else 1)
        cost = Product.cost(n, n_terms)
        return cost if cost < Scan.cost(n, width, form) else math.inf

    @cached_property
    def _may_prune(self) -> bool:
        """Whether a tree of a sample of the points skips enough leaves. If not, none is built."""
        sample = self._points[:: min(24, len(self._points) // 4096 + 1)].copy()
        sample.setflags(write=False)
        return KDTree(sample, self._coordinates.form).share_visited(5) < 0.6

    def _build(self, method: str) -> Any:
        with self._lock:
            if method not in self._built:
                self._built[method] = _METHODS[method](self._points, self._coordinates.form)
            return self._built[method]
