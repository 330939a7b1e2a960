"""Comparing what a function gives for a batch with what it gives for each case alone."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from treehood.arrays import Array
from treehood.components.base import Component
from treehood.errors import PluginError, TreehoodError, TreehoodWarning, warn
from treehood.text import one_line

Inputs = Mapping[str, Any]
"""Arrays, or records such as `Node`, that broadcast over the batch's axes."""
Shape = tuple[int, ...]
Evaluate = Callable[[Inputs], Array]
Probe = Callable[[int, np.random.Generator], tuple[Inputs, Shape]]
"""Makes a batch of that length, odd cases among ordinary ones, and gives its result's shape."""

PROBE_LENGTHS = (13, 17, 19, 23, 29, 31)
FIRST_AUDITS = 16
AUDIT_EVERY = 64


class SlowPluginWarning(TreehoodWarning):
    """A plugin's `function` is being called on one case at a time."""

    function: Callable[..., Any] | None = None


class Audit:
    """What is known of a function at one size of input. It lasts as long as the component.

    A batch has `axes` leading axes. `others` are the component's audits at other sizes.
    """

    def __init__(
        self, component: Component, axes: int, is_random: bool, others: Mapping[Any, "Audit"]
    ) -> None:
        self._component = component
        self._axes = axes
        self._is_random = is_random
        self._others = others
        self._n_calls = 0
        self.is_batched = True
        self.has_warned = False

    def is_due(self) -> bool:
        """Count a call, and say whether it is one of those that are checked."""
        self._n_calls += 1
        return self._n_calls <= FIRST_AUDITS or self._n_calls % AUDIT_EVERY == 0

    def passes_probe(self, evaluate: Evaluate, probe: Probe) -> bool:
        """Whether made-up batches of two lengths give what their cases give one at a time."""
        rng = np.random.default_rng(0)
        # A batch as long as one of the other axes would hide a sum over the wrong axis.
        taken = {size for value in probe(1, rng)[0].values() for size in _list_sizes(value)}
        for length in [n for n in PROBE_LENGTHS if n not in taken][:2]:
            inputs, shape = probe(length, rng)
            inputs = {name: _protect(value) for name, value in inputs.items()}
            together, _ = _seed(_try_batch, evaluate, inputs, shape)
            cases = list(np.ndindex(shape[: self._axes]))
            try:
                if together is None:
                    _seed(self._call_each, evaluate, inputs, shape)  # refuses what does not apply
                if together is None or not self.agrees(evaluate, inputs, together, cases):
                    return False
            except PluginError:  # perhaps only on made-up cases: the real ones will tell
                return False
        return True

    def call_batch(self, evaluate: Evaluate, inputs: Inputs, shape: Shape) -> Array | None:
        """The batch's result from one call, or None if the function cannot take it.

        On some calls, the first, middle and last cases must also give the same alone.
        """
        result = _try_batch(evaluate, inputs, shape)
        batch = shape[: self._axes]
        if result is None or result.size == 0 or max(batch) == 1 or not self.is_due():
            return result
        count = int(np.prod(batch))
        places = sorted({0, count // 2, count - 1})
        cases = [tuple(map(int, np.unravel_index(place, batch))) for place in places]
        return result if self.agrees(evaluate, inputs, result, cases) else None

    def call_singly(self, evaluate: Evaluate, inputs: Inputs, shape: Shape) -> Array:
        """The batch's result, from a call for each case."""
        result = self._call_each(evaluate, inputs, shape)
        self.warn_slow()
        return result

    def warn_slow(self) -> None:
        """Once for each component."""
        if not any(audit.has_warned for audit in list(self._others.values())):
            self.has_warned = True
            warning = SlowPluginWarning(
                f"{self._component.title} cannot take a batch, so it is called on one case at a "
                "time, which is far slower. To make it fast, give every sum, max, mean and sort "
                "axis=-1, index with [..., i], and write np.where in place of if."
            )
            warning.function = self._component.function
            warn(warning)

    def blame_nan(self, evaluate: Evaluate, inputs: Inputs, result: Array) -> PluginError:
        """The error for a result that holds NaN, with the first case that gave it."""
        case = tuple(np.argwhere(np.isnan(result))[0][: self._axes])
        return PluginError(
            f"{self._component.title} returned NaN for {_describe(evaluate, inputs, case)}. "
            "The usual causes are 0 * log(0), 0 / 0 and a gap (NaN) in the input; "
            "np.where can give those cases a value."
        )

    def _call_each(self, evaluate: Evaluate, inputs: Inputs, shape: Shape) -> Array:
        result = np.empty(shape)
        for case in np.ndindex(shape[: self._axes]):
            result[case] = self._call_one(evaluate, inputs, case, shape[self._axes :])
        return result

    def _call_one(self, evaluate: Evaluate, inputs: Inputs, case: Shape, tail: Shape) -> Array:
        """One case with no batch axis or, for a function that counts on one, as a batch of one."""
        failure = None
        try:
            result = evaluate(_pick(inputs, case, keep_axes=False))
            if result.shape == tail:
                return result
        except Exception as error:
            failure = error
        of_one = _try_batch(evaluate, _pick(inputs, case, keep_axes=True), (1,) * len(case) + tail)
        if of_one is not None:
            return of_one.reshape(tail)
        if failure is None:
            wanted = f"shape {tail}" if tail else "one number"
            raise PluginError(
                f"{self._component.title} returned shape {result.shape} for "
                f"{_describe(evaluate, inputs, case)}; expected {wanted}. "
                "Check which axes it sums over."
            )
        if isinstance(failure, TreehoodError):
            raise failure
        raise self._component.failure(failure) from failure

    def agrees(
        self, evaluate: Evaluate, inputs: Inputs, together: Array, cases: list[Shape]
    ) -> bool:
        """Whether those cases of a batch get the results that they get alone."""
        if self._is_random:
            return self._agrees_despite_chance(evaluate, inputs, together.shape, cases)
        tail = together.shape[self._axes :]
        singly = [self._call_one(evaluate, inputs, case, tail) for case in cases]
        return _are_close([together[case] for case in cases], singly, together)

    def _agrees_despite_chance(
        self, evaluate: Evaluate, inputs: Inputs, shape: Shape, cases: list[Shape]
    ) -> bool:
        """A case draws other random numbers alone than in a batch, so those cannot be compared.

        With one seed, though, it must give the same alone as in a batch of one, and the same
        among the other cases as among copies of itself.
        """
        batch = shape[: self._axes]
        tail = shape[self._axes :]
        together = _seed(_try_batch, evaluate, inputs, shape)
        for case in cases:
            one = _pick(inputs, case, keep_axes=True)
            everywhere = np.zeros(batch, np.intp)
            copies = {
                name: _protect(value[(everywhere,) * len(batch)]) for name, value in one.items()
            }
            alone = _seed(self._call_one, evaluate, inputs, case, tail)
            of_one = _seed(_try_batch, evaluate, one, (1,) * len(case) + tail)
            among_copies = _seed(_try_batch, evaluate, copies, shape)
            if _differ(alone, of_one, ()) or _differ(together, among_copies, case):
                return False
        return True


def _try_batch(evaluate: Evaluate, inputs: Inputs, shape: Shape) -> Array | None:
    try:
        result = evaluate(inputs)
    except Exception:  # the single calls that follow report what is more than a batch's fault
        return None
    return result if result.shape == shape else None


def _seed(method: Callable[..., Any], evaluate: Evaluate, *arguments: Any) -> tuple[Any, float]:
    """A trial call's result, and the next random number, which shows how many it drew.

    It has a generator of its own, so that the learner's numbers are not used up.
    """
    rng = np.random.default_rng(0)
    return method(lambda inputs: evaluate({**inputs, "rng": rng}), *arguments), rng.random()


def _pick(inputs: Inputs, case: Shape, keep_axes: bool) -> dict[str, Any]:
    one = {}
    for name, value in inputs.items():
        sizes = value.shape if isinstance(value, np.ndarray) else (0,) * len(case)
        at = [0 if size == 1 else i for i, size in zip(case, sizes, strict=False)]
        one[name] = value[tuple(slice(i, i + 1) if keep_axes else i for i in at)]
    return one


def _describe(evaluate: Evaluate, inputs: Inputs, case: Shape) -> str:
    """One case of a batch, for a message."""
    one = _pick(inputs, case, keep_axes=False)
    if not all(isinstance(value, np.ndarray) for value in inputs.values()):
        _try_batch(evaluate, one, ())  # a record shows the fields that were read
    return ", ".join(f"{name} = {one_line(value)}" for name, value in one.items())


def _protect(value: Any) -> Any:
    """A made-up input, read-only as the real ones are. A record is so already."""
    return np.broadcast_to(value, value.shape) if isinstance(value, np.ndarray) else value


def _list_sizes(value: Any) -> Shape:
    """The lengths of an array's axes, or of those of a record's fields."""
    if isinstance(value, np.ndarray):
        return tuple(value.shape)
    fields = (getattr(value, name, None) for name in type(value).__annotations__)
    return tuple(size for field in fields if isinstance(field, np.ndarray) for size in field.shape)


def _differ(one: tuple[Any, float], other: tuple[Any, float], case: Shape) -> bool:
    """Whether two seeded trials differ in a case, though they drew the same random numbers."""
    if one[0] is None or other[0] is None:
        return False
    return one[1] == other[1] and not _are_close(one[0][case], other[0][case], one[0])


def _are_close(one: Any, other: Any, whole: Array) -> bool:
    """Equal but for the order in which sums were rounded, at the scale of the whole result."""
    scale = np.abs(whole[np.isfinite(whole)]).max(initial=0)
    return bool(np.allclose(one, other, rtol=1e-7, atol=1e-9 * scale + 1e-14, equal_nan=True))
