"""Tie-breakers: which of several equally good labels, or columns?"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np

from treehood.arrays import ROUNDING, Array, Bools, Floats, Ints
from treehood.components.base import Component, make_decorator
from treehood.components.batch import Batch
from treehood.components.caller import Caller, Inputs, Shape
from treehood.components.vote import Neighbors, example_neighbors
from treehood.errors import SettingError


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class TieBreaker(Component):
    """A tie-breaker is a function of a `Tie` that returns a preference `[..., option]`.

    The highest wins. A tie that remains goes to the next rule, and after the last to the first
    option. `prefers_first` declares that it always prefers that one too, which saves the call.
    In a tree, the function may name `columns`.
    """

    kind = "tie_breaker"
    noun, plural = "tie-breaker", "tie-breakers"
    hook = "treehood_tie_breakers"
    settings = ("label_ties", "split_ties")
    decorators = "@treehood.tie_breaker()"
    leading = ("tie",)
    optional = ("rng",)
    offered = ("columns",)

    prefers_first: bool = False


tie_breaker = make_decorator(TieBreaker, "tie_breaker")


class Tie(Batch):
    """A tie among the classes, or among the columns. Fields are `[..., option]`."""

    called = "tie"

    tied: Bools
    """Which options are still tied. The preferences of the others are ignored."""
    index: Ints
    """The option's place: classes are sorted, and columns count from the left."""
    names: Array
    """The option's name, as text."""
    prior: Floats
    """Labels only: the class's share of the training weight."""
    parent: Floats
    """Labels in a tree: the class's weight in the node's parent; 0 at the root."""
    nearest: Floats
    """Labels in kNN: the distance to the class's nearest voter; inf if it has none."""
    neighbors: Neighbors
    """Labels in kNN: the voters."""
    votes: Floats
    """Labels in kNN, `[..., neighbour]`: the whole weight of each one's vote."""


class TieBreak:
    """A chain of tie-breakers, set up for one kind of tie.

    `context` ends the sentence "... does not apply". `example(n, rng)` makes up the fields that
    this kind of tie has, for the probe. So a rule that does not apply is refused before any tie.
    """

    def __init__(
        self,
        rules: Sequence[TieBreaker],
        names: Callable[[], Sequence[object]],
        n_options: int,
        context: str,
        example: Callable[[int, np.random.Generator], dict[str, Any]],
        rng: Callable[[], np.random.Generator],
        key: Hashable = (),
        columns: Sequence[Any] | None = None,
    ) -> None:
        for rule in rules:
            if columns is None and "columns" in rule.inputs:
                raise SettingError(f"{rule.title} names columns, which does not apply {context}.")
        self.rules = rules
        self._names = names
        self._context = context

        def probe(n: int, rng: np.random.Generator) -> tuple[Inputs, Shape]:
            tied = rng.random((n, n_options)) < 0.6
            tied[::3] = True
            return {"tie": self._tie(tied, example(n, rng))}, tied.shape

        self._callers = [
            Caller(
                rule,
                probe,
                (context, n_options, key),
                rng=rng() if "rng" in rule.inputs else None,
                columns=columns,
            )
            for rule in rules
        ]

    def __call__(
        self, tied: Bools, fields: Callable[[Ints], dict[str, Any]] = lambda cases: {}
    ) -> tuple[Ints, Ints]:
        """The option chosen in each case, and the number of the rule that chose it.

        That is -1 where nothing was tied, and `len(rules)` where no rule decided.
        `fields(cases)` gives the other fields of `Tie`, for those cases.
        """
        choice, decided_by = tied.argmax(axis=1), np.full(len(tied), -1)
        cases = (np.add.reduce(tied, axis=1) > 1).nonzero()[0]
        for number, caller in enumerate(self._callers):
            if not len(cases):
                break
            if self.rules[number].prefers_first:  # `choice` is the first of the tied already
                decided_by[cases] = number
                return choice, decided_by
            left = tied[cases] if number == 0 else tied
            liking = caller(left.shape, tie=self._tie(left, fields(cases)))
            best = np.maximum.reduce(liking, 1, keepdims=True, initial=-np.inf, where=left)
            left = left & ((liking == best) | (liking >= best - ROUNDING * np.abs(best)))
            choice[cases], decided_by[cases] = left.argmax(axis=1), number
            still = np.add.reduce(left, axis=1) > 1
            cases, tied = cases[still], left[still]
        decided_by[cases] = len(self.rules)
        return choice, decided_by

    def name_of(self, decided_by: int) -> str | None:
        """The rule that a number from a call stands for."""
        return name_of_rule(self.rules, decided_by)

    def _tie(self, tied: Bools, fields: dict[str, Any]) -> Tie:
        return Tie(
            self._context,
            tied=tied,
            index=lambda: np.arange(tied.shape[1])[None].repeat(len(tied), axis=0),
            names=lambda: np.broadcast_to(np.array([str(n) for n in self._names()]), tied.shape),
            **fields,
        )


