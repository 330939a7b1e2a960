"""The forms in which splits are stored, as parallel arrays.

Whatever plugin found a split, it is kept in one of these forms. So a tree predicts without it.
They are `Tree.splits`, and model files hold the same arrays. Plugins may read them.
"""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from treehood.arrays import Bools, Floats, Ints, offsets, ranges

SHAPES = (
    *("leaf", "threshold", "missing", "range", "multiway", "one_vs_rest", "subset", "oblique"),
    *("intervals", "rest"),
)
LEAF, THRESHOLD, MISSING, RANGE, MULTIWAY, ONE_VS_REST, SUBSET, OBLIQUE, INTERVALS, REST = range(10)

STOP = -1
"""In place of a branch: the row stays at the node, and takes its answer."""

MAX_CELLS = 1 << 29
"""The most nodes times classes that a model may have. Their counts take 4 GB."""

_IS_INTRICATE = np.array([name in ("range", "oblique", "intervals") for name in SHAPES])
_NO_KEYS = np.zeros(0, np.int64)
_NO_VALUES = np.zeros(0)


@attrs.define(eq=False)
class SplitForms:
    """One split for each of some nodes. With `x` the row's value in `column`, branch 0 takes:

    - threshold: `x <= high`
    - missing: any `x` that is not a gap
    - range: `low < x <= high`
    - one_vs_rest: `x == high`
    - oblique: `sum(values * row[keys]) <= high`

    and branch 1 the rest. Multiway and subset splits send the category `keys[i]` (ascending) down
    branch `values[i]`, and stop any other; a rest split sends any other down its last branch.
    Intervals send `x` down branch `keys[i]`, for the first `i` with `x <= values[i]`, or the last.

    A gap goes down branch `gap`. Where that is `STOP`, `gaps` may still send it on.
    Split `s` owns `keys` and `values` from `bounds[s]` to `bounds[s + 1]`.
    """

    shape: Ints
    column: Ints
    n_branches: Ints
    gap: Ints
    low: Floats
    high: Floats
    bounds: Ints
    keys: Ints = _NO_KEYS
    values: Floats = _NO_VALUES
    gaps: "GapRoutes | None" = None
    is_gap_guessed: Bools = attrs.field(kw_only=True)
    """Whether no training row had a gap at the split, so that `gap` was not learned from any."""

    @is_gap_guessed.default
    def _guess_nothing(self) -> Bools:
        return np.zeros(len(self.shape), bool)

    def __getstate__(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """An older pickle lacks some fields, which then take their defaults."""
        SplitForms.__init__(self, **fields)

    @classmethod
    def blank(cls, n: int, n_branches: int = 2) -> "SplitForms":
        """Splits whose arrays are yet to be filled in. With no branches, they are leaves."""
        whole = np.zeros((5, n + 1), np.int64)
        real = np.zeros((2, n))
        whole[2] = n_branches
        whole[3] = STOP
        return cls(
            whole[0, :n], whole[1, :n], whole[2, :n], whole[3, :n], real[0], real[1], whole[4]
        )

    @classmethod
    def joined(cls, parts: Sequence["SplitForms"]) -> "SplitForms":
        """The splits of every part, end to end."""
        if len(parts) == 1:
            return parts[0]
        names = ["shape", "column", "n_branches", "gap", "is_gap_guessed"]
        names += ["low", "high", "keys", "values"]
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        sizes = np.concatenate([part.bounds[1:] - part.bounds[:-1] for part in parts])
        return cls(**arrays, bounds=offsets(sizes), gaps=GapRoutes.joined(parts))

    def __len__(self) -> int:
        return len(self.shape)

    @property
    def key_owner(self) -> Ints:
        """The split that each of `keys` belongs to."""
        return np.arange(len(self)).repeat(np.diff(self.bounds))

    @property
    def sole_column(self) -> Ints:
        """The column of each split; -1 where it weighs several."""
        return np.where(self.shape == OBLIQUE, -1, self.column)

    @property
    def is_ordered(self) -> Bools:
        """Whether each branch takes higher values than the one before."""
        owner = self.key_owner
        falls = owner[1:][(owner[1:] == owner[:-1]) & (self.keys[1:] < self.keys[:-1])]
        rises: Bools = (self.shape == INTERVALS) & ~np.isin(np.arange(len(self)), falls)
        rises[np.isin(self.shape, (THRESHOLD, MISSING))] = True
        return rises

    def list_columns(self) -> tuple[Ints, Ints]:
        """Each split and a column that it tests. An oblique split comes once for each term."""
        plain = ((self.shape != OBLIQUE) & (self.shape != LEAF)).nonzero()[0]
        terms = (self.shape == OBLIQUE)[self.key_owner]
        return np.r_[plain, self.key_owner[terms]], np.r_[self.column[plain], self.keys[terms]]

    @property
    def are_cuts_or_lists(self) -> bool:
        """Whether each split is a threshold, a test for gaps, or of categories."""
        return not _IS_INTRICATE[self.shape].any()

    @property
    def divides_rows(self) -> bool:
        return self.gaps is not None and bool((self.gaps.shares % 1).any())

    def add_branch(self, split: int, code: int) -> None:
        """Give a multiway split one more branch, its last, for that category."""
        start, end = self.bounds[split : split + 2]
        place = start + self.keys[start:end].searchsorted(code)
        self.keys = np.insert(self.keys, place, code)
        self.values = np.insert(self.values, place, self.n_branches[split])
        if self.gaps is not None:
            self.gaps.shares = np.insert(self.gaps.shares, self.n_branches[: split + 1].sum(), 0)
            first, last = offsets(self.gaps.n_stand_ins)[split : split + 2]
            self.gaps.stand_ins.n_branches[first:last] += 1
        self.bounds[split + 1 :] += 1
        self.n_branches[split] += 1

    def drop_keys(self, is_dropped: Bools) -> None:
        self.bounds[:] = offsets(~is_dropped)[self.bounds]
        self.keys = self.keys[~is_dropped]
        self.values = self.values[~is_dropped]

    def spread(self, places: Ints, n: int) -> "SplitForms":
        """`n` splits: these at `places` (ascending), and leaves elsewhere."""
        return self if len(places) == n else SplitForms.placed([self], places, n)

    def take(self, which: Ints) -> "SplitForms":
        """Those splits, in that order."""
        starts = self.bounds[which]
        sizes = self.bounds[which + 1] - starts
        owned = ranges(starts, sizes) if len(self.keys) else _NO_KEYS
        return SplitForms(
            self.shape[which],
            self.column[which],
            self.n_branches[which],
            self.gap[which],
            self.low[which],
            self.high[which],
            offsets(sizes),
            self.keys[owned],
            self.values[owned],
            self.gaps and self.gaps.take(self.n_branches, which),
            is_gap_guessed=self.is_gap_guessed[which],
        )

    @classmethod
    def placed(cls, parts: Sequence["SplitForms"], places: Ints, n: int) -> "SplitForms":
        """`n` splits: those of the parts at `places` (the later, of two), and leaves elsewhere."""
        which = np.full(n, len(places))
        which[places] = np.arange(len(places))
        return cls.joined([*parts, cls.blank(1, 0)]).take(which)


@attrs.define(eq=False)
class GapRoutes:
    """Where each split sends a row that it cannot place: by a stand-in, or else by shares."""

    shares: Floats
    """For each branch of each split, end to end. A split's add up to 1, or to 0 to stop the row."""
    n_stand_ins: Ints
    stand_ins: SplitForms
    """Tests of other columns, end to end. The first that gives the row a branch decides."""
    takes_unseen: bool
    """Whether a category that the split never saw is routed as a gap is."""

    def take(self, n_branches: Ints, which: Ints) -> "GapRoutes":
        shares = self.shares[ranges(offsets(n_branches)[which], n_branches[which])]
        counts = self.n_stand_ins[which]
        stand_ins = self.stand_ins.take(ranges(offsets(self.n_stand_ins)[which], counts))
        return GapRoutes(shares, counts, stand_ins, self.takes_unseen)

    @staticmethod
    def joined(parts: Sequence[SplitForms]) -> "GapRoutes | None":
        """The routes of those splits, end to end; None if they have none."""
        if not any(part.gaps for part in parts):
            return None
        routes = [
            part.gaps
            or GapRoutes(
                np.zeros(part.n_branches.sum()), 0 * part.shape, SplitForms.blank(0), False
            )
            for part in parts
        ]
        return GapRoutes(
            np.concatenate([route.shares for route in routes]),
            np.concatenate([route.n_stand_ins for route in routes]),
            SplitForms.joined([route.stand_ins for route in routes]),
            any(route.takes_unseen for route in routes),
        )
