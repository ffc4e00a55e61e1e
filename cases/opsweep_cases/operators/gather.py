"""`gather`: each index picks a whole slice of one axis."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from opsweep_cases.axes import AXIS_FLAGS, AXIS_NUMBERS, axis_traits, checked_axis, without_other_axes
from opsweep_cases.case import Params, Shape, Signature, Variant, require
from opsweep_cases.case_set import ALL, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.definition import Operator, Recipe, Shapes, Values
from opsweep_cases.dtypes import DTYPES, Array
from opsweep_cases.indices import INDEX_DATA_WORDS, INDEX_WORDS
from opsweep_cases.kinds import by_name
from opsweep_cases.parameters import Integer
from opsweep_cases.shapes import DISTINCT, THREES, VECTOR_LENGTHS
from opsweep_cases.smaller_shapes import smaller_shapes
from opsweep_cases.traits.general import Traits

_INDEX_SHAPES: tuple[Shape, ...] = ((), (1,), (2,), (7,), (1, 1), (2, 3), (2, 1, 3))


class _Gather(Operator):
    name = "gather"
    kind = "indexing"
    edition = 2
    inputs = ("x", "indices")
    selectors = (1,)
    signatures = usual_signatures = tuple(product(DTYPES, ("int64", "int32")))
    parameters = (Integer("axis", default=0),)
    onnx = ("Gather",)
    opsets = (9, 11)
    since = Params(negative=11)
    operand_phrases = ("x", "the index tensor", "")
    flags, numbers, words, data_words = AXIS_FLAGS, AXIS_NUMBERS, INDEX_WORDS, INDEX_DATA_WORDS

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        (x, indices), axis = shapes, checked_axis(params["axis"], len(shapes[0]))
        require(x[axis] or 0 in indices, "no index lies inside an axis of extent 0")
        return x[:axis] + indices + x[axis + 1 :]

    def check_values(self, shapes: Shapes, params: Values, given: Mapping[int, Array]) -> None:
        extent = shapes[0][params["axis"]]
        for index in given[1].tolist() if 1 in given else ():
            require(-extent <= index < extent, f"the index {index} lies outside an axis of extent {extent}")

    def check_rerun(self, shapes: Shapes, earlier: Shapes, params: Values) -> None:
        least = max(shapes[0][params["axis"]], 2)
        require(
            earlier[0][params["axis"]] >= least,
            f"to hold the indices, the axis needs {least} elements in after",
        )

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        recipes = {kind: partial(_with_indices, of_x) for kind, of_x in super().recipes(dtypes).items()}
        return {**recipes, "negative": partial(_with_indices, ordinary.plain, from_end=True)}

    def dtype_traits(self, dtypes: Signature) -> Traits:
        return {"index_dtype": dtypes[1]}

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        return super().traits(shapes, params) | axis_traits(shapes[0], params["axis"])

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        (x, indices), axis = shapes, params["axis"]
        yield from (((smaller, indices), self.params(axis=at)) for smaller, at in without_other_axes(x, axis))
        # Their axes have nothing to do with each other, so each shrinks alone.
        yield from (((x, smaller), params) for (smaller,) in smaller_shapes((indices,)))
        yield from (((smaller, indices), params) for (smaller,) in smaller_shapes((x,)))
        yield from ((shapes, self.params(axis=simpler)) for simpler in (0, axis % len(x)))

    def tries_on(self, shape: Shape) -> Iterator[tuple[Shapes, Params]]:
        for axis, extent in enumerate(shape):
            # As many indices as the axis is long, so that a long axis makes a long loop.
            for indices in ((extent,), ()) if extent else ((0,),):
                yield (shape, indices), self.params(axis=axis)

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Each axis with each shape of indices: catches a wrong stride or rank, and an unwrapped index."""
        for dtypes in self.signatures:
            main, case_set = dtypes[0] == "float32", partial(CaseSet, self.name, dtypes)
            for data in ("ordinary", "negative"):
                count = by_depth(depth, quick=24 if main else 1, standard=ALL if main else 40)
                yield case_set(partial(_every_axis, data), count)
                yield case_set(
                    partial(_many_indices, data),
                    by_depth(depth, quick=4 * main, standard=ALL if main else 12),
                )
        yield CaseSet(self.name, self.main_signature, _nearly_slices, by_depth(depth, quick=8), edition=3)


@cache
def _nearly_slices() -> Sequence[Configuration]:
    """Engines turn constant indices into a slice where they can, so these just can or just cannot."""
    patterns = (
        "0,1,2,3,4",
        "1,2,3",
        "1,3,2,4",
        "0,0,2",
        "0,2,4",
        "0,1,4",
        "3,2,1",
        "-3,-2,-1",
        "-1,0,1",
        "2,2,2",
    )
    return [
        _GATHER.configuration(
            x,
            (len(own),),
            params=_GATHER.params(axis=axis),
            variant=Variant(constants=(1,)),
            literals=((1, own),),
        )
        for own in (tuple(each.split(",")) for each in patterns)
        for x, axis in (((5, 3), 0), ((2, 5), 1))
    ]


def _gathers(recipes: Sequence[tuple[Shape, Shape, int]], data: str) -> Sequence[Configuration]:
    return LazyConfigurations(
        recipes, lambda each: _GATHER.configuration(*each[:2], params=_GATHER.params(axis=each[2]), data=data)
    )


@cache
def _every_axis(data: str) -> Sequence[Configuration]:
    shapes = [DISTINCT[-4:], DISTINCT[-5:], *(THREES[:rank] for rank in (2, 3, 4))]
    for rank in (1, 2, 3):
        shapes += product(*[(extent, 1) for extent in DISTINCT[-rank:]])
    pairs = list(product(shapes, _INDEX_SHAPES))
    # The family `empty` has an empty x.
    pairs += product([(5,), (3, 2, 5)], [(0,), (3, 0)]) if data == "ordinary" else ()
    recipes = [(x, indices, axis) for x, indices in pairs for axis in range(-len(x), len(x))]
    return _gathers(recipes, data)


@cache
def _many_indices(data: str) -> Sequence[Configuration]:
    """Vectors of indices, and an axis too long for indices of 8 or 16 bits."""
    recipes: list[tuple[Shape, Shape, int]] = [((300, 2), (9,), 0), ((70001,), (33,), 0)]
    for count in VECTOR_LENGTHS:
        recipes += [((5,), (count,), 0), ((3, 37), (count,), 1), ((11, count), (2, 3), 0)]
    return _gathers(recipes, data)


def _with_indices(of_x: Recipe, draw: Draw, *, from_end: bool = False) -> Array:
    """Indices at random, so some repeat. The first is the axis's last element, and the last its first."""
    if draw.operand == 0:
        return of_x(draw)
    extents = np.empty(len(draw.index), np.int64)
    for configuration, part in draw.tensors():
        extents[part] = configuration.shapes[0][configuration.params["axis"]]
    indices, has_several = draw.noise(0) % extents, draw.sizes(1) > 2
    (firsts, _), (lasts, _) = draw.firsts_and_lasts()
    indices[firsts] = np.where(has_several, extents - 1, indices)[firsts]
    indices[lasts] *= ~has_several[lasts]
    if from_end:
        # A kernel must wrap each index by itself, so some in between stay as they are.
        counts_back = draw.noise(1) % 4 > 0
        counts_back[firsts] = counts_back[lasts] = True
        indices -= extents * counts_back
    return indices


_GATHER = _Gather()
BY_NAME = by_name(_GATHER)
