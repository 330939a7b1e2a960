"""Several learners' scores on several data sets, with ranks and tests."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import Any

import attrs
import numpy as np

from treehood import Array
from treehood_lab.outputs import document
from treehood_lab.outputs.document import Document, Row, TextBlock
from treehood_lab.studies import inference
from treehood_lab.studies.metrics import Metric
from treehood_lab.studies.wording import number, size

LEVEL = 0.05
MOST_PAIRS_SHOWN = 15


@attrs.frozen(kw_only=True)
class FoldRecord:
    """One learner on one fold of one data set."""

    data: str
    learner: str
    repeat: int
    fold: int
    seed: int | None
    training_rows: int
    held_out_rows: int
    held_out_weight: float
    score: float
    leaves: int | None
    seconds: float
    chosen: str
    """What an inner grid chose."""
    failure: str


@attrs.frozen
class PairedTest:
    """Whether two learners differ on one data set or, where `data` is None, over all of them."""

    data: str | None
    first: str
    second: str
    difference: float
    """The first's score less the second's. Over all sets, the same of their mean ranks."""
    p: float
    adjusted_p: float
    """After Holm's correction."""
    winner: str | None
    """The better, if `adjusted_p` is under 0.05."""


@attrs.frozen(eq=False, repr=False, slots=False, kw_only=True)
class Comparison(Document):
    """`scores` is `[set, learner]`, `mean_ranks` is by learner, and `records` has every fold."""

    sets: list[str]
    learners: list[str]
    metrics: dict[str, Metric]
    splits: dict[str, str]
    records: list[FoldRecord]
    scores: Array
    """NaN where a learner failed."""
    _fold_values: dict[tuple[str, str], Array]
    """By set and learner, what the paired tests compare."""
    baseline: str | None = None
    """If set, the others are tested against this learner alone."""
    resumed: int = 0
    """How many of the records were read from a log, and not run again."""
    others: tuple["Comparison", ...] = ()
    """The same fits, compared in each further metric."""

    @cached_property
    def failures(self) -> dict[tuple[str, str], str]:
        """For each `(set, learner)` that did not finish, the first reason."""
        failed = {key: [r.failure for r in own if r.failure] for key, own in self._folds.items()}
        return {key: reasons[0] for key, reasons in failed.items() if reasons}

    @cached_property
    def mean_ranks(self) -> dict[str, float]:
        """Best first; 1 is the best on every set. A learner that failed on a set is left out."""
        names, ranked = self._ranked
        means = ranked.mean(axis=0).tolist() if names else []
        return dict(sorted(zip(names, means, strict=True), key=lambda pair: pair[1]))

    @cached_property
    def friedman_p(self) -> float:
        """Whether the learners rank alike. NaN with fewer than 3 learners or 2 sets."""
        return inference.friedman(self._ranked[1])

    @cached_property
    def tests(self) -> list[PairedTest]:
        """A corrected paired t-test for each pair on each set. Holm's correction spans them all."""
        found = []
        for data, scores in zip(self.sets, self.scores, strict=True):
            score = dict(zip(self.learners, scores.tolist(), strict=True))
            for first, second in self._pairs([n for n in score if not np.isnan(score[n])]):
                ours = self._folds[data, first]
                gaps = self._fold_values[data, first] - self._fold_values[data, second]
                ratio = sum(r.held_out_rows for r in ours) / sum(r.training_rows for r in ours)
                p = inference.corrected_t_test(gaps, ratio)[1]
                better = (first, second)[self.metrics[data].best([score[first], score[second]])]
                difference = score[first] - score[second]
                # On unequal folds, one learner may lead in most folds and the other in most rows.
                winner = better if difference * gaps[np.isfinite(gaps)].sum() > 0 else None
                found.append(PairedTest(data, first, second, difference, p, p, winner))
        return _corrected(found)

    @cached_property
    def overall_tests(self) -> list[PairedTest]:
        """Wilcoxon's signed-rank test for each pair over the sets, with Holm's correction."""
        rank = self.mean_ranks
        losses = self._comparable_losses
        found = []
        for first, second in self._pairs(list(rank)):
            gaps = np.round(losses[first] - losses[second], 12)
            p = inference.wilcoxon(gaps)
            signed = np.sign(gaps) @ inference.ranks(np.abs(gaps)[None])[0]
            better = first if signed < 0 else second
            found.append(PairedTest(None, first, second, rank[first] - rank[second], p, p, better))
        return _corrected(found)

    def rows(self) -> list[Row]:
        """A row for each set and learner, and again for each further metric."""
        return [
            {
                "data": data,
                "learner": learner,
                "metric": self.metrics[data].name,
                "score": float(score),
                "leaves": self._leaves([data], learner),
                "seconds": sum(r.seconds for r in self._folds[data, learner]),
                "mean_rank": self.mean_ranks.get(learner),
                "beaten_by": "; ".join(self._beaten_by.get((data, learner), [])),
                "failure": self.failures.get((data, learner), ""),
            }
            for data, scores in zip(self.sets, self.scores, strict=True)
            for learner, score in zip(self.learners, scores, strict=True)
        ] + [row for other in self.others for row in other.rows()]

    def to_dict(self) -> dict[str, Any]:
        return {
            "splits": self.splits,
            "scores": self.rows(),
            "mean_ranks": self.mean_ranks,
            "friedman_p": self.friedman_p,
            "tests": [attrs.asdict(test) for test in self.tests],
            "overall_tests": [attrs.asdict(test) for test in self.overall_tests],
            "folds": [attrs.asdict(record) for record in self.records],
            **({"others": [other.to_dict() for other in self.others]} if self.others else {}),
        }

    def blocks(self) -> Iterator[TextBlock]:
        yield from self._score_blocks()
        yield from self._rank_blocks()
        yield from self._pair_blocks()
        for other in self.others:
            yield from other._score_blocks()
        yield from self._failure_blocks()

    @cached_property
    def _folds(self) -> dict[tuple[str, str], list[FoldRecord]]:
        folds: dict[tuple[str, str], list[FoldRecord]] = {}
        for record in self.records:
            folds.setdefault((record.data, record.learner), []).append(record)
        return folds

    @cached_property
    def _finished(self) -> tuple[list[int], list[int]]:
        """The sets that some learner finished, and the learners that finished all of those."""
        scored = ~np.isnan(self.scores)
        sets = np.flatnonzero(scored.any(axis=1))
        return sets.tolist(), np.flatnonzero(scored[sets].all(axis=0) & scored.any()).tolist()

    @cached_property
    def _comparable_losses(self) -> dict[str, Array]:
        """By learner, a loss for each set. One in a set's own units is divided by its mean."""
        sets, learners = self._finished
        losses = np.zeros((len(sets), len(learners)))
        for row, place in zip(losses, sets, strict=True):
            metric = self.metrics[self.sets[place]]
            row[:] = metric.losses(self.scores[place, learners])
            if metric.bounds != (0, 1) and row.any() and np.isfinite(row).all():
                row /= np.abs(row).mean()
        return {self.learners[at]: column for at, column in zip(learners, losses.T, strict=True)}

    @cached_property
    def _ranked(self) -> tuple[list[str], Array]:
        losses = self._comparable_losses
        ranked = inference.ranks(np.array(list(losses.values())).T) if losses else np.zeros((0, 0))
        return list(losses), ranked

    @cached_property
    def _beaten_by(self) -> dict[tuple[str | None, str], list[str]]:
        winners: dict[tuple[str | None, str], list[str]] = {}
        for test in self.tests:
            if test.winner is not None:
                loser = test.second if test.winner == test.first else test.first
                winners.setdefault((test.data, loser), []).append(test.winner)
        return winners

    def _pairs(self, names: list[str]) -> list[tuple[str, str]]:
        return [pair for pair in combinations(names, 2) if self.baseline in (None, *pair)]

    def _leaves(self, sets: list[str], learner: str) -> float | None:
        counts: list[Any] = [[r.leaves for r in self._folds[data, learner]] for data in sets]
        if any(None in own for own in counts):
            return None
        return float(np.mean([np.mean(own) for own in counts]))

    def _score_blocks(self) -> Iterator[TextBlock]:
        def shown(place: int, at: int) -> str:
            data = self.sets[place]
            learner = self.learners[at]
            if (data, learner) in self.failures:
                return "failed  "
            losses = self.metrics[data].losses(self.scores[place])
            is_best = losses[at] == losses.min() < np.inf
            mark = "*" if is_best else "!" if (data, learner) in self._beaten_by else " "
            return f"{number(self.scores[place, at])} {mark}"

        names = list(dict.fromkeys(metric.name for metric in self.metrics.values()))
        ways = list(dict.fromkeys(self.splits.values()))
        title = f"Held-out {' or '.join(names)}" + (f", {ways[0]}" if len(ways) == 1 else "")
        sets = [f"{s} ({self.metrics[s].name})" if len(names) > 1 else s for s in self.sets]
        learners = self.learners
        cells = [[shown(i, j) for j in range(len(learners))] for i in range(len(sets))]
        if len(learners) > max(len(sets), 4):
            sets, learners = learners, sets
            cells = [list(column) for column in zip(*cells, strict=True)]
        rows = [[name, *row] for name, row in zip(sets, cells, strict=True)]
        key = "* best on the set   ! beaten by another there (corrected t-test, Holm, p < 0.05)"
        if all(np.isnan(test.p) for test in self.tests):
            key = "* best on the set   (a test needs two learners and two or more splits)"
        yield document.line(title)
        header = ["", *(f"{name}  " for name in learners)]
        yield document.joined(document.table(header, rows), document.line(key))

    def _rank_blocks(self) -> Iterator[TextBlock]:
        places = self._finished[0]
        sets = [self.sets[place] for place in places]
        alike = len({self.metrics[data].name for data in sets}) == 1
        averaged = alike and (len(sets) == 1 or self.metrics[sets[0]].bounds == (0, 1))
        rows = []
        for name, rank in self.mean_ranks.items():
            row = [name, f"{rank:.2f}"]
            if averaged:
                row.append(number(self.scores[places, self.learners.index(name)].mean()))
            seconds = sum(record.seconds for data in sets for record in self._folds[data, name])
            rows.append([*row, size(self._leaves(sets, name)), f"{seconds:.1f}"])
        if not rows:
            return
        mean = [f"mean {self.metrics[sets[0]].name}"] if averaged else []
        ranks = document.table(["", "mean rank", *mean, "leaves", "seconds"], rows)
        test = document.line(f"Friedman's test that they rank alike: p = {_p(self.friedman_p)}")
        yield ranks if np.isnan(self.friedman_p) else document.joined(ranks, test)

    def _pair_blocks(self) -> Iterator[TextBlock]:
        pairs = self.overall_tests
        if len(pairs) > MOST_PAIRS_SHOWN:
            lead = self.baseline or next(iter(self.mean_ranks))
            pairs = [pair for pair in pairs if lead in (pair.first, pair.second)]
        if not pairs:
            return
        own: dict[frozenset[str], list[PairedTest]] = {}
        for test in self.tests:
            own.setdefault(frozenset((test.first, test.second)), []).append(test)
        several = len(self._finished[0]) > 1
        rows = []
        for pair in pairs:
            tests = own[frozenset((pair.first, pair.second))]
            winners = [test.winner for test in tests]
            counts = [winners.count(name) for name in (pair.first, None, pair.second)]
            test = pair if several else tests[0]
            verdict = f"{test.winner} is better" if test.winner else "not told apart"
            row = [f"{pair.first} against {pair.second}", "-" if np.isnan(test.p) else verdict]
            row += [_p(test.p), _p(test.adjusted_p)]
            rows.append([*row, *counts] if several else row)
        if several:
            header = ["Over the sets (Wilcoxon)", "", "p", "Holm p", "won", "tied", "lost"]
        else:
            header = ["Corrected t-test", "", "p", "Holm p"]
        yield document.table(header, rows, "<<")

    def _failure_blocks(self) -> Iterator[TextBlock]:
        sets: dict[tuple[str, str], list[str]] = {}
        for (data, learner), reason in self.failures.items():
            sets.setdefault((learner, reason), []).append(data)
        lines = [
            document.line(f"{learner} failed on {', '.join(names)}: {' '.join(reason.split())}")
            for (learner, reason), names in sets.items()
        ]
        if lines:
            yield document.joined(*lines)


def _corrected(tests: list[PairedTest]) -> list[PairedTest]:
    adjusted = inference.holm([test.p for test in tests])
    return [
        attrs.evolve(test, adjusted_p=p, winner=test.winner if p < LEVEL else None)
        for test, p in zip(tests, adjusted, strict=True)
    ]


def _p(p: float) -> str:
    return "-" if np.isnan(p) else f"{p:.3f}" if p >= 0.001 else f"{p:.1e}"
