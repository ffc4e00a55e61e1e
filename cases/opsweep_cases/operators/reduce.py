"""Reductions over any of the axes."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import combinations, product
from math import prod

from opsweep_cases.axes import checked_axis, renumbered, without_axis
from opsweep_cases.case import Params, Shape, Signature, require
from opsweep_cases.case_set import ALL, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import awkward, ordinary
from opsweep_cases.data.rows import Rows
from opsweep_cases.definition import Operator, Recipe, Shapes, Values, alike
from opsweep_cases.dtypes import FLOATS, INTEGERS, NUMBERS
from opsweep_cases.kinds import by_name
from opsweep_cases.parameters import Flag, Integers
from opsweep_cases.row_cases import DATA_WORDS, row_case_sets
from opsweep_cases.shapes import DISTINCT, THREES
from opsweep_cases.traits.general import Traits, present

KEEPDIMS_FLAGS = {"keepdims": ("the reduced axes are kept", "the reduced axes are dropped")}
_FLAGS = {
    **KEEPDIMS_FLAGS,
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


def reduced_axes(rank: int, params: Values) -> tuple[int, ...]:
    """From 0, and in order."""
    if params["axes"]:
        return tuple(sorted(checked_axis(axis, rank) for axis in params["axes"]))
    return () if params["noop_with_empty_axes"] else tuple(range(rank))


_ROWS = Rows(lambda configuration: reduced_axes(len(configuration.shapes[0]), configuration.params))


class _Reduction(Operator):
    kind = "reductions"
    edition = 3
    opsets: Sequence[int] = (9, 11, 13)
    parameters = (
        Integers("axes", default=None),
        Flag("keepdims", default=1),
        Flag("noop_with_empty_axes", default=0),
    )
    flags, numbers, data_words = _FLAGS, _NUMBERS, DATA_WORDS

    # How many of its own cases the main dtype gets at the quick depth, and each other at the standard one.
    _quick_axes, _quick_rows, _other_axes, _other_rows = 24, 12, 50, 90
    _flag_since = 18  # the opset that brought noop_with_empty_axes

    def __init__(
        self, name: str, dtypes: Sequence[str] = NUMBERS, *, edges: Recipe | None = None, **recipes: Recipe
    ) -> None:
        """`edges` is for integers. Of the other recipes, all but `ordinary` are for floats."""
        self.name, self.signatures = name, alike(dtypes, 1)
        self.onnx = (name.title().replace("_", ""),)
        self._edges, self._recipes = edges, recipes

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        [shape] = shapes
        axes = reduced_axes(len(shape), params)
        require(len(set(axes)) == len(axes), "axes names an axis twice")
        require(self._takes(shape, params), f"{self.name} of no element is undefined")
        if params["keepdims"]:
            return tuple(1 if axis in axes else extent for axis, extent in enumerate(shape))
        return tuple(extent for axis, extent in enumerate(shape) if axis not in axes)

    def can_feed(self, params: Values) -> bool:
        return params["axes"] is not None

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        if params["axes"] == () or params["noop_with_empty_axes"]:
            return self._flag_since
        return 11 if min(params["axes"] or [0]) < 0 else 0

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        if dtypes[0] in FLOATS:
            shared = {
                "special": awkward.special,
                "fractions": ordinary.floats,
                "infinities": _ROWS.infinities,
            }
            return shared | self._recipes
        edges = {"edges": self._edges} if self._edges and dtypes[0] != "bool" else {}
        return {"ordinary": self._recipes["ordinary"], **edges}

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
        tried = [self.params(), *(self.params(axes=(axis,), keepdims=axis % 2) for axis in range(len(shape)))]
        if shape:
            tried.append(self.params(axes=(-1, 0) if len(shape) > 2 else (-1,), keepdims=len(shape) % 2))
        if len(shape) == 3:
            tried += [self.params(axes=(), noop_with_empty_axes=noop) for noop in (0, 1)]
        return (((shape,), params) for params in tried if self._takes(shape, params))

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Every set of axes catches a wrong stride or shape, and every length a lost or repeated term."""
        for dtypes in self.signatures:
            main = dtypes == self.main_signature
            quick = self._quick_axes if main else self._quick_axes // 24
            count = by_depth(depth, quick=quick, standard=ALL if main else self._other_axes)
            yield CaseSet(self.name, dtypes, partial(_every_set_of_axes, self), count)
            yield from row_case_sets(
                self, self._along, dtypes, depth, quick=self._quick_rows, others=self._other_rows
            )

    def _takes(self, shape: Shape, params: Values) -> bool:
        return True

    def _along(self, axis: int) -> Sequence[Params]:
        return [self.params(axes=(axis,), keepdims=0)]


