"""A component under test: its inputs, and what it makes of them."""

import copy
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood.components.audit import Audit
from treehood.components.batch import DoesNotApply
from treehood_lab.testing.results import Fault
from treehood_lab.testing.seeds import Seed, seed, smallest

Check = Callable[[], Fault | None]

COLUMNS = (
    treehood.Column("x0", "number"),
    treehood.Column("x1", "number"),
    treehood.Column("x2", "category", ("p", "q", "r")),
)
"""What a plugin that names `columns` is given: those of the tables that it is fitted to."""


class Record(NamedTuple):
    """What a `Node`, `Tie` or the like is made from, afresh for each call."""

    kind: type
    context: str
    fields: Mapping[str, Any]


@attrs.frozen(eq=False)
class Example:
    """One case, with no batch axis, and the shape of its result."""

    inputs: Mapping[str, Any]
    shape: tuple[int, ...] = ()
    constants: Mapping[str, Any] = attrs.field(factory=dict)


@attrs.frozen(eq=False)
class CallOutcome:
    """What came of a call."""

    value: Any = None
    error: BaseException | None = None
    given: Mapping[str, Any] = attrs.field(factory=dict)
    example: Example | None = None
    alone: "CallOutcome | None" = None
    """The call with no batch axis, if that failed and a batch of one gave the value."""

    @property
    def is_refusal(self) -> bool:
        """Whether the plugin said that it is not meant for this input, as it may."""
        return isinstance(self.error, treehood.SettingError | treehood.DataError | DoesNotApply)


