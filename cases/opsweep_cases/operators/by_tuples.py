"""`gather_nd` and `scatter_nd`: the last axis of the indices holds tuples, and each names a block of x."""

from collections.abc import Collection, Iterator, Mapping
from itertools import product
from math import prod

import numpy as np

from opsweep_cases.axes import without_axis
from opsweep_cases.case import Params, Shape, require
from opsweep_cases.configuration import Configuration
from opsweep_cases.data.draw import Draw
from opsweep_cases.definition import Shapes, Values
from opsweep_cases.dtypes import DTYPES, NUMBERS, Array
from opsweep_cases.indices import (
    REDUCTION,
    REDUCTION_FLAGS,
    REDUCTION_SINCE,
    REDUCTION_WORDS,
    Indexed,
    Try,
    check_inside,
    check_room,
    chosen_places,
)
from opsweep_cases.kinds import by_name
from opsweep_cases.parameters import Integer, Parameter
from opsweep_cases.shapes import VECTOR_LENGTHS
from opsweep_cases.smaller_shapes import smaller_shapes
from opsweep_cases.traits.general import Traits

_NUMBERS = {
    "batch_dims": "the number of batch axes",
    "tuple_length": "the length of an index tuple",
    "block_elements": "the size of a block",
}


def _parts(shapes: Shapes, params: Values) -> tuple[Shape, Shape, Shape, Shape]:
    """The batch axes; x's indexed axes, and those of a block; and the axes that list the tuples."""
    (x, indices), first = shapes[:2], params.get("batch_dims", 0)
    require(0 <= first < min(len(x), len(indices)), "x and the indices need an axis beyond any batch axes")
    require(x[:first] == indices[:first], "x and the indices share their batch axes")
    require(0 < indices[-1] <= len(x) - first, f"an index tuple has 1 to {len(x) - first} numbers")
    return x[:first], x[first : first + indices[-1]], x[first + indices[-1] :], indices[first:-1]


class _GatherND(Indexed):
    name = "gather_nd"
    signatures: tuple[tuple[str, ...], ...] = tuple(product(DTYPES, ("int64",)))
    parameters: tuple[Parameter, ...] = (Integer("batch_dims", default=0),)
    onnx = ("GatherND",)
    opsets: tuple[int, ...] = (11, 12)
    numbers = _NUMBERS

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        batch, indexed, block, listing = _parts(shapes, params)
        check_room(prod(listing), prod(indexed), params)
        return (*batch, *listing, *block)

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return 12 if params["batch_dims"] else 11

    def check_values(self, shapes: Shapes, params: Values, given: Mapping[int, Array]) -> None:
        if 1 in given:
            extents = np.array(_parts(shapes, params)[1])
            check_inside(tuples := given[1].reshape(-1, len(extents)), extents)
            repeats = len(np.unique(tuples % np.maximum(extents, 1), axis=0)) < len(tuples)
            require(params.get("reduction") != "none" or not repeats, "a repeated index is undefined")

    def check_rerun(self, shapes: Shapes, earlier: Shapes, params: Values) -> None:
        now, before = (_parts(each, params)[1] for each in (shapes, earlier))
        holds_any = len(now) == len(before) and min(before) >= max(*now, 2)
        require(holds_any, "in after, the tuples are as long, and each indexed axis holds any of the indices")

    def earlier_shapes(self, shapes: Shapes, params: Values) -> Iterator[Shapes]:
        batch, indexed, block, listing = _parts(shapes, params)
        for more in (0, 1):
            batch, block, listing = (tuple(n + more for n in own) for own in (batch, block, listing))
            yield self._try(batch, (max(indexed) + 2,) * len(indexed), block, listing, params)[0]

    def fixed_axes(self, number: int, rank: int) -> Collection[int]:
        return (rank - 1,) if number == 1 else ()

    def _indices(self, configuration: Configuration, draw: Draw, part: slice) -> tuple[Array, Array]:
        _, indexed, _, listing = _parts(configuration.shapes, configuration.params)
        number, component = np.divmod(draw.index[part].astype(np.int64), len(indexed))
        batch, turn = np.divmod(number, prod(listing))
        offsets = draw.only(np.arange(part.start, part.stop)).at(1, batch).noise(0).astype(np.int64)
        places = chosen_places(turn, prod(listing), prod(indexed), offsets, configuration.params)
        return np.choose(component, np.unravel_index(places, indexed)), np.take(indexed, component)

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        batch, indexed, block, _ = _parts(shapes, params)
        own = {"batch_dims": len(batch), "tuple_length": len(indexed), "block_elements": prod(block)}
        return super().traits(shapes, params) | own

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        parts = _parts(shapes, params)
        for number, part in enumerate(parts):
            fewer = [without_axis(part, axis) for axis in range(len(part))]
            for smaller in (*fewer, *(each for (each,) in smaller_shapes((part,)))):
                batch, indexed, block, listing = (
                    smaller if at == number else own for at, own in enumerate(parts)
                )
                yield self._try(batch, indexed, block, listing, params)
        yield shapes, Params({**params, **self.params(batch_dims=len(parts[0]))})

    def _try(self, batch: Shape, indexed: Shape, block: Shape, listing: Shape, others: Values) -> Try:
        shapes = ((*batch, *indexed, *block), (*batch, *listing, len(indexed)), (*listing, *block))
        return shapes[: len(self.inputs)], self.params(**{**others, "batch_dims": len(batch)})

    def tries_on(self, shape: Shape) -> Iterator[Try]:
        reductions = self._reductions()
        for length in range(1, len(shape) + 1):
            places = prod(shape[:length])
            for count in dict.fromkeys((places, places * 2 // 3)) if places != 1 else (1,):
                own = reductions[(length + sum(shape)) % len(reductions) if count == places else 0]
                yield self._try((), shape[:length], shape[length:], (count,), own)

    def _patterns(self) -> Iterator[Try]:
        batches = ((), (1,), (2,), (3, 2)) if len(self.inputs) == 2 else ((),)
        indexed_axes = ((1,), (7,), (3, 3), (2, 5), (4, 1), (3, 2, 4), (2, 3, 2, 2))
        blocks = ((), (1,), (3,), (2, 4), (17,))
        listings = ((), (0,), (1,), (2,), (3,), (5,), (2, 3), (2, 1, 2))
        for batch, indexed, block, listing, others in product(
            batches, indexed_axes, blocks, listings, self._reductions()
        ):
            if others.get("reduction") is None or prod(listing) <= prod(indexed):
                yield self._try(batch, indexed, block, listing, others)
        for count, others in product(VECTOR_LENGTHS, self._reductions()):
            yield self._try((), (2, 300), (), (count,), others)
        yield self._try((), (70001,), (), (33,), {})


class _ScatterND(_GatherND):
    name = "scatter_nd"
    inputs = ("x", "indices", "updates")
    signatures = tuple((each, "int64", each) for each in NUMBERS)
    parameters = (REDUCTION,)
    onnx = ("ScatterND",)
    opsets = (11, 13, 16)
    words, flags = REDUCTION_WORDS, REDUCTION_FLAGS

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        require(super().output_shape(shapes, params) == shapes[2], "the updates have a block for each tuple")
        return shapes[0]

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return REDUCTION_SINCE[params["reduction"]]


BY_NAME = by_name(_GatherND(), _ScatterND())
