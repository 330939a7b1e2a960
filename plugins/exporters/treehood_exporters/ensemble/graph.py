"""An ONNX graph, built one operator at a time."""

from collections.abc import Collection
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

_ML = "ai.onnx.ml"
_ML_OPERATORS = ("LabelEncoder", "TreeEnsemble")
_OPSETS = {"": 21, _ML: 5}
_IR_VERSION = 10
"""The first version of the file format that has those operator sets."""


class Graph:
    """Values go by their names. Those that it makes up are never among the `taken` ones."""

    def __init__(self, taken: Collection[str]) -> None:
        self._taken = set(taken)
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add_input(self, name: str, dtype: type) -> str:
        """A value for each row. `dtype` is `float`, or `object` for strings."""
        self._inputs.append(_describe(name, np.dtype(dtype), ["rows"]))
        return name

    def add_output(self, name: str, value: str, dtype: np.dtype[Any], *widths: int) -> None:
        name = self._make_name(name)
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(_describe(name, dtype, ["rows", *widths]))

    def apply(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """The operator's result. An input that is not a name is a constant."""
        names = [one if isinstance(one, str) else self._add_constant(one) for one in inputs]
        result = self._make_name(f"{operator}_{len(self._nodes)}")
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = numpy_helper.from_array(value)
        domain = _ML if operator in _ML_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, names, [result], domain=domain, **attributes))
        return result

    def cast(self, value: str, dtype: type) -> str:
        return self.apply("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def serialize(self, notes: dict[str, str]) -> bytes:
        """The model's file. The notes are its metadata."""
        graph = helper.make_graph(
            self._nodes, "treehood", self._inputs, self._outputs, self._constants
        )
        opsets = [helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()]
        model = helper.make_model(
            graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="treehood"
        )
        helper.set_model_props(model, notes)
        return bytes(model.SerializeToString())

    def _add_constant(self, value: Any) -> str:
        name = self._make_name(f"constant_{len(self._constants)}")
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def _make_name(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def _describe(name: str, dtype: np.dtype[Any], shape: list[str | int]) -> Any:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