class Subject:
    """A subclass says how seeds become inputs, and adds the checks of its kind."""

    kind: ClassVar[str | None] = None
    verb: ClassVar[str] = "gives"
    """How a message brings in a result."""
    is_direct: ClassVar[bool] = True
    """Whether the function is called on made-up cases. Otherwise it runs inside treehood."""
    takes_arrays: ClassVar[bool] = True
    may_be_slow: ClassVar[bool] = True
    """Whether failing the check `batch` costs only time, since an engine then goes case by case."""
    effort: ClassVar[int] = 600
    """Calls spent on making a failing input smaller."""
    edges: tuple[str, ...] = ()
    """The awkward sorts of input that have a check of their own."""
    needs_model: bool | None = None
    """Whether it declares something that shows only in a fitted model. None if its kind cannot."""

    def __init__(self, component: Any, companions: Sequence[treehood.Component] = ()) -> None:
        self.component = component
        self.companions = companions
        """What a learner may name, and so must be registered when it runs."""
        self.is_random = "rng" in component.inputs
        self.draw = 0
        """The number that its random tables are drawn from."""
        self._outcomes: dict[Seed, CallOutcome] = {}

    def redrawn(self, draw: int) -> Self:
        """The same component, with other random tables."""
        other = copy.copy(self)
        other.draw = draw
        vars(other).pop("seeds", None)
        return other

    def drawn(
        self, setting: str, count: int, shapes: Iterable[tuple[int, int]], below: Any
    ) -> list[Seed]:
        """So many random tables of each shape. `below` bounds the cells, and may vary by column."""
        rng = self.generator(*setting.encode())
        return [seed(setting, rng.integers(below, size=at)) for at in shapes for _ in range(count)]

    def generator(self, *purpose: int) -> np.random.Generator:
        """The same random numbers every time, for one purpose and one `draw`."""
        return np.random.default_rng([*purpose, self.draw] if self.draw else purpose)

    def all_seeds(self) -> Iterable[Seed]:
        raise NotImplementedError

    def is_valid(self, seed: Seed) -> bool:
        """Whether an engine could give the component what the seed stands for."""
        raise NotImplementedError

    def example(self, seed: Seed) -> Example:
        raise NotImplementedError

    def checks(self) -> Iterator[tuple[str, Check]]:
        """Those of the kind, and of the properties that are declared."""
        yield from ()

    def edge(self, seed: Seed) -> str | None:
        return None

    def allows(self, value: Array) -> Array:
        """Which of the numbers in a result the engine accepts."""
        allowed: Array = ~np.isnan(value)
        return allowed

    def meaning(self, seed: Seed) -> Any:
        """What a result comes to, where different results can mean the same."""
        return self.value(seed)

    def exam_seeds(self) -> Iterable[Seed]:
        """The inputs that a reference is asked about: more than a contract's checks need."""
        return self.seeds

    def answers(self, seed: Seed, asked: Collection[str] = ()) -> dict[str, Any]:
        """What is compared with a reference, by the verb that brings it in. Empty if improper.

        `asked` names those that will be `compared`, where a reference has given its own.
        """
        meaning = self.meaning(seed)
        return {} if meaning is None else {self.verb: meaning}

    def form(self) -> dict[str, Any]:
        """What `compared` needs to know of the component, as plain data."""
        return {}

    @classmethod
    def compared(cls, form: Mapping[str, Any], seed: Seed, offered: list[str]) -> list[str]:
        """Which of a reference's answers a component of that form must match.

        None of them, for an input that a correct component of that form would never be given.
        """
        return offered

    def is_promised(self, seed: Seed) -> bool:
        """Whether the component's declarations cover the input."""
        return self.is_valid(seed)

    def refuses(self, seed: Seed) -> bool:
        return self.outcome(seed).is_refusal

    def hint(self, seed: Seed) -> str:
        """What to change, if the sort of input that it got wrong shows that."""
        return ""

    def limit(self, seed: Seed) -> str:
        """What many sound components are limited to, if this input goes beyond it."""
        return ""

    def describe(self, seed: Seed) -> str:
        """The whole input, whichever parts of it the component reads."""
        return _describe(self.example(seed).inputs)

    def shown_for(self, verb: str, seed: Seed) -> str:
        """The input of one of `answers`, for a message."""
        return self.shown(seed)

    def about(self, seed: Seed) -> str:
        """What a reader needs to know of an input, besides the function's arguments."""
        return ""

    def stacked(self, examples: Sequence[Example]) -> Example:
        """Cases of one size as a batch, laid out in memory as the engines do."""
        inputs = _stacked([example.inputs for example in examples])
        return Example(inputs, (len(examples), *examples[0].shape), examples[0].constants)

    def unstacked(self, value: Array) -> Array:
        return value

    @cached_property
    def seeds(self) -> list[Seed]:
        """The smallest first."""
        return self.sort_valid(self.all_seeds())

    def sort_valid(self, seeds: Iterable[Seed]) -> list[Seed]:
        return sorted(filter(self.is_valid, dict.fromkeys(seeds)), key=lambda seed: seed.size)

    def first(
        self, test: Callable[[Seed], Fault | None], seeds: Iterable[Seed] | None = None
    ) -> Fault | None:
        """The fault in the smallest input that has one."""
        return smallest(
            self.seeds if seeds is None else seeds,
            lambda seed: test(seed) if self.is_valid(seed) else None,
            self.effort,
        )

    def outcome(self, seed: Seed) -> CallOutcome:
        if seed not in self._outcomes:
            self._outcomes[seed] = self.attempt(seed)
        return self._outcomes[seed]

    def value(self, seed: Seed) -> Any:
        """The result, or None where there is no proper one."""
        return self.proper(self.outcome(seed)) if self.is_valid(seed) else None

    def proper(self, outcome: CallOutcome) -> Any:
        fits = outcome.example and np.shape(outcome.value) == outcome.example.shape
        is_proper = fits and outcome.value is not None and self.allows(outcome.value).all()
        return outcome.value if is_proper else None

    def attempt(self, seed: Seed) -> CallOutcome:
        try:
            example = self.example(seed)  # which may run a declared function
        except (Exception, SystemExit) as error:
            return CallOutcome(error=error)
        return self.single(example)

    def single(self, example: Example) -> CallOutcome:
        """One case with no batch axis or, for a function that counts on one, as a batch of one."""
        alone = self.call(example)
        if alone.value is not None and alone.value.shape == example.shape:
            return alone
        batch = self.stacked([example])
        of_one = self.call(batch)
        if of_one.value is None or of_one.value.shape != batch.shape:
            return alone
        value = of_one.value.reshape(example.shape)
        failure = None if np.shape(alone.value) == batch.shape else alone
        return CallOutcome(value, None, alone.given, example, failure)

    def call(self, example: Example) -> CallOutcome:
        given = {name: _fresh(value) for name, value in example.inputs.items()}
        rng = np.random.default_rng(0) if self.is_random else None
        try:
            result = self.component.apply(
                **given, **{"columns": COLUMNS, **example.constants}, rng=rng
            )
            if np.iscomplexobj(result) or isinstance(result, str):
                raise TypeError(f"the result, {result!r}, is not a real number")
            value = None if result is None else np.array(result, np.float64)
        except (Exception, SystemExit) as error:
            return CallOutcome(None, error, given, example)
        return CallOutcome(value, None, given, example)

    def agrees(self, batch: Example, together: Array, case_shape: tuple[int, ...]) -> bool:
        """Whether a batch gave its cases what they get alone, as the engines' audit judges it."""
        constants = {"columns": COLUMNS, "rng": None, **batch.constants}

        def evaluate(inputs: Mapping[str, Any]) -> Array:
            return np.array(self.component.apply(**{**constants, **inputs}), np.float64)

        n_axes = len(batch.shape) - len(case_shape)
        cases = [(case,) * n_axes for case in range(batch.shape[0])]
        inputs = {name: _fresh(value) for name, value in batch.inputs.items()}
        audit = Audit(self.component, n_axes, self.is_random, {})
        return audit.agrees(evaluate, inputs, together, cases)

    def shown(self, seed: Seed) -> str:
        """An input, for a message: what the function read of it, where we made the call."""
        if not self.is_direct:
            return self.describe(seed)
        parts = [self.arguments(self.outcome(seed)), self.about(seed)]
        return "; ".join(filter(None, parts))

    def arguments(self, outcome: CallOutcome) -> str:
        asked = [name for name in outcome.given if name in self.component.inputs]
        return ", ".join(f"{name} = {show(outcome.given[name])}" for name in asked)


