"""The loops behind a threshold search: write the sums of many cuts, and keep the best once scored.

They make several short passes with no branch that depends on the data, which is three times as fast
as one pass that does it all. `& ROW` on an index, or on both ends of a range, tells the compiler
that it is not negative. That, and writing one array at a time, lets it use vector instructions.

A cut's key is twice the position of the last entry on its left, plus the branch that gaps take.
A run is some consecutive cuts of one node and column: `runs[:, r]` is node, column and length.
"""

from typing import NamedTuple

import numpy as np

from treehood import Array
from treehood.arrays import ROUNDING, Bools, Floats, Ints
from treehood_compiled.jit import ROW, kernel
from treehood_compiled.presorted.entries import GAP

CLASSES, UNIT_CLASSES, STATISTICS = range(3)
"""What a row adds: its weight to a class, 1 to a class, or a vector."""

_BITS = 9
_PER_WORD = 7
_MOST_PACKED = 28
LONGEST_PIECE = (1 << _BITS) - 1


class Given(NamedTuple):
    """What to scan: an `Order`, some of its nodes and columns, and a `Tally`."""

    entries: Ints
    bounds: Ints
    nodes: Ints
    columns: Ints
    allowed: Bools
    slots: Array
    values: Floats
    adds: int
    least: int
    skips_runs: bool


class Resume(NamedTuple):
    """Where a scan stopped when the buffer was full, and its running sums there."""

    state: Ints
    sums: Floats


class Piece(NamedTuple):
    """Room to work on one piece of a column."""

    slot: Ints
    kept: Ints
    spare: Ints
    prefix: Floats


class CutBuffer(NamedTuple):
    """The cuts that wait to be scored, and how many each node and column has had."""

    left: Floats
    keys: Ints
    runs: Ints
    n_candidates: Floats


@kernel()
def fill(given: Given, progress: Resume, piece_room: Piece, cuts: CutBuffer) -> tuple[int, int]:
    """Write the `left[position, cut]` sums of cuts until that is full. Returns how many cuts and
    runs; `progress` says where to go on from.

    A node with gaps is scanned twice, with the gaps right and then left. A scan goes in pieces of
    fixed length, so that the cuts written do not depend on where the buffer happened to fill.
    """
    entries, bounds, nodes, columns, allowed, slots, values, adds, least, skips_runs = given
    state, sums = progress
    slot, kept, spare, prefix = piece_room
    left, keys, runs, n_candidates = cuts
    width = len(sums)
    piece = len(slot) - 1
    n = 0
    n_runs = 0
    which = state[0]
    place = state[1]
    gaps_left = state[2]
    done = state[3]
    n_gaps = state[4]
    while which < len(nodes):
        node = nodes[which] & ROW
        column = columns[place] & ROW
        start = bounds[node] & ROW
        stop = bounds[node + 1]
        is_over = True
        if allowed[node, column] and entries[column, start] ^ entries[column, stop - 1] > ROW:
            if done == 0:
                for k in range(width):
                    sums[k] = 0.0
                n_gaps = 0
                while entries[column, stop - 1 - n_gaps] >> 32 == GAP:
                    n_gaps += 1
                    row = entries[column, stop - n_gaps] & ROW
                    for s in range(values.shape[1] * gaps_left):
                        sums[int(slots[row]) + s] += values[row, s]
            first = (start + done) & ROW
            end = stop - max(least + n_gaps * gaps_left, n_gaps + gaps_left)
            size = max(0, min(piece, end - first)) & ROW
            if n + size > len(keys):
                break
            too_few = max(0, min(size, least - 1 - n_gaps * gaps_left - done)) & ROW
            for j in range(size if adds != STATISTICS else 0):
                slot[j] = slots[entries[column, first + j] & ROW]
            n_cuts, n_kept = _find_cuts(
                entries, column, first, too_few, size, skips_runs, slot, kept, spare
            )
            n = n & ROW
            n_kept = n_kept & ROW
            if adds == UNIT_CLASSES and width <= _MOST_PACKED:
                _counts(size, n_kept, slot, kept, spare, sums, left, n)
            elif width == 2:
                _two_sums(entries, column, first, size, values, adds, slot, sums, prefix)
                for c in range(n_kept):
                    j = kept[c] & ROW
                    left[0, n + c] = prefix[0, j]
                    left[1, n + c] = prefix[1, j]
            else:
                kept[n_kept] = size - 1
                _many_sums(entries, column, first, n_kept, values, adds, slot, kept, sums, left, n)
            if n_kept:
                for c in range(n_kept):
                    keys[n + c] = 2 * (first + kept[c]) + 1 - gaps_left
                n_candidates[node, column] += n_cuts
                runs[0, n_runs] = node
                runs[1, n_runs] = column
                runs[2, n_runs] = n_kept
                n = n + n_kept
                n_runs += 1
            if first + size < end:
                done = done + piece
                is_over = False
            elif n_gaps and not gaps_left:
                done = 0
                gaps_left = 1
                is_over = False
        if is_over:
            done = 0
            gaps_left = 0
            place += 1
            if place == len(columns):
                which += 1
                place = 0
    state[0] = which
    state[1] = place
    state[2] = gaps_left
    state[3] = done
    state[4] = n_gaps
    return n, n_runs


