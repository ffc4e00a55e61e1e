"""`matmul` and `gemm`."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

from opsweep_cases.case import Params, Shape, Signature, Variant, require
from opsweep_cases.case_set import CaseSet, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import awkward, ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.data.rows import Rows, small_whole_numbers
from opsweep_cases.definition import Recipe, Shapes, Values, alike
from opsweep_cases.dtypes import FLOATS, Array
from opsweep_cases.kinds import by_name
from opsweep_cases.listing import Listing, Try
from opsweep_cases.parameters import Flag, Float, float32
from opsweep_cases.row_cases import DATA_WORDS
from opsweep_cases.shapes import broadcast_shape, fits_within, pairs_of_rank
from opsweep_cases.smaller_shapes import smaller_shapes
from opsweep_cases.traits.general import Traits, present
from opsweep_cases.window_cases import side_by_side

# Around the tiles and the panels of matrix kernels.
_SIDES = (1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 129, 257)
# The largest element of a, and the most that a column of b adds up to. Any sum is exact, even times 2.
_ROOM = {"bfloat16": (3, 18), "float16": (7, 60)}
_SIZES = Params(rows="M", columns="N", terms="the number of terms")

Sizes = tuple[int, ...]  # M, K and N


class _Product(Listing):
    kind = "products"
    has_weights = True
    operand_phrases = ("a", "b", "the bias")
    numbers, data_words = _SIZES, DATA_WORDS
    main_counts, other_counts = (70, 2000), (3, 150)

    def _sizes(self, shapes: Shapes, params: Values) -> Sizes:
        raise NotImplementedError

    def _inner_axis(self, configuration: Configuration) -> Sequence[int]:
        """Of b."""
        raise NotImplementedError

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        if dtypes[0] not in FLOATS:
            return {"ordinary": self._exact, "edges": self._large}
        return {"ordinary": self._exact, "fractions": ordinary.floats, "special": _special_rows}

    def _exact(self, draw: Draw) -> Array:
        largest, total = _ROOM.get(draw.dtype, (31, 8192))
        if draw.operand == 1:
            return Rows(self._inner_axis, operand=1).exact_terms(draw, total, cap=7)
        return small_whole_numbers(draw, largest)

    def _large(self, draw: Draw) -> Array:
        """Results past what float32, or float64, holds exactly. None overflows."""
        if draw.operand:
            return Rows(self._inner_axis, operand=1).exact_terms(draw, 30, cap=3)
        small = small_whole_numbers(draw, 31)
        return small + small.dtype.type(2 ** (25 if small.itemsize == 4 else 54))

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        return super().traits(shapes, params) | dict(
            zip(("rows", "terms", "columns"), self._sizes(shapes, params), strict=True)
        )

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Catches a wrong batch or transpose, the lost edge of a tile, and a narrow type in between."""
        for own in super().case_sets(depth):
            yield own
            # Engines pack constant weights when they load, and have their fast kernels for those.
            weights = Variant(constants=tuple(range(1, len(own.dtypes))))
            yield CaseSet(
                self.name,
                own.dtypes,
                partial(self.listed, len(own.dtypes), "ordinary", weights),
                own.count // 2,
            )
            if own.dtypes[0] in FLOATS:
                count = by_depth(depth, quick=2 * (own.dtypes[0] == "float32"), standard=40)
                yield CaseSet(self.name, own.dtypes, partial(self._few_terms, len(own.dtypes)), count)
            else:
                count = by_depth(depth, quick=2, standard=60)
                yield CaseSet(self.name, own.dtypes, partial(self.listed, len(own.dtypes), "edges"), count)

    def _few_terms(self, input_count: int) -> Sequence[Configuration]:
        """The bound for any order of adding soon exceeds a term."""
        tries = (each for shape in product((1, 3, 17), (1, 2, 4)) for each in self.tries_on(shape))
        return [
            self.configuration(*shapes, params=self._inexact(params), data="fractions")
            for shapes, params in self.valid(tries)
            if len(shapes) == input_count
        ]

    def _inexact(self, params: Params) -> Params:
        return params


