"""The vote: weigh the voters, add up their votes, and break ties."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np

from treehood.arrays import Array, Bools, Floats, Ints
from treehood.components import probes
from treehood.components.caller import Caller
from treehood.components.ties import TieBreaker, Winners, winning_labels
from treehood.components.vote import Neighbors, Vote
from treehood.errors import DataError, PluginError
from treehood.mistakes import weigh_labels
from treehood.neighbors.duplicates import fingerprints, weighted_means
from treehood.neighbors.local import LocalLeaf
from treehood.neighbors.queries import Search
from treehood.neighbors.voters import LeftOut, Voters

_HUGE = 1e290
"""Votes below this can be added up without overflow."""


@attrs.frozen(eq=False)
class VotingRules:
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
    costs: Floats | None = None
    """`[actual, predicted]`. With them, the label of least expected cost wins."""
    leaf: LocalLeaf | None = None
    """Turns the votes into the answers, or the classes' shares, in its own way."""
    min_probability: float = 0
    by_combination: Array | None = None
    """Where rows hold a combination of several targets: the value of this one in each."""

    def read_labels(self, held: Array) -> Array:
        """The class numbers or numbers that are voted on, given what the rows hold."""
        return held if self.by_combination is None else self.by_combination.take(held)

    def caller(self, rng: np.random.Generator | None = None) -> Caller:
        n_classes = None if self.classes is None else len(self.classes)
        context = "in regression" if n_classes is None else "to labels in kNN"
        probe = partial(probes.make_up_neighbors, context, n_classes)
        return Caller(self.vote, probe, context, rng=rng)

    def try_out(self) -> None:
        """Call the plugins on made-up voters, so that one which does not apply is refused now."""
        self.caller()
        if self.classes is not None:
            fields = dict.fromkeys(["neighbors", "votes", "prior", "nearest"])
            _break_ties(np.zeros((0, len(self.classes))), self, fields)


def training_prior(y: Array, weights: Floats, classes: Array | None) -> tuple[Floats, float]:
    """The `class_weights` and the `mean` of `VotingRules`."""
    with np.errstate(over="ignore"):
        total = weights.sum(keepdims=True)
    if total[0] == np.inf:
        raise DataError("The rows' weights add up to more than a float can hold. Scale them down.")
    if classes is not None:
        return np.bincount(y, weights, len(classes)).astype(float), 0.0
    return total, float(weighted_means(np.zeros(len(y), np.int64), y, weights, total)[0])


class Election(NamedTuple):
    """Who voted on each of a few queries, and what came of it."""

    voters: Voters
    answers: Array
    """Class numbers, or means."""
    votes: Floats
    """`[query, voter]`: the whole weight of each vote."""
    from_prior: Bools
    """No vote was cast, so the training rows as a whole answered."""
    totals: Floats | None = None
    """`[query, class]`: the votes, or the probabilities that a leaf gave."""
    winners: Winners | None = None

    def find_probabilities(self, least: float) -> Floats:
        """Each class's share of the totals. A share under `least` is first raised to it."""
        assert self.totals is not None
        shares: Floats = self.totals / self.totals.sum(axis=1, keepdims=True)
        if least:
            shares = np.maximum(shares, least)
            shares /= shares.sum(axis=1, keepdims=True)
        return shares


def elect(voters: Voters, rules: VotingRules, search: Search) -> Election:
    """The label with the most votes or, in regression, the mean that the votes weigh."""
    queue = voters.queue
    queries = search.queries.rows[queue.cases]
    n = len(queries)
    labels = rules.read_labels(voters.padded(queue.labels))
    left_out = queue.left_out
    if left_out is not None:
        left_out = left_out._replace(labels=rules.read_labels(left_out.labels))
    fields: dict[str, Any] = {
        "distances": lambda: voters.padded(queue.distances),
        "labels": labels,
        "rank": lambda: voters.padded(queue.ranks),
        "multiplicity": lambda: voters.padded(queue.counts, 0),
    }
    if rules.classes is None:
        votes = _weigh(Neighbors("in regression", **fields), voters, rules, queries)
        means, from_prior = _average(labels, votes, rules, left_out)
        answers = (
            rules.leaf.answer(search.queries.X[queue.cases], voters, votes) if rules.leaf else means
        )
        return Election(voters, answers, votes, from_prior)

    prior = _prior(rules.class_weights, left_out, n)
    neighbors = Neighbors(**fields, prior=lambda: np.take_along_axis(prior, labels, axis=1))
    votes = _weigh(neighbors, voters, rules, queries)
    n_classes = len(rules.classes)
    cells = labels + n_classes * np.arange(n)[:, None]
    totals: Any = np.bincount(cells.ravel(), votes.ravel(), n * n_classes).reshape(n, n_classes)
    from_prior = ~np.asarray(votes.any(axis=1))
    np.copyto(totals, prior, where=from_prior[:, None])
    if rules.leaf:
        totals = rules.leaf.answer(search.queries.X[queue.cases], voters, votes)

    tie_fields = {
        "neighbors": lambda cases: neighbors[cases],
        "votes": lambda cases: votes[cases],
        "prior": lambda cases: prior[cases],
        "nearest": lambda cases: _find_nearest_of_each_class(neighbors[cases], n_classes),
    }
    merits = weigh_labels(totals, rules.costs)
    if any("rng" in rule.inputs for rule in rules.tie_breakers):
        winners = _break_ties_by_chance(merits, rules, tie_fields, queries)
    else:
        winners = _break_ties(merits, rules, tie_fields)
    return Election(voters, winners.labels, votes, from_prior, totals, winners)


