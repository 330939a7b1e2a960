"""Axes to draw on, text that stays text, and picture files."""

import textwrap
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import treehood
from treehood.text import printable
from treehood_lab.outputs.files import PathLike, check_output, writing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK = "#1f2933"
FAINT = "#616e7c"
LINE = "#d9dee3"
BLUE = "#0072b2"
ORANGE = "#d55e00"
FORMATS = ("png", "svg", "pdf")


def require_matplotlib() -> None:
    try:
        import_module("matplotlib")
    except ImportError as error:
        raise treehood.SettingError(
            "Plots need matplotlib, which could not be imported. Run: pip install 'treehood[plot]'"
        ) from error


def check_plot(path: PathLike | None, *inputs: object) -> None:
    """Refuse, before any work, a picture file that could not be made. None passes."""
    if path is None:
        return
    if _format_of(path) not in FORMATS:
        raise treehood.SettingError(
            f"Cannot tell the format of the picture {path}. End it in .png, .svg or .pdf."
        )
    check_output(path, *inputs)
    require_matplotlib()


def save_plot(ax: "Axes", path: PathLike) -> None:
    """Write the figure of those axes as PNG, SVG or PDF, and close it."""
    import matplotlib.pyplot as plt

    figure: Any = ax.figure
    try:
        check_plot(path)
        kind = _format_of(path)
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
        with (
            warnings.catch_warnings(record=True) as caught,
            plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "treehood"}),
            writing(path, binary=True) as stream,
        ):
            warnings.simplefilter("always")
            figure.savefig(stream, format=kind, dpi=150, bbox_inches="tight", metadata=undated)
    finally:
        plt.close(figure)
    # matplotlib warns once for each letter that its font lacks. An SVG's viewer has its own fonts.
    for one in caught:
        if not str(one.message).startswith("Glyph"):
            warnings.warn(one.message, stacklevel=2)
    if kind != "svg" and any(str(one.message).startswith("Glyph") for one in caught):
        message = f"matplotlib's font lacks some letters in {path}. An .svg file shows them all."
        warnings.warn(message, treehood.TreehoodWarning, stacklevel=2)


def axes(ax: "Axes | None", width: float = 6.4, height: float = 4.6) -> "Axes":
    """Those axes, or new ones."""
    if ax is None:
        require_matplotlib()
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=(width, height))[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain(text: object) -> str:
    """Text that matplotlib does not take for a formula."""
    return printable(text).replace("$", r"\$")


def headed(ax: "Axes", title: str, *notes: str) -> None:
    """A title and, under it, what a reader needs in order not to be misled."""
    width = max(30, int(ax.bbox.width / ax.figure.dpi * 16))
    lines = textwrap.wrap(printable(" ".join(filter(None, notes))), width, break_on_hyphens=False)
    heading = "\n".join(map(plain, textwrap.wrap(printable(title), width * 3 // 4)))
    ax.set_title(heading, loc="left", fontsize=11, color=INK, pad=8 + 10.5 * len(lines))
    if lines:
        where: Any = {"xycoords": "axes fraction", "xytext": (0, 5), "textcoords": "offset points"}
        ax.annotate("\n".join(map(plain, lines)), (0, 1), va="bottom", size=8, color=FAINT, **where)


def legend(ax: "Axes", entries: Sequence[tuple[Any, str]]) -> None:
    """A key beside the axes, where it can hide nothing."""
    key = ax.legend(
        [handle for handle, _ in entries],
        ["."] * len(entries),  # matplotlib drops a label that starts with an underscore
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        frameon=False,
        fontsize=9 if len(entries) < 14 else 7.5,
        borderaxespad=0,
    )
    for text, (_, label) in zip(key.get_texts(), entries, strict=True):
        text.set_text(plain(label))


def name_ticks(ax: "Axes", places: Sequence[float], names: Sequence[str]) -> None:
    """Names along the bottom, slanted if they would touch."""
    is_tight = len(names) * (max(map(len, names), default=0) + 1) > 58
    slant: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_tight else {}
    ax.set_xticks(places, [plain(name) for name in names], **slant)


def _format_of(path: PathLike) -> str:
    return Path(path).suffix.lower()[1:]
