"""A fitted kNN as lines of text."""

from collections.abc import Mapping
from typing import Any

from treehood.text import plural


def describe_neighbors(task: str, k: int, shape: tuple[int, int], used: Mapping[str, Any]) -> str:
    """`shape` is that of its training rows. `used` has its settings, with their components."""
    what = {"classification": "vote of the ", "regression": "mean of the "}.get(task, "")
    lines = [
        f"The {what}{k:,} nearest of {plural(shape[0], 'row')}, in {plural(shape[1], 'column')}",
        f"distance: {used['distance'].spec}",
        f"scale: {used['scale'] or 'none'}",
    ]
    if used["index"].name != "auto":
        lines.append(f"index: {used['index'].spec}")
    if "vote" in used:
        all_vote = used["distance_ties"] == "all"
        at_last = "all as near as the last vote" if all_vote else "the earlier row votes"
        lines += [f"vote: {used['vote'].spec}", f"equal distances: {at_last}"]
    if used.get("leaf") is not None:
        lines.append(f"leaf: {used['leaf'].spec}")
    if "label_ties" in used:
        names = [rule.spec for rule in used["label_ties"]] or ["their order"]
        lines.append(f"tied labels: {', then '.join(names)}")
    return "\n  ".join(lines)
