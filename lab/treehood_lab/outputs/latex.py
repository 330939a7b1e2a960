"""LaTeX for a document's blocks. It needs only the packages that every TeX installation has."""

import re
from collections.abc import Iterable, Sequence

from treehood.text import printable

_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[margin=2cm]{geometry}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\raggedright"""

_SPELLINGS = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<=": r"$\le$",
    "!=": r"$\ne$",
    "--": "-{}-",
    " x ": r" $\times$ ",
    " - ": " $-$ ",
    "log2": r"log$_2$",
    "^2": "$^2$",
    **{sign: f"${sign}$" for sign in "<>|"},
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    # After a line break or \item, a bracket or a star would be read as an argument.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
}
_LONGEST_FIRST = sorted(_SPELLINGS, key=len, reverse=True)
_SPECIAL = re.compile("|".join(map(re.escape, _LONGEST_FIRST)) + r"|(?<!\w)-(?=\w)")


def escape(value: object) -> str:
    r"""Text that LaTeX shows as it is, with the signs of arithmetic typeset.

    >>> print(escape("max_depth <= 3 x -2^2, 5%"))
    max\_depth $\le$ 3 $\times$ $-$2$^2$, 5\%
    """
    return _SPECIAL.sub(lambda found: _SPELLINGS.get(found[0], "$-$"), printable(value))


def environment(name: str, body: str, argument: str = "") -> str:
    return f"\\begin{{{name}}}{argument}\n{body}\n\\end{{{name}}}"


def table(header: Sequence[object], rows: Iterable[Sequence[object]], sides: str) -> str:
    """`sides` has "<" or ">" for each column."""
    head, *body = (" & ".join(map(escape, row)) + r" \\" for row in [header, *rows])
    columns = sides.replace("<", "l").replace(">", "r")
    lines = [rf"{head} \hline", *body] if header else body
    return environment("tabular", "\n".join(lines), f"{{{columns}}}")


def whole_file(body: str) -> str:
    return f"{_PREAMBLE}\n{environment('document', body)}"
