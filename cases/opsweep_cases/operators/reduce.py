"""Reductions over any of the axes."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import combinations, product
from math import prod

import numpy as np

from opsweep_cases.axes import checked_axis, renumbered, without_axis
from opsweep_cases.case import Params, Shape, Signature, require
from opsweep_cases.case_set import ALL, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import awkward, ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.definition import Operator, Recipe, Shapes, Values, alike
from opsweep_cases.dtypes import FLOATS, MANTISSA_BITS, NUMBERS, Array, numpy_dtype
from opsweep_cases.kinds import by_name
from opsweep_cases.parameters import Flag, Integers
from opsweep_cases.shapes import DISTINCT, THREES
from opsweep_cases.traits.general import Traits, present

_LENGTHS = (*range(1, 68), *(2**bits + step for bits in range(7, 13) for step in (-1, 0, 1)))
# Some engines add integers up in float32. That is left to `edges` data, so that it hides no other fault.
_EXACT_EVERYWHERE = 2**24
_LARGEST_TERM = 999

_FLAGS = {
    "keepdims": ("the reduced axes are kept", "the reduced axes are dropped"),
    "axes_left_out": ("the axes are left out", "the axes are given"),
    "empty_axes": ("the list of axes is empty", "no list of axes is empty"),
    "noop_flag": ("noop_with_empty_axes is set", "noop_with_empty_axes is not set"),
    "reduces_all": ("every axis is reduced", "an axis is not reduced"),
    "reduces_first": ("the first axis is reduced", "the first axis is not reduced"),
    "reduces_last": ("the last axis is reduced", "the last axis is not reduced"),
    "reduces_apart": ("the reduced axes are not neighbours", "the reduced axes are neighbours"),
    "whole_vector_terms": (
        "the number of terms is a multiple of 8",
        "the number of terms is no multiple of 8",
    ),
}
_NUMBERS = {"terms": "the number of terms", "reduced_axes": "the number of reduced axes"}
_DATA_WORDS = {"fractions": "values with full mantissas"}


def reduced_axes(rank: int, params: Values) -> tuple[int, ...]:
    """From 0, and in order."""
    if params["axes"]:
        return tuple(sorted(checked_axis(axis, rank) for axis in params["axes"]))
    return () if params["noop_with_empty_axes"] else tuple(range(rank))


class _ReduceSum(Operator):
    name = "reduce_sum"
    kind = "reductions"
    signatures = alike(NUMBERS, 1)
    parameters = (
        Integers("axes", default=None),
        Flag("keepdims", default=1),
        Flag("noop_with_empty_axes", default=0),
    )
    onnx = ("ReduceSum",)
    flags, numbers, data_words = _FLAGS, _NUMBERS, _DATA_WORDS

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        [shape] = shapes
        axes = reduced_axes(len(shape), params)
        require(len(set(axes)) == len(axes), "axes names an axis twice")
        if params["keepdims"]:
            return tuple(1 if axis in axes else extent for axis, extent in enumerate(shape))
        return tuple(extent for axis, extent in enumerate(shape) if axis not in axes)

    def can_feed(self, params: Values) -> bool:
        return params["axes"] is not None

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        if dtypes[0] in FLOATS:
            return {"ordinary": _exact_terms, "special": awkward.special, "fractions": ordinary.floats}
        return {"ordinary": _exact_terms, "edges": _one_large_term}

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        [shape], given = shapes, params["axes"] or ()
        axes = reduced_axes(len(shape), params)
        terms = prod(shape[axis] for axis in axes)
        own = {
            "keepdims": bool(params["keepdims"]),
            "axes_left_out": params["axes"] is None,
            "empty_axes": params["axes"] == (),
            "noop_flag": bool(params["noop_with_empty_axes"]),
            "negative_axes": any(axis < 0 for axis in given),
            "permuted_axes": bool(given) and tuple(axis % len(shape) for axis in given) != axes,
            "reduces_all": len(axes) == len(shape),
            "reduces_first": 0 in axes,
            "reduces_last": len(shape) - 1 in axes,
            "reduces_apart": bool(axes) and axes[-1] - axes[0] >= len(axes),
            "whole_vector_terms": terms % 8 == 0,
            "terms": terms,
            "reduced_axes": len(axes),
        }
        return super().traits(shapes, params) | present(own.items())

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        [shape], given = shapes, params["axes"] or ()
        rank = len(shape)
        for dropped in range(rank):
            if axes := tuple(renumbered(axis, dropped, rank) for axis in given if axis % rank != dropped):
                yield (without_axis(shape, dropped),), Params({**params, "axes": axes})
        yield from super().simpler(shapes, params)
        for axes in (reduced_axes(rank, params), *combinations(given, len(given) - 1)) if given else ():
            yield shapes, Params({**params, "axes": axes})

    def tries_on(self, shape: Shape) -> Iterator[tuple[Shapes, Params]]:
        yield (shape,), self.params()
        for axis in range(len(shape)):
            yield (shape,), self.params(axes=(axis,), keepdims=axis % 2)
        if shape:
            yield (shape,), self.params(axes=(-1, 0) if len(shape) > 2 else (-1,), keepdims=len(shape) % 2)
        if len(shape) == 3:
            yield from (((shape,), self.params(axes=(), noop_with_empty_axes=noop)) for noop in (0, 1))

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Every set of axes catches a wrong stride or shape, and every length a lost or repeated term."""
        for dtypes in self.signatures:
            main, case_set = dtypes == self.main_signature, partial(CaseSet, self.name, dtypes)
            yield case_set(
                _every_set_of_axes, by_depth(depth, quick=80 if main else 3, standard=ALL if main else 150)
            )
            yield case_set(partial(_rows, _LENGTHS, "ordinary"), by_depth(depth, quick=24 if main else 4))
            if dtypes[0] in FLOATS:
                # The bound for any order of adding grows with the length, and in 16 bits soon exceeds a term.
                lengths = (2, 3, 5, 9, 17, 33) if MANTISSA_BITS[dtypes[0]] > 10 else (2, 3, 4, 5)
                yield case_set(partial(_rows, lengths, "fractions"), by_depth(depth, quick=2))