def _special_rows(draw: Draw) -> Array:
    return ordinary.floats(draw) if draw.operand else awkward.special(draw)


def _every_size() -> Iterator[Sizes]:
    yield from product((0, 1, 2, 3), repeat=3)
    yield from side_by_side(_SIDES, 3)
    for side, other in product(_SIDES, (1, 5, 16)):
        yield from ((side, other, 7), (3, side, other), (other, 4, side))


class _MatMul(_Product):
    name = "matmul"
    inputs = ("a", "b")
    signatures = alike((*FLOATS, "int32", "int64", "uint32", "uint64"), 2)
    onnx = ("MatMul",)
    opsets = (9,)
    flags = Params(batch_broadcast=("a batch axis is broadcast", "no batch axis is broadcast"))

    def _sizes(self, shapes: Shapes, params: Values) -> Sizes:
        a, b = shapes
        return (*(1, *a)[-2:], b[-1] if len(b) > 1 else 1)

    def _inner_axis(self, configuration: Configuration) -> Sequence[int]:
        return (max(len(configuration.shapes[1]) - 2, 0),)

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        a, b = shapes
        require(a and b and a[-1] == b[-2:][0], "a's rows must be as long as b's columns")
        return (*broadcast_shape((a[:-2], b[:-2])), *a[-2:-1], *b[-2:][1:])

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        return super().traits(shapes, params) | present(
            [("batch_broadcast", shapes[0][:-2] != shapes[1][:-2])]
        )

    def earlier_shapes(self, shapes: Shapes, params: Values) -> Iterator[Shapes]:
        a, b = shapes
        yield (*(n + 2 for n in a[:-1]), a[-1]), (*(n + 2 for n in b[:-2]), *b[-2:])
        yield (*a[:-1], a[-1] + 3), (*b[:-2], *(n + 3 for n in b[-2:]))

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        (a, b), sizes = shapes, self._sizes(shapes, params)
        for left, right in smaller_shapes((a[:-2], b[:-2])):
            yield ((*left, *a[-2:]), (*right, *b[-2:])), params
        for m, k, n in (own for (own,) in smaller_shapes((sizes,)) if len(own) == 3):
            yield ((*a[:-2], m, k)[-len(a) :], (*b[:-2], k, n)[: len(b)]), params

    def tries_on(self, shape: Shape) -> Iterator[Try]:
        k = shape[-1:]
        pairs = [(shape, (*k, 3)), (shape, k), ((2, *shape[-2:][:1]), shape)]
        return self.valid((pair, self.params()) for pair in pairs)

    def patterns(self) -> Iterator[Try]:
        pairs: list[Shapes] = [((m, k), (k, n)) for m, k, n in _every_size()]
        for left, right in (pair for rank in range(4) for pair in pairs_of_rank(rank)):
            pairs += [((*left, m, k), (*right, k, n)) for m, k, n in ((2, 3, 4), (3, 3, 3), (1, 2, 1))]
            pairs += [((3,), (*right, 3, 2)), ((*left, 2, 3), (3,))]
        pairs += [pair for k in (0, *_SIDES) for pair in (((k,), (k,)), ((k,), (k, 5)), ((5, k), (k,)))]
        pairs += [
            ((0, 2, 3), (1, 3, 4)),
            ((2, 3), (0, 3, 4)),
            ((3, 1030), (1030, 5)),
            ((2, 4100), (4100, 17)),
        ]
        return ((pair, self.params()) for pair in pairs)


