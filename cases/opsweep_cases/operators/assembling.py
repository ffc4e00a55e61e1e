"""Operators whose output is put together from several sources: `concat`, `pad` and `trilu`."""

from collections.abc import Iterator, Sequence
from itertools import product

from opsweep_cases.axes import AXIS_FLAGS, AXIS_NUMBERS, axis_traits, checked_axis, renumbered, without_axis
from opsweep_cases.case import Params, Shape, Signature, require
from opsweep_cases.definition import Shapes, Values, alike
from opsweep_cases.dtypes import DTYPES
from opsweep_cases.kinds import by_name
from opsweep_cases.listing import Listing, Try
from opsweep_cases.parameters import Choice, Flag, Integer, Integers
from opsweep_cases.shapes import VECTOR_LENGTHS
from opsweep_cases.smaller_shapes import smaller_shapes
from opsweep_cases.traits.general import Traits, present
from opsweep_cases.window_cases import side_by_side

_PADS = (0, 1, 2, 3, -1, -2)


def _with_extent(shape: Shape, axis: int, extent: int) -> Shape:
    return tuple(extent if at == axis % len(shape) else own for at, own in enumerate(shape))


class _Concat(Listing):
    name = "concat"
    kind = "movement"
    inputs = tuple("abcdefghijklmnop")
    signatures = alike(DTYPES, 2, 3, 1)
    input_counts = tuple(range(1, len(inputs) + 1))  # the families stop at three, but models do not
    parameters = (Integer("axis"),)
    onnx = ("Concat",)
    opsets = (9, 11)
    operand_phrases = ("the first input", "the second input", "the third input")
    flags, numbers = AXIS_FLAGS, AXIS_NUMBERS | {"parts": "the number of parts"}
    main_counts = (10, 1000)

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        axis = checked_axis(params["axis"], len(shapes[0]))
        agree = len({(len(shape), without_axis(shape, axis)) for shape in shapes}) == 1
        require(agree, "the shapes may differ only along the axis")
        return _with_extent(shapes[0], axis, sum(shape[axis] for shape in shapes))

    def takes(self, dtypes: Signature) -> bool:
        return len(set(dtypes)) == 1

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return 11 * (params["axis"] < 0)

    def earlier_shapes(self, shapes: Shapes, params: Values) -> Iterator[Shapes]:
        axis = params["axis"]
        for changes in ((3, 0, 0), (1, 2, 1)):
            yield tuple(
                _with_extent(own, axis, own[axis] + more) for own, more in zip(shapes, changes, strict=False)
            )

    def fixed_axes(self, number: int, rank: int) -> range:
        return range(rank)

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        own = axis_traits(self.output_shape(shapes, params), params["axis"]) | {"parts": len(shapes)}
        return super().traits(shapes, params) | own

    def _try(self, shape: Shape, axis: int, extents: Sequence[int]) -> Try:
        return tuple(_with_extent(shape, axis, extent) for extent in extents), self.params(axis=axis)

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        rank, axis = len(shapes[0]), params["axis"]
        extents = tuple(shape[axis] for shape in shapes)
        for dropped in (each for each in range(rank) if each != axis % rank):
            yield self._try(without_axis(shapes[0], dropped), renumbered(axis, dropped, rank), extents)
        yield from (
            self._try(shapes[0], axis, own)
            for (own,) in smaller_shapes((extents,))
            if len(own) == len(extents)
        )
        yield from super().simpler(shapes, params)

    def tries_on(self, shape: Shape) -> Iterator[Try]:
        for axis, n in enumerate(shape):
            yield from (self._try(shape, axis, extents) for extents in ((n, 2), (1, n, n)))
        yield from [self._try(shape, 0, shape[:1])] if shape else ()

    def patterns(self) -> Iterator[Try]:
        for shape in ((1,), (2, 3), (1, 1), (3, 3), (2, 3, 4), (2, 1, 3), (2, 4, 3, 2), (2, 2, 3, 2, 2)):
            for axis, count in product(range(-len(shape), len(shape)), (1, 2, 3)):
                choices = (0, 1, 3) if count == 3 else (0, 1, 2, 3, 4, 8)
                yield from (self._try(shape, axis, extents) for extents in product(choices, repeat=count))


def pads_by_axis(rank: int, params: Values) -> list[tuple[int, int]]:
    """Before and after. Raises CaseError."""
    axes, pads = [checked_axis(axis, rank) for axis in params["axes"] or range(rank)], params["pads"]
    require(params["axes"] != () and len(set(axes)) == len(axes) > 0, "one axis or more is padded, each once")
    require(len(pads) == 2 * len(axes), f"pads needs {2 * len(axes)} numbers")
    given = {axis: (pads[at], pads[at + len(axes)]) for at, axis in enumerate(axes)}
    return [given.get(axis, (0, 0)) for axis in range(rank)]


