"""The references beyond the first 22, against worked values and plain loops."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from worked import accepted, computed

from opsweep.judging.batch import Batch
from opsweep_cases.dtypes import FLOATS, INTEGERS, NUMBERS, numpy_dtype
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.parse import parse_case
from opsweep_references import ulp
from opsweep_references.operators import REFERENCES

NAN, INF = math.nan, math.inf
SHAPES = arrays.array_shapes(min_dims=1, max_dims=4, max_side=3)


def numbered(shape):
    return np.arange(math.prod(shape)).reshape(shape) ** 2


@given(st.data(), SHAPES)
def test_transpose_against_a_loop(data, shape):
    x, perm = numbered(shape), data.draw(st.permutations(range(len(shape))))
    output = computed("transpose", x, perm=perm)
    assert all(output[tuple(at[axis] for axis in perm)] == x[at] for at in np.ndindex(shape))


@given(st.data(), SHAPES)
def test_reduce_sum_against_a_loop(data, shape):
    x, rank = numbered(shape), len(shape)
    axes = data.draw(st.lists(st.integers(-rank, rank - 1), min_size=1, unique_by=lambda axis: axis % rank))
    output = computed("reduce_sum", x, axes=axes).copy()
    for at in np.ndindex(shape):
        output[tuple(0 if {axis, axis - rank} & {*axes} else n for axis, n in enumerate(at))] -= x[at]
    assert not output.any()


@given(st.data(), SHAPES, arrays.array_shapes(min_dims=0, max_dims=2, max_side=3))
def test_gather_against_a_loop(data, shape, index_shape):
    x, axis = numbered(shape), data.draw(st.integers(0, len(shape) - 1))
    indices = data.draw(
        arrays.arrays(np.int32, index_shape, elements=st.integers(-shape[axis], shape[axis] - 1))
    )
    output = computed("gather", x, indices, axis=axis - len(shape) * data.draw(st.booleans()))
    for i, j, k in product(*map(np.ndindex, (shape[:axis], index_shape, shape[axis + 1 :]))):
        assert output[i + j + k] == x[(*i, indices[j], *k)]


def test_worked_values():
    assert computed("transpose", numbered((1, 2, 3))).shape == (3, 2, 1)
    assert computed("reduce_sum", np.zeros((2, 0)), axes=(1,), keepdims=0).tolist() == [0, 0]
    assert computed("reduce_sum", [2, 3], axes=(), noop_with_empty_axes=1).tolist() == [2, 3]
    assert computed("reduce_sum", [2, 3], axes=()).tolist() == [5]
    assert computed("reduce_sum", [2**53, 1]).tolist() == [2**53 + 1]
    assert computed("cast", np.int16(200), to="int8") == -56
    assert computed("cast", [-1.9, 1.9], to="int8").tolist() == [-1, 1]
    assert computed("cast", [-0.0, NAN, 1e-320], to="bool").tolist() == [False, True, True]
    assert computed("cast", [65519, 65520], to="float16").tolist() == [65504, INF]
    assert computed("split", [1, 2, 3, 4], split=(1, 0, 3), output=2).tolist() == [2, 3, 4]
    assert computed("clip", [1, 5, 9], 4, inputs=("x", "max")).tolist() == [1, 4, 4]
    assert computed("clip", [1, 5, 9], 7, 4).tolist() == [4, 4, 4]


@given(st.sampled_from(NUMBERS), st.sampled_from(FLOATS), st.binary(min_size=8, max_size=8))
def test_a_cast_to_a_float_is_the_nearest_one(source, to, data):
    x = np.frombuffer(data, numpy_dtype(source))[:1]
    output = computed("cast", x, to=to)
    with np.errstate(invalid="ignore"):
        around = ulp.from_ordinal(ulp.ordinal(output) + np.array([0, -1, 1]), output.dtype).astype(float)
    if np.isfinite(output.astype(float)) and np.isfinite(around).all():
        exact = Fraction(x.item() if source in INTEGERS else x.astype(float).item())
        own, *others = (abs(Fraction(each) - exact) for each in around)
        assert own < min(others) or (own == min(others) and ulp.ordinal(output) % 2 == 0)


def test_a_cast_may_round_twice_and_no_more():
    just_past_a_tie = "cast/float64/1/to=float16/values0=2049.00001"
    assert accepted(just_past_a_tie, [2046, 2048, 2050, 2052]) == [2048, 2050]
    assert accepted("cast/float32/1/to=float16/values0=2049.001", [2048, 2050]) == [2050]
    assert accepted("cast/int64/1/to=float64/values0=16777217", [16777216, 16777217]) == [16777217]


def test_a_cast_flushes_only_the_side_that_is_declared():
    case = "cast/float64/1/to=float32/values0=1e-40"
    assert accepted(case, [0, 1e-40], {"subnormals-flush": 0}) == [1e-40]
    assert accepted(case, [0, 1e-40], {"subnormal-results-flush": 0}) == [0, 1e-40]


def test_what_a_sum_accepts():
    assert accepted("reduce_sum/bfloat16/3/values0=100,100,56", [255, 256, 258]) == [256]
    assert accepted("reduce_sum/float16/3/values0=60000,60000,-60000", [60000, INF, -INF, NAN]) == [
        60000,
        INF,
    ]
    assert accepted("reduce_sum/float32/2/values0=inf,1", [INF, -INF, NAN, 1]) == [INF]
    assert accepted("reduce_sum/float32/2/values0=inf,-inf", [INF, 0, NAN]) == [NAN]
    assert accepted("reduce_sum/int8/2/values0=100,100", [-56, 127, 126]) == [-56, 127]
    assert accepted("reduce_sum/int8/2/values0=100,20", [120, 127]) == [120]


def test_a_missing_bound_may_be_the_largest_float():
    assert accepted("clip/float16/1/inputs=x/values0=inf", [INF, 65504, 65472]) == [INF, 65504]
    assert accepted("clip/float16/1,scalar/inputs=x,max/values0=inf/values1=inf", [INF, 65504]) == [INF]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("data", ["ordinary", "fractions", "special"])
def test_a_sum_may_be_taken_in_any_order(dtype, data):
    batch = Batch([parse_case(f"reduce_sum/{dtype}/2000x5/axes=1/data={data}")], 0, {})
    [x] = batch.inputs.of(0)
    with np.errstate(all="ignore"):
        for a, b, c, d, e in (x.T, x.T[::-1], x.T[[2, 0, 4, 1, 3]], x.T.astype(float)):
            for total in (a + b + c + d + e, (a + b) + ((c + d) + e)):
                assert not batch.expected(0).wrong(total.astype(x.dtype)).size


@pytest.mark.parametrize(("dtype", "narrower"), [("float32", np.float16), ("float64", np.float32)])
def test_a_sum_in_a_narrower_type_is_caught(dtype, narrower):
    batch = Batch([parse_case(f"reduce_sum/{dtype}/100x9/axes=1/data=fractions")], 0, {})
    [x] = batch.inputs.of(0)
    assert batch.expected(0).wrong(x.astype(narrower).sum(axis=1).astype(dtype)).size > 90


@pytest.mark.parametrize("dtype", NUMBERS)
def test_a_dropped_first_or_last_term_is_caught_at_every_length(dtype):
    reference, lengths = REFERENCES["reduce_sum"], set()
    for group in plan_groups(Selection(ops=("reduce_sum",), dtypes=(dtype,), families=("reductions", "big"))):
        batch = Batch(group.cases(), 0, {})
        for number, case in enumerate(batch.cases):
            [x], expected = batch.inputs.of(number), batch.expected(number)
            if x.size and case.data == "ordinary":
                [reads] = reference.sources([x], case.params, {}, np.arange(expected.size))
                terms = x.ravel()[np.array(reads)].astype(float)
                assert terms[:, 0].all()
                assert terms[:, -1].all()
                assert not expected.wrong(
                    np.cumsum(terms.astype(x.dtype), axis=1, dtype=x.dtype)[:, -1].copy()
                ).size
                assert all((low == high).all() for low, high in expected.intervals())
                lengths.add(terms.shape[1])
    assert lengths >= {*range(1, 68), 4097}
