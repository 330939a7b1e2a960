"""Leaves that answer with a formula of the row."""

import numpy as np

import treehood
from treehood import Array


@treehood.leaf(task="regression", linear=True)
def linear(y: Array, weights: Array, X: Array, *, ridge: float = 0) -> Array:
    """Least squares: the a + b . x of least sum w (y - a - b . x)^2 + ridge * sum (b * sd)^2.

    `sd` is a column's standard deviation among the rows. Of equally good formulas, as when there
    are fewer rows than columns, it takes the flattest. A formula from few rows can be far out for
    a new one, so set `min_samples_leaf` to several times the number of columns, or use `ridge`.

    >>> linear(np.array([3, 5, 9]), np.ones(3), np.array([[1], [2], [4]])).round(6).tolist()
    [1.0, 2.0]
    """
    if not (isinstance(ridge, int | float) and 0 <= ridge < np.inf):
        raise treehood.SettingError(f"linear was given ridge={ridge!r}; give a number from 0.")
    total = weights.sum(axis=-1, keepdims=True)
    share = (weights / total)[..., None, :]
    # Measured from one of the rows, a constant column is exactly 0, and dates lose no digits.
    origin = np.take_along_axis(X, weights.argmax(axis=-1)[..., None, None], -2)
    centre, mean = share @ (X - origin), share @ y[..., None]
    Z = X - origin - centre
    sd = np.sqrt(share @ Z**2)
    scale = np.divide(1, sd, out=np.zeros(sd.shape), where=sd > 0)
    Z = Z * scale
    weighed = Z.mT * share
    correlations = weighed @ Z + (ridge / total)[..., None] * np.eye(X.shape[-1])
    inverse = np.linalg.pinv(correlations, rtol=1e-10, hermitian=True)
    slopes = inverse @ (weighed @ (y[..., None] - mean)) * scale.mT
    return np.concatenate([mean - (origin + centre) @ slopes, slopes], axis=-2)[..., 0]