class _Sum(_Reduction):
    """Engines build the others on it, so it gets the most cases."""

    edition = 2
    opsets = (9, 11)
    _quick_axes, _quick_rows, _other_axes, _other_rows = 80, 24, 150, ALL
    _flag_since = 13


class _Mean(_Reduction):
    def _takes(self, shape: Shape, params: Values) -> bool:
        return all(shape[axis] for axis in reduced_axes(len(shape), params))


class _Extreme(_Reduction):
    opsets = (9, 11, 12, 13, 20)

    def __init__(self, name: str, *, is_least: bool) -> None:
        winners = partial(_ROWS.winners, is_least=is_least)
        super().__init__(name, (*NUMBERS, "bool"), ordinary=winners, edges=awkward.edges)

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        return super().recipes(dtypes) | ({"limits": _ROWS.limits} if dtypes[0] in INTEGERS else {})


def _spellings(params: Callable[..., Params], rank: int) -> Iterator[Params]:
    for keepdims in (1, 0):
        for none, noop in product((None, ()), (0, 1)):
            yield params(axes=none, keepdims=keepdims, noop_with_empty_axes=noop)
        for count in range(1, rank + 1):
            for axes in combinations(range(rank), count):
                negative = tuple(axis - rank for axis in axes)
                for spelt in dict.fromkeys((axes, negative, axes[::-1], negative[-1:] + axes[:-1])):
                    yield params(axes=spelt, keepdims=keepdims)
        # Beside a list of axes, the flag means nothing.
        yield from [params(axes=(0,), keepdims=keepdims, noop_with_empty_axes=1)] * bool(rank)


def small_shapes() -> list[Shape]:
    """Of ranks 0 to 6. To rank 4, each extent is also 1, and to rank 3 also 0."""
    shapes: list[Shape] = [(), DISTINCT[-5:], (2, 3, 2, 3, 2, 4)]
    for rank in range(1, 5):
        shapes += product(*[(extent, 1, 0) if rank <= 3 else (extent, 1) for extent in DISTINCT[-rank:]])
        shapes.append(THREES[:rank])
    return shapes


@cache
def _every_set_of_axes(operator: _Reduction) -> Sequence[Configuration]:
    spellings = {rank: list(_spellings(operator.params, rank)) for rank in range(7)}
    recipes = [
        (shape, params)
        for shape in small_shapes()
        for params in spellings[len(shape)]
        if operator._takes(shape, params)
    ]
    return LazyConfigurations(recipes, lambda each: operator.configuration(each[0], params=each[1]))


_SQUARES = partial(_ROWS.exact_terms, are_squared=True)

BY_NAME = by_name(
    _Sum("reduce_sum", ordinary=_ROWS.exact_terms, edges=_ROWS.one_large_term),
    _Mean("reduce_mean", ordinary=_ROWS.averaged_terms, edges=_ROWS.one_large_term),
    _Extreme("reduce_max", is_least=False),
    _Extreme("reduce_min", is_least=True),
    _Reduction("reduce_prod", ordinary=_ROWS.exact_factors, edges=_ROWS.one_large_factor),
    _Reduction("reduce_l1", ordinary=_ROWS.exact_terms, edges=_ROWS.one_large_term),
    _Reduction("reduce_l2", ordinary=_SQUARES),
    _Reduction("reduce_sum_square", ordinary=_SQUARES, edges=partial(_ROWS.one_large_term, are_squared=True)),
    _Reduction(
        "reduce_log_sum",
        FLOATS,
        ordinary=_ROWS.positive_terms,
        fractions=lambda draw: abs(ordinary.floats(draw)),
    ),
    _Reduction(
        "reduce_log_sum_exp",
        FLOATS,
        ordinary=_ROWS.exponents,
        offsets=partial(_ROWS.exponents, offsets=(100, -120)),
    ),
)
