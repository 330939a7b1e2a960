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


def take(X, rows):
    return {name: [values[row] for row in rows] for name, values in X.items()}


def records(X):
    return [dict(zip(X, row, strict=True)) for row in zip(*X.values(), strict=True)]
