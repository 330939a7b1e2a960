"""Leaves that answer with a formula of the row."""

import numpy as np

import treehood
from treehood import Array

_ROUNDING = 1e-14
"""A column is constant if it varies by less than this share of its size."""


@treehood.leaf(task="regression", linear=True, extrapolation=lambda extrapolation: extrapolation)
def linear(
    y: Array, weights: Array, X: Array, *, ridge: float = 0, extrapolation: float | None = 0.25
) -> Array:
    """Least squares: the a + b . x of least sum w (y - a - b . x)^2 + ridge * sum (b * sd)^2.

    `sd` is a column's standard deviation among the rows. Of equally good formulas, as when there
    are fewer rows than columns, it takes the flattest. An answer may pass the range of the leaf's
    targets by `extrapolation` times that range; None sets no limit.

    >>> linear(np.array([3, 5, 9]), np.ones(3), np.array([[1], [2], [4]])).round(6).tolist()
    [1.0, 2.0]
    """
    if not (isinstance(ridge, int | float) and 0 <= ridge < np.inf):
        raise treehood.SettingError(f"linear was given ridge={ridge!r}; give a number from 0.")
    total = weights.sum(axis=-1, keepdims=True)
    share = (weights / total)[..., None, :]
    # Measured from one of the rows, a constant column is exactly 0, and dates lose no digits.
    origin = np.take_along_axis(X, weights.argmax(axis=-1)[..., None, None], -2)
    centre = share @ (X - origin)
    mean = share @ y[..., None]
    Z = X - origin - centre
    sd = np.sqrt(share @ Z**2)
    varies = sd > _ROUNDING * np.abs(origin)
    scale = np.divide(1, sd, out=np.zeros(sd.shape), where=varies)
    Z = Z * scale
    weighed = Z.mT * share
    correlations = weighed @ Z + (ridge / total)[..., None] * np.eye(X.shape[-1])
    inverse = np.linalg.pinv(correlations, rtol=1e-10, hermitian=True)
    slopes = inverse @ (weighed @ (y[..., None] - mean)) * scale.mT
    return np.concatenate([mean - (origin + centre) @ slopes, slopes], axis=-2)[..., 0]
