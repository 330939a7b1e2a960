"""Calling a plugin on a batch, or on one case at a time when a batch would give wrong answers."""

import copy
import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import attrs
import numpy as np

from treehood.arrays import Array, Floats, read_only
from treehood.components.base import Component
from treehood.components.batch import Batch, DoesNotApply, show
from treehood.errors import PluginError, SettingError, TreehoodError, warn

Inputs = Mapping[str, Any]
Shape = tuple[int, ...]
Probe = Callable[[int, np.random.Generator], tuple[Inputs, Shape]]
"""Makes a batch of that length, odd cases among ordinary ones, and gives its result's shape."""

R = TypeVar("R")

PROBE_LENGTHS = (13, 17, 19, 23, 29, 31)
FIRST_AUDITS, AUDIT_EVERY = 16, 64


@attrs.define
class _Verdict:
    """What is known of a function at one size of input. It lasts as long as the component."""

    batched: bool = True
    calls: int = 0


class _Restart(Exception):
    """A function that had passed for batched is not, so its earlier answers are in doubt."""


def restarting(work: Callable[[], R]) -> R:
    """Do work that calls plugins, starting over if one is found late to mishandle batches."""
    while True:
        try:
            with np.errstate(all="ignore"):  # results are checked, so np.where may mask a 0/0
                return work()
        except _Restart:
            continue


