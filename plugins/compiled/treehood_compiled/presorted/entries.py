"""Sorting columns into entries: a value's rank in the high 32 bits, and a row in the low 32."""

import numpy as np

from treehood.arrays import Bools, Ints
from treehood_compiled.accelerator import is_compiling
from treehood_compiled.jit import ROW, kernel

GAP = (1 << 31) - 1
"""The rank of a gap, which sorts last."""


def sort(entries: Ints) -> None:
    """Turn columns of floats into entries, in place.

    Sorting integers is far faster than `argsort`, so each value gives its last bits to its row's
    number. Only where many values differ in nothing else does `argsort` have to finish the job.
    """
    keys = np.empty_like(entries)
    mask = (1 << entries.shape[1].bit_length()) - 1
    spare = np.empty_like(keys[0])
    _make_keys(entries, mask, keys)
    if is_compiling() and keys.shape[1] > _BUCKETS:
        _radix_sort(keys, mask.bit_length(), spare, np.empty(_BUCKETS, np.int64))
    else:
        keys.sort(axis=1)
    unsorted = np.empty(len(keys), np.bool_)
    _rank(entries, mask, keys, spare, unsorted)
    for column in unsorted.nonzero()[0]:
        keys[column] = keys[column, entries[column, keys[column]].argsort(kind="stable")]
        part = slice(column, column + 1)
        _rank(entries[part], mask, keys[part], spare, unsorted[part])
    entries[:] = keys


_UNSIGNED = (1 << 63) - 1
_INFINITY = 0x7FF << 52
_DIGIT = 12
_BUCKETS = 1 << _DIGIT


@kernel()
def _radix_sort(keys: Ints, low: int, spare: Ints, places: Ints) -> None:
    """Sort each column by its bits from `low` up. Where NumPy's sort has no vector instructions,
    it takes four times as long. A digit that never varies, as in whole numbers, costs no pass.
    """
    n_digits = (63 - low) // _DIGIT + 1
    for column in range(len(keys)):
        source = keys[column]
        target = spare
        is_home = True
        for digit in range(n_digits):
            shift = max(low, 64 - _DIGIT * (n_digits - digit))
            sign = _BUCKETS // 2 if digit == n_digits - 1 else 0
            for bucket in range(_BUCKETS):
                places[bucket] = 0
            for i in range(len(source)):
                places[(source[i] >> shift ^ sign) & (_BUCKETS - 1)] += 1
            if places[(source[0] >> shift ^ sign) & (_BUCKETS - 1)] == len(source):
                continue
            start = 0
            for bucket in range(_BUCKETS):
                size = places[bucket]
                places[bucket] = start
                start += size
            for i in range(len(source)):
                bucket = (source[i] >> shift ^ sign) & (_BUCKETS - 1)
                target[places[bucket] & ROW] = source[i]
                places[bucket] += 1
            source, target = target, source
            is_home = not is_home
        for i in range(0 if is_home else len(source)):
            target[i] = source[i]


@kernel(on_views=True)
def _make_keys(values: Ints, mask: int, keys: Ints) -> None:
    """Turn the bits of floats into integers of the same order, with -0 as 0 and gaps last."""
    for column in range(len(values)):
        for row in range(values.shape[1]):
            size = values[column, row] & _UNSIGNED
            value = _INFINITY if size > _INFINITY else size if values[column, row] >= 0 else -size
            values[column, row] = value
            keys[column, row] = value & ~mask | row


@kernel(on_views=True)
def _rank(values: Ints, mask: int, keys: Ints, ordered: Ints, unsorted: Bools) -> None:
    """Replace sorted keys with entries. A few values that are out of order are moved into place;
    a column with many is left `unsorted`, and its keys then hold only their rows.
    """
    n = values.shape[1]
    for column in range(len(values)):
        for i in range(n):
            keys[column, i] = row = keys[column, i] & mask & ROW
            ordered[i] = values[column, row]
        moves = 0
        for i in range(1, n):
            at = i
            while at and ordered[at - 1] > ordered[at] and moves < n:
                ordered[at - 1], ordered[at] = ordered[at], ordered[at - 1]
                keys[column, at - 1], keys[column, at] = keys[column, at], keys[column, at - 1]
                at -= 1
                moves += 1
        unsorted[column] = moves == n
        rank = 0
        last = ordered[0]
        for i in range(n if moves < n else 0):
            rank = rank + int(ordered[i] != last)
            last = ordered[i]
            keys[column, i] |= (GAP if last == _INFINITY else rank) << 32
