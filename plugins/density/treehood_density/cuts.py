"""Each node's best split in each column, by how much it raises the mean log density of its rows."""

import math

import attrs
import numpy as np

from treehood.arrays import ROUNDING, Floats, Ints, read_only
from treehood.forms import MISSING, ONE_VS_REST, STOP, THRESHOLD, SplitForms
from treehood.threads import Threads
from treehood.trees.sample import Sample
from treehood_compiled.exact_sums import sum_exactly
from treehood_compiled.jit import ROW, kernel
from treehood_compiled.presorted.entries import GAP
from treehood_compiled.presorted.order import Order
from treehood_compiled.presorted.scan_sorted import midpoint
from treehood_density.regions import Regions

NUMBER, ORDERED, CATEGORY = range(3)
_GAIN, _SHAPE, _GAP, _BELOW, _ABOVE, _TRIED = range(6)


@attrs.frozen(eq=False)
class CutFinder:
    """A branch needs `least` rows. One that only holds categories or a gap may instead have none,
    and is then given the weight `phantom`, so that no density is 0.
    """

    sample: Sample
    least: int
    phantom: float
    threads: Threads

    def __call__(self, order: Order, regions: Regions) -> "BestCuts":
        kind_of = {"category": CATEGORY, "ordered": ORDERED}
        kinds = np.array([kind_of.get(c.kind, NUMBER) for c in self.sample.schema.columns])
        weights = self.sample.weights_of(order.rows)
        totals = sum_exactly(weights[:, None], order.node, np.diff(order.bounds))[:, 0].copy()
        found = np.zeros((*regions.low.shape, 6))
        found[..., _GAIN] = -np.inf

        def scan(columns: Ints) -> None:
            _scan(
                read_only(self.sample.X), order.entries, order.bounds, order.rows, weights, totals,
                columns, kinds, regions.low, regions.high, regions.gap, self.least, self.phantom,
                found,
            )  # fmt: skip

        threads = self.threads.for_work(len(order.rows) * len(kinds))
        threads.map(scan, threads.deal(np.arange(len(kinds))))
        return BestCuts(found)


@attrs.frozen(eq=False)
class BestCuts:
    _table: Floats

    @property
    def gain(self) -> Floats:
        """`[node, column]`, in nats; -inf where there is no split."""
        return self._table[..., _GAIN]

    @property
    def n_candidates(self) -> Floats:
        counts: Floats = self._table[..., _TRIED].sum(axis=1)
        return counts

    def splits(self, nodes: Ints, columns: Ints) -> SplitForms:
        chosen = self._table[nodes, columns]
        splits = SplitForms.blank(len(nodes))
        splits.shape[:] = chosen[:, _SHAPE]
        splits.gap[:] = chosen[:, _GAP]
        splits.column[:] = columns
        pairs = chosen[:, [_BELOW, _ABOVE]].tolist()
        splits.high[:] = [midpoint(low, high) if low < high else low for low, high in pairs]
        return splits


@kernel()
def _scan(
    X: Floats,
    entries: Ints,
    bounds: Ints,
    rows: Ints,
    weights: Floats,
    totals: Floats,
    columns: Ints,
    kinds: Ints,
    lows: Floats,
    highs: Floats,
    gaps: Floats,
    least: int,
    phantom: float,
    found: Floats,
) -> None:
    for c in columns:
        kind = kinds[c]
        for node in range(len(totals)):
            low = lows[node, c]
            high = highs[node, c]
            gap = gaps[node, c]
            first = bounds[node]
            stop = bounds[node + 1]
            whole = (totals[node], high - low + gap, stop - first, least, phantom)
            end = stop
            gap_weight = 0.0
            while end > first and entries[c, end - 1] >> 32 == GAP:
                end -= 1
                gap_weight += weights[entries[c, end] & ROW]
            best = (-np.inf, 0.0, 0.0, 0.0, 0.0)
            tried = count = 0
            weight = 0.0
            # An ordered column can also be cut before its first value and after its last.
            for i in range(first - (kind == ORDERED and end > first), end):
                if i >= first:
                    weight = weight + weights[entries[c, i] & ROW]
                    count = count + 1
                    if i + 1 < end and entries[c, i] >> 32 == entries[c, i + 1] >> 32:
                        continue
                below = X[rows[entries[c, max(i, first)] & ROW], c]
                above = X[rows[entries[c, min(i + 1, end - 1)] & ROW], c]
                if kind == CATEGORY:
                    gain = _gain(weight, 1.0, whole[1] - 1, count, whole)
                    tried += gain > -np.inf
                    if gain > best[0] + ROUNDING:
                        best = (gain, float(ONE_VS_REST), 1.0, below, below)
                    weight = 0.0
                    count = 0
                    continue
                cut = below / 2 + above / 2
                if kind == ORDERED:
                    below = above = cut = np.floor(cut) + (0.5 if i >= first else -0.5)
                elif i + 1 == end:
                    continue
                elif not below < cut < above:
                    cut = below
                if not low < cut < high:
                    continue
                for side in range(0 if gap else 1, 2):
                    if side:
                        gain = _gain(weight, cut - low, high - cut + gap, count, whole)
                    else:
                        with_gaps = weight + gap_weight
                        n = count + stop - end
                        gain = _gain(with_gaps, cut - low + gap, high - cut, n, whole)
                    tried += gain > -np.inf
                    if gain > best[0] + ROUNDING:
                        best = (gain, float(THRESHOLD), float(side if gap else STOP), below, above)
            gain = _gain(totals[node] - gap_weight, high - low, gap, end - first, whole)
            tried += gain > -np.inf
            if gain > best[0] + ROUNDING:
                best = (gain, float(MISSING), 1.0, 0.0, 0.0)
            if best[0] > -ROUNDING:
                for field in range(5):
                    found[node, c, field] = best[field]
            found[node, c, _TRIED] = tried


@kernel()
def _gain(
    weight: float,
    width: float,
    rest: float,
    count: int,
    whole: tuple[float, float, int, int, float],
) -> float:
    """For a first branch of that weight, width and number of rows. `rest` is the other's width."""
    total, extent, n_rows, least, phantom = whole
    if not (width / extent > 0 and rest / extent > 0):
        return -np.inf
    if count == 0 or count == n_rows:
        return math.log(total / (total + phantom)) - math.log((width if count else rest) / extent)
    if min(count, n_rows - count) < least:
        return -np.inf
    share = weight / total
    other = (total - weight) / total
    return share * math.log(share / (width / extent)) + other * math.log(other / (rest / extent))
