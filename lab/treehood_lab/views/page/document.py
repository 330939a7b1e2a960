"""One HTML file, with its styles, scripts and figures inside."""

import json
from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

_SCRIPTS = (
    *("elements", "chart", "matrix", "ranking", "regions"),
    *("layout", "drawing", "overview", "answers", "details", "leaves"),
    *("cells", "row", "scrolling", "tree", "main"),
)


def document(figures: dict[str, Any]) -> str:
    """The scripts get the figures as JSON, and write them into the page only as text."""
    style = _asset("page.css")
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in _SCRIPTS)])
    data = json.dumps(figures, allow_nan=False, separators=(",", ":"))
    return Template(_asset("page.html")).substitute(
        title=escape(figures["title"]),
        policy=f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}",
        style=style,
        script=script,
        figures=data.replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return (files(__package__) / name).read_text("utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
