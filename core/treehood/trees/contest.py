"""Scoring many families of candidates in one call of the criterion, and keeping the best."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from treehood.arrays import Bools, Floats, Ints, offsets
from treehood.trees.blocks import PairValues
from treehood.trees.candidates import Family
from treehood.trees.cut_log import CutLog
from treehood.trees.scoreboard import Scoreboard

_CELLS_A_CALL = 1 << 17
"""Enough that Python's share of a call is small, and few enough to stay near the processor."""


class _Entry(NamedTuple):
    """The pairs of a family from `start` up to `stop`."""

    family: Family
    start: int
    stop: int

    @property
    def pairs(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def n_each(self) -> int:
        """How many scores each pair gets."""
        return self.family.n * self.family.n_sides


class Contest:
    """The best candidate of each pair. Of candidates that tie, the first to enter wins."""

    def __init__(self, source: PairValues, log: CutLog | None = None) -> None:
        self._log = log
        n_pairs = len(source.nodes)
        self._board = source.board
        self.score = np.full(n_pairs, -np.inf)
        self.n_candidates = np.zeros(n_pairs)
        self.threshold = np.full(n_pairs, np.nan)
        """Where the shape gave one."""
        self.branch = np.zeros(len(source.x) + 1, np.int32)
        """The winner's branch for each of the source's values."""
        self._width = len(source.sums)
        self._waiting: list[_Entry] = []
        self._n_cells = 0

    def enter(self, family: Family, first: int = 0) -> None:
        """Add the candidates of a family's pairs, from the `first` on."""
        for entry in _divide(family, self._width, first):
            self._waiting.append(entry)
            self._n_cells += (entry.stop - entry.start) * entry.n_each * self._width
            if self._n_cells >= _CELLS_A_CALL:
                self.settle()

    def settle(self) -> None:
        """Score the candidates that wait."""
        entries = self._waiting
        if not entries:
            return
        self._waiting = []
        self._n_cells = 0
        scored = _score_entries(self._board, entries)
        if self._log is not None:
            _log_entries(self._log, entries, scored.scores, is_offered=True)
        best = self._board.find_first_best(scored.nodes, scored.sizes, scored.scores)
        top = scored.scores[best]
        place = best - offsets(scored.sizes)[:-1]
        to_beat = top - self._board.find_margin(scored.nodes, top)
        first = 0
        for entry in entries:
            at = slice(first, first + entry.stop - entry.start)
            self._admit(entry, top[at], to_beat[at], place[at], scored.n_fitting[at])
            first = at.stop

    def _admit(
        self, entry: _Entry, top: Floats, to_beat: Floats, place: Ints, n_fitting: Floats
    ) -> None:
        """Keep an entry's best candidates, where their pairs have none so good."""
        family = entry.family
        block = family.block
        pairs = block.pairs[entry.pairs]
        if family.n_stated is not None:
            n_fitting = (n_fitting > 0) * family.n_stated[entry.pairs]
        self.n_candidates[pairs] += n_fitting

        won = (self.score[pairs] < to_beat).nonzero()[0]
        if not len(won):
            return
        pairs = pairs[won]
        in_block = won + entry.start
        candidate = place[won]
        if block.has_gaps:
            candidate, side = np.divmod(candidate, family.n_sides)
            self.branch[block.gap_places[in_block]] = np.take(family.gap_sides, side)
        self.score[pairs] = top[won]
        places = block.places if len(won) == len(block) else block.places[in_block]
        self.branch[places] = family.find_branches(in_block, candidate)
        given = family.thresholds
        self.threshold[pairs] = np.nan if given is None else given[in_block, candidate]


def score_family(family: Family) -> Floats:
    """`[pair, candidate]`: the scores, with any gaps on their best side."""
    block = family.block
    scores = np.empty((len(block), family.n))
    for entry in _divide(family, len(block.source.sums)):
        found = _score_entries(block.board, [entry]).scores
        if block.board.cuts is not None:
            _log_entries(block.board.cuts, [entry], found, is_offered=False)
        scores[entry.pairs] = found.reshape(-1, family.n, family.n_sides).max(axis=2)
    return scores


def _log_entries(log: CutLog, entries: list[_Entry], scores: Floats, is_offered: bool) -> None:
    """Spell out every candidate of some entries, whose `scores` are end to end."""
    bounds = offsets(np.array([(entry.stop - entry.start) * entry.n_each for entry in entries]))
    for entry, own in zip(entries, np.split(scores, bounds[1:-1]), strict=True):
        family = entry.family
        block = family.block
        n_cells = entry.n_each * block.length
        every = range(entry.start, entry.stop)
        pairs = np.array(
            [p for p in every if log.has_room(block.nodes[p], block.columns[p], n_cells)]
        )
        if not len(pairs):
            continue
        spelt = np.empty((len(pairs), family.n, block.length), np.int64)
        for candidate in range(family.n):
            spelt[:, candidate] = family.find_branches(pairs, np.full(len(pairs), candidate))
        for pair, branches in zip(pairs, spelt, strict=True):
            if block.n_real is not None:
                branches = branches[:, : block.n_real[pair]]
            if block.has_gaps:
                sides = np.tile(family.gap_sides, family.n)
                branches = np.column_stack([branches.repeat(family.n_sides, axis=0), sides])
            log.note_candidates(
                block.nodes[pair],
                block.columns[pair],
                branches,
                own.reshape(-1, entry.n_each)[pair - entry.start],
                is_offered=is_offered,
                parts_gaps=family.parts_gaps,
            )


def _divide(family: Family, width: int, first: int = 0) -> Iterator[_Entry]:
    """Parts that are small enough for one call."""
    if not family.n:
        return
    n_pairs = len(family.block)
    step = max(1, _CELLS_A_CALL // (width * family.n * family.n_sides))
    for start in range(first, n_pairs, step):
        yield _Entry(family, start, min(start + step, n_pairs))


class _Scored(NamedTuple):
    """The scores of some entries, end to end. The other arrays are over their pairs."""

    scores: Floats
    nodes: Ints
    sizes: Ints
    n_fitting: Floats


def _score_entries(board: Scoreboard, entries: list[_Entry]) -> _Scored:
    two_ways = [entry for entry in entries if entry.family.scores is None]
    if len(two_ways) == len(entries):
        return _score_two_ways(board, entries)
    parts = []
    for entry in entries:
        family = entry.family
        if family.scores is None or family.n_fitting is None:
            parts.append(_score_two_ways(board, [entry]))
            continue
        nodes = family.block.nodes[entry.pairs]
        sizes = np.full(len(nodes), entry.n_each)
        scores = family.scores[entry.pairs].ravel()
        parts.append(_Scored(scores, nodes, sizes, family.n_fitting[entry.pairs]))
    return _Scored(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def _score_two_ways(board: Scoreboard, entries: list[_Entry]) -> _Scored:
    nodes = np.concatenate([entry.family.block.nodes[entry.pairs] for entry in entries])
    columns = np.concatenate([entry.family.block.columns[entry.pairs] for entry in entries])
    n_pairs = [entry.stop - entry.start for entry in entries]
    sizes = np.repeat([entry.n_each for entry in entries], n_pairs)
    lefts = [_sum_left(entry) for entry in entries]

    tables = np.empty((len(lefts[0]), 2, sizes.sum()))
    np.concatenate(lefts, axis=1, out=tables[:, 0])
    totals = board.totals[: len(tables)].take(nodes, axis=1)
    np.subtract(totals.repeat(sizes, axis=1), tables[:, 0], out=tables[:, 1])
    fits = np.minimum(tables[0, 0], tables[0, 1]) >= board.least

    is_ordered: Bools | bool = False
    parts_gaps: Bools | bool = False
    if board.rules.candidate_constraints:
        is_ordered = np.concatenate([_find_ordered(entry) for entry in entries])[fits]
        by_pair = np.repeat([entry.family.parts_gaps for entry in entries], n_pairs)
        parts_gaps = by_pair.repeat(sizes)[fits]
    if fits.all():
        scores = board.score_tables(tables, nodes, columns, sizes, is_ordered, parts_gaps)
        return _Scored(scores, nodes, sizes, sizes * 1.0)

    # The criterion is promised that no branch is empty.
    n_fitting = np.add.reduceat(fits, offsets(sizes)[:-1], dtype=np.int64)
    scores = np.full(len(fits), -np.inf)
    if fits.any():
        tables = tables.compress(fits, axis=2)
        scores[fits] = board.score_tables(tables, nodes, columns, n_fitting, is_ordered, parts_gaps)
    return _Scored(scores, nodes, sizes, n_fitting * 1.0)


def _sum_left(entry: _Entry) -> Floats:
    """`[position, score]`: the first branch's sums, with any gaps on each of their sides."""
    family = entry.family
    assert family.sum_left is not None
    left = family.sum_left(entry.pairs)
    if family.block.has_gaps:
        # Gaps do not make a branch of one with no values: they are a candidate of their own.
        with_gaps = left + family.block.gap_sums[:, entry.pairs, None] * (left[0] > 0)
        left = np.stack([left if side else with_gaps for side in family.gap_sides], axis=-1)
    return left.reshape(len(left), -1)


def _find_ordered(entry: _Entry) -> Bools:
    family = entry.family
    is_ordered = np.broadcast_to(family.find_ordered(), (len(family.block), family.n))
    return is_ordered[entry.pairs].ravel().repeat(family.n_sides)
