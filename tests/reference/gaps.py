"""Slow, obvious gap rules for the reference tree. They send one row at a time."""

from itertools import pairwise
from typing import NamedTuple

TIE = 1e-10


class Piece(tuple):
    """A row (values, target, weight) that is only a `share` of a training row."""

    share = 1


def size(rows):
    return sum(getattr(row, "share", 1) for row in rows)


def heaviest(weights, sizes):
    is_top = [weight > max(weights) * (1 - TIE) for weight in weights]
    return [top and sum(is_top) == 1 for top in is_top]


def last_largest(weights, sizes):
    last = max(branch for branch, n in enumerate(sizes) if n == max(sizes))
    return [branch == last for branch in range(len(sizes))]


def by_weight(weights, sizes):
    return weights


class Rule(NamedTuple):
    share_out: object = None
    searched: bool = False
    n_stand_ins: int = 0
    unseen: bool = False


RULES = {
    "best_side": Rule(searched=True),
    "largest": Rule(last_largest, searched=True),
    "fractional": Rule(by_weight),
    "evenly": Rule(lambda weights, sizes: [1] * len(weights)),
    "surrogates": Rule(heaviest, n_stand_ins=5, unseen=True),
    "surrogates(1, divide=True)": Rule(by_weight, n_stand_ins=1, unseen=True),
    "surrogates(searched=True)": Rule(heaviest, searched=True, n_stand_ins=5),
}


class Routes(NamedTuple):
    rule: Rule
    stand_ins: list
    shares: list


def learn(rule, node, is_category):
    """The node's routes; None if its split itself says where gaps go."""
    rows, column = node["members"], node["column"]
    if rule.share_out is None or (rule.searched and any(x[column] is None for x, *_ in rows)):
        return None
    placed = [(row, node["split"](row[0][column])) for row in rows if row[0][column] is not None]
    totals = add_up(placed, node["n_branches"])
    offers = [
        (*(match_categories if kind else match_thresholds)(node, placed, other), other)
        for other, kind in enumerate(is_category)
        if other != column and rule.n_stand_ins
    ]
    offers = [offer for offer in offers if offer[0] > max(totals) + TIE]
    offers.sort(key=lambda offer: -round(offer[0], 9))
    stand_ins = [(other, test) for _, test, other in offers[: rule.n_stand_ins]]
    return renew(node | {"gaps": Routes(rule, stand_ins, [])})


def renew(node):
    """The node's routes, with the shares of the rows that its split and stand-ins place."""
    if node["gaps"] is None:
        return None
    branches = divide(node | {"gaps": node["gaps"]._replace(shares=[])})[0]
    weights = [sum(weight for *_, weight in branch) for branch in branches]
    shares = node["gaps"].rule.share_out(weights, list(map(size, branches)))
    return node["gaps"]._replace(shares=[share / (sum(shares) or 1) for share in shares])


def route(node, values):
    """The branches that a row takes, each with its share. There are none if it stops."""
    value, routes = values[node["column"]], node["gaps"]
    branch = None if value is None and routes else node["split"](value)
    if branch is not None:
        return {branch: 1}
    if not routes or not (value is None or routes.rule.unseen):
        return {}
    for column, test in routes.stand_ins:
        if values[column] is not None and test(values[column]) is not None:
            return {test(values[column]): 1}
    return {branch: share for branch, share in enumerate(routes.shares) if share}


def divide(node):
    """The rows of each branch, and those that stop."""
    branches, stopped = [[] for _ in range(node["n_branches"])], []
    for row in node["members"]:
        taken = route(node, row[0])
        stopped += [] if taken else [row]
        for branch, share in taken.items():
            branches[branch].append(piece := Piece((*row[:2], row[2] * share)))
            piece.share = size([row]) * share
    return branches, stopped


def add_up(placed, n_branches):
    return [sum(row[2] for row, taken in placed if taken == branch) for branch in range(n_branches)]


def match_thresholds(node, placed, column):
    """The agreement of the lowest best cut, and its test."""
    best = 0, None
    known = [(row, branch) for row, branch in placed if row[0][column] is not None]
    for below, above in pairwise(sorted({x[column] for x, *_ in node["members"]} - {None})):
        cut = (below + above) / 2
        sides = [[one for one in known if (one[0][0][column] > cut) == high] for high in (0, 1)]
        totals = [[round(w, 9) for w in add_up(side, node["n_branches"])] for side in sides]
        agreement = sum(max(add_up(side, node["n_branches"])) for side in sides)
        if min(map(len, sides)) >= 2 and agreement > best[0] + TIE:
            taken = [total.index(max(total)) for total in totals]
            best = agreement, lambda x, cut=cut, taken=taken: taken[x > cut]
    return best


def match_categories(node, placed, column):
    """The agreement when each category follows most of its rows, and that test."""
    n, sides = node["n_branches"], {}
    known = [(row, branch) for row, branch in placed if row[0][column] is not None]
    targets = add_up([((x, y, y * w), branch) for (x, y, w), branch in placed], n)
    means = [total / weight for total, weight in zip(targets, add_up(placed, n), strict=True)]
    for value in {row[0][column] for row, _ in known}:
        own = add_up([one for one in known if one[0][0][column] == value], n)
        ranks = zip(own, add_up(known, n), means, range(n), strict=True)
        sides[value] = max([round(part, 9) for part in rank] for rank in ranks)[-1]
    right = [row for row, branch in known if sides[row[0][column]] == branch]
    return (sum(row[2] for row in right) if len(right) >= 2 else 0), sides.get