class Caller:
    """A component's function, checked. Use it inside `restarting`.

    The inputs of a call are arrays or `Batch` records that broadcast over `axes` leading axes.
    `constants` go to every call as they are. `key` tells apart the sizes that need their own probe.
    """

    def __init__(
        self,
        component: Component,
        probe: Probe | None = None,
        key: Hashable = (),
        *,
        call: Callable[[Inputs], Any] | None = None,
        axes: int = 1,
        **constants: Any,
    ) -> None:
        self._component = component
        self._call = call or component.bind()
        self._axes = axes
        self._constants = constants
        self._is_random = "rng" in component.inputs if call is None else "rng" in constants
        self._known: dict[Hashable, Any] = component.__dict__.setdefault("_verdicts", {})
        if key not in self._known:
            self._known[key] = _Verdict(probe is None or self._passes(probe))
        self._verdict: _Verdict = self._known[key]

    @property
    def is_batched(self) -> bool:
        """Whether the function is given whole batches."""
        return self._verdict.batched

    def __call__(self, shape: Shape, **inputs: Any) -> Floats:
        """The function's result, as floats of that shape with no NaN among them."""
        for name, value in inputs.items():
            if isinstance(value, np.ndarray):
                inputs[name] = read_only(value)
        verdict = self._verdict
        result = self._batch(inputs, shape) if verdict.batched else None
        if verdict.batched and (result is None or not self._audit(inputs, result)):
            verdict.batched = False
            raise _Restart
        if result is None:
            result = self._singly(inputs, shape)
            self._warn_slow()
        if result.size and math.isnan(np.maximum.reduce(result, None)):
            case = tuple(np.argwhere(np.isnan(result))[0][: self._axes])
            raise PluginError(
                f"{self._component.title} returned NaN for {self.describe(inputs, case)}. "
                "The usual causes are 0 * log(0), 0 / 0 and a gap (NaN) in the input; "
                "np.where can give those cases a value."
            )
        return result

    def describe(self, inputs: Inputs, case: Shape) -> str:
        """One case of a batch, for a message."""
        one = self._case(inputs, case, keep_axes=False)
        if any(isinstance(value, Batch) for value in one.values()):
            self._batch(one, ())  # a record shows the fields that were read
        return ", ".join(f"{name} = {show(value)}" for name, value in one.items())

    def _evaluate(self, inputs: Inputs) -> Floats:
        result = self._call({**self._constants, **inputs})
        if type(result) is np.ndarray and result.dtype == np.float64:
            return result
        if result is None:
            raise PluginError(f"{self._component.title} returned None. Is a return missing?")
        if np.iscomplexobj(result):
            raise TypeError("the result is complex")
        return np.asarray(result, dtype=np.float64)

    def _batch(self, inputs: Inputs, shape: Shape) -> Floats | None:
        try:
            result = self._evaluate(inputs)
        except Exception:  # the single calls that follow report what is more than a batch's fault
            return None
        return result if result.shape == shape else None

    def _case(self, inputs: Inputs, case: Shape, keep_axes: bool) -> dict[str, Any]:
        one = {}
        for name, value in inputs.items():
            sizes = value.shape if isinstance(value, np.ndarray) else (0,) * len(case)
            at = [0 if size == 1 else i for i, size in zip(case, sizes, strict=False)]
            one[name] = value[tuple(slice(i, i + 1) if keep_axes else i for i in at)]
        return one

    def _single(self, inputs: Inputs, case: Shape, tail: Shape) -> Floats:
        """One case with no batch axis or, for a function that counts on one, as a batch of one."""
        failure = None
        try:
            result = self._evaluate(self._case(inputs, case, keep_axes=False))
            if result.shape == tail:
                return result
        except Exception as error:
            failure = error
        of_one = self._batch(self._case(inputs, case, keep_axes=True), (1,) * len(case) + tail)
        if of_one is not None:
            return of_one.reshape(tail)
        title = self._component.title
        if failure is None:
            wanted = f"shape {tail}" if tail else "one number"
            raise PluginError(
                f"{title} returned shape {result.shape} for {self.describe(inputs, case)}; "
                f"expected {wanted}. Check which axes it sums over."
            )
        if isinstance(failure, TreehoodError):
            raise failure
        if isinstance(failure, DoesNotApply):
            raise SettingError(f"{title} cannot be used: {failure}. Choose another.")
        raise self._component.failure(failure) from failure

    def _singly(self, inputs: Inputs, shape: Shape) -> Floats:
        result = np.empty(shape)
        for case in np.ndindex(shape[: self._axes]):
            result[case] = self._single(inputs, case, shape[self._axes :])
        return result

    def _passes(self, probe: Probe) -> bool:
        """Whether made-up batches of two lengths give what their cases give one at a time."""
        rng = np.random.default_rng(0)
        # A batch as long as one of the other axes would hide a sum over the wrong axis.
        taken = {size for value in probe(1, rng)[0].values() for size in _sizes(value)}
        for length in [n for n in PROBE_LENGTHS if n not in taken][:2]:
            inputs, shape = probe(length, rng)
            inputs = {k: v if isinstance(v, Batch) else read_only(v) for k, v in inputs.items()}
            together, _ = self._seeded(Caller._batch, inputs, shape)
            cases = list(np.ndindex(shape[: self._axes]))
            try:
                if together is None:
                    self._seeded(Caller._singly, inputs, shape)  # refuses one that does not apply
                if together is None or not self._agrees(inputs, together, cases):
                    return False
            except PluginError:  # perhaps only on made-up cases: the real ones will tell
                return False
        return True

    def _audit(self, inputs: Inputs, result: Floats) -> bool:
        """Whether the first, middle and last real cases agree. Only some calls are audited."""
        verdict, batch = self._verdict, result.shape[: self._axes]
        if result.size == 0 or max(batch) == 1:
            return True
        verdict.calls += 1
        if verdict.calls > FIRST_AUDITS and verdict.calls % AUDIT_EVERY:
            return True
        count = int(np.prod(batch))
        places = sorted({0, count // 2, count - 1})
        cases = [tuple(map(int, np.unravel_index(place, batch))) for place in places]
        return self._agrees(inputs, result, cases)

    def _agrees(self, inputs: Inputs, together: Floats, cases: list[Shape]) -> bool:
        """Whether those cases of a batch get the results that they get alone."""
        if self._is_random:
            return self._agrees_despite_chance(inputs, together.shape, cases)
        singly = [self._single(inputs, case, together.shape[self._axes :]) for case in cases]
        return _close([together[case] for case in cases], singly, together)

    def _agrees_despite_chance(self, inputs: Inputs, shape: Shape, cases: list[Shape]) -> bool:
        """A case draws other random numbers alone than in a batch, so those cannot be compared.

        With one seed, though, it must give the same alone as in a batch of one, and the same
        among the other cases as among copies of itself.
        """
        batch, tail = shape[: self._axes], shape[self._axes :]
        together = self._seeded(Caller._batch, inputs, shape)
        for case in cases:
            one = self._case(inputs, case, keep_axes=True)
            copies = {name: _repeat(value, batch) for name, value in one.items()}
            alone = self._seeded(Caller._single, inputs, case, tail)
            of_one = self._seeded(Caller._batch, one, (1,) * len(case) + tail)
            among_copies = self._seeded(Caller._batch, copies, shape)
            if _differ(alone, of_one, ()) or _differ(together, among_copies, case):
                return False
        return True

    def _seeded(self, method: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
        """A trial call's result, and the next random number, which shows how many it drew.

        It has a generator of its own, so that the learner's numbers are not used up.
        """
        trial, rng = copy.copy(self), np.random.default_rng(0)
        trial._constants = self._constants | {"rng": rng}
        return method(trial, *arguments), rng.random()

    def _warn_slow(self) -> None:
        if not self._known.get("warned"):
            self._known["warned"] = True
            warn(
                f"{self._component.title} cannot take a batch, so it is called on one case at a "
                "time, which is far slower. To make it fast, give every sum, max and mean "
                "axis=-1, index with [..., i], and write np.where in place of if."
            )


def _sizes(value: Array | Batch) -> Shape:
    if isinstance(value, Batch):
        return tuple(
            size for field in value._fields.values() for size in getattr(field, "shape", ())
        )
    return value.shape


def _repeat(one: Array | Batch, batch: Shape) -> Array | Batch:
    """A batch of one case, as a whole batch of copies of it."""
    copies = one[(np.zeros(batch, np.intp),) * len(batch)]
    return copies if isinstance(copies, Batch) else read_only(copies)


def _differ(one: tuple[Any, float], other: tuple[Any, float], case: Shape) -> bool:
    """Whether two seeded trials differ in a case, though they drew the same random numbers."""
    if one[0] is None or other[0] is None:
        return False
    return one[1] == other[1] and not _close(one[0][case], other[0][case], one[0])


def _close(one: Any, other: Any, whole: Floats) -> bool:
    """Equal but for the order in which sums were rounded, at the scale of the whole result."""
    scale = np.abs(whole[np.isfinite(whole)]).max(initial=0)
    return bool(np.allclose(one, other, rtol=1e-7, atol=1e-9 * scale + 1e-14, equal_nan=True))
