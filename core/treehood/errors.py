"""What treehood raises and warns. A message says where, what was found and what to do."""

import difflib
import sys
import traceback
import warnings
from collections.abc import Iterable
from functools import cache
from types import FrameType
from typing import Any, TypeVar

from treehood.text import listing


class TreehoodError(Exception):
    """A mistake that the user can mend. The command line prints it without a traceback."""


class DataError(TreehoodError, ValueError):
    """A table, target or weight that cannot be read faithfully."""


class SettingError(TreehoodError, ValueError):
    """An unknown name, or a setting that does not fit the learner or the data."""


class PluginError(TreehoodError, ValueError):
    """A plugin that failed to load, or broke its contract."""


class ModelFileError(TreehoodError, ValueError):
    """A model that cannot be written, or a file that is not a whole model."""


class NotFittedError(TreehoodError, ValueError, AttributeError):
    """A model was used before `fit`."""


class TreehoodWarning(UserWarning):
    """The work went on, but perhaps not as the user meant."""


class DataConversionWarning(TreehoodWarning):
    """Input came in another shape than expected, and was converted."""


class IdentifierWarning(TreehoodWarning):
    """A fit left out a column that only names or numbers the rows."""


class UnseenCategoryWarning(TreehoodWarning):
    """New rows have categories that the model does not know."""


def warn(message: str | Warning, category: type[Warning] = TreehoodWarning) -> None:
    """Warn, pointing at the first caller outside treehood's own packages."""
    inside = ("treehood.", "treehood_", "contextlib")  # a fit's last checks run in a `with` block
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith(inside):
        frame = frame.f_back
        level = level + 1
    warnings.warn(message, category, stacklevel=level)


def describe(error: BaseException) -> str:
    """An exception from a plugin's code, in words."""
    if isinstance(error, SystemExit):
        return f"it calls sys.exit({'' if error.code is None else repr(error.code)})"
    return str(error) if isinstance(error, TreehoodError) else f"{type(error).__name__}: {error}"


def last_line(error: BaseException, file: str | None) -> int | None:
    """The line that a file had reached when the exception was raised, if it was running."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == file]
    return lines[-1] if lines else None


def suggest(name: str, known: Iterable[str], most: int = 20) -> str:
    """A sentence that offers the known names nearest to a mistyped one, then lists them."""
    names = list(known)
    near = difflib.get_close_matches(name[:100], names, n=3)
    guess = f"Did you mean {' or '.join(map(repr, near))}? " if near else ""
    return f"{guess}Known: {listing(names, most, quoted=False) or 'none'}."


Failure = TypeVar("Failure", bound=Exception)


def join_class(ours: type[Failure]) -> type[Failure]:
    """`ours`, made a subclass of scikit-learn's class of the same name where that is loaded."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), ours.__name__, None)
    return ours if theirs is None else _joined(ours, theirs)  # type: ignore[arg-type]


@cache
def _joined(ours: type, theirs: type) -> Any:
    return type(ours.__name__, (ours, theirs), {"__reduce__": lambda self: (ours, self.args)})