@kernel(forceinline=True)
def _find_cuts(
    entries: Ints,
    column: int,
    first: int,
    low: int,
    size: int,
    skips_runs: bool,
    slot: Ints,
    kept: Ints,
    is_cut: Ints,
) -> tuple[int, int]:
    """How many cuts a piece has from `low` on, and how many are worth scoring, and so `kept`."""
    n_cuts = 0
    n_kept = 0
    first = first & ROW
    if entries[column, first + low] ^ entries[column, first + size] <= ROW:
        return n_cuts, n_kept
    for j in range(size):
        differ = entries[column, first + j] ^ entries[column, first + j + 1] > ROW
        is_cut[j] = flag = int(differ) & int(j >= low)
        n_cuts += flag
    if skips_runs and 4 * n_cuts > size:
        # Between two lone rows of one class, moving the cut one way or the other scores better.
        kept[0] = is_cut[0]
        kept[(size - 1) & ROW] = is_cut[(size - 1) & ROW]
        for j in range(size - 2):
            alone = is_cut[j] & is_cut[j + 2]
            same = int(slot[j + 1] == slot[j + 2])
            kept[j + 1] = is_cut[j + 1] & ~(alone & same)
        for j in range(size):
            is_cut[j] = kept[j]
    for j in range(size):
        kept[n_kept & ROW] = j
        n_kept += is_cut[j]
    return n_cuts, n_kept


@kernel(forceinline=True)
def _counts(
    size: int, n_kept: int, slot: Ints, kept: Ints, packed: Ints, sums: Floats, left: Floats, n: int
) -> None:
    """The class counts at each kept cut. One integer counts several classes in a piece at once."""
    n &= ROW
    if len(sums) == 2:  # then a class number is its own count
        zeros = sums[0]
        ones = sums[1]
        word = 0
        for j in range(size):
            word += slot[j]
            packed[j] = word
        for c in range(n_kept):
            j = kept[c] & ROW
            left[0, n + c] = zeros + (j + 1 - packed[j])
            left[1, n + c] = ones + packed[j]
        sums[0] = zeros + (size - word)
        sums[1] = ones + word
        return
    for base in range(0, len(sums) & ROW, _PER_WORD):
        word = 0
        for j in range(size):
            k = (slot[j] - base) & ROW
            word += int(k < _PER_WORD) << (_BITS * k & 63)
            packed[j] = word
        for c in range(n_kept):
            packed[c] = packed[kept[c] & ROW]
        for k in range(base & ROW, min(base + _PER_WORD, len(sums)) & ROW):
            before = sums[k]
            shift = _BITS * (k - base)
            for c in range(n_kept):
                left[k, n + c] = before + (packed[c] >> shift & LONGEST_PIECE)
            sums[k] += word >> shift & LONGEST_PIECE


