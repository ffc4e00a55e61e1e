"""The references against worked values from the sources, NumPy, and exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from opsweep_cases.dtypes import FIRST_INTEGERS
from opsweep_cases.families.slice_regressions import REGRESSIONS
from opsweep_cases.operators.arm import PIXELWISE_SCALES
from opsweep_cases.parameters import ratio_of
from opsweep_cases.parse import parse_case
from opsweep_cases.slices import WHOLE, Position, slice_params
from opsweep_references.broadcast_unroll import broadcast_reads
from opsweep_references.operators import evaluate
from opsweep_references.reads import CHUNK

V = np.array([10, 11, 12, 13, 14])
NEW, DOTS = Position(new_axis_mask=1), Position(ellipsis_mask=1)


def shrink(index, end=0):
    return Position(index, end, shrink_axis_mask=1)


def cut(x, *positions, conventions=None):
    return evaluate("strided_slice", [np.asarray(x)], slice_params(positions), conventions)


def binary(op, a, b, dtype, conventions=None, **params):
    dtypes = dtype if isinstance(dtype, tuple) else (dtype, dtype)
    return evaluate(op, [np.array(a, dtypes[0]), np.array(b, dtypes[1])], params, conventions).tolist()


def mul(a, b, dtype="int16", scale=1.0, overflow="wrap", rounding="to_zero"):
    return binary("pixelwise_mul", a, b, dtype, scale=scale, overflow=overflow, rounding=rounding)


def assert_reads_like_numpy(shapes):
    reads = broadcast_reads(tuple(shapes))
    indices = np.broadcast_arrays(*(np.arange(math.prod(shape)).reshape(shape) for shape in shapes))
    assert reads.shape == indices[0].shape
    assert all(len(chunk.maps[0]) <= CHUNK for chunk in reads.chunks)
    for operand, index in enumerate(indices):
        parts = [maps[operand] + starts[operand] for maps, starts in reads.chunks]
        assert np.array_equal(np.concatenate([[], *parts]), index.ravel())


@given(arrays.mutually_broadcastable_shapes(num_shapes=3, max_dims=7, min_side=0, max_side=3))
def test_unroll_reads_what_numpy_reads(shapes):
    assert_reads_like_numpy(shapes.input_shapes)


@pytest.mark.parametrize(
    "shapes",
    [
        [(200_003,), (1,)],
        [(70_001, 1), (1, 3)],
        [(2, 1, 70_001), (3, 1)],
        [(3, 1, 300, 1), (2, 1, 301)],
    ],
)
def test_unroll_in_runs_reads_what_numpy_reads(shapes):
    assert_reads_like_numpy(shapes)


def test_unroll_refuses_shapes_that_do_not_broadcast():
    with pytest.raises(ValueError, match="do not broadcast"):
        broadcast_reads(((2,), (3,)))


@pytest.mark.parametrize(
    ("rounding", "expected"),
    [("to_zero", [2, -2, -3, -2]), ("nearest_up", [3, -2, -3, -3]), ("nearest_even", [2, -2, -4, -3])],
)
def test_arm_rounding_policies(rounding, expected):
    # 2.5, -2.5, -3.5 and -2.6875
    assert mul([40, -40, -56, -43], [1], scale=1 / 16, rounding=rounding) == expected


def test_arm_multiplication():
    assert mul([200], [2], "uint8", overflow="saturate") == [255]
    assert mul([200], [2], "uint8") == [144]
    assert mul([2923], [2899], scale=ratio_of(1, 255), rounding="nearest_up") == [33231 - 65536]
    assert mul([-3], [1], scale=0.5) == [-1]
    assert mul([200], [100], ("uint8", "int16")) == [20000]
    assert mul([2, 3, 4], [10]) == [20, 30, 40]
    assert mul([3.0], [-5.0], "float32", scale=0.5, overflow="saturate") == [-7.5]


def test_arm_addition():
    def add(a, b, overflow, out_dtype):
        return binary("arithmetic_add", a, b, "uint8", overflow=overflow, out_dtype=out_dtype)

    assert add([200], [100], "wrap", "uint8") == [44]
    assert add([200], [100], "saturate", "uint8") == [255]
    assert add([200], [100], "wrap", "int16") == [300]
    assert add([10], [1, 2, 3], "wrap", "uint8") == [11, 12, 13]


def test_prelu():
    assert binary("prelu", [-300, 300], [200], "int16") == [5536, 300]
    assert binary("prelu", [0, 7, 255], [9], "uint8") == [0, 7, 255]
    assert binary("prelu", -np.ones((1, 2, 2)), [2, 3], "float32") == [[[-2, -3], [-2, -3]]]
    assert binary("prelu", -np.ones((2, 2)), [[1], [2]], "float32") == [[-1, -1], [-2, -2]]
    assert binary("prelu", [np.inf, -np.inf], [2], "float32") == [np.inf, -np.inf]


@pytest.mark.parametrize(("conventions", "expected"), [({}, 7), ({"requantize-ties-to-even": 0}, 8)])
def test_quantized_prelu_of_minus_two_and_a_half(conventions, expected):
    params = {
        "x_scale": 1.0,
        "x_offset": 5,
        "slope_scale": 0.5,
        "slope_offset": 0,
        "out_scale": 1.0,
        "out_offset": 10,
    }
    assert binary("quantized_prelu", [0, 255], [1], "uint8", conventions, **params) == [expected, 255]


def test_laplacian_reconstruction():
    def reconstruct(*inputs):
        return evaluate("laplacian_reconstruct", [np.array(each, np.int16) for each in inputs]).tolist()

    assert reconstruct([[100]], [[20]], [[0, 200], [-130, 5]]) == [[120, 255], [0, 125]]
    assert reconstruct([[32000]], [[32000]], [[-32700] * 2] * 2) == [[67, 67], [67, 67]]


def test_division():
    assert binary("div", [-7, 7, 16777217], [2, -2, 1], "int32") == [-3, -3, 16777217]
    assert binary("div", [-7], [2], "int32", {"integer-division-floors": 0}) == [-4]


def test_values_that_real_engines_get_wrong():
    assert binary("pow", [1, 2, 3], [[2]], "float32") == [[1, 4, 9]]
    assert binary("pow", [-2] * 5, 2, "float32") == [4] * 5
    assert binary("add", [2**32 + 5], [1], "int64") == [4294967302]
    assert np.isnan(binary("min", [np.nan, 1], [1, np.nan], "float32")).all()
    assert np.isnan(binary("max", [np.nan, 1], [1, np.nan], "float32")).all()
    assert cut([[1, 2, 3], [4, 5, 6]], shrink(1), NEW).tolist() == [[4, 5, 6]]
    assert cut([[10, 11], [12, 13]], NEW, shrink(1)).tolist() == [[12, 13]]
    assert cut([1, 2, 3, 4], Position(1, 0)).tolist() == []
    assert cut([1, 2, 3, 4], Position(3, 2**63 - 1, -1)).tolist() == []
    steps = (WHOLE._replace(stride=2), WHOLE._replace(stride=-2), DOTS, NEW)
    assert cut(np.zeros((4, 3)), *steps).shape == (2, 2, 1)
    inputs = [np.float32([3]), np.float32([2]), np.float32([4])]
    assert evaluate("chain", inputs, {"steps": ({"op": "pow"}, {"op": "mul"})}).tolist() == [36]


def test_worked_slices():
    x = np.arange(6).reshape(2, 3)
    assert cut(x, NEW._replace(shrink_axis_mask=1)).shape == (1, 2, 3)
    assert cut(x, Position(1, 2)).tolist() == [[3, 4, 5]]
    assert cut(x, Position(1, 2, 1, 1, 1), Position(1, 2)).tolist() == [[1], [4]]
    assert cut(V, Position(9, -9, -2)).tolist() == [14, 12, 10]
    assert cut(V, Position(2, 2)).tolist() == []
    assert cut(V, shrink(-1)).tolist() == 14
    assert cut(V, DOTS, Position(1, 3)).tolist() == [11, 12]
    assert cut(V, DOTS._replace(new_axis_mask=1, shrink_axis_mask=1)).tolist() == V.tolist()
    assert cut(np.arange(12), Position(-6, -8, -2)).tolist() == [6]


@pytest.mark.parametrize("position", [Position(-9, 0, -1, end_mask=1), Position(-9, -9, -1)])
def test_a_backward_start_clamps_only_by_convention(position):
    assert cut(V, position).tolist() == []
    assert cut(V, position, conventions={"backward-start-clamps-to-zero": 0}).tolist() == [10]


@pytest.mark.parametrize(("text", "shape"), REGRESSIONS)
def test_openvino_regression_shapes(text, shape):
    case = parse_case(f"strided_slice/{text}")
    assert evaluate(case.op, [np.zeros(case.shapes[0])], case.params).shape == shape


def as_position(item):
    if isinstance(item, slice):
        return Position(
            item.start or 0, item.stop or 0, item.step or 1, item.start is None, item.stop is None
        )
    return NEW if item is None else DOTS if item is ... else shrink(item)


@given(st.data(), arrays.array_shapes(min_dims=1, max_dims=5, max_side=4))
def test_slices_match_numpy(data, shape):
    index = data.draw(arrays.basic_indices(shape, allow_newaxis=True))
    index = (index if isinstance(index, tuple) else (index,)) or (...,)
    x = np.arange(math.prod(shape)).reshape(shape)
    assert np.array_equal(cut(x, *map(as_position, index)), x[index])


BOUNDS = st.none() | st.integers(-9, 9) | st.sampled_from([-(2**63), -(2**31), 2**31 - 1, 2**63 - 1])


@given(st.integers(0, 6), BOUNDS, BOUNDS, BOUNDS.filter(bool))
def test_bounds_match_python(extent, begin, end, stride):
    assert (
        cut(np.arange(extent), as_position(slice(begin, end, stride))).tolist()
        == list(range(extent))[begin:end:stride]
    )


def test_a_big_slice_of_a_slice():
    x = np.arange(700 * 500).reshape(700, 500)
    steps = [
        {"op": "strided_slice", **slice_params(each)}
        for each in ([Position(-2, 3, -1)], [WHOLE, Position(1, 499, 2)])
    ]
    assert np.array_equal(evaluate("chain", [x], {"steps": steps}), x[-2:3:-1][:, 1:499:2])


EXACT = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "squared_diff": lambda a, b: (a - b) ** 2,
    "div": lambda a, b: math.trunc(Fraction(a, b)),
    "min": min,
    "max": max,
    "prelu": lambda a, b: a if a > 0 else a * b,
    "bitwise_and": lambda a, b: a & b,
    "bitwise_or": lambda a, b: a | b,
    "bitwise_xor": lambda a, b: a ^ b,
}


def narrowed(value, dtype, saturate):
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    return min(max(value, low), high) if saturate else (value - low) % (high - low + 1) + low


@given(st.data(), st.sampled_from(FIRST_INTEGERS), st.booleans())
def test_integers_match_exact_arithmetic(data, dtype, saturate):
    a, b = (int(data.draw(arrays.from_dtype(np.dtype(dtype)))) for _ in "ab")
    for op, exact in EXACT.items():
        if op != "div" or (b != 0 and (a, b) != (np.iinfo(dtype).min, -1)):
            conventions = {"integers-saturate": 0} if saturate else {}
            assert binary(op, [a], [b], dtype, conventions) == [narrowed(exact(a, b), dtype, saturate)]


SHORTS = st.integers(-(2**15), 2**15 - 1)


@given(SHORTS, SHORTS, st.sampled_from(PIXELWISE_SCALES), st.sampled_from(["wrap", "saturate"]))
def test_pixelwise_mul_matches_exact_arithmetic(a, b, scale, overflow):
    exact = a * b * Fraction(scale)
    rounded = {
        "to_zero": math.trunc(exact),
        "nearest_up": math.floor(exact + Fraction(1, 2)),
        "nearest_even": round(exact),
    }
    for rounding, whole in rounded.items():
        expected = narrowed(whole, "int16", overflow == "saturate")
        assert mul([a], [b], scale=scale, overflow=overflow, rounding=rounding) == [expected]
