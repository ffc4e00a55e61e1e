"""`cast`, between every two dtypes. A float that its integer type cannot hold is undefined, and left out."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial

import numpy as np

from opsweep_cases.case import PLAIN, Params, Shape, Signature, Variant, require
from opsweep_cases.case_set import ALL, CaseSet, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import awkward, ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.definition import Operator, Recipe, Shapes, Values, alike
from opsweep_cases.dtypes import DTYPES, FLOATS, INTEGERS, MANTISSA_BITS, Array, numpy_dtype, unsigned_dtype
from opsweep_cases.kinds import by_name
from opsweep_cases.parameters import Dtype
from opsweep_cases.traits.general import Traits, present

_WORDS = {"to": "the target"}
_FLAGS = {
    "to_float": ("the target is a float", "the target is no float"),
    "to_integer": ("the target is an integer", "the target is no integer"),
    "to_unsigned": ("the target is unsigned", "the target is not unsigned"),
}
_NUMBERS = {"to_bytes": "the target's size in bytes"}
_FOLDED, _WIDEST = Variant(constants=(0,)), ("float64", "int64")


class _Cast(Operator):
    name = "cast"
    kind = "types"
    edition = 2
    signatures = alike(DTYPES, 1)
    parameters = (Dtype("to", is_shared=True),)
    onnx = ("Cast",)
    opsets = (9, 19, 21)
    words, flags, numbers = _WORDS, _FLAGS, _NUMBERS

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        return shapes[0]

    def output_dtype(self, dtypes: Signature, params: Values) -> str:
        return params["to"]

    def check_values(self, shapes: Shapes, params: Values, given: Mapping[int, Array]) -> None:
        require(
            _is_defined(given[0], params["to"]).all(),
            f"a float outside the range of {params['to']} is undefined",
        )

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        if dtypes == ("bool",):
            return super().recipes(dtypes)
        awkward_kind = {"special": _special} if dtypes[0] in FLOATS else {"edges": awkward.edges}
        return {"ordinary": _ordinary, **awkward_kind, "ties": _ties}

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        to = params["to"]
        own = {
            "to_float": to in FLOATS,
            "to_integer": to in INTEGERS,
            "to_unsigned": to.startswith("uint"),
            "to_bytes": numpy_dtype(to).itemsize,
        }
        return super().traits(shapes, params) | present(own.items())

    def tries_on(self, shape: Shape) -> Iterator[tuple[Shapes, Params]]:
        return (((shape,), self.params(to=to)) for to in DTYPES)

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Every pair of dtypes: catches saturation, a wrong rounding, and a narrow type in between."""
        for dtypes in self.signatures:
            main, case_set = dtypes == self.main_signature, partial(CaseSet, self.name, dtypes)
            # The quick depth has every pair once, on its most telling data.
            for data in self.recipes(dtypes):
                is_quick = main or data == ("ordinary" if "bool" in dtypes else "ties")
                yield case_set(partial(_to_each, data, (67,)), by_depth(depth, quick=ALL * is_quick))
                yield case_set(partial(_to_each, data, (), (3,), (2, 3, 5), (259,)), by_depth(depth, quick=0))
                if data != "ordinary":
                    # A folder has conversions of its own.
                    count = by_depth(depth, quick=ALL if dtypes[0] in _WIDEST and data == "ties" else 0)
                    yield case_set(partial(_to_each, data, (35,), variant=_FOLDED), count, edition=3)
                    yield case_set(
                        partial(_to_each, data, (36,)), by_depth(depth, quick=ALL * (not is_quick)), edition=3
                    )


@cache
def _to_each(data: str, *shapes: Shape, variant: Variant = PLAIN) -> Sequence[Configuration]:
    tries = (each for shape in shapes for each in _CAST.tries_on(shape))
    return [_CAST.configuration(*own, params=params, data=data, variant=variant) for own, params in tries]


def _target(draw: Draw) -> str:
    return draw.source.configurations[0].params["to"]


def _is_defined(values: Array, to: str) -> Array:
    if values.dtype.name not in FLOATS or to not in INTEGERS:
        return np.ones(len(values), bool)
    info = np.iinfo(to)
    with np.errstate(invalid="ignore"):
        wide = values.astype(np.float64)
    # The largest 64-bit integers round up to a float that is out of range.
    return (wide >= info.min) & (wide <= float(info.max)) & (wide < float(info.max + 1))


def _ordinary(draw: Draw) -> Array:
    """Within the range of both types, whichever they are; and for a boolean, half of it zeros."""
    to, dtype = _target(draw), numpy_dtype(draw.dtype)
    if draw.dtype in FLOATS:
        values = ordinary.floats(draw, lowest=4)
    else:
        magnitude, side = draw.shuffled(7)
        values = np.where(side & (dtype.kind == "i"), -magnitude.astype(np.int64), magnitude).astype(dtype)
    if to == "bool":
        is_true = draw.with_opposed_ends(draw.noise(4) >> 31).astype(bool)
        return np.where(is_true, np.where(values == 0, dtype.type(1), values), dtype.type(0))
    return np.abs(values) if to.startswith("uint") else values


def _special(draw: Draw) -> Array:
    values = awkward.special(draw)
    return np.where(_is_defined(values, _target(draw)), values, _ordinary(draw))


def _ties(draw: Draw) -> Array:
    """At, just below and just above the places where the target's result changes."""
    return awkward.from_table(draw, _boundaries(draw.dtype, _target(draw)), _ordinary(draw))


@cache
def _boundaries(source: str, to: str) -> Array:
    numbers = _numbers_between(to)
    if source in INTEGERS:
        info = np.iinfo(source)
        near = (int(number) + step for number in numbers for step in (-1, 0, 1))
        values = np.array(
            [each for each in dict.fromkeys((*near, 0)) if info.min <= each <= info.max], source
        )
    else:
        with np.errstate(over="ignore"):
            bits = np.array(numbers, np.float64).astype(numpy_dtype(source)).view(unsigned_dtype(source))
        values = (
            np.stack((bits - (bits > 0), bits, bits + (bits > 0)), axis=1).ravel().view(numpy_dtype(source))
        )
        values = values[_is_defined(values, to)]
    return values[: awkward.TABLE_SLOTS]


def _numbers_between(to: str) -> list[float]:
    if to == "bool":
        # A narrower type in between would lose these.
        return [2**8, 2**16, 2**32, -(2**8), 0.5, 2**-30, 2**-160]
    if to in INTEGERS:
        low, high = int(np.iinfo(to).min), int(np.iinfo(to).max)
        return [high, (high + 1) // 2, low, 2**24 + 1, 2**53 + 1, 1, -1, 1.5, 2.5, -1.5]
    # Halfway between two values of the target: one tie goes down to even, and one up.
    first_gap = 2 ** (MANTISSA_BITS[to] + 1)
    ties: list[float] = [
        first_gap + 1,
        first_gap + 3,
        -first_gap - 1,
        16 * (first_gap + 1),
        2**24 * (first_gap + 3),
    ]
    if to != "float64":
        smallest, below_largest, largest = _extremes(to)
        ties += [largest + (largest - below_largest) / 2, smallest / 2, 1.5 * smallest]
    return ties


def _extremes(dtype: str) -> list[float]:
    infinity = int(np.array([np.inf], numpy_dtype(dtype)).view(unsigned_dtype(dtype))[0])
    bits = np.array([1, infinity - 2, infinity - 1], unsigned_dtype(dtype))
    return bits.view(numpy_dtype(dtype)).astype(np.float64).tolist()


_CAST = _Cast()
BY_NAME = by_name(_CAST)
