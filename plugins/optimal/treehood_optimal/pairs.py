"""The cost of the best tree of depth two, where a table offers few splits (Demirović and others,
MurTree). Counting bits gives the class weights for every pair of tests, and those give every tree.
"""

import numpy as np

from treehood import Array
from treehood.arrays import Bools, Ints, offsets
from treehood.forms import MULTIWAY, THRESHOLD
from treehood_compiled import accelerator
from treehood_compiled.jit import kernel
from treehood_optimal.bitsets import planes
from treehood_optimal.coding import Coding
from treehood_optimal.sweep import LOW

MAX_TESTS = 400
MAX_WORDS = 1 << 21
"""In any one table of bits or of pairs."""


class Pairs:
    """Rows are regrouped so that all those in one run of words have one class and one weight."""

    def __init__(self, coding: Coding, keys: list[int], runs: list[tuple[int, int, Ints]]) -> None:
        self._n_classes = coding.n_classes
        self._price = coding.price
        columns = coding.column[np.array(keys) // 2]
        is_branch = (coding.shapes[columns] == MULTIWAY) & (coding.sizes[columns] > 2)
        order = is_branch.argsort(kind="stable")
        self._branch_of = np.where(is_branch, columns, -1)[order]
        """For each test, the multiway split that it is a branch of, or -1."""
        self._runs = np.array([run[:2] for run in runs])
        self._sources = np.concatenate([words.nonzero()[0] for *_, words in runs])
        self._members = np.concatenate([words[words != 0] for *_, words in runs])
        self._bounds = offsets(np.array([np.count_nonzero(words) for *_, words in runs]))
        tests = np.array([_words(coding.goes_left(keys[place])) for place in order])
        self._tests = np.ascontiguousarray(tests[:, self._sources])
        self.steps = len(keys) ** 2 * (len(self._sources) // 2 + 2 * self._n_classes)

    @classmethod
    def of(cls, coding: Coding) -> "Pairs | None":
        """None if the table has too many splits, classes or weights."""
        if coding.n_slots > 2 * MAX_TESTS:
            return None
        keys: list[int] = []
        for column in (coding.sizes > 1).nonzero()[0]:
            first, stop = coding.first[column : column + 2].tolist()
            if coding.shapes[column] == THRESHOLD or stop - first == 2:
                stop -= 1
                keys += range(2 * first, 2 * stop - 2, 2) if coding.has_gap[column] else ()
            keys += range(2 * first + 1, 2 * stop, 2)
        if not 0 < len(keys) <= MAX_TESTS or len(keys) ** 2 * coding.n_classes > MAX_WORDS:
            return None
        runs = []
        room = MAX_WORDS
        for label in np.unique(coding.y).tolist():
            rows = (coding.y == label).nonzero()[0]
            for amount, has_it in planes(coding.weights[rows]):
                members = np.zeros(len(coding.y), bool)
                members[rows] = has_it
                runs.append((label, amount, _words(members)))
                room = room - len(keys) * len(runs[-1][2])
                if room < 0:
                    return None
        return cls(coding, keys, runs)

    def cost(self, words: Array) -> int:
        """For the rows that those words hold."""
        accelerator.expect(self.steps)
        return int(
            _cost(
                words, self._sources, self._members, self._bounds, self._runs, self._tests,
                self._branch_of, self._n_classes, self._price,
            )
        )  # fmt: skip


def _words(members: Bools) -> Ints:
    words = np.zeros((len(members) + 63) // 64, "<i8")
    words.view(np.uint8)[: (len(members) + 7) // 8] = np.packbits(members, bitorder="little")
    return words


@kernel()
def _cost(
    words: Ints,
    sources: Ints,
    members: Ints,
    bounds: Ints,
    runs: Ints,
    tests: Ints,
    branch_of: Ints,
    n_classes: int,
    price: int,
) -> int:
    n_words = len(sources)
    rows = np.empty(n_words, np.int64)
    totals = np.zeros(n_classes, np.int64)
    for run in range(len(runs)):
        for j in range(bounds[run], bounds[run + 1]):
            rows[j] = words[sources[j]] & members[j]
            totals[runs[run, 0]] += runs[run, 1] * _count(rows[j])

    # Only tests that divide these rows are kept.
    bits = np.empty((n_words, len(tests)), np.int64)
    branch = np.empty(len(tests), np.int64)
    n = n_binary = 0
    for t in range(len(tests)):
        some = others = 0
        for j in range(n_words):
            bits[j, n] = word = rows[j] & tests[t, j]
            some = some | word
            others = others | rows[j] ^ word
        if some and others:
            branch[n] = branch_of[t]
            n += 1
            n_binary = n_binary + (branch_of[t] < 0)

    both = np.zeros((n_classes, n + 1, n), np.int64)  # the last of each class passes any test
    for run in range(len(runs)):
        label = runs[run, 0]
        amount = runs[run, 1]
        first = bounds[run] & LOW
        for t in range(n):
            for u in range(0, t + 1, 2):  # two at once: half the loads, and no short vector loop
                v = min(u + 1, t)
                with_u = with_v = 0
                for j in range(first, bounds[run + 1]):
                    with_u += _count(bits[j, t] & bits[j, u])
                    with_v += _count(bits[j, t] & bits[j, v])
                both[label, t, u] += amount * with_u
                both[label, t, v] += amount * with_v * (v - u)
    for k in range(n_classes):
        for t in range(n):
            both[k, n, t] = both[k, t, t]
            for u in range(t):
                both[k, u, t] = both[k, t, u]

    spare = np.empty((2, n), np.int64)
    best = _side(both, totals, n, 0, branch, n_binary, price, spare)
    branches = 0
    for t in range(n):
        cost = _side(both, totals, t, 0, branch, n_binary, price, spare)
        if t >= n_binary:
            branches += cost
            if t + 1 == n or branch[t + 1] != branch[t]:
                best = min(best, branches)
                branches = 0
        elif cost + price < best:
            best = min(best, cost + _side(both, totals, t, 1, branch, n_binary, price, spare))
    return best


@kernel(inline="always")
def _side(
    both: Ints,
    totals: Ints,
    t: int,
    fails: int,
    branch: Ints,
    n_binary: int,
    price: int,
    spare: Ints,
) -> int:
    """The cost of the best leaf or single split for the rows that pass test `t`, or fail it."""
    n = both.shape[2]
    total = largest = 0
    for k in range(len(totals)):
        weight = both[k, n, t] if t < n else totals[k]
        weight = totals[k] - weight if fails else weight
        total = total + weight
        largest = max(largest, weight)
        for u in range(n):
            passing = both[k, n, u] - both[k, t, u] if fails else both[k, t, u]
            spare[0, u] = max(spare[0, u], passing) if k else passing
            spare[1, u] = max(spare[1, u], weight - passing) if k else weight - passing
    saved = largest - price
    branches = 0
    for u in range(n_binary):
        saved = max(saved, spare[0, u] + spare[1, u] - 2 * price)
    for u in range(n_binary, n):
        branches += spare[0, u] - price if spare[0, u] else 0
        if u + 1 == n or branch[u + 1] != branch[u]:
            saved = max(saved, branches)
            branches = 0
    return total - saved


@kernel()
def _count(word: int) -> int:
    """The bits that are set. The compiler knows this idiom, and emits one instruction for it."""
    bits = np.uint64(np.int64(word))
    bits -= bits >> np.uint64(1) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    bits = (bits & pairs) + (bits >> np.uint64(2) & pairs)
    bits = bits + (bits >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int(np.int64(bits * np.uint64(0x0101010101010101) >> np.uint64(56)))
