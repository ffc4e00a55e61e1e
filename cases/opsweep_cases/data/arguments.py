"""Data for a function of one number."""

from functools import cache

import numpy as np

from opsweep_cases.data import awkward, ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.dtypes import MANTISSA_BITS, Array, numpy_dtype, unsigned_dtype


def every_value(draw: Draw) -> Array:
    """Each bit pattern in turn, for types of up to 16 bits."""
    return draw.index.astype(unsigned_dtype(draw.dtype)).view(numpy_dtype(draw.dtype))


def any_magnitude(draw: Draw) -> Array:
    """Half lie between 2^-32 and 2^32, and the rest have any exponent."""
    dtype = numpy_dtype(draw.dtype)
    bits = (draw.noise(2).astype(np.uint64) << np.uint64(32) | draw.noise(3)).astype(
        unsigned_dtype(draw.dtype)
    )
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = np.ldexp(
            ordinary.floats(draw).astype(np.float64), (draw.noise(4) % 61).astype(np.int32) - 31
        )
        drawn = np.where(draw.index & 1, scaled.astype(dtype), bits.view(dtype))
        return np.where(np.isnan(drawn), dtype.type(1), drawn)


def far_out(draw: Draw) -> Array:
    """On either side of where an exponential overflows or underflows, and evenly in between."""
    evenly = (draw.noise(2) / 2**32 - 0.5) * np.where(draw.index & 1, 40, 230)
    return awkward.from_table(draw, _limits(draw.dtype), evenly.astype(numpy_dtype(draw.dtype)))


@cache
def _limits(dtype: str) -> Array:
    largest = {"float16": 11.09, "float64": 709.78}.get(dtype, 88.72)
    places = [
        largest - 0.1,
        largest + 0.1,
        largest + 0.6,
        largest + 0.8,
        largest / 2 + 0.1,
        largest * 1.17,
        1e4,
    ]
    return np.array([*places, *(-each for each in places)]).astype(numpy_dtype(dtype))


def halves(draw: Draw) -> Array:
    """At and beside the places where rounding changes, up to where every float is a whole number."""
    evenly = (draw.noise(2) % 61 - 30.0) / 2
    return awkward.from_table(draw, _beside_halves(draw.dtype), evenly.astype(numpy_dtype(draw.dtype)))


@cache
def _beside_halves(dtype: str) -> Array:
    whole = 2.0 ** MANTISSA_BITS[dtype]
    bits = np.array([0.5, 1, 2.5, whole]).astype(numpy_dtype(dtype)).view(unsigned_dtype(dtype))
    near = np.concatenate((bits - 1, bits + 1)).view(numpy_dtype(dtype))
    past_integers = np.array([2.0**15 if dtype == "float16" else 2.0**33]).astype(near.dtype)
    return np.concatenate((near, -near, past_integers, -past_integers))
