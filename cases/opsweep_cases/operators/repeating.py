"""Operators that copy elements to new places: `expand`, `tile`, and the two that move blocks of an image."""

from collections.abc import Collection, Iterator
from itertools import product

from opsweep_cases.axes import without_axis
from opsweep_cases.case import Params, Shape, require
from opsweep_cases.definition import Shapes, Values, alike
from opsweep_cases.dtypes import DTYPES
from opsweep_cases.kinds import by_name
from opsweep_cases.listing import Listing, Try
from opsweep_cases.parameters import Choice, Extents, Integer, Integers, Parameter
from opsweep_cases.shapes import VECTOR_LENGTHS, broadcast_shape, pairs_of_rank
from opsweep_cases.smaller_shapes import smaller_shapes
from opsweep_cases.traits.general import Traits, present
from opsweep_cases.traits.of_shapes import operand_traits


class _Expand(Listing):
    name = "expand"
    kind = "movement"
    signatures = alike(DTYPES, 1)
    parameters = (Extents("shape"),)
    onnx = ("Expand",)
    opsets = (9,)
    operand_phrases = ("x", "the given shape", "")

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        require(
            min(params["shape"], default=0) >= 0 and len(params["shape"]) <= 8,
            "shape has up to 8 extents, from 0",
        )
        return broadcast_shape((shapes[0], params["shape"]))

    def can_feed(self, params: Values) -> bool:
        return True

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        return dict(operand_traits((shapes[0], params["shape"])))

    def earlier_shapes(self, shapes: Shapes, params: Values) -> Iterator[Shapes]:
        [x], output = shapes, self.output_shape(shapes, params)
        yield from dict.fromkeys([((1,) * len(x),), (output[len(output) - len(x) :],)])

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        return (((x,), self.params(shape=shape)) for x, shape in smaller_shapes((shapes[0], params["shape"])))

    def tries_on(self, shape: Shape) -> Iterator[Try]:
        pairs = [(shape, (2, *shape)), ((*shape[:-1], 1), shape), ((1, *shape[1:]), shape)]
        return self.valid(((x,), self.params(shape=own)) for x, own in pairs)

    def patterns(self) -> Iterator[Try]:
        pairs = [pair for rank in range(5) for pair in pairs_of_rank(rank)]
        pairs += [
            *pairs_of_rank(5)[::23],
            *product(((1,), (0,), (1, 3), (0, 1)), ((0,), (1,), (0, 3), (2, 0))),
        ]
        return (((x,), self.params(shape=shape)) for x, shape in pairs)


class _Tile(Listing):
    name = "tile"
    kind = "movement"
    signatures = alike(DTYPES, 1)
    parameters = (Integers("repeats"),)
    onnx = ("Tile",)
    opsets = (9,)
    numbers = Params(
        repeated_axes="the number of axes that are repeated", last_repeats="the last axis's repeats"
    )

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        [x], repeats = shapes, params["repeats"]
        require(len(repeats) == len(x) and min(repeats, default=0) >= 0, "repeats has a count for each axis")
        return tuple(extent * count for extent, count in zip(x, repeats, strict=True))

    def can_feed(self, params: Values) -> bool:
        return True

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        repeats = params["repeats"] or (1,)
        own = {"repeated_axes": len(repeats) - repeats.count(1), "last_repeats": repeats[-1]}
        return super().traits(shapes, params) | own

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        [x], repeats = shapes, params["repeats"]
        for axis in range(len(x)):
            yield (without_axis(x, axis),), self.params(repeats=without_axis(repeats, axis))
        yield from super().simpler(shapes, params)

    def tries_on(self, shape: Shape) -> Iterator[Try]:
        lists = (tuple(1 + 2 * (at == axis) for at in range(len(shape))) for axis in (0, len(shape) - 1))
        return self.valid(((shape,), self.params(repeats=own)) for own in lists)

    def patterns(self) -> Iterator[Try]:
        for x in (
            (),
            (1,),
            (3,),
            (0,),
            (2, 3),
            (1, 3),
            (3, 1),
            (2, 0),
            (2, 3, 4),
            (2, 1, 3),
            (2, 3, 1, 2),
            (2, 4, 2, 3),
        ):
            counts = (1, 2, 3, 0) if len(x) < 4 else (1, 2)
            yield from (((x,), self.params(repeats=own)) for own in product(counts, repeat=len(x)))
        yield ((2, 1, 2, 3, 2),), self.params(repeats=(2, 3, 1, 2, 2))
        yield from ((((2, 3),), self.params(repeats=(1, count))) for count in VECTOR_LENGTHS)


