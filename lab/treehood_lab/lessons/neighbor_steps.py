"""A query's ballot as a worked solution."""

from collections.abc import Iterator
from typing import Any

import treehood
from treehood.text import amount, listing
from treehood_lab.lessons.tree_steps import all_totals, tie_breaker
from treehood_lab.outputs import document
from treehood_lab.outputs.document import TextBlock, figure
from treehood_lab.outputs.text import answer

_MOST_COLUMNS = 6
"""The neighbours of a wider table are listed without their values."""


def vote(model: Any, ballot: Any) -> Iterator[TextBlock]:
    """The voters, nearest first, and what came of their votes."""
    is_label = model.task == "classification"
    if ballot.rows:
        yield _voters(model, ballot, is_label)
    said = []
    if ballot.from_prior:
        said.append("No neighbour has a vote, so the training rows as a whole answer.")
    elif (voting := sum(ballot.multiplicities)) > model.k:
        said.append(
            f"{voting:,} rows vote, though k is {model.k}: those as near as the last do too."
        )
    if is_label:
        said.append(f"{'Shares' if ballot.from_prior else 'Votes'}: {all_totals(ballot.totals)}.")
    if ballot.tied:
        chooser = tie_breaker(ballot.decided_by)
        said.append(
            f"Tie among {listing(ballot.tied, quoted=False)}: {chooser} picks {ballot.prediction}."
        )
    how = "" if is_label else ", the weighted mean"
    yield document.sentences(*said, f"Answer: {answer(ballot.prediction, is_label)}{how}.")


def _voters(model: Any, ballot: Any, is_label: bool) -> TextBlock:
    rows: treehood.Table = model.training_rows(list(ballot.rows))[0]
    names = rows.names if len(rows.names) <= _MOST_COLUMNS else ()
    columns = [
        ("row", [row + 1 for row in ballot.rows]),
        *((name, [cell or "?" for cell in rows.text(name)]) for name in names),
        ("distance", list(map(figure, ballot.distances))),
        ("label" if is_label else "target", [answer(one, is_label) for one in ballot.labels]),
        *([("copies", ballot.multiplicities)] if max(ballot.multiplicities) > 1 else []),
        ("vote", list(map(amount, ballot.weights))),
    ]
    cells = list(zip(*(values for _, values in columns), strict=True))
    return document.table([name for name, _ in columns], cells, ">")
