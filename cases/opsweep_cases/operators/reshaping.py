"""Operators that keep the elements in their order: they change the shape, or only report it."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations, product
from math import prod

from opsweep_cases.axes import checked_axis
from opsweep_cases.case import Params, Shape, Signature, require
from opsweep_cases.definition import Shapes, Values, alike
from opsweep_cases.dtypes import DTYPES
from opsweep_cases.kinds import by_name
from opsweep_cases.listing import Listing, Try
from opsweep_cases.parameters import Extents, Flag, Integer, Integers
from opsweep_cases.smaller_shapes import smaller_shapes
from opsweep_cases.traits.general import Traits, present

_SHAPES: tuple[Shape, ...] = (
    *((), (1,), (6,), (0,), (1, 1), (2, 3), (1, 4), (4, 1), (0, 3), (2, 0), (1, 0)),
    *((2, 3, 4), (1, 3, 1), (2, 1, 5), (2, 0, 3), (1, 1, 1), (2, 8, 3, 2), (1, 4, 1, 3), (2, 1, 3, 1, 2)),
)


class _Reshaping(Listing):
    kind = "movement"
    signatures = alike(DTYPES, 1)

    def _settings(self, x: Shape) -> Iterator[Values]:
        """Some may be invalid."""
        yield {}

    def _tries(self, x: Shape) -> list[Try]:
        return list(self.valid(((x,), self.params(**own)) for own in self._settings(x)))

    def patterns(self) -> Iterator[Try]:
        return (each for x in _SHAPES for each in self._tries(x))

    def tries_on(self, shape: Shape) -> Sequence[Try]:
        tries = self._tries(shape)
        return tries[sum(shape) % 2 :: max(len(tries) // 2, 1)][:3] or tries

    def check_rerun(self, shapes: Shapes, earlier: Shapes, params: Values) -> None:
        ranks = {len(self.output_shape(each, params)) for each in (shapes, earlier)}
        require(len(ranks) == 1, "the output's rank would change")

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        """The params follow the shape, so those of a smaller one are tried if they have the same traits."""
        yield from super().simpler(shapes, params)
        for smaller in smaller_shapes(shapes):
            flags = self._own_flags(shapes, params)
            yield from [each for each in self._tries(smaller[0]) if self._own_flags(*each) == flags][:3]

    def _own_flags(self, shapes: Shapes, params: Values) -> dict[str, bool]:
        return {}

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        return super().traits(shapes, params) | present(self._own_flags(shapes, params).items())


class _Identity(_Reshaping):
    name = "identity"
    onnx = ("Identity",)
    opsets = (9, 13, 14, 19, 21)

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        return shapes[0]


def _factorings(size: int, rank: int) -> Iterator[Shape]:
    if rank == 0:
        yield from [()] * (size == 1)
        return
    for first in (n for n in dict.fromkeys((1, 2, 3, 4, size)) if size % n == 0):
        yield from ((first, *rest) for rest in _factorings(size // first, rank - 1))


class _Reshape(_Reshaping):
    name = "reshape"
    parameters = (Extents("shape"), Flag("allowzero", default=0))
    onnx = ("Reshape",)
    opsets = (9, 13, 19, 21)
    flags = Params(
        inferred_extent=("an extent is -1", "no extent is -1"),
        zero_extent=("an extent is given as 0", "no extent is given as 0"),
        allowzero=("allowzero is set", "allowzero is not set"),
    )

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        [x], given = shapes, params["shape"]
        require(min(given, default=0) >= -1 and given.count(-1) < 2, "one extent may be -1, and none is less")
        require(params["allowzero"] or 0 not in given[len(x) :], "a 0 copies an extent that x lacks")
        extents = [x[at] if n == 0 and not params["allowzero"] else n for at, n in enumerate(given)]
        if -1 in extents:
            require(prod(extents), "beside an extent of 0, any number would do for the -1")
            extents[extents.index(-1)] = prod(x) // -prod(extents)
        require(prod(extents) == prod(x), f"the shape must hold {prod(x)} elements")
        return tuple(extents)

    def can_feed(self, params: Values) -> bool:
        return True

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return 14 * params["allowzero"]

    def _own_flags(self, shapes: Shapes, params: Values) -> dict[str, bool]:
        given = params["shape"]
        return {
            "inferred_extent": -1 in given,
            "zero_extent": 0 in given,
            "allowzero": bool(params["allowzero"]),
        }

    def _settings(self, x: Shape) -> Iterator[Values]:
        targets = [own for rank in range(4) for own in _factorings(prod(x), rank)] if prod(x) else []
        for target in (*targets, x, x[::-1], (1, *x), (*x, 1), (0,), (5, 0)):
            copied = tuple(0 if (n,) == x[at : at + 1] else n for at, n in enumerate(target))
            for spelt in (target, copied):
                yield from (
                    {"shape": spelt, "allowzero": flag} for flag in range(1 + (0 in target or spelt == x))
                )
                yield from ({"shape": (*spelt[:at], -1, *spelt[at + 1 :])} for at in range(len(spelt)))


class _Flatten(_Reshaping):
    name = "flatten"
    parameters = (Integer("axis", default=1),)
    onnx = ("Flatten",)
    opsets = (9, 11, 21)
    flags = Params(negative_axis=("the axis is negative", "the axis is not negative"))

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        [x], axis = shapes, params["axis"]
        require(abs(axis) <= len(x), f"the axis is from {-len(x)} to {len(x)}")
        return prod(x[:axis]), prod(x[axis:])

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return 11 * (params["axis"] < 0)

    def _own_flags(self, shapes: Shapes, params: Values) -> dict[str, bool]:
        return {"negative_axis": params["axis"] < 0}

    def _settings(self, x: Shape) -> Iterator[Values]:
        return ({"axis": axis} for axis in range(-len(x), len(x) + 1))


class _WithAxes(_Reshaping):
    opsets = (9, 11, 21)
    flags = Params(axes_left_out=("the axes are left out", "the axes are given"))

    def _checked(self, axes: Sequence[int], rank: int) -> set[int]:
        own = {checked_axis(axis, rank) for axis in axes}
        require(0 < len(own) == len(axes), "axes names one axis or more, each once")
        return own

    def _spellings(self, axes: Sequence[int], rank: int) -> Iterator[Values]:
        for count in range(1, 4):
            for chosen in permutations(axes, count) if count < 3 else combinations(axes, count):
                for signs in ((0,) * count, (1,) * count, (0, 1, 0)[:count]):
                    yield {
                        "axes": tuple(axis - rank * sign for axis, sign in zip(chosen, signs, strict=True))
                    }

    def can_feed(self, params: Values) -> bool:
        return params["axes"] is not None

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return 11 * self._own_flags(shapes, params)["negative_axes"]

    def _own_flags(self, shapes: Shapes, params: Values) -> dict[str, bool]:
        axes = params["axes"] or ()
        from_start = [axis % max(len(shapes[0]), len(self.output_shape(shapes, params))) for axis in axes]
        return {
            "axes_left_out": not axes,
            "negative_axes": min(axes, default=0) < 0,
            "permuted_axes": from_start != sorted(from_start),
        }


class _Squeeze(_WithAxes):
    name = "squeeze"
    parameters = (Integers("axes", default=None),)
    onnx = ("Squeeze",)

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        [x], ones = shapes, {axis for axis, extent in enumerate(shapes[0]) if extent == 1}
        dropped = ones if params["axes"] is None else self._checked(params["axes"], len(x))
        require(dropped <= ones, "only an axis of extent 1 can be squeezed")
        return tuple(extent for axis, extent in enumerate(x) if axis not in dropped)

    def check_rerun(self, shapes: Shapes, earlier: Shapes, params: Values) -> None:
        require(params["axes"], "without axes, the output's rank would depend on symbolic extents")

    def earlier_shapes(self, shapes: Shapes, params: Values) -> Iterator[Shapes]:
        return ((tuple(n + change * (n > 1) for n in shapes[0]),) for change in (-1, 3))

    def fixed_axes(self, number: int, rank: int) -> range:
        return range(rank)

    def tries_on(self, shape: Shape) -> Sequence[Try]:
        return [*super().tries_on((1, *shape, 1))[:2], ((shape,), self.params())]

    def _settings(self, x: Shape) -> Iterator[Values]:
        yield {}
        yield from self._spellings([axis for axis, extent in enumerate(x) if extent == 1], len(x))


class _Unsqueeze(_WithAxes):
    name = "unsqueeze"
    parameters = (Integers("axes"),)
    onnx = ("Unsqueeze",)

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        rank, extents = len(shapes[0]) + len(params["axes"]), iter(shapes[0])
        require(rank <= 8, "the output's rank is past the limit of 8")
        added = self._checked(params["axes"], rank)
        return tuple(1 if axis in added else next(extents) for axis in range(rank))

    def _settings(self, x: Shape) -> Iterator[Values]:
        for count in range(1, 4 if len(x) < 3 else 3):
            spellings = self._spellings(range(len(x) + count), len(x) + count)
            yield from (own for own in spellings if len(own["axes"]) == count)


class _Shape(_Reshaping):
    name = "shape"
    unread_inputs = (0,)
    parameters = (Integer("start", default=0), Integer("end", default=None))
    onnx = ("Shape",)
    opsets = (9, 13, 19, 21)
    flags = Params(part_of_shape=("start or end is given", "start and end are left out"))

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        return (len(shapes[0][params["start"] : params["end"]]),)

    def output_dtype(self, dtypes: Signature, params: Values) -> str:
        return "int64"

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return 15 * self._own_flags(shapes, params)["part_of_shape"]

    def _own_flags(self, shapes: Shapes, params: Values) -> dict[str, bool]:
        return {"part_of_shape": params != self.params()}

    def tries_on(self, shape: Shape) -> Sequence[Try]:
        return [((shape,), self.params()), (((2, 1, *shape),), self.params(start=-4))]

    def _settings(self, x: Shape) -> Iterator[Values]:
        bounds = dict.fromkeys((0, 1, -1, len(x), -len(x), len(x) + 2, -len(x) - 2))
        return ({"start": start, "end": end} for start, end in product(bounds, (None, *bounds)))


BY_NAME = by_name(_Reshape(), _Flatten(), _Squeeze(), _Unsqueeze(), _Shape(), _Identity())
