"""A criterion for one target, made into one for several: their scores are added up.

The targets' sums lie side by side, and the criterion is called on each one's part of them.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from inspect import Parameter, Signature
from typing import Any

import attrs
import numpy as np

from treehood.arrays import Array, Floats
from treehood.components.base import Function
from treehood.components.criterion import ROW_INPUTS, Criterion
from treehood.errors import PluginError
from treehood.leaf_fitting import call_loss
from treehood.tables.several import Targets

Inputs = Mapping[str, Any]


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class AddedCriterion(Criterion):
    single: Criterion
    """The criterion that is called for each target."""

    def failure(self, error: BaseException) -> PluginError:
        return self.single.failure(error)


def add_over_targets(criterion: Criterion, targets: Targets | None) -> Criterion:
    """The criterion that grows a tree for those targets: itself, unless it knows only one."""
    if targets is None or criterion.several_targets or not criterion.needs_target:
        return criterion
    each = _EachTarget(criterion, targets)
    declared = attrs.asdict(criterion, recurse=False)
    others = [name for name in criterion.inputs if name != "counts"]
    declared["function"] = _name_inputs(each.score, ["counts", *others], criterion.defaults)

    def imitate(name: str, work: Callable[[Inputs], Any], first: list[str], may: Any) -> None:
        asked = [one for one in may if criterion.asks(getattr(criterion, name), one)]
        declared[name] = _name_inputs(work, [*first, *asked], {})

    if not criterion.needs_rows:
        imitate("statistics", each.list_statistics, ["y"], ROW_INPUTS)
    if criterion.leaf_value is not None:
        imitate("leaf_value", each.answer, ["sums"], each.row_inputs)
    if criterion.scan is not None:
        imitate("scan", each.scan, ["y", "weights"], ROW_INPUTS)
    if criterion.loss is not None:
        declared["loss"] = _name_inputs(each.find_losses, ["answer", "y", "side"], {})
    # The shortcuts that these allow are for one target's counts or sums.
    declared |= dict.fromkeys(["strictly_concave", "symmetric", "squared_error"], False)
    declared["several_targets"] = True
    return AddedCriterion(**declared, single=criterion)


@attrs.frozen
class _EachTarget:
    """The functions of an `AddedCriterion`. Each takes its inputs as one mapping."""

    criterion: Criterion
    targets: Targets

    @property
    def row_inputs(self) -> tuple[str, ...]:
        return ("y", *ROW_INPUTS) if self.criterion.needs_rows else ("columns",)

    def list_statistics(self, inputs: Inputs) -> Floats:
        criterion = self.criterion
        if criterion.statistics is None:
            return self.targets.to_outputs(inputs["y"])
        parts = [criterion.find_statistics(**{**inputs, "y": y}) for y in inputs["y"].T]
        if len({part.shape for part in parts}) > 1:
            raise PluginError(
                f"{criterion.title} has more statistics for one target than for another, so it "
                "cannot be added up over them. Give each as many, or declare several_targets=True."
            )
        return np.concatenate([part.T for part in parts]).T

    def score(self, inputs: Inputs) -> Any:
        return sum(self.criterion.apply(**own) for own in self._divide(inputs, "counts"))

    def answer(self, inputs: Inputs) -> Floats:
        criterion = self.criterion
        call = criterion.bind(criterion.leaf_value, ("sums",), self.row_inputs)
        answers = [call(own) for own in self._divide(inputs, "sums")]
        join = np.stack if self.targets.classes is None else np.concatenate
        return join(answers, axis=-1)

    def scan(self, inputs: Inputs) -> Any:
        scan = self.criterion.scan
        assert scan is not None
        others = {name: inputs[name] for name in ROW_INPUTS if name in inputs}
        weights = inputs["weights"]
        return sum(self.criterion.run(scan, y, weights, **others) for y in inputs["y"].T)

    def find_losses(self, inputs: Inputs) -> Any:
        answers = inputs["answer"]
        parts = answers.T if self.targets.classes is None else self.targets.split(answers)
        pairs = zip(parts, inputs["y"].T, strict=True)
        losses = [call_loss(self.criterion, own, y, inputs["side"]) for own, y in pairs]
        return np.mean(losses, axis=0)

    def _divide(self, inputs: Inputs, name: str) -> Iterator[Inputs]:
        """Each target's own inputs. `inputs[name]` holds the sums, or the rows' weights."""
        sums = inputs[name]
        width = sums.shape[-1] // len(self.targets)
        for target, part in enumerate(self.targets.parts):
            if self.criterion.needs_rows:
                yield _sort_rows(inputs, name, target)
            elif self.criterion.statistics is None:
                yield {**inputs, name: sums[..., part]}
            else:
                yield {**inputs, name: sums[..., target * width : (target + 1) * width]}


def _sort_rows(inputs: Inputs, name: str, target: int) -> Inputs:
    """The rows in the order of one target, as `needs_rows` promises."""
    if "y" not in inputs:
        return inputs
    y = inputs["y"][..., target]
    order = y.argsort(axis=-1, kind="stable")
    weights: Array = inputs[name]
    has_branches = weights.ndim > order.ndim
    own = dict(inputs)
    own["y"] = np.take_along_axis(y, order, -1)
    own[name] = np.take_along_axis(weights, order[..., None, :] if has_branches else order, -1)
    for cells in {"side", "X"} & set(inputs):
        own[cells] = np.take_along_axis(inputs[cells], order[..., None], -2)
    return own


def _name_inputs(
    work: Callable[[Inputs], Any], names: Sequence[str], parameters: Mapping[str, Any]
) -> Function:
    """A function whose signature asks the engine for those inputs, and lists those parameters."""

    def call(*values: Any, **_: Any) -> Any:
        return work(dict(zip(names, values, strict=True)))

    arguments = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in names]
    for name, default in parameters.items():
        arguments.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default))
    call.__signature__ = Signature(arguments)  # type: ignore[attr-defined]
    return call