class _Blocks(Listing):
    """Define `_deep`, which says whether x has its blocks among the channels."""

    kind = "movement"
    signatures = alike(DTYPES, 1)
    parameters: tuple[Parameter, ...] = (Integer("blocksize"),)
    numbers = Params(blocksize="the block's size")
    _deep: bool

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        require(len(shapes[0]) == 4 and params["blocksize"] > 0, "x has rank 4, and blocksize is above 0")
        (batch, channels, height, width), size = shapes[0], params["blocksize"]
        if self._deep:
            require(channels % size**2 == 0, "the square of blocksize must divide the channels")
            return batch, channels // size**2, height * size, width * size
        require(height % size == width % size == 0, "blocksize must divide the height and the width")
        return batch, channels * size**2, height // size, width // size

    def fixed_axes(self, number: int, rank: int) -> Collection[int]:
        return (1,)

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        return super().traits(shapes, params) | present([("blocksize", params["blocksize"])])

    def _try(self, counts: Shape, params: Values) -> Try:
        """`counts` are the batch, and the numbers of channels, rows and columns of blocks."""
        (batch, channels, rows, columns), size = counts, params["blocksize"]
        x = (
            (batch, channels * size**2, rows, columns)
            if self._deep
            else (batch, channels, rows * size, columns * size)
        )
        return (x,), self.params(**params)

    def _counts(self, shapes: Shapes, params: Values) -> Shape:
        return tuple(map(min, shapes[0], self.output_shape(shapes, params)))

    def earlier_shapes(self, shapes: Shapes, params: Values) -> Iterator[Shapes]:
        batch, channels, rows, columns = self._counts(shapes, params)
        return (self._try((batch + more, channels, rows + 1, columns + more), params)[0] for more in (0, 1))

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        counts = self._counts(shapes, params)
        yield from (self._try(own, params) for (own,) in smaller_shapes((counts,)) if len(own) == 4)
        yield self._try(counts, {**params, "blocksize": 2})
        yield self._try(counts, {"blocksize": params["blocksize"]})

    def tries_on(self, shape: Shape) -> Iterator[Try]:
        counts = (1, 1, 2, 1, *shape)[-4:]
        return self.valid(self._try(counts, {"blocksize": 2, "mode": mode}) for mode in ("DCR", "CRD"))

    def patterns(self) -> Iterator[Try]:
        for counts in product((1, 2), (1, 2, 3, 4, 8), (1, 2, 3), (1, 3)):
            for size, mode in product((1, 2, 3, 4), ("DCR", "CRD")):
                yield self._try(counts, {"blocksize": size, "mode": mode})


class _DepthToSpace(_Blocks):
    name = "depth_to_space"
    parameters = (*_Blocks.parameters, Choice("mode", ("DCR", "CRD"), default="DCR"))
    onnx = ("DepthToSpace",)
    opsets = (9, 11)
    words = Params(mode="the mode")
    _deep = True

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return 11 * (params["mode"] == "CRD")


class _SpaceToDepth(_Blocks):
    name = "space_to_depth"
    onnx = ("SpaceToDepth",)
    opsets = (9,)
    _deep = False


BY_NAME = by_name(_Expand(), _Tile(), _DepthToSpace(), _SpaceToDepth())