def _sums(recipes: Sequence[tuple[Shape, Params]], data: str = "ordinary") -> Sequence[Configuration]:
    return LazyConfigurations(recipes, lambda each: _SUM.configuration(each[0], params=each[1], data=data))


def _spellings(rank: int) -> Iterator[Params]:
    for keepdims in (1, 0):
        for none, noop in product((None, ()), (0, 1)):
            yield _SUM.params(axes=none, keepdims=keepdims, noop_with_empty_axes=noop)
        for count in range(1, rank + 1):
            for axes in combinations(range(rank), count):
                negative = tuple(axis - rank for axis in axes)
                for spelt in dict.fromkeys((axes, negative, axes[::-1], negative[-1:] + axes[:-1])):
                    yield _SUM.params(axes=spelt, keepdims=keepdims)
        # Beside a list of axes, the flag means nothing.
        yield from [_SUM.params(axes=(0,), keepdims=keepdims, noop_with_empty_axes=1)] * bool(rank)


@cache
def _every_set_of_axes() -> Sequence[Configuration]:
    shapes: list[Shape] = [(), DISTINCT[-5:], (2, 3, 2, 3, 2, 4)]
    for rank in range(1, 5):
        shapes += product(*[(extent, 1, 0) if rank <= 3 else (extent, 1) for extent in DISTINCT[-rank:]])
        shapes.append(THREES[:rank])
    spellings = {rank: list(_spellings(rank)) for rank in range(7)}
    return _sums([(shape, params) for shape in shapes for params in spellings[len(shape)]])


@cache
def _rows(lengths: Sequence[int], data: str) -> Sequence[Configuration]:
    """Whole, innermost, outermost and in the middle: engines have a kernel for each."""
    places = [((n,), 0) for n in lengths], [((3, n), 1) for n in lengths], [((n, 9), 0) for n in lengths]
    recipes = [*(each for own in places for each in own), *(((2, n, 5), 1) for n in lengths)]
    return _sums([(shape, _SUM.params(axes=(axis,), keepdims=0)) for shape, axis in recipes], data)


def _exact_limit(dtype: str) -> int:
    limit = 2 ** (MANTISSA_BITS[dtype] + 1) if dtype in FLOATS else np.iinfo(dtype).max
    return int(min(limit, _EXACT_EVERYWHERE))


def _length(configuration: Configuration) -> int:
    [shape] = configuration.shapes
    return prod(shape[axis] for axis in reduced_axes(len(shape), configuration.params))


def _rows_and_places(configuration: Configuration, index: Array) -> tuple[Array, Array]:
    """For each element, the output that it goes to, and its place among that one's terms."""
    [shape] = configuration.shapes
    axes = reduced_axes(len(shape), configuration.params)
    row, place = np.zeros((2, len(index)), np.int64)
    for axis, coordinate in enumerate(np.unravel_index(index, shape) if shape else ()):
        own = place if axis in axes else row
        own *= shape[axis]
        own += coordinate
    return row, place


def _notable_places(length: int) -> list[int]:
    """The ends, then either side of where a tail starts, and of where a first block ends."""
    widths = [2**bits for bits in range(2, length.bit_length())]
    edges = [*(length - length % width for width in widths[:6]), *widths]
    places = [0, length - 1, *(edge + side for edge in edges for side in (-1, 0))]
    return [place for place in dict.fromkeys(places) if place < length]


def _exact_terms(draw: Draw, limit: int = 0) -> Array:
    """Whole numbers whose magnitudes add up to what the type holds exactly, so any order gives one sum.

    A long row is sparse. Its notable places always count, and the others take turns from row to row.
    """
    limit, noise = limit or _exact_limit(draw.dtype), draw.noise(0).astype(np.int64)
    magnitudes, phases = np.empty_like(noise), draw.case_noise(0)
    for configuration, part in draw.tensors():
        count = min(length := _length(configuration), limit // 3)
        magnitudes[part] = 1 + (noise[part] >> 1) % min(limit // count, _LARGEST_TERM)
        if count < length:
            row, place = _rows_and_places(configuration, draw.index[part])
            notable = _notable_places(length)[: 3 * count // 4]
            period = -(-length // (count - len(notable)))
            magnitudes[part] *= np.isin(place, notable) | ((place + row + phases[part]) % period == 0)
    is_negative = noise & (not draw.dtype.startswith("uint"))
    return np.where(is_negative, -magnitudes, magnitudes).astype(numpy_dtype(draw.dtype))


def _one_large_term(draw: Draw) -> Array:
    """In each sum, past what a narrower type holds or close to the limit. No sum overflows, in any order."""
    info = np.iinfo(draw.dtype)
    room = min(info.max // 4, 4096)
    terms, noise, phases = _exact_terms(draw, room), draw.noise(1), draw.case_noise(1)
    sizes = np.array([*(each + 1 for each in awkward.thresholds(draw.dtype)), info.max - room], draw.dtype)
    large = sizes[(noise >> 1) % len(sizes)]
    large = np.where(noise & 1, -large, large) if info.min else large
    for configuration, part in draw.tensors():
        row, place = _rows_and_places(configuration, draw.index[part])
        terms[part] = np.where(
            place == (row + phases[part]) % _length(configuration), large[part], terms[part]
        )
    return terms


_SUM = _ReduceSum()
BY_NAME = by_name(_SUM)
