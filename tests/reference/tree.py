"""A slow, obvious decision tree: try every split, score it from its rows, recurse."""

import math
from collections import Counter
from itertools import combinations, pairwise

from tests.reference import gaps as gap_rules

TIE = 1e-10


def shares(rows):
    totals = Counter()
    for _, label, weight in rows:
        totals[label] += weight
    return {label: total / sum(totals.values()) for label, total in totals.items()}


def weight_of(rows):
    return sum(weight for *_, weight in rows)


def mean(rows):
    return sum(y * weight for _, y, weight in rows) / weight_of(rows)


IMPURITIES = {
    "error": lambda rows: 1 - max(shares(rows).values()),
    "gini": lambda rows: 1 - sum(p * p for p in shares(rows).values()),
    "mutual_information": lambda rows: -sum(p * math.log2(p) for p in shares(rows).values()),
    "variance": lambda rows: (
        sum(w * (y - m) ** 2 for m in [mean(rows)] for _, y, w in rows) / weight_of(rows)
    ),
    "absolute_error": lambda rows: (
        min(sum(w * abs(y - centre) for _, y, w in rows) for centre in {y for _, y, _ in rows})
        / weight_of(rows)
    ),
}


def gain(criterion, rows, branches):
    impurity = IMPURITIES["mutual_information" if criterion == "gain_ratio" else criterion]
    sizes = [weight_of(branch) / weight_of(rows) for branch in branches]
    fall = impurity(rows) - sum(s * impurity(b) for s, b in zip(sizes, branches, strict=True))
    return fall / -sum(s * math.log2(s) for s in sizes) if criterion == "gain_ratio" else fall


# A split is a function from a value (None is a gap) to a branch number (None stops the row).


def thresholds(values, has_gaps):
    for below, above in pairwise(values):
        for gap in (0, 1) if has_gaps else (None,):
            yield lambda x, t=(below + above) / 2, gap=gap: gap if x is None else int(x > t)
    if has_gaps and values:
        yield lambda x: int(x is None)


def ranges(values, has_gaps):
    yield from thresholds(values, has_gaps)
    cuts = [(below + above) / 2 for below, above in pairwise(values)]
    for gap in (0, 1) if has_gaps else (None,):
        for low, high in combinations(cuts, 2):
            yield lambda x, a=low, b=high, gap=gap: gap if x is None else int(not a < x <= b)


def multiway(values, has_gaps):
    values = values + [None] * has_gaps
    if len(values) > 1:
        yield {value: branch for branch, value in enumerate(values)}.get


def one_vs_rest(values, has_gaps):
    values = values + [None] * has_gaps
    for value in values if len(values) > 1 else ():
        # The gap's test is written "is present", so that its yes and no are the other way round.
        yield lambda x, value=value: int((x != value) != (value is None))


def subsets(values, has_gaps):
    values = values + [None] * has_gaps
    for number in range(1, 2 ** len(values) - 1, 2):
        yield {value: 1 - (number >> place & 1) for place, value in enumerate(values)}.get


SHAPES = {
    "threshold": thresholds,
    "range": ranges,
    "multiway": multiway,
    "one_vs_rest": one_vs_rest,
    "subset": subsets,
}


def best_in_column(rows, column, shape, criterion, least):
    values = sorted({x[column] for x, *_ in rows} - {None})
    has_gaps = any(x[column] is None for x, *_ in rows)
    splits = list(SHAPES[shape](values, has_gaps))
    if shape == "one_vs_rest" and len(splits) == 2:  # the rarer of two values is the one tested
        sizes = [weight_of([r for r in rows if r[0][column] == v]) for v in [*values, None][:2]]
        splits = [splits[sizes[1] < sizes[0] * (1 - TIE)]]
    best = None
    for split in splits:
        numbers = sorted({split(x[column]) for x, *_ in rows})
        branches = [[row for row in rows if split(row[0][column]) == n] for n in numbers]
        if sum(gap_rules.size(branch) >= least - 1e-9 for branch in branches) >= 2:
            score = gain(criterion, rows, branches)
            if best is None or score > best[0] + TIE:
                best = score, column, split, branches
    return best


def best_under(rule, rows, column, *search):
    """A rule that does not search scores the rows that have the value, times their share."""
    known = rows if rule.searched else [row for row in rows if row[0][column] is not None]
    best = best_in_column(known, column, *search)
    return best and (best[0] * weight_of(known) / weight_of(rows), *best[1:])


