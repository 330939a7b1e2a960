"""A slow, obvious decision tree: try every split, score it from its rows, recurse."""

import math
from collections import Counter
from itertools import combinations, pairwise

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
        if sum(len(branch) >= least for branch in branches) >= 2:
            score = gain(criterion, rows, branches)
            if best is None or score > best[0] + TIE:
                best = score, column, split, branches
    return best


def grow(rows, shapes, criterion, max_depth=None, least=1, min_gain=None, parent=None):
    """A node, as a dict. `rows` are (values, target, weight); `shapes` has one for each column."""
    rows = [row for row in rows if row[2] > 0]
    node = {"rows": len(rows), "shares": shares(rows), "mean": mean(rows), "children": []}
    most = max(node["shares"].values())
    tied = sorted(label for label, share in node["shares"].items() if share > most - TIE)
    above = parent["shares"] if parent else {}
    liked = max(above.get(label, 0) for label in tied)
    node["label"] = next(label for label in tied if above.get(label, 0) > liked - TIE)
    if len(node["shares"]) == 1 or max_depth == 0:
        return node
    found = [best_in_column(rows, c, shape, criterion, least) for c, shape in enumerate(shapes)]
    found = [best for best in found if best]
    if not found:
        return node
    top = max(score for score, *_ in found)
    score, column, split, branches = next(best for best in found if best[0] > top - TIE)
    if min_gain is not None and score < min_gain + TIE:
        return node
    deeper = None if max_depth is None else max_depth - 1
    children = [grow(b, shapes, criterion, deeper, least, min_gain, node) for b in branches]
    return node | {"score": score, "column": column, "split": split, "children": children}


def walk(node):
    yield node
    for child in node["children"]:
        yield from walk(child)


def answering(node, values):
    while node["children"] and (branch := node["split"](values[node["column"]])) is not None:
        node = node["children"][branch]
    return node
