"""Marks as Gradescope's results.json: all of a part's points if it passes, and none otherwise."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import treehood
from treehood_lab.inputs.learners import read_toml
from treehood_lab.outputs.files import PathLike
from treehood_lab.testing.results import CheckReport, Result

VISIBILITIES = ("visible", "after_due_date", "after_published", "hidden")


def read_scheme(path: PathLike) -> dict[str, Any]:
    """A TOML file with a table of `points` by part and, if wanted, Gradescope's `visibility`."""
    scheme = read_toml(path)
    points = scheme.get("points")
    if not isinstance(points, dict) or scheme.keys() - {"points", "visibility"}:
        raise treehood.SettingError(
            f"{path} holds {', '.join(scheme) or 'nothing'}. Write the line [points], and under it "
            "a line for each part, such as entropy = 2. Only visibility may come before it."
        )
    for name, value in points.items():
        if type(value) not in (int, float) or not 0 <= value < math.inf:
            raise treehood.SettingError(f"{path} gives {name} {value!r} points; write 0 or more.")
    if scheme.get("visibility", "visible") not in VISIBILITIES:
        raise treehood.SettingError(
            f"{path} has visibility = {scheme['visibility']!r}; write {' or '.join(VISIBILITIES)}."
        )
    return scheme


def results_file(report: CheckReport, scheme: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The results of one submission. With no scheme, each part is worth one point."""
    parts = [result for result in report.results if result.part] or list(report.results)
    points = _points(parts, scheme["points"]) if scheme else [1] * len(parts)
    visibility = (scheme or {}).get("visibility", "visible")
    tests = [
        {
            "name": result.part or result.title,
            "score": 0 if result.faults else most,
            "max_score": most,
            "output": result.text(),
            "visibility": visibility,
        }
        for result, most in zip(parts, points, strict=True)
    ]
    # Gradescope shows the text at the top whatever the tests' visibility.
    summary = "Your work was received. Its marks are held back."
    if visibility == "visible":
        summary = f"{sum(not result.faults for result in parts)} of {len(parts)} parts passed."
    return {
        "score": sum(test["score"] for test in tests),
        "output": summary,
        "visibility": visibility,
        "stdout_visibility": "hidden",
        "tests": tests,
    }


def _points(parts: Sequence[Result], given: Mapping[str, float]) -> list[float]:
    """Each part's points. They are listed under its name or, if two share one, as "kind:name"."""
    titles = [result.part or result.title for result in parts]
    names = [title if title in given else title.partition(":")[2] for title in titles]
    if sorted(names) != sorted(given):
        raise treehood.SettingError(
            f"The points are for {', '.join(given) or 'nothing'}, but the parts are "
            f'{", ".join(titles)}. List each part once, as name or "kind:name".'
        )
    return [given[name] for name in names]
