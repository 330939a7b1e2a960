"""The colours of classes and of numbers, which every picture shares."""

import numpy as np

# Okabe and Ito's seven, then colours picked one by one to be as far as possible from all before
# them, under normal sight and under each of the three kinds of dichromacy.
_PALETTE = (
    "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #f0e442 #332288 #662200 #553355 #99dd77 "
    "#aa5533 #66eeaa #774444 #8899ff #77aa66 #bb9944 #99ddff #775588 #660066 #ff7799 #883300 "
    "#114488 #996655 #884433 #99aacc"
)
N_COLORS = len(_PALETTE.split())
GREY = "#bbbbbb"

RAMP = ("#fde725", "#5ec962", "#21918c", "#3b528b", "#440154")
"""From a low number to a high one: viridis, reversed. It darkens steadily, so it needs no hue."""


def class_colors(n: int) -> list[str]:
    """The colour of each of `n` classes, in the order of `classes_`. Past 26 they are grey.

    Parameters
    ----------
    n : int
        How many classes there are.

    Examples
    --------
    >>> class_colors(2)
    ['#0072b2', '#e69f00']
    """
    return [*_PALETTE.split(), *[GREY] * (n - N_COLORS)][:n]


def ramp_color(share: float) -> str:
    """The colour that lies that share of the way along `RAMP`."""
    stops = np.array([list(bytes.fromhex(color[1:])) for color in RAMP])
    mixed = (np.interp(share, np.linspace(0, 1, len(RAMP)), channel) for channel in stops.T)
    return "#" + bytes(round(level) for level in mixed).hex()
