"""Tie-breakers: which of several equally good labels, or columns?"""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np

from treehood.arrays import ROUNDING, Array, Bools, Floats, Ints, find_row_maxima
from treehood.components import probes
from treehood.components.base import Component, make_decorator
from treehood.components.batch import Batch
from treehood.components.caller import Caller
from treehood.components.vote import Neighbors
from treehood.errors import SettingError


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class TieBreaker(Component):
    """A tie-breaker is a function of a `Tie` that returns a preference `[..., option]`.

    The highest wins. A tie that remains goes to the next rule, and after the last to the first
    option. The function may name `rng` and, in a tree, `columns`. One that reads a field where it
    does not apply is refused at `fit`.

    Parameters
    ----------
    prefers_first : bool
        It always prefers the first of the tied options, so it need not be called.
    is_uniform : bool
        It gives each option an equal chance, so a forest may draw for it.
    """

    kind = "tie_breaker"
    noun = "tie-breaker"
    plural = "tie-breakers"
    hook = "treehood_tie_breakers"
    settings = ("label_ties", "split_ties")
    decorators = "@treehood.tie_breaker()"
    leading = ("tie",)
    optional = ("rng",)
    offered = ("columns",)

    prefers_first: bool = False
    is_uniform: bool = False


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

    `context` ends the sentence "... does not apply". `fields` names the further fields that
    this kind of tie has, so that a rule which needs others is refused before any tie.
    """

    def __init__(
        self,
        rules: Sequence[TieBreaker],
        names: Array | Sequence[str],
        context: str,
        rng: Callable[[], np.random.Generator],
        columns: Sequence[Any] | None,
        fields: Collection[str] = (),
    ) -> None:
        self.rules = rules
        self._names = names
        self._context = context
        self._callers = []
        probe = partial(probes.make_up_ties, self._tie, fields, len(names))
        for rule in rules:
            if columns is None and "columns" in rule.inputs:
                raise SettingError(f"{rule.title} names columns, which does not apply {context}.")
            chance = rng() if "rng" in rule.inputs else None
            caller = Caller(rule, probe, (context, len(names)), rng=chance, columns=columns)
            self._callers.append(caller)

    def __call__(
        self, tied: Bools, fields: Callable[[Ints], dict[str, Any]] = lambda cases: {}
    ) -> tuple[Ints, Ints]:
        """The option chosen in each case, and the number of the rule that chose it.

        That is -1 where nothing was tied, and `len(rules)` where no rule decided.
        `fields(cases)` gives the other fields of `Tie`, for those cases.
        """
        choice = tied.argmax(axis=1)
        decided_by = np.full(len(tied), -1)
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
            choice[cases] = left.argmax(axis=1)
            decided_by[cases] = number
            still = np.add.reduce(left, axis=1) > 1
            cases = cases[still]
            tied = left[still]
        decided_by[cases] = len(self.rules)
        return choice, decided_by

    def _tie(self, tied: Bools, fields: dict[str, Any]) -> Tie:
        return Tie(
            self._context,
            tied=tied,
            index=lambda: np.arange(tied.shape[1])[None].repeat(len(tied), axis=0),
            names=lambda: np.broadcast_to(
                list(map(str, np.asarray(self._names).tolist())), tied.shape
            ),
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
    tied = totals >= (find_row_maxima(totals) * (1 - rounding))[:, None]
    labels, decided_by = TieBreak(rules, classes, context, rng, columns, fields)(
        tied, lambda cases: {name: partial(make, cases) for name, make in fields.items()}
    )
    return Winners(labels, tied, decided_by)


def name_rules(rules: Sequence[TieBreaker], decided_by: Ints) -> list[str | None]:
    """The rule that each number stands for."""
    names = [*(rule.spec for rule in rules), "their order", None]
    return [names[number] for number in decided_by.tolist()]
