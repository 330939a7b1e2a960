"""Weighing the voters, adding up their votes and breaking ties."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import attrs
import numpy as np

from treehood.arrays import ROUNDING, Array, Bools, Floats, Ints
from treehood.components.caller import Caller, Inputs, Shape
from treehood.components.ties import TieBreak, TieBreaker
from treehood.components.vote import Neighbors, Vote
from treehood.errors import PluginError
from treehood.neighbors.duplicates import fingerprints, weighted_means
from treehood.neighbors.voters import LeftOut, Voters

Cases = Ints | slice


@attrs.frozen(eq=False)
class Rules:
    """How a model turns voters into an answer."""

    vote: Vote
    tie_breakers: tuple[TieBreaker, ...]
    classes: Array | None
    """None in regression."""
    class_weights: Floats
    """The training weight of each class. In regression, the whole weight."""
    mean: float
    """In regression, the mean of the targets."""
    seed: int

    @cached_property
    def is_random(self) -> bool:
        return any("rng" in rule.inputs for rule in (self.vote, *self.tie_breakers))


class Outcome(NamedTuple):
    """An election for each query."""

    votes: Floats
    """`[query, voter]`: the whole weight of each vote."""
    totals: Floats
    """`[query, class]`. Where no vote was cast, the prior."""
    from_prior: Bools
    answers: Array
    """Class numbers, or means."""
    tied: Bools
    decided_by: Ints


class Election:
    """The rules, ready to be applied by one thread. Use it inside `restarting`."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._n_classes = len(rules.class_weights)
        self._context = "in regression" if rules.classes is None else "to labels in kNN"
        self._rng: Any = np.random.default_rng(0) if rules.is_random else None
        self._vote = Caller(rules.vote, self._probe, self._context, rng=self._rng)
        self.tie_break = TieBreak(
            rules.tie_breakers,
            lambda: [] if rules.classes is None else rules.classes.tolist(),
            self._n_classes,
            self._context,
            self._example_tie,
            lambda: self._rng,
        )

    def reads_labels(self) -> bool:
        """Whether the vote looks at its neighbours' labels."""
        example = self._example(5, np.random.default_rng(0))
        self._vote(example.distances.shape, neighbors=example)
        return "labels" in vars(example)

    def hold(self, voters: Voters, queries: Floats) -> Outcome:
        queue, n = voters.queue, len(queries)
        labels = voters.padded(queue.labels)
        fields: dict[str, Any] = {
            "distances": lambda: voters.padded(queue.distances),
            "labels": labels,
            "rank": lambda: voters.padded(queue.ranks),
            "multiplicity": lambda: voters.padded(queue.counts, 0),
        }
        prior = partial(self._prior, queue.left_out, n)
        if self._rules.classes is not None:
            fields["prior"] = lambda: np.take_along_axis(prior(slice(None)), labels, axis=1)
        neighbors = Neighbors(self._context, **fields)
        votes = self._weigh(neighbors, voters, queries)
        if self._rules.classes is None:
            return self._average(labels, votes, queue.left_out)

        cells = labels + np.arange(0, n * self._n_classes, self._n_classes)[:, None]
        totals: Any = np.bincount(cells.ravel(), votes.ravel(), n * self._n_classes).reshape(n, -1)
        best = totals.max(axis=1, keepdims=True)
        from_prior = best[:, 0] == 0
        if from_prior.any():
            totals[from_prior] = prior(from_prior.nonzero()[0])
            best = totals.max(axis=1, keepdims=True)
        tied = totals >= best * (1 - ROUNDING)

        def tie(cases: Ints) -> dict[str, Any]:
            return self._tie(neighbors[cases], lambda: votes[cases], lambda: prior(cases))

        if not any("rng" in rule.inputs for rule in self._rules.tie_breakers):
            return Outcome(votes, totals, from_prior, *self._break(tied, tie))
        answers, decided_by = tied.argmax(axis=1), np.full(n, -1)
        for case in self._one_by_one((tied.sum(axis=1) > 1).nonzero()[0], queries):
            answers[case], decided_by[case] = self.tie_break(tied[case], partial(_at, tie, case))
        return Outcome(votes, totals, from_prior, answers, tied, decided_by)

    def _break(
        self, tied: Bools, tie: Callable[[Ints], dict[str, Any]]
    ) -> tuple[Ints, Bools, Ints]:
        answers, decided_by = self.tie_break(tied, tie)
        return answers, tied, decided_by

    def _one_by_one(self, cases: Ints, queries: Floats) -> Any:
        """Each case, with chance seeded from its content, so batches and threads do not matter."""
        for case, seed in zip(cases, fingerprints(queries[cases], self._rules.seed), strict=True):
            self._rng.bit_generator.state = np.random.PCG64(seed).state
            yield np.array([case])

    def _weigh(self, neighbors: Neighbors, voters: Voters, queries: Floats) -> Floats:
        """The whole weight of each voter's vote."""
        cases, shape = voters.sizes.nonzero()[0], (len(queries), voters.width)
        if "rng" in self._rules.vote.inputs:
            each = np.zeros(shape)
            for case in self._one_by_one(cases, queries):
                each[case] = self._vote((1, voters.width), neighbors=neighbors[case])
        elif len(cases) == len(queries):
            each = self._vote(shape, neighbors=neighbors)
        else:
            each = np.zeros(shape)
            if len(cases):
                each[cases] = self._vote((len(cases), voters.width), neighbors=neighbors[cases])
        weights = voters.padded(voters.queue.weights, 0)
        votes: Floats = each * weights
        if not (votes.min() >= 0 and votes.max() < 1e290):
            votes = self._tame(np.where(weights > 0, each, 0), weights)
        return votes

    def _tame(self, each: Floats, weights: Floats) -> Floats:
        """Votes whose sums are finite: only the infinite count, and huge ones are scaled down."""
        if each.min() < 0:
            raise PluginError(
                f"{self._rules.vote.title} gave a neighbour the weight {each.min():.6g}. "
                "A weight must be 0 or more."
            )
        most = each.max(axis=1, keepdims=True)
        each = np.where(most == np.inf, each == np.inf, each)
        is_huge = (each * weights).max(axis=1, keepdims=True) >= 1e290
        shrunk = (
            each / most.clip(1, np.finfo(float).max) * (weights / weights.max(1, keepdims=True))
        )
        return np.where(is_huge & (most < np.inf), shrunk, each * weights)

    def _average(self, targets: Floats, votes: Floats, left_out: LeftOut | None) -> Outcome:
        n, width = votes.shape
        query = np.arange(n).repeat(width)
        totals: Any = np.bincount(query, votes.ravel())
        means = weighted_means(query, targets.ravel(), votes.ravel(), totals)
        from_prior, mean = totals == 0, self._rules.mean
        means[from_prior] = mean
        if left_out is not None:
            rest = self._rules.class_weights[0] - left_out.weights
            means[from_prior] += ((mean - left_out.labels) * left_out.weights / rest)[from_prior]
        untied = np.zeros((n, 1), bool)
        return Outcome(votes, totals[:, None], from_prior, means, untied, np.full(n, -1))

    def _prior(self, left_out: LeftOut | None, n: int, cases: Cases) -> Floats:
        """`[case, class]`: the shares of the training weight, without a row that is left out."""
        weights, which = self._rules.class_weights, np.arange(n)[cases]
        if left_out is None:
            return np.broadcast_to(weights / weights.sum(), (len(which), len(weights)))
        rest = np.tile(weights, (len(which), 1))
        rest[np.arange(len(which)), left_out.labels[which]] -= left_out.weights[which]
        shares: Floats = rest.clip(0, out=rest) / rest.sum(axis=1, keepdims=True)
        return shares

    def _tie(self, neighbors: Neighbors, votes: Any, prior: Any) -> dict[str, Any]:
        def nearest() -> Floats:
            distances = np.full((len(neighbors.labels), self._n_classes), np.inf)
            cases = np.arange(len(distances))[:, None]
            np.minimum.at(distances, (cases, neighbors.labels), neighbors.distances)
            return distances

        return {"neighbors": neighbors, "votes": votes, "prior": prior, "nearest": nearest}

    def _example(self, n: int, rng: np.random.Generator) -> Neighbors:
        """Made-up neighbours, with exact matches, ties and padding among them."""
        distances = np.sort(rng.integers(1, 7, (n, 4)) * rng.uniform(0.2, 2, (n, 1)), axis=1)
        distances[::4, 0] = distances[::8] = 0
        labels = rng.integers(self._n_classes, size=(n, 4))
        counts = rng.integers(1, 3, (n, 4))
        distances[::3, 3], labels[::3, 3], counts[::3, 3] = distances[::3, 2], labels[::3, 2], 0
        is_nearer = distances[:, None, :] < distances[:, :, None]
        fields = {
            "distances": distances,
            "multiplicity": counts,
            "rank": 1 + (is_nearer * counts[:, None, :]).sum(axis=2),
        }
        if self._rules.classes is None:
            return Neighbors(self._context, labels=rng.uniform(1, 9, (n, 4)), **fields)
        prior = rng.dirichlet(np.ones(self._n_classes))[labels]
        return Neighbors(self._context, labels=labels, prior=prior, **fields)

    def _probe(self, n: int, rng: np.random.Generator) -> tuple[Inputs, Shape]:
        return {"neighbors": self._example(n, rng)}, (n, 4)

    def _example_tie(self, n: int, rng: np.random.Generator) -> dict[str, Any]:
        neighbors = self._example(n, rng)
        prior = rng.dirichlet(np.ones(self._n_classes), n)
        return self._tie(neighbors, neighbors.multiplicity * 1.0, prior)


def _at(tie: Callable[[Ints], dict[str, Any]], case: Ints, _: Ints) -> dict[str, Any]:
    return tie(case)