@kernel(forceinline=True)
def _two_sums(
    entries: Ints,
    column: int,
    first: int,
    size: int,
    values: Floats,
    adds: int,
    slot: Ints,
    sums: Floats,
    prefix: Floats,
) -> None:
    """The running sums at every entry. Two fit in registers."""
    a = sums[0]
    b = sums[1]
    first = first & ROW
    if adds == CLASSES:
        for j in range(size):
            weight = values[entries[column, first + j] & ROW, 0]
            second = weight * slot[j]
            a = a + (weight - second)
            b = b + second
            prefix[0, j] = a
            prefix[1, j] = b
    else:
        for j in range(size):
            row = entries[column, first + j] & ROW
            a = a + values[row, 0]
            b = b + values[row, 1]
            prefix[0, j] = a
            prefix[1, j] = b
    sums[0] = a
    sums[1] = b


@kernel(forceinline=True)
def _many_sums(
    entries: Ints,
    column: int,
    first: int,
    n_kept: int,
    values: Floats,
    adds: int,
    slot: Ints,
    kept: Ints,
    sums: Floats,
    left: Floats,
    n: int,
) -> None:
    """The sums at each kept cut, and on to the end of the piece."""
    j = 0
    for c in range(n_kept + 1):
        while j <= kept[c]:
            row = entries[column, first + (j & ROW)] & ROW
            if adds == STATISTICS:
                for s in range(len(sums)):
                    sums[s] += values[row, s]
            else:
                sums[slot[j & ROW] & ROW] += values[row, 0] if adds == CLASSES else 1.0
            j += 1
        for k in range(len(sums) if c < n_kept else 0):
            left[k, n + c] = sums[k]


@kernel()
def both_sides(
    left: Floats,
    runs: Ints,
    n_runs: int,
    totals: Floats,
    weight: Floats,
    tables: Floats,
    sizes: Floats,
) -> None:
    """Make `tables[position, branch, cut]` of the left sums. If `sizes[branch, cut]` are wanted,
    the tables are divided by them; and if the tables are then one short, the last sum is the size.
    """
    start = 0
    stop = 0
    for run in range(n_runs):
        node = runs[0, run]
        stop = stop + runs[2, run]
        if run + 1 < n_runs and runs[0, run + 1] == node:
            continue
        cuts = range(start & ROW, stop & ROW)
        if sizes.shape[1]:
            for c in cuts:
                sizes[0, c] = left[len(left) - 1, c]
            for k in range(len(left) - 1 if len(tables) == len(left) else 0):
                for c in cuts:
                    sizes[0, c] += left[k, c]
            whole = weight[node]
            for c in cuts:
                sizes[1, c] = whole - sizes[0, c]
        for k in range(len(tables)):
            total = totals[node, k]
            if sizes.shape[1]:
                for c in cuts:
                    tables[k, 0, c] = left[k, c] / sizes[0, c]
                for c in cuts:
                    tables[k, 1, c] = (total - left[k, c]) / sizes[1, c]
            else:
                for c in cuts:
                    tables[k, 0, c] = left[k, c]
                for c in cuts:
                    tables[k, 1, c] = total - left[k, c]
        start = stop


@kernel()
def gains(
    impurities: Floats, sizes: Floats, runs: Ints, n_runs: int, before: Floats, weight: Floats
) -> None:
    """Replace `sizes[0]` with each cut's gain."""
    start = 0
    for run in range(n_runs):
        parent = before[runs[0, run]]
        share = 1 / weight[runs[0, run]]
        for c in range(start & ROW, (start + runs[2, run]) & ROW):
            after = impurities[0, c] * sizes[0, c] + impurities[1, c] * sizes[1, c]
            sizes[0, c] = parent - after * share
        start += runs[2, run]


@kernel(fastmath={"nnan", "nsz"})
def keep(
    scores: Floats, keys: Ints, runs: Ints, n_runs: int, tolerance: Floats, best: Floats, key: Ints
) -> None:
    """Keep each node's best cut in each column. Of cuts that tie, the lowest key."""
    start = 0
    for run in range(n_runs):
        node = runs[0, run]
        column = runs[1, run]
        top = -np.inf
        for c in range(start & ROW, (start + runs[2, run]) & ROW):
            top = scores[c] if scores[c] > top else top
        margin = max(tolerance[node], ROUNDING * min(abs(top), 1e300))
        if top > -np.inf and top >= best[node, column] - margin:
            c = start & ROW
            while scores[c] < top - margin:
                c += 1
            if top > best[node, column] + margin or keys[c] < key[node, column]:
                best[node, column] = scores[c]
                key[node, column] = keys[c]
        start += runs[2, run]
