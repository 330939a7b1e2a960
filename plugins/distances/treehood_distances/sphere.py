"""The distance between places on the Earth."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

import treehood
from treehood import Array, Column
from treehood_distances.columns import Learned


def _find_latitude(X: Array, columns: Sequence[Column], *, radius: float) -> Learned:
    """It comes first, unless the columns' names say otherwise."""
    if not (isinstance(radius, Real) and 0 < float(radius) < np.inf):
        raise treehood.SettingError(f"haversine has radius={radius!r}; give a number above 0.")
    if len(columns) != 2:
        raise treehood.SettingError(
            f"haversine takes two columns, latitude and longitude, and the table has "
            f"{len(columns)}. Leave the others out."
        )
    first, second = (column.name.lower() for column in columns)
    latitude = int(_suggests_latitude(second) > _suggests_latitude(first))
    _read_angles(X, {"latitude": latitude})
    return {"latitude": latitude}


def _suggests_latitude(name: str) -> int:
    """1 for a latitude's name, -1 for a longitude's, and 0 for one that says neither, or both."""
    is_latitude = "lat" in name or name == "y"
    is_longitude = "lon" in name or "lng" in name or name == "x"
    return is_latitude - is_longitude


def _read_angles(X: Array, learned: Learned | None) -> tuple[Array, Array]:
    """The latitudes and the longitudes, in radians."""
    place = learned["latitude"] if learned else 0
    farthest = np.abs(X[..., place]).max(initial=0)
    if farthest > 90:
        raise treehood.DataError(
            f"haversine got a latitude of {farthest:g} degrees, which is past the pole. Put the "
            'latitude first, or give its column a name with "lat" in it.'
        )
    return np.radians(X[..., place]), np.radians(X[..., 1 - place])


def _in_space(X: Array, learned: Learned) -> Array:
    """Points on a sphere. The straight line through it ranks pairs as the way round it does."""
    latitude, longitude = _read_angles(X, learned)
    ring = np.cos(latitude)
    return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], axis=-1)


@treehood.distance(
    metric=True, gaps=False, own_units=True, learn=_find_latitude, minkowski=2, transform=_in_space
)
def haversine(u: Array, v: Array, learned: Learned | None = None, *, radius: float = 6371.0) -> Any:
    """Kilometres over the Earth's surface, between a latitude and longitude in degrees and another.

    The latitude is the first column, unless names such as lon and lat, or x and y, say otherwise.
    `radius` is the sphere's: 3959 gives miles, and 1 the angle in radians.

    >>> round(float(haversine(np.array([0.0, 0.0]), np.array([90.0, 0.0]))))  # equator to pole
    10008
    """
    u_latitude, u_longitude = _read_angles(u, learned)
    v_latitude, v_longitude = _read_angles(v, learned)
    north = np.sin((u_latitude - v_latitude) / 2) ** 2
    east = np.sin((u_longitude - v_longitude) / 2) ** 2
    half_chord = np.sqrt(north + np.cos(u_latitude) * np.cos(v_latitude) * east)
    return 2 * radius * np.arcsin(np.minimum(half_chord, 1))