def show(value: Any) -> str:
    """Numbers and arrays of them, briefly.

    >>> show(np.array([[1.0, 0.0], [1 / 3, np.nan]]))
    '[[1, 0], [0.333333, nan]]'
    """
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(show, value))}]"
    return f"{value + 0:.6g}" if isinstance(value, float) else str(value)


def same(one: Any, other: Any) -> bool:
    """Equal, but for rounding, and for the order of a printed tree's branches."""
    if isinstance(one, str) and isinstance(other, str):
        return _list_paths(one) == _list_paths(other)
    one = np.asarray(one)
    other = np.asarray(other)
    if one.shape != other.shape:
        return False
    if one.dtype.kind != "f" or other.dtype.kind != "f":
        return bool((one == other).all())
    with np.errstate(all="ignore"):
        room = 1e-7 * np.minimum(abs(one), abs(other)) + 1e-10
        close = (abs(one - other) <= room) & np.isfinite(room)
    return bool((close | (one == other) | (np.isnan(one) & np.isnan(other))).all())


def _list_paths(text: str) -> tuple[list[str], list[list[str]]]:
    """The plain lines in their order, and each branch of a printed tree with those above it."""
    plain = []
    paths = []
    above = list[str]()
    for line in text.splitlines():
        branch = re.match(r"((?:[| ]   )*)[|`]-- (.*)", line)
        if branch:
            above = [*above[: len(branch[1]) // 4], branch[2]]
            paths.append(above)
        else:
            plain.append(line)
    return plain, sorted(paths)


def read_only(values: Any) -> Array:
    array = np.array(values)
    array.setflags(write=False)
    return array


def sizes(inputs: Mapping[str, Any]) -> tuple[Any, ...]:
    """What cases must share to go in one batch."""
    return tuple(sizes(v.fields) if isinstance(v, Record) else np.shape(v) for v in inputs.values())


def _describe(inputs: Mapping[str, Any], prefix: str = "") -> str:
    return ", ".join(
        _describe(value.fields, f"{prefix}{name}.")
        if isinstance(value, Record)
        else f"{prefix}{name} = {show(value)}"
        for name, value in inputs.items()
    )


def _fresh(value: Any) -> Any:
    if isinstance(value, Record):
        return value.kind(value.context, **{k: _fresh(v) for k, v in value.fields.items()})
    return read_only(value)[()]


def _stacked(cases: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {
        name: (
            first._replace(fields=_stacked([case[name].fields for case in cases]))
            if isinstance(first, Record)
            else np.asfortranarray([case[name] for case in cases])
        )
        for name, first in cases[0].items()
    }
