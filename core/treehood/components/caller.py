"""Calling a plugin on a batch of cases, and checking what it returns."""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import numpy as np

from treehood.arrays import Floats, read_only
from treehood.components.audit import Audit
from treehood.components.base import Component, Function
from treehood.components.batch import DoesNotApply
from treehood.errors import PluginError, SettingError

R = TypeVar("R")


class Restart(Exception):
    """A function that had passed for batched is not, so its earlier answers are in doubt."""


def restarting(work: Callable[[], R]) -> R:
    """Do work that calls plugins, starting over if one is found late to mishandle batches."""
    while True:
        try:
            with np.errstate(all="ignore"):  # results are checked, so np.where may mask a 0/0
                return work()
        except Restart:
            continue


class Caller:
    """A component's function, or the `call` of one that it declares. Use it inside `restarting`.

    The inputs of a call are arrays or `Batch` records that broadcast over `axes` leading axes.
    `constants` go to every call as they are. The `audit` finds out whether the function takes
    batches, first on those that `probe` makes up. `key` tells apart the sizes that need their own.
    """

    def __init__(
        self,
        component: Component,
        probe: Function | None = None,
        key: Hashable = (),
        *,
        call: Function | None = None,
        axes: int = 1,
        **constants: Any,
    ) -> None:
        self._component = component
        self._constants = constants
        self._call = call or component._bound
        audits = vars(component).setdefault("_audits", {})
        if key not in audits:
            is_random = "rng" in (component.inputs if call is None else constants)
            audit = Audit(component, axes, is_random, audits)
            audit.is_batched = probe is None or audit.passes_probe(self._evaluate, probe)
            audits[key] = audit
        self.audit: Audit = audits[key]

    def __call__(self, shape: tuple[int, ...], **inputs: Any) -> Floats:
        """The function's result, as floats of that shape with no NaN among them."""
        for name, value in inputs.items():
            if isinstance(value, np.ndarray):
                inputs[name] = read_only(value)
        call = self.audit.call_batch if self.audit.is_batched else self.audit.call_singly
        result = call(self._evaluate, inputs, shape)
        if result is None:
            self.audit.is_batched = False
            raise Restart
        if result.size and math.isnan(np.maximum.reduce(result, None)):
            raise self.audit.blame_nan(self._evaluate, inputs, result)
        return result

    def _evaluate(self, inputs: Mapping[str, Any]) -> Floats:
        try:
            result = self._call({**self._constants, **inputs})
        except DoesNotApply as error:
            message = f"{self._component.title} cannot be used: {error}. Choose another."
            raise SettingError(message) from None
        if type(result) is np.ndarray and result.dtype == np.float64:
            return result
        if result is None:
            raise PluginError(f"{self._component.title} returned None. Is a return missing?")
        if np.iscomplexobj(result):
            raise TypeError("the result is complex")
        return np.asarray(result, dtype=np.float64)
