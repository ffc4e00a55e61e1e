"""What an entry of LiteRT's table can say, and how it adds its nodes to a model."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from opsweep.backends.engines.tflite_model import Element, TfliteModel
from opsweep_cases.case import NO_PARAMS, Case, Shape
from opsweep_cases.dtypes import Array

Fields = Mapping[str, Any]


class Nodes:
    """Those of one case."""

    def __init__(self, model: TfliteModel, case: Case, output: Element) -> None:
        self._model, self.output = model, output
        self._is_fed = case.variant.runtime_bounds or case.variant.fed_params
        self._is_dynamic = self._is_fed or bool(case.variant.after)
        self.results: list[int] = []  # for each node, the output that counts

    def tensor(self, shape: Shape, element: Element | None = None) -> int:
        return self._model.tensor(shape, element or self.output, self._is_dynamic)

    def parameter(self, values: Array, *, is_fixed: bool = False) -> int:
        element = Element(values.dtype.name)
        if self._is_fed and not is_fixed:
            return self._model.fed(values, element, values.shape)
        return self._model.constant(values, element)

    def add(
        self,
        name: str,
        inputs: Sequence[int],
        outputs: Sequence[int],
        options: str = "",
        fields: Fields = NO_PARAMS,
        *,
        counts: int = 0,
    ) -> int:
        """Gives the output whose number is `counts`."""
        self._model.node(name, inputs, outputs, options, fields)
        self.results.append(outputs[counts])
        return outputs[counts]

    def transposed(self, tensor: int, shape: Shape, axes: Sequence[int]) -> int:
        order = self.parameter(np.array(axes, np.int32), is_fixed=True)
        return self.add("TRANSPOSE", [tensor, order], [self.tensor(tuple(shape[axis] for axis in axes))])


class Arguments(NamedTuple):
    """What a case's parameters come to."""

    tensors: Sequence[Array] = ()  # further inputs
    fields: Fields = NO_PARAMS  # of the options


class Builtin(NamedTuple):
    name: str
    dtypes: Sequence[str]  # those that the built-in kernels take
    options: str = ""
    fields: Fields = NO_PARAMS
    has_float16_in_xnnpack: bool = False
    arguments: Callable[[Case], Arguments] = lambda case: Arguments()  # may raise Unsupported
    for_booleans: str = ""  # another operator's name
    # In place of one node of that name, with the case's inputs and then the arguments.
    write: Callable[[Nodes, Case, Sequence[int]], int] | None = None
    # For each input that becomes a tensor, and then the output, if they are quantised in a way of their own.
    elements: Callable[[Case, Sequence[Array]], Sequence[Element]] | None = None
