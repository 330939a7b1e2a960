"""Made-up tables that several tests share."""

import numpy as np

import treehood

AWKWARD = [
    'it\'s "green"',
    "<b>&amp;</b></script>",
    "back\\slash\\n",
    "two\nlines",
    "$x^2$ ${y}",
    "\x1b[31mred",
    "зелёный 緑",
    "'); DROP TABLE data; --",
]
"""Text that must stay text."""


def mixed(seed, n=120, gaps=0.15):
    """Two numbers and two categories with ties and gaps; labels and targets that follow them."""
    rng = np.random.default_rng(seed)
    size, dose = rng.integers(9, size=n) / 10, rng.normal(size=n) * 1e3
    colour = rng.choice(["red", "green", "blue", "pink"], n)
    shape = rng.choice(["round", "flat"], n)
    signal = 4 * size + dose / 1e3 + (colour == "red") + rng.normal(size=n) / 2
    X = {"size": size, "dose": dose, "colour": colour, "shape": shape}
    X = {
        name: [None if rng.random() < gaps and name != "dose" else v for v in values.tolist()]
        for name, values in X.items()
    }
    return X, np.array(["low", "mid", "top"])[np.digitize(signal, [1, 2.5])], signal


def queries(seed, n=60):
    """Rows like `mixed`, with gaps in every column and a category that it lacks."""
    X = mixed(seed + 1000, n)[0]
    X["colour"][::7], X["dose"][::9] = (
        ["mauve"] * len(X["colour"][::7]),
        [None] * len(X["dose"][::9]),
    )
    return X


def related(seed, n=120, gaps=0.1):
    """As `mixed`, with a number and a category that can stand in for the others."""
    X, labels, targets = mixed(seed, n, gaps)
    noise = np.random.default_rng(seed).normal(size=(2, n))
    X["mass"] = (targets + noise[0] / 2).round(1).tolist()
    X["tier"] = np.array(list("abcd"))[np.digitize(targets + noise[1] / 2, [1, 2, 3])].tolist()
    return X, labels, targets


def gappy(seed, n=50):
    """Rows like `related`, of whose cells a third are gaps, and some are unseen categories."""
    X, rng = related(seed + 1000, n, 0)[0], np.random.default_rng(seed)
    for name in "colour", "tier":
        X[name] = ["mauve" if rng.random() < 0.2 else value for value in X[name]]
    return {name: [None if rng.random() < 1 / 3 else v for v in X[name]] for name in X}


@treehood.split_shape(columns="number")
def thirds(values):
    branch = np.arange(values.x.shape[-1]) * 3 // values.x.shape[-1]
    return np.broadcast_to(branch, values.x.shape)[..., None, :]


@treehood.split_shape(columns="number")
def ends_and_middles(values):
    """The lowest and highest values share a branch."""
    branch = np.arange(values.x.shape[-1]) * 4 // values.x.shape[-1] % 3
    return np.broadcast_to(branch, values.x.shape)[..., None, :]


OUTSIDE_SHAPES = [
    (thirds, treehood.split_shape(columns="category")(thirds.function)),
    (ends_and_middles, treehood.split_shape(columns="category", unseen="rest")(thirds.function)),
]
"""For numbers and for categories: shapes of three branches, in forms that no built-in makes."""

GAP_RULES = [
    ("best_side", "threshold", "multiway"),
    ("fractional", "threshold", "multiway"),
    ("fractional", "oblique", "one_vs_rest"),
    ("surrogates", "threshold", "multiway"),
    ("surrogates", "oblique", "one_vs_rest"),
    ("surrogates(searched=True)", "range", "subset"),
    ("surrogates(count=2, divide=True)", "threshold", "subset"),
    ("surrogates(count=1, searched=True, divide=True)", *OUTSIDE_SHAPES[1]),
]
"""Each way to route a gap, with a shape for numbers and one for categories."""


def take(X, rows):
    return {name: [values[row] for row in rows] for name, values in X.items()}


def records(X):
    return [dict(zip(X, row, strict=True)) for row in zip(*X.values(), strict=True)]
