"""A slow, obvious kNN: measure every row, sort, count. A row is a list, and a gap is None."""

import itertools
import math
import statistics
from collections import Counter, namedtuple

TIE = 1e-11

Voter = namedtuple("Voter", "distance row label weight")


def close(a, b):
    return math.isclose(a, b, rel_tol=TIE)


def column(rows, c):
    return [row[c] for row in rows if row[c] is not None]


def scaler(scale, rows, is_category):
    """A function of a row, learned from these rows."""
    numeric = [c for c, category in enumerate(is_category) if not category]
    if scale == "auto":
        scale = "range" if numeric and any(is_category) else None
    units = {}
    for c in numeric:
        if len(set(values := column(rows, c))) > 1:
            units[c] = (
                statistics.pstdev(values) if scale == "standard" else max(values) - min(values)
            )

    def by_column(row):  # the centre cancels in every difference
        return [x if x is None else x / units.get(c, 1) for c, x in enumerate(row)]

    def by_length(row):
        length = math.hypot(*(row[c] or 0 for c in numeric)) or 1
        return [x / length if c in numeric and x is not None else x for c, x in enumerate(row)]

    return {None: list, "length": by_length}.get(scale, by_column)


def combined(terms, weights, p):
    """sum(w * term^p)^(1/p), scaled up for the terms that are None."""
    shared = [(t, w) for t, w in zip(terms, weights, strict=True) if t is not None and w > 0]
    if not shared:
        return math.inf
    if p == math.inf:
        return max(term for term, _ in shared)
    total = sum(w * term**p for term, w in shared)
    return (total * sum(weights) / sum(w for _, w in shared)) ** (1 / p)


def measurer(name, rows, labels, is_category, p=2, weights=None, gaps="expected"):
    """The distance of that name as a function of two rows, learned from these."""
    weights = weights or [1] * len(is_category)
    columns = [column(rows, c) for c in range(len(is_category))]
    ranges = [max(values, default=0) - min(values, default=0) or math.inf for values in columns]

    costs = {}

    def term(a, b, c, of_numbers):
        if a is not None and b is not None:
            return a != b if is_category[c] else of_numbers(a, b, c)
        if gaps == "expected" and c not in costs:
            pairs = itertools.combinations(columns[c], 2)
            costs[c] = statistics.fmean([term(x, z, c, of_numbers) for x, z in pairs] or [0])
        return costs.get(c)

    def terms(u, v, of_numbers):
        return [term(a, b, c, of_numbers) for c, (a, b) in enumerate(zip(u, v, strict=True))]

    def minkowski(u, v):
        order = {"manhattan": 1, "euclidean": 2, "chebyshev": math.inf}.get(name, p)
        return combined(terms(u, v, lambda a, b, c: abs(a - b)), weights, order)

    def hamming(u, v):
        return combined(terms(u, v, lambda a, b, c: a != b), weights, 1) / sum(weights)

    def gower(u, v):
        apart = terms(u, v, lambda a, b, c: abs(a - b) / ranges[c])
        return combined(apart, weights, 1) / sum(weights)

    def cosine(u, v):
        def dot(a, b):
            return sum(w * x * y for w, x, y in zip(weights, a, b, strict=True))

        lengths = math.sqrt(dot(u, u) * dot(v, v))
        return round(1 - dot(u, v) / lengths, 14) if lengths else 1

    if name != "value_difference":
        return {"hamming": hamming, "gower": gower, "cosine": cosine}.get(name, minkowski)

    counts = [{} for _ in is_category]
    for row, label in zip(rows, labels, strict=True):
        for c, value in enumerate(row):
            counts[c].setdefault(value, Counter())[label] += 1
    prior = Counter(labels)
    spreads = [statistics.pstdev(values or [0]) or math.inf for values in columns]

    def value_difference(u, v):
        apart = terms(u, v, lambda a, b, c: abs(a - b) / (4 * spreads[c]))
        for c in (c for c, category in enumerate(is_category) if category):
            a, b = counts[c].get(u[c], prior), counts[c].get(v[c], prior)
            powers = (abs(a[label] / a.total() - b[label] / b.total()) ** p for label in prior)
            apart[c] = sum(powers) ** (1 / p)
        return combined(apart, weights, p)

    return value_difference