def make_leaf(rows, parent=None):
    node = {"rows": gap_rules.size(rows), "shares": shares(rows), "mean": mean(rows)}
    node |= {"members": rows, "children": []}
    most = max(node["shares"].values())
    tied = sorted(label for label, share in node["shares"].items() if share > most - TIE)
    above = parent["shares"] if parent else {}
    liked = max(above.get(label, 0) for label in tied)
    node["label"] = next(label for label in tied if above.get(label, 0) > liked - TIE)
    return node


def grow(
    rows, shapes, criterion, max_depth=None, least=1, min_gain=None, parent=None, gaps="best_side"
):
    """A node, as a dict. `rows` are (values, target, weight); `shapes` has one for each column."""
    rows, rule = [row for row in rows if row[2] > 0], gap_rules.RULES[gaps]
    node = make_leaf(rows, parent)
    if len(node["shares"]) == 1 or max_depth == 0:
        return node
    found = [best_under(rule, rows, c, shape, criterion, least) for c, shape in enumerate(shapes)]
    found = [best for best in found if best]
    if not found:
        return node
    top = max(score for score, *_ in found)
    score, column, split, branches = next(best for best in found if best[0] > top - TIE)
    if min_gain is not None and score < min_gain + TIE:
        return node
    deeper = None if max_depth is None else max_depth - 1
    node |= {"score": score, "column": column, "split": split, "n_branches": len(branches)}
    node["is_multiway"] = shapes[column] == "multiway"
    node["gaps"] = gap_rules.learn(
        rule, node, [shape not in ("threshold", "range") for shape in shapes]
    )
    limits = deeper, least, min_gain, node, gaps
    return node | {
        "children": [grow(b, shapes, criterion, *limits) for b in gap_rules.divide(node)[0]]
    }


def walk(node):
    yield node
    for child in node["children"]:
        yield from walk(child)


def spread(node, values, share=1):
    """The nodes where a row ends, each with its share of the row."""
    taken = gap_rules.route(node, values) if node["children"] else {}
    if not taken:
        yield node, share
    for branch, part in taken.items():
        yield from spread(node["children"][branch], values, share * part)


def answering(node, values):
    ((end, _),) = spread(node, values)
    return end


def refill(node, rows, new_branches):
    """The subtree with other rows. Its tests stay, and its shares are worked out again."""
    if not node["children"]:
        return make_leaf(rows)
    renewed, children = node | make_leaf(rows), list(node["children"])
    if new_branches and node["is_multiway"]:
        values = {x[node["column"]] for x, *_ in rows} - {None}
        new = sorted(value for value in values if node["split"](value) is None)
        added = {value: len(children) + place for place, value in enumerate(new)}
        renewed["split"] = lambda value: added.get(value, node["split"](value))
        children += [{"children": []}] * len(new)
    renewed["n_branches"] = len(children)
    renewed["gaps"] = gap_rules.renew(renewed)
    parts = zip(children, gap_rules.divide(renewed)[0], strict=True)
    return renewed | {"children": [refill(child, part, new_branches) for child, part in parts]}


def total_over_leaves(node, charge):
    """The sum of `charge(weight, mistakes)`. Rows that stop at a split get its commonest label."""
    rows = gap_rules.divide(node)[1] if node["children"] else node["members"]
    most = max(node["shares"].values())
    label = min(label for label, share in node["shares"].items() if share > most - TIE)
    own = charge(weight_of(rows), sum(weight for _, y, weight in rows if y != label))
    return own + sum(total_over_leaves(child, charge) for child in node["children"])


def pessimistic(node, charge, new_branches):
    """C4.5's pruning of a tree whose rows may be divided. Returns it, and how often it raised."""
    n_raised = 0

    def collapse(node):
        leaf = node | {"children": []}
        kept, lost = (total_over_leaves(one, lambda _, wrong: wrong) for one in (node, leaf))
        return (
            leaf
            if kept >= lost - 1e-3
            else node | {"children": list(map(collapse, node["children"]))}
        )

    def prune(node):
        nonlocal n_raised
        if not node["children"]:
            return node
        node, leaf = (
            node | {"children": list(map(prune, node["children"]))},
            node | {"children": []},
        )
        most = max(weight_of(child["members"]) for child in node["children"])
        largest = [c for c in node["children"] if weight_of(c["members"]) > most - 1e-6][-1]
        raised = refill(largest, node["members"], new_branches)
        as_leaf, as_split, as_raised = (
            total_over_leaves(one, charge) for one in (leaf, node, raised)
        )
        if as_leaf <= min(as_split, as_raised) + 0.1:
            return leaf
        n_raised += as_raised <= as_split + 0.1
        return prune(raised) if as_raised <= as_split + 0.1 else node

    return prune(collapse(node)), n_raised
