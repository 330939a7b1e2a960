"""The exercise of finding a query's nearest neighbours, and counting their votes."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

import treehood
from treehood import Ballot, Table
from treehood_lab.lessons.exercises import sheets
from treehood_lab.lessons.exercises.sheets import Columns, Draft, Wishes
from treehood_lab.lessons.exercises.themes import Theme
from treehood_lab.lessons.neighbor_steps import Elections
from treehood_lab.outputs import document
from treehood_lab.outputs.document import TextBlock

MARGIN = 0.1
"""The first row that loses is this much farther than the last voter, as a share of the distance."""
_N_ROWS = 7
FORMULAS = {
    "euclidean": "the Euclidean distance, sqrt(a^2 + b^2)",
    "manhattan": "the Manhattan distance, |a| + |b|",
}


class Poll(NamedTuple):
    """The vote that one question asks for."""

    model: Any
    ballot: Ballot


def draft(theme: Theme, rng: np.random.Generator, wishes: Wishes) -> Draft | None:
    """One try at a problem."""
    scales = (None, "range") if wishes.teach == "scaling" else (None,)
    ks = [1, 3, 5] if wishes.teach == "k" else [3]
    ks = sorted(ks + [4] * wishes.ties)
    measures = (theme.small[rng.integers(2)], theme.large) if len(scales) > 1 else theme.small
    # Each column spans 10 steps, so scaling it to its range leaves tenths. The query comes last.
    X = {}
    point = {}
    for name, lowest, step in measures:
        steps = [
            *rng.permutation([0, 10, *rng.permutation(range(1, 10))[: _N_ROWS - 2]]),
            rng.integers(1, 10),
        ]
        *X[name], last = (lowest + step * int(n) for n in steps)
        point[name] = [last]
    query = treehood.as_table(point)

    def hold_poll(y: list[str], k: int, scale: str | None) -> Poll:
        model = treehood.KNNClassifier(k, distance=f"treehood/{wishes.distance}", scale=scale)
        return Poll(model.fit(X, y), model.ballots(query)[0])

    labels = [theme.labels[row % 2] for row in range(_N_ROWS)]
    if not all(_is_clear(hold_poll(labels, _N_ROWS, scale).ballot, ks) for scale in scales):
        return None
    for _ in range(25):  # the distances hold whatever the labels are
        y = [theme.labels[one] for one in rng.permutation(np.arange(_N_ROWS) + rng.integers(2)) % 2]
        polls = [hold_poll(y, k, scale) for scale in scales for k in ks]
        if _teaches(polls, wishes):
            table = X | {theme.target: y}
            problem = _pose(theme, table, point, ks, wishes)
            answer = _solve(polls, query, wishes)
            return Draft({"training": table}, list(problem), list(answer))
    return None


def _is_clear(everyone: Ballot, ks: list[int]) -> bool:
    """Whether no two distances look alike when rounded, and each k ends at a wide step."""
    distances = np.array(everyone.distances)
    if distances[0] == 0:  # the query is one of the rows
        return False
    if (np.diff(distances) < np.maximum(0.011, 0.01 * distances[:-1])).any():
        return False
    ends = ks + ([1] if 4 in ks else [])  # the nearest row breaks the tie
    return all(distances[k] >= distances[k - 1] * (1 + MARGIN) for k in ends)


def _teaches(polls: list[Poll], wishes: Wishes) -> bool:
    if any(poll.ballot.tied for poll in polls) != wishes.ties:
        return False
    answers = [poll.ballot.prediction for poll in polls if poll.model.k % 2]
    if wishes.teach:
        return all(one != other for one, other in pairwise(answers))
    return len(polls[0].ballot.totals) > 1  # with one label among the voters, there is no counting


def _pose(
    theme: Theme, table: Columns, point: Columns, ks: list[int], wishes: Wishes
) -> Iterator[TextBlock]:
    query = sheets.name_values(point, sheets.list_rows(point)[0])
    yield document.sentences(
        f"The table describes {_N_ROWS} {theme.things}. Use its nearest rows to predict "
        f"{theme.target} for a new one, the query, which has {query}."
    )
    yield sheets.show_table(table)
    yield document.heading("Rules")
    yield document.items(
        f"If two rows differ by a in one column and by b in the other, they are apart by "
        f"{FORMULAS[wishes.distance]}. Use the numbers as they stand, unless told to scale them.",
        "The k nearest rows have one vote each, and the label with the most votes is the answer."
        + (" If the votes tie, the label of the nearest row wins." if wishes.ties else ""),
    )
    yield document.heading("Questions")
    each_k = " and for ".join(f"k = {k}" for k in ks)
    questions = [
        "How far is the query from each row? Give two decimal places.",
        f"Which rows vote, and what is the answer, for {each_k}?",
    ]
    if wishes.teach == "k":
        questions.append("What does that show about the choice of k, and how would you make it?")
    if wishes.teach == "scaling":
        questions += [
            "Scale each number, the query's too, to (value - lowest) / (highest - lowest), with "
            "the lowest and highest of its column in the table. Answer questions 1 and 2 again.",
            "Why does the answer for k = 3 change?",
        ]
    yield document.items(*questions, numbered=True)


def _solve(polls: list[Poll], query: Table, wishes: Wishes) -> Iterator[TextBlock]:
    plain, scaled = ([one for one in polls if one.model.scale == s] for s in (None, "range"))
    yield document.heading("1. The distances")
    yield from Elections(plain[0].model).list_distances(query)
    yield document.heading("2. The votes")
    yield from _count_votes(plain)
    if wishes.teach == "k":
        yield document.heading("3. The choice of k")
        yield document.sentences(
            "The answer changes from k = 1 to 3, and back at 5: a small k follows single rows, and "
            "a large one reaches for rows far away. Choose k by the error on held-out rows. The "
            "training error is no guide, since at k = 1 each row is its own neighbour."
        )
    if scaled:
        elections = Elections(scaled[0].model)
        small, large = query.names
        yield document.heading("3. After scaling")
        yield from elections.explain_scaling()
        yield from elections.list_distances(query)
        yield from _count_votes(scaled)
        yield document.heading("4. Why it changes")
        yield document.sentences(
            f"As they stand, the differences in {large} are far larger than those in {small}, so "
            f"{large} all but decides which rows are near. Scaled, both columns run from 0 to 1."
        )


def _count_votes(polls: list[Poll]) -> Iterator[TextBlock]:
    lines = []
    for model, ballot in polls:
        voters = ", ".join(str(row + 1) for row in ballot.rows)
        said = " ".join(Elections(model).count_votes(ballot))
        lines.append(f"k = {model.k}: {'row' if model.k == 1 else 'rows'} {voters}. {said}")
    yield document.items(*lines)