class Winners(NamedTuple):
    """The result of `winning_labels`, for each case."""

    labels: Ints
    """Class numbers."""
    tied: Bools
    """`[case, class]`: the classes that shared the lead."""
    decided_by: Ints
    """The number of the rule that chose; -1 if nothing was tied, `len(rules)` if none chose."""


def winning_labels(
    totals: Floats,
    classes: Array,
    rules: Sequence[TieBreaker] = (),
    rng: Callable[[], np.random.Generator] = lambda: np.random.default_rng(0),
    *,
    context: str = "to labels",
    rounding: float | Floats = ROUNDING,
    columns: Sequence[Any] | None = None,
    **fields: Callable[[Ints], Any],
) -> Winners:
    """The class with the highest total in each line of `totals[case, class]`.

    Totals within `rounding` of the highest are tied, and the rules choose among them. Each of
    `fields` makes that field of `Tie`, given the numbers of the cases. Use it inside `restarting`.

    >>> winning_labels(np.array([[1.0, 3.0], [2.0, 2.0]]), np.array(["a", "b"])).labels.tolist()
    [1, 0]
    """
    tied = totals >= (totals.max(axis=1) * (1 - rounding))[:, None]
    example = partial(_example_fields, tuple(fields), len(classes), context)
    tie_break = TieBreak(
        rules, classes.tolist, len(classes), context, example, rng, columns=columns
    )
    labels, decided_by = tie_break(
        tied, lambda cases: {name: partial(make, cases) for name, make in fields.items()}
    )
    return Winners(labels, tied, decided_by)


def name_of_rule(rules: Sequence[TieBreaker], decided_by: int) -> str | None:
    """The rule that a number in `decided_by` stands for."""
    if decided_by < 0:
        return None
    return rules[decided_by].spec if decided_by < len(rules) else "their order"


def nearest_of_each_class(neighbors: Neighbors, n_classes: int) -> Floats:
    """What `Tie.nearest` holds."""
    distances = np.full((len(neighbors.labels), n_classes), np.inf)
    cases = np.arange(len(distances))[:, None]
    np.minimum.at(distances, (cases, neighbors.labels), neighbors.distances)
    return distances


def _example_fields(
    names: Sequence[str], n_classes: int, context: str, n: int, rng: np.random.Generator
) -> dict[str, Any]:
    """Made-up values of those fields of `Tie`, on which to try whether a rule takes batches."""
    neighbors = example_neighbors(n, rng, n_classes, context)
    examples = {
        "prior": rng.dirichlet(np.ones(n_classes), n),
        "parent": rng.integers(4, size=(n, n_classes)) * 1.0,
        "neighbors": neighbors,
        "votes": neighbors.multiplicity * 1.0,
        "nearest": nearest_of_each_class(neighbors, n_classes),
    }
    return {name: examples[name] for name in names}
