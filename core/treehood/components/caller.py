"""Calling a plugin on a batch, or on one case at a time when a batch would give wrong answers."""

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
        if result.size and np.isnan(result.max()):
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
        real = self._constants
        rng = np.random.default_rng(0)
        self._constants = real | {"rng": rng}  # the learner's own numbers must not be used up
        try:
            taken = {size for value in probe(1, rng)[0].values() for size in _sizes(value)}
            for length in [n for n in PROBE_LENGTHS if n not in taken][:2]:
                inputs, shape = probe(length, rng)
                inputs = {k: v if isinstance(v, Batch) else read_only(v) for k, v in inputs.items()}
                together = self._batch(inputs, shape)
                try:
                    singly = self._singly(inputs, shape)
                except PluginError:  # perhaps only on made-up cases: the real ones will tell
                    return False
                if together is None or not (self._is_random or _agree(together, singly)):
                    return False
            return True
        finally:
            self._constants = real

    def _audit(self, inputs: Inputs, result: Floats) -> bool:
        """Whether a few real cases, scored singly, agree. Only some calls are audited."""
        verdict, batch = self._verdict, result.shape[: self._axes]
        if self._is_random or result.size == 0 or max(batch) == 1:
            return True
        verdict.calls += 1
        if verdict.calls > FIRST_AUDITS and verdict.calls % AUDIT_EVERY:
            return True
        count = int(np.prod(batch))
        cases = [np.unravel_index(i, batch) for i in sorted({0, count // 2, count - 1})]
        singly = [self._single(inputs, tuple(map(int, c)), result.shape[len(c) :]) for c in cases]
        return _agree(np.array([result[case] for case in cases]), np.array(singly), result)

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


def _agree(together: Floats, singly: Floats, whole: Floats | None = None) -> bool:
    """Equal but for the order in which sums were rounded."""
    sample = together if whole is None else whole
    scale = np.abs(sample[np.isfinite(sample)]).max(initial=0)
    return bool(np.allclose(together, singly, rtol=1e-7, atol=1e-9 * scale + 1e-14, equal_nan=True))
