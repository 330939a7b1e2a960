"""What the problems are about. The tables are made up, and say nothing of the real things."""

from typing import NamedTuple


class Quantity(NamedTuple):
    """A numeric column, whose values are `lowest + step * n` for n from 0 to 10."""

    name: str
    lowest: int = 0
    step: int = 1


class Theme(NamedTuple):
    things: str
    """What the rows are."""
    target: str
    labels: tuple[str, str]
    categories: dict[str, tuple[str, ...]]
    """Three columns with two values, and one with three."""
    small: tuple[Quantity, Quantity]
    large: Quantity
    """A column in far larger units than the `small` ones."""


THEMES = [
    Theme(
        "days",
        "picnic",
        ("no", "yes"),
        {
            "wind": ("calm", "gusty"),
            "day": ("weekday", "weekend"),
            "ground": ("dry", "wet"),
            "sky": ("clear", "cloudy", "hazy"),
        },
        (Quantity("sun_hours"), Quantity("friends")),
        Quantity("walk_m", 500, 200),
    ),
    Theme(
        "seedlings",
        "flowers",
        ("no", "yes"),
        {
            "light": ("shade", "sun"),
            "pot": ("large", "small"),
            "watering": ("daily", "weekly"),
            "soil": ("clay", "loam", "sand"),
        },
        (Quantity("leaves", 2), Quantity("weeks", 1)),
        Quantity("water_ml", 200, 50),
    ),
    Theme(
        "trains",
        "arrival",
        ("late", "punctual"),
        {
            "service": ("express", "local"),
            "track": ("double", "single"),
            "load": ("empty", "full"),
            "time": ("evening", "morning", "noon"),
        },
        (Quantity("stops", 1), Quantity("coaches", 2)),
        Quantity("riders", 100, 50),
    ),
    Theme(
        "loaves",
        "result",
        ("flat", "risen"),
        {
            "yeast": ("dried", "fresh"),
            "kitchen": ("cold", "warm"),
            "kneading": ("brief", "long"),
            "flour": ("rye", "spelt", "wheat"),
        },
        (Quantity("rest_hours", 1), Quantity("folds")),
        Quantity("dough_g", 400, 100),
    ),
    Theme(
        "flats",
        "rented",
        ("no", "yes"),
        {
            "street": ("busy", "quiet"),
            "rooms": ("bare", "furnished"),
            "pets": ("allowed", "banned"),
            "view": ("park", "river", "wall"),
        },
        (Quantity("floor"), Quantity("centre_km", 1)),
        Quantity("rent", 600, 100),
    ),
    Theme(
        "films",
        "verdict",
        ("dull", "good"),
        {
            "length": ("long", "short"),
            "cast": ("famous", "unknown"),
            "story": ("original", "sequel"),
            "genre": ("comedy", "drama", "horror"),
        },
        (Quantity("awards"), Quantity("age_years")),
        Quantity("screens", 100, 200),
    ),
]