def _weigh(neighbors: Neighbors, voters: Voters, rules: VotingRules, queries: Floats) -> Floats:
    """What the `vote` gives each voter, times the weight of the rows that it stands for."""
    cases = voters.sizes.nonzero()[0]
    each = np.zeros((len(queries), voters.width))
    if "rng" in rules.vote.inputs:
        for case, rng in _one_by_one(cases, queries, rules.seed):
            each[case] = rules.caller(rng)((1, voters.width), neighbors=neighbors[case])
    elif len(cases):
        given = neighbors if len(cases) == len(queries) else neighbors[cases]
        each[cases] = rules.caller()((len(cases), voters.width), neighbors=given)
    weights = voters.padded(voters.queue.weights, 0)
    votes: Floats = each * weights
    if votes.min() >= 0 and votes.max() < _HUGE:
        return votes

    each = np.where(weights > 0, each, 0)
    if each.min() < 0:
        raise PluginError(
            f"{rules.vote.title} gave a neighbour the weight {each.min():.6g}. "
            "A weight must be 0 or more."
        )
    # Where some votes are infinite, only they count. Huge ones are scaled down.
    most = each.max(axis=1, keepdims=True)
    each = np.where(most == np.inf, each == np.inf, each)
    is_huge = ((each * weights).max(axis=1, keepdims=True) >= _HUGE) & (most < np.inf)
    shrunk = each / most.clip(1, np.finfo(float).max) * (weights / weights.max(1, keepdims=True))
    return np.where(is_huge, shrunk, each * weights)


def _average(
    targets: Floats, votes: Floats, rules: VotingRules, out: LeftOut | None
) -> tuple[Floats, Bools]:
    """Each query's mean, and whether the training mean had to stand in for it."""
    query = np.arange(len(votes)).repeat(votes.shape[1])
    totals: Any = np.bincount(query, votes.ravel())
    means = weighted_means(query, targets.ravel(), votes.ravel(), totals)
    overall = rules.mean
    if out is not None:
        overall += (overall - out.labels) * out.weights / (rules.class_weights[0] - out.weights)
    from_prior = totals == 0
    return np.where(from_prior, overall, means), from_prior


def _prior(class_weights: Floats, left_out: LeftOut | None, n: int) -> Floats:
    """`[query, class]`: the shares of the training weight, without a row that is left out."""
    if left_out is None:
        return np.broadcast_to(class_weights / class_weights.sum(), (n, len(class_weights)))
    rest = np.tile(class_weights, (n, 1))
    rest[np.arange(n), left_out.labels] -= left_out.weights
    shares: Floats = rest.clip(0, out=rest) / rest.sum(axis=1, keepdims=True)
    return shares


def _find_nearest_of_each_class(neighbors: Neighbors, n_classes: int) -> Floats:
    """What `Tie.nearest` holds."""
    distances = np.full((len(neighbors.labels), n_classes), np.inf)
    cases = np.arange(len(distances))[:, None]
    np.minimum.at(distances, (cases, neighbors.labels), neighbors.distances)
    return distances


def _break_ties(
    totals: Floats, rules: VotingRules, fields: dict[str, Any], rng: Any = None
) -> Winners:
    assert rules.classes is not None
    return winning_labels(
        totals, rules.classes, rules.tie_breakers, lambda: rng, context="to labels in kNN", **fields
    )


def _break_ties_by_chance(
    totals: Floats, rules: VotingRules, fields: dict[str, Any], queries: Floats
) -> Winners:
    winners = _break_ties(totals, attrs.evolve(rules, tie_breakers=()), {})
    for case, rng in _one_by_one((winners.decided_by >= 0).nonzero()[0], queries, rules.seed):
        own = {name: lambda _, make=make, case=case: make(case) for name, make in fields.items()}
        chosen = _break_ties(totals[case], rules, own, rng)
        winners.labels[case] = chosen.labels
        winners.decided_by[case] = chosen.decided_by
    return winners


def _one_by_one(
    cases: Ints, queries: Floats, seed: int
) -> Iterator[tuple[Ints, np.random.Generator]]:
    """Each case, with chance seeded from its query, so that batches and threads do not matter."""
    for case, own_seed in zip(cases, fingerprints(queries[cases], seed), strict=True):
        yield np.array([case]), np.random.default_rng(own_seed)
