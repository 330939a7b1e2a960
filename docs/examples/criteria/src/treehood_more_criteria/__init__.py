"""Twoing, Hellinger, Tsallis and uplift criteria."""

import numpy as np

import treehood


@treehood.criterion(symmetric=True)
def twoing(counts):
    """CART's twoing: pL * pR / 4 * (sum over classes of |p(c | L) - p(c | R)|)^2.

    With more than two branches, it is the best score of one branch against the others.

    >>> float(twoing(np.array([[2, 0], [0, 2]])))
    0.25
    """
    others = counts.sum(axis=-2, keepdims=True) - counts
    size = counts.sum(axis=-1)
    rest = others.sum(axis=-1)
    apart = np.abs(counts / size[..., None] - others / rest[..., None]).sum(axis=-1)
    return (size * rest / (size + rest) ** 2 / 4 * apart**2).max(axis=-1)


@treehood.criterion(symmetric=True)
def hellinger(counts):
    """The Hellinger distance between where one class's rows go and where the others' go.

    It is the same however rare the class is. With more than two classes, it takes the farthest.

    >>> [round(float(hellinger(np.array([[n, 0], [0, 1]]))), 3) for n in (1, 1000)]
    [1.414, 1.414]
    """
    others = np.maximum(counts.sum(axis=-1, keepdims=True) - counts, 0)
    size = counts.sum(axis=-2, keepdims=True)
    rest = others.sum(axis=-2, keepdims=True)
    both = (size > 0) & (rest > 0)
    apart = np.sqrt(counts / np.where(both, size, 1)) - np.sqrt(others / np.where(both, rest, 1))
    return np.sqrt((both * apart**2).sum(axis=-2).max(axis=-1))


@treehood.impurity(strictly_concave=True, symmetric=True)
def tsallis(p, *, q=1.5):
    """Tsallis entropy: (1 - sum p^q) / (q - 1). It is Gini at q = 2, and entropy in nats at 1.

    >>> float(tsallis(np.array([0.5, 0.5]), q=2))
    0.5
    """
    if not (isinstance(q, int | float) and q > 0):
        raise treehood.SettingError(f"tsallis has q={q!r}; give a number above 0.")
    if q == 1:
        return -(p * np.log(np.where(p > 0, p, 1))).sum(axis=-1)
    return (1 - (p**q).sum(axis=-1)) / (q - 1)


def _by_group(y, side):
    """For each row: is it treated, is it a control, and its outcome as each."""
    if side.shape[1] != 1 or not np.isin(side, [0, 1]).all():
        raise treehood.SettingError(
            "uplift needs one side column, with 1 (or the later of two words, such as yes) for a "
            "treated row and 0 for a control. Name it with side_columns (--side-columns)."
        )
    treated = side[:, 0]
    return np.column_stack([treated, 1 - treated, treated * y, (1 - treated) * y])


def _effect(sums):
    """The mean outcome of the treated less that of the controls; 0 where a group is absent."""
    has_both = (sums[..., :2] > 0).all(axis=-1)
    means = sums[..., 2:] / np.where(has_both[..., None], sums[..., :2], 1)
    return np.where(has_both, means[..., 0] - means[..., 1], 0)


def _miss(answer, y, side, share, typical):
    """No row shows its own effect, but Athey and Imbens's z has the effect as its mean."""
    if not (isinstance(share, int | float) and 0 < share < 1):
        raise treehood.SettingError(f"uplift has share={share!r}; give a share between 0 and 1.")
    treated = _by_group(y, side)[:, 0]
    return ((y - typical) * (treated - share) / (share * (1 - share)) - answer) ** 2


@treehood.criterion(
    task="regression", statistics=_by_group, leaf_value=_effect, loss=_miss, weights_as_rows=True
)
def uplift(sums, *, least=5, share=0.5, typical=0):
    """The variance of a treatment's effect across the branches. Leaves answer with the effect.

    Every branch needs `least` treated rows and as many controls. Only a treatment that was given
    at random makes the difference in outcomes an effect.

    The loss is (z - answer)^2, where z = (y - typical) (treated - share) / (share (1 - share)).
    `share` is a row's chance of being treated. A `typical` near the mean outcome steadies z.

    >>> float(uplift(np.array([[5, 5, 5, 0], [5, 5, 0, 0]])))  # effects of 1 and 0
    0.25
    """
    sizes = sums[..., :2].sum(axis=-1)
    shares = sizes / sizes.sum(axis=-1, keepdims=True)
    effects = _effect(sums)
    mean = (shares * effects).sum(axis=-1, keepdims=True)
    is_measurable = (sums[..., :2] >= least).all(axis=(-2, -1))
    return np.where(is_measurable, (shares * (effects - mean) ** 2).sum(axis=-1), -np.inf)


@treehood.hookimpl
def treehood_criteria():
    return [twoing, hellinger, tsallis, uplift]
