"""Running one function on every partition, on whichever scheduler Dask is set to use."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import attrs
import dask
import numpy as np
from dask.delayed import delayed

from treehood_compiled import accelerator
from treehood_compiled.binned.from_memory import STEPS_IN_A_CELL

_JOINED_AT_ONCE = 8


@attrs.frozen(eq=False)
class Partitions:
    """Something for each partition, held by the workers for as long as this is."""

    parts: Sequence[Any]
    n_cells: int = 0
    """Of the whole table. By this a worker knows whether compiled loops are worth loading."""

    def map(self, function: Callable[..., Any], *arguments: Any) -> "Partitions":
        """`function(part, *arguments)` of each. The work starts now, and its results stay there."""
        return Partitions(dask.persist(*self._tasks(function, arguments)), self.n_cells)

    def ask(self, join: Callable[..., Any], function: Callable[..., Any], *arguments: Any) -> Any:
        """The same results, joined on the workers, so that the client receives only one."""
        results = self._tasks(function, arguments)
        while len(results) > 1:
            results = [
                delayed(partial(_join, join))(results[first : first + _JOINED_AT_ONCE])
                for first in range(0, len(results), _JOINED_AT_ONCE)
            ]
        return results[0].compute()

    def _tasks(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> list[Any]:
        # Inside a partial, the arguments are sent once, and Dask does not take them apart.
        step = delayed(partial(_run, self.n_cells, function, arguments))
        name = function.__name__.strip("_")
        return [delayed(_call, name=name)(step, part) for part in self.parts]


def _join(join: Callable[..., Any], answers: list[Any]) -> Any:
    given = [answer for answer in answers if answer is not None]
    return join(given) if given else None


def _call(step: Callable[[Any], Any], part: Any) -> Any:
    return step(part)


def _run(n_cells: int, function: Callable[..., Any], arguments: tuple[Any, ...], part: Any) -> Any:
    if n_cells * STEPS_IN_A_CELL >= accelerator.WORTH_COMPILING:  # the worker may be a new one
        accelerator.expect(n_cells * STEPS_IN_A_CELL)
    with np.errstate(all="ignore"):  # as in any fit, results are checked instead
        return function(part, *arguments)
