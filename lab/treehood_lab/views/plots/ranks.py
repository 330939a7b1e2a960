"""A comparison's mean ranks, and which learners its tests cannot tell apart."""

from itertools import combinations
from typing import TYPE_CHECKING

import treehood
from treehood.text import listing, plural
from treehood_lab.outputs.text import clipped
from treehood_lab.views.plots.canvas import BLUE, FAINT, INK, LINE, axes, headed, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from treehood_lab.studies import Comparison


def plot_ranks(comparison: "Comparison", *, ax: "Axes | None" = None) -> "Axes":
    """The learners of `treehood_lab.compare`, best first. A bar joins those not told apart."""
    ranks = comparison.mean_ranks
    if not ranks:
        raise treehood.DataError("No learner finished every data set, so none has a rank.")
    names = list(ranks)
    n = len(ranks)
    is_single = len(comparison.sets) == 1
    tests = comparison.tests if is_single else comparison.overall_tests
    alike = {frozenset((t.first, t.second)) for t in tests if t.winner is None and t.p == t.p}
    groups = _groups(names, alike) if comparison.baseline is None else []

    ax = axes(ax, height=0.9 + 0.34 * n)
    ax.hlines(range(n), 1, list(ranks.values()), color=LINE, linewidth=2)
    for line, (name, rank) in enumerate(ranks.items()):
        is_hollow = frozenset((name, comparison.baseline)) in alike
        ax.plot(rank, line, "o", color=BLUE, markerfacecolor="white" if is_hollow else BLUE)
        ax.annotate(
            f"{rank:.2f}", (rank, line), (7, 0), textcoords="offset points", va="center", size=9
        )
    step = 0.03 * max(n - 1, 1)
    for lane, (first, last) in enumerate(groups):
        ax.plot([1 - step * (lane + 1.5)] * 2, [first - 0.2, last + 0.2], color=INK, linewidth=2.5)
    ax.set_yticks(range(n), [plain(clipped(name, 44)) for name in names])
    ax.set_xticks(range(1, n + 1, 1 + n // 16))
    ax.set(xlim=(1 - step * (len(groups) + 2), n + 4 * step), ylim=(n - 0.4, -0.6))
    ax.set_xlabel("mean rank (1 is the best)", color=FAINT)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)

    test = f"({'corrected t-test' if is_single else 'Wilcoxon'}, Holm, p < 0.05)"
    if all(t.p != t.p for t in tests):
        note = "There were too few learners or splits for a test."
    elif comparison.baseline is not None:
        note = f"A hollow mark is not told apart from {comparison.baseline} {test}."
    else:
        note = f"A bar joins learners that the test does not tell apart {test}."
    failed = [name for name in comparison.learners if name not in ranks]
    where = comparison.sets[0] if is_single else plural(len(comparison.sets), "data set")
    headed(
        ax,
        f"Ranks on {where}",
        note,
        (f"Failed, so unranked: {listing(failed, quoted=False)}." if failed else ""),
    )
    return ax


def _groups(names: list[str], alike: set[frozenset[str]]) -> list[tuple[int, int]]:
    """The longest runs of neighbours in which every pair is alike, by their first and last.

    >>> _groups(list("abcd"), {frozenset("ab"), frozenset("bc")})
    [(0, 1), (1, 2)]
    """
    groups: list[tuple[int, int]] = []
    for first in range(len(names)):
        last = first
        while last + 1 < len(names) and all(
            frozenset(pair) in alike for pair in combinations(names[first : last + 2], 2)
        ):
            last += 1
        if last > first and not (groups and last <= groups[-1][1]):
            groups.append((first, last))
    return groups
