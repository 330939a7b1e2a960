"""Trees that pay for their tests. A column that was tested higher on the path is free."""

import numpy as np

import treehood


def _list_prices(prices, columns):
    """`[column]`. One that `prices` does not name is free."""
    names = [column.name for column in columns]
    for name, price in prices.items():
        if name not in names or not (isinstance(price, int | float) and price >= 0):
            raise treehood.SettingError(
                f"The prices have {name!r}: {price!r}; give a column's name and a number from 0."
            )
    return np.array([prices.get(name, 0) for name in names], float)


@treehood.criterion(symmetric=True)
def charged_gain(counts, column, node, columns, *, prices):
    """Núñez's (2^gain - 1) / (1 + price), where a test that is already paid for has the price 0."""
    if (column < 0).any():
        raise treehood.SettingError(
            "charged_gain cannot price a split that weighs several columns."
        )
    is_paid = np.take_along_axis(node.used, column[..., None], axis=-1)[..., 0]
    price = np.where(is_paid, 0, _list_prices(prices, columns)[column])
    return (2 ** treehood.component("criterion", "entropy").score(counts) - 1) / (1 + price)


@treehood.pruner()
def least_bill(tree, columns, *, prices, mistake):
    """The subtree of the lowest bill on the training rows: their tests, and `mistake` for each."""
    price = _list_prices(prices, columns)
    is_paid = np.zeros((len(tree), len(columns)), bool)
    for level in tree.levels[1:]:
        above = tree.parent[level]
        is_paid[level] = is_paid[above] | (tree.column[above, None] == np.arange(len(columns)))
    owed = np.where(is_paid[np.arange(len(tree)), tree.column], 0, price[tree.column])
    return tree.bottom_up(mistake * tree.mistakes, owed * tree.weight)


@treehood.recipe(tasks=["classification"])
def charged_tree(task, *, prices, mistake, **settings):
    """A tree that weighs the `prices` of its tests against that of a `mistake`."""
    defaults = {
        "criterion": charged_gain.with_params(prices=prices).spec,
        "pruning": least_bill.with_params(prices=prices, mistake=mistake).spec,
    }
    return treehood.TreeClassifier(**(defaults | settings))


@treehood.hookimpl
def treehood_criteria():
    return [charged_gain]


@treehood.hookimpl
def treehood_pruners():
    return [least_bill]


@treehood.hookimpl
def treehood_learners():
    return [charged_tree]