class _Pad(Listing):
    name = "pad"
    kind = "movement"
    inputs = ("x", "constant_value")
    scalar_inputs = (1,)
    signatures = alike(DTYPES, 1, 2)
    parameters = (
        Integers("pads"),
        Choice("mode", ("constant", "edge", "reflect", "wrap"), default="constant"),
        Integers("axes", default=None),
    )
    onnx = ("Pad",)
    attribute_inputs = Params(value="constant_value")
    opsets = (9, 11, 13, 19, 21)
    operand_phrases = ("x", "the constant value", "")
    words = Params(mode="the mode")
    flags = Params(
        crops=("a pad is negative", "no pad is negative"),
        crops_whole_axis=("negative pads remove a whole axis", "negative pads remove no whole axis"),
        axes_given=("axes is given", "axes is left out"),
        has_value=("constant_value is given", "constant_value is left out"),
    )
    numbers = Params(first_padded="the first padded axis", padded_axes="the number of padded axes")
    main_counts = (24, 1500)

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        x, mode = shapes[0], params["mode"]
        require(
            shapes[1:] in ((), ((),)) and (mode == "constant" or len(shapes) == 1),
            "a scalar value goes with constant",
        )
        by_axis = pads_by_axis(len(x), params)
        for extent, pads in zip(x, by_axis, strict=True):
            require(extent + sum(min(pad, 0) for pad in pads) >= 0, "the pads crop more than there is")
            if mode != "constant" and max(pads) > 0:
                require(min(pads) >= 0, "ONNX does not say whether an axis is cropped or padded first")
                room = {"edge": extent and max(pads), "reflect": extent - 1, "wrap": extent}[mode]
                require(max(pads) <= room, "ONNX does not define a pad that reaches past the axis")
        return tuple(extent + sum(pads) for extent, pads in zip(x, by_axis, strict=True))

    def can_feed(self, params: Values) -> bool:
        return True

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return max(11 * (len(shapes) > 1), 18 * bool(params["axes"]), 19 * (params["mode"] == "wrap"))

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        by_axis = pads_by_axis(len(shapes[0]), params)
        padded = [axis for axis, pads in enumerate(by_axis) if any(pads)]
        removed = [-sum(pad for pad in pads if pad < 0) for pads in by_axis]
        own = {
            "crops": min(params["pads"]) < 0,
            "crops_whole_axis": any(0 < n >= extent for n, extent in zip(removed, shapes[0], strict=True)),
            "axes_given": bool(params["axes"]),
            "has_value": len(shapes) > 1,
            "first_padded": min(padded, default=len(shapes[0])),
            "padded_axes": len(padded),
        }
        return super().traits(shapes, params) | present(own.items())

    def _try(self, x: Shape, by_axis: Sequence[tuple[int, int]], count: int, **others: object) -> Try:
        return (x, ())[:count], self.params(
            pads=tuple(pads[side] for side in (0, 1) for pads in by_axis), **others
        )

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        x, by_axis = shapes[0], pads_by_axis(len(shapes[0]), params)
        for axis in range(len(x)):
            yield self._try(
                without_axis(x, axis), by_axis[:axis] + by_axis[axis + 1 :], len(shapes), mode=params["mode"]
            )
        yield from super().simpler(shapes, params)

    def tries_on(self, shape: Shape) -> Iterator[Try]:
        by_axis = [(1 + axis % 2, 2 - axis % 2) for axis in range(len(shape))]
        last = [(0, 0)] * (len(shape) - 1) + [(2, 1)]
        tries = [self._try(shape, by_axis, count) for count in (1, 2)]
        tries.append(self._try(shape, [(2, 1), (0, 1)], 1, axes=(-1, 0)))
        return self.valid([*tries, *(self._try(shape, last, 1, mode=mode) for mode in ("edge", "reflect"))])

    def patterns(self) -> Iterator[Try]:
        pairs = list(product(_PADS, _PADS))
        for mode, count in (("constant", 2), *product(("constant", "edge", "reflect", "wrap"), (1,))):
            for x in (
                (0,),
                (1,),
                (2,),
                (4,),
                (3, 4),
                (1, 3),
                (0, 3),
                (3, 4, 5),
                (3, 4, 3, 4),
                (2, 3, 3, 2, 3),
            ):
                for by_axis in side_by_side(pairs, len(x)):
                    # Engines have kernels for the last axes alone.
                    for first in (0, max(len(x) - 2, 0)):
                        yield self._try(x, [(0, 0)] * first + list(by_axis[first:]), count, mode=mode)
            for axes in ((1,), (-1,), (0, 2), (2, 0), (-1, -3)):
                yield self._try((3, 4, 5), [(1, 2), (2, 0)][: len(axes)], count, mode=mode, axes=axes)
            yield from (self._try((2, 130), [(0, 0), (n, 1)], count, mode=mode) for n in VECTOR_LENGTHS[::2])


class _Trilu(Listing):
    name = "trilu"
    kind = "movement"
    signatures = alike(DTYPES, 1)
    parameters = (Integer("k", default=0), Flag("upper", default=1))
    onnx = ("Trilu",)
    flags = Params(
        upper=("it keeps the upper part", "it keeps the lower part"),
        below_diagonal=("k is negative", "k is not negative"),
        tall=("there are more rows than columns", "there are no more rows than columns"),
    )
    numbers = Params(diagonal="the magnitude of k")
    main_counts = (24, 1500)

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        require(len(shapes[0]) >= 2, "x has rank 2 or more")
        return shapes[0]

    def can_feed(self, params: Values) -> bool:
        return bool(params["k"])

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        own = {
            "upper": bool(params["upper"]),
            "below_diagonal": params["k"] < 0,
            "diagonal": abs(params["k"]),
            "tall": shapes[0][-2] > shapes[0][-1],
        }
        return super().traits(shapes, params) | present(own.items())

    def tries_on(self, shape: Shape) -> Iterator[Try]:
        x = shape if len(shape) > 1 else (3, *shape)
        return self.valid(((x,), self.params(k=k, upper=upper)) for k, upper in ((0, 1), (1, 0), (-1, 1)))

    def patterns(self) -> Iterator[Try]:
        for batch, rows, columns in product(((), (2,), (2, 1, 2)), (1, 2, 3, 5), (1, 2, 3, 5)):
            for k, upper in product((0, 1, -1, 2, -2, columns, -rows, 2**33, -(2**33)), (1, 0)):
                yield ((*batch, rows, columns),), self.params(k=k, upper=upper)


BY_NAME = by_name(_Concat(), _Pad(), _Trilu())