class _Gemm(_Product):
    name = "gemm"
    inputs = ("a", "b", "c")
    signatures = alike(FLOATS, 3, 2)
    parameters = (
        Flag("transA", default=0),
        Flag("transB", default=0),
        Float("alpha", default=1.0),
        Float("beta", default=1.0),
    )
    onnx = ("Gemm",)
    opsets = (9, 11)
    flags = Params(
        a_transposed=("a is transposed", "a is not transposed"),
        b_transposed=("b is transposed", "b is not transposed"),
        has_alpha=("alpha is not 1", "alpha is 1"),
        has_beta=("beta is not 1", "beta is 1"),
        has_bias=("there is a bias", "there is no bias"),
    )

    def _sizes(self, shapes: Shapes, params: Values) -> Sizes:
        require(len(shapes[0]) == len(shapes[1]) == 2, "a and b are matrices")
        (m, k), (inner, n) = (
            own[:: 1 - 2 * params[f"trans{name}"]] for own, name in zip(shapes, "AB", strict=False)
        )
        require(k == inner, "a's rows must be as long as b's columns")
        return m, k, n

    def _inner_axis(self, configuration: Configuration) -> Sequence[int]:
        return (configuration.params["transB"],)

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        m, _, n = self._sizes(shapes, params)
        require(all(fits_within(c, (m, n)) for c in shapes[2:]), "c must broadcast to the product's shape")
        return m, n

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return 11 * (len(shapes) == 2)

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        own = (
            params["transA"],
            params["transB"],
            params["alpha"] != 1,
            params["beta"] != 1,
            len(shapes) == 3,
        )
        return super().traits(shapes, params) | present(zip(self.flags, map(bool, own), strict=True))

    def _try(self, sizes: Sizes, c: Shape | None, params: Values) -> Try:
        """In `c`, a 0 stands for the product's extent."""
        (m, k, n), params = sizes, self.params(**params)
        a, b = (m, k)[:: 1 - 2 * params["transA"]], (k, n)[:: 1 - 2 * params["transB"]]
        if c is None:
            return (a, b), params
        return (a, b, tuple(own or full for own, full in zip(c, (m, n)[2 - len(c) :], strict=True))), params

    def _resized(self, shapes: Shapes, params: Values, sizes: Sizes) -> Try:
        c = tuple(int(extent == 1) for extent in shapes[2]) if len(shapes) == 3 else None
        return self._try(sizes, c, params)

    def earlier_shapes(self, shapes: Shapes, params: Values) -> Iterator[Shapes]:
        m, k, n = self._sizes(shapes, params)
        return (self._resized(shapes, params, own)[0] for own in ((m + 2, k, n), (m, k + 3, n + 1)))

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        sizes = self._sizes(shapes, params)
        yield from (
            self._resized(shapes, params, own) for (own,) in smaller_shapes((sizes,)) if len(own) == 3
        )
        for each in self.parameters:
            yield self._resized(shapes, {**params, each.name: each.default}, sizes)

    def _inexact(self, params: Params) -> Params:
        return Params({**params, "alpha": float32(0.35), "beta": float32(-1.7)})

    def tries_on(self, shape: Shape) -> Iterator[Try]:
        m, k = (2, *shape)[-2:] if shape else (1, 1)
        m += sum(shape[:-2])
        for c in ((0,), None):
            yield self._try((m, k, 3), c, {"transB": 1})
            yield self._try((4 + len(shape), m, k), c, {})

    def patterns(self) -> Iterator[Try]:
        biases = (None, (), (1,), (0,), (1, 1), (1, 0), (0, 1), (0, 0))
        factors = ((1.0, 1.0), (2.0, 1.0), (1.0, -0.5), (0.5, 2.0), (-1.0, 0.0), (0.0, 1.0))
        for sizes, c, flags, own in product(
            ((2, 3, 4), (3, 3, 3), (1, 2, 3), (3, 2, 1), (2, 0, 3)),
            biases,
            product((0, 1), repeat=2),
            factors,
        ):
            yield self._try(
                sizes, c, dict(zip(("transA", "transB", "alpha", "beta"), (*flags, *own), strict=True))
            )
        for at, each in enumerate(_every_size()):
            for c in (None, biases[3 + at % 2 * 4]):
                yield self._try(each, c, {"transA": at % 5 // 4, "transB": at // 2 % 2})


BY_NAME = by_name(_MatMul(), _Gemm())