class KNN:
    """`distance` is a name and `params` are its parameters. Rows of weight 0 are absent."""

    def __init__(self, rows, labels, weights, is_category, distance, params, scale=None):
        self.present = [i for i, weight in enumerate(weights) if weight > 0]
        self.labels, self.weights = labels, weights
        self.scaled = scaler(scale, [rows[i] for i in self.present], is_category)
        self.rows = {i: self.scaled(rows[i]) for i in self.present}
        kept = [labels[i] for i in self.present]
        self.measure = measurer(distance, list(self.rows.values()), kept, is_category, **params)

    def ranked(self, query, without=None):
        """Every row, nearest first, and the earlier first among those that are equally near."""
        query = self.scaled(query)
        measured = [(self.measure(query, row), i) for i, row in self.rows.items() if i != without]
        voters = []
        for distance, i in sorted(measured):
            if voters and close(distance, voters[-1].distance):
                distance = voters[-1].distance
            voters.append(Voter(distance, i, self.labels[i], self.weights[i]))
        return sorted(voters)


def voters_of(ranked, k, distance_ties):
    last = ranked[:k][-1].distance
    near = ranked[:k] if distance_ties == "first" else [v for v in ranked if v.distance <= last]
    return [voter for voter in near if voter.distance < math.inf]


def totals_of(voters, votes):
    totals = Counter()
    for voter, vote in zip(voters, votes, strict=False):
        totals[voter.label] += vote
    return totals


def prior_of(ranked):
    whole = sum(voter.weight for voter in ranked)
    return totals_of(ranked, [voter.weight / whole for voter in ranked])


def votes_of(voters, vote, prior):
    distances = [voter.distance for voter in voters]

    def weigh(voter):
        if vote == "inverse_distance":
            return 1 / voter.distance if min(distances) > 0 else voter.distance == 0
        if vote == "gaussian":
            return math.exp(-((voter.distance / (max(distances) or 1)) ** 2) / 2)
        if vote == "rank":
            return sum(distance >= voter.distance for distance in distances)
        return 1 / prior[voter.label] if vote == "balanced" else 1

    return [weigh(voter) * voter.weight for voter in voters]


def leaders(labels, liking):
    best = max(map(liking, labels))
    return [label for label in labels if close(liking(label), best)]


def shrunk(tied, voters, votes):
    while voters and len(tied) > 1:
        voters = [voter for voter in voters if voter.distance < voters[-1].distance]
        tied = leaders(tied, totals_of(voters, votes).__getitem__)
    return tied


def classify(ranked, k, distance_ties="all", vote="majority", label_ties=("nearest", "first")):
    """The winning label, and each label's share of the vote."""
    voters, prior = voters_of(ranked, k, distance_ties), prior_of(ranked)
    votes = votes_of(voters, vote, prior)
    totals = totals_of(voters, votes) or prior
    likings = {
        "first": lambda label: -label,
        "last": lambda label: label,
        "prior": prior.__getitem__,
        "nearest": lambda label: -min((v.distance for v in voters if v.label == label), default=0),
    }
    tied = leaders(sorted(totals), totals.__getitem__)
    for rule in label_ties:
        tied = shrunk(tied, voters, votes) if rule == "shrink_k" else leaders(tied, likings[rule])
    return tied[0], {label: total / totals.total() for label, total in totals.items()}


def regress(ranked, k, distance_ties="all", vote="majority"):
    voters = voters_of(ranked, k, distance_ties)
    votes = votes_of(voters, vote, None) or [voter.weight for voter in ranked]
    return statistics.fmean([voter.label for voter in voters or ranked], votes)
