"""The reductions' references, against plain loops and worked values."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from worked import accepted, computed

from opsweep.judging.batch import Batch
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.groups import Selection, plan_groups
from opsweep_references.operators import REFERENCES

NAN, INF = math.nan, math.inf
TENSORS = arrays.arrays(
    np.float64, arrays.array_shapes(min_dims=1, max_dims=4, max_side=3), elements=st.integers(1, 4).map(float)
)
OF_A_ROW = {
    "reduce_mean": lambda row: sum(row) / len(row),
    "reduce_max": max,
    "reduce_min": min,
    "reduce_prod": math.prod,
    "reduce_l1": lambda row: sum(map(abs, row)),
    "reduce_l2": lambda row: math.hypot(*row),
    "reduce_sum_square": lambda row: sum(term * term for term in row),
    "reduce_log_sum": lambda row: math.log(sum(row)),
    "reduce_log_sum_exp": lambda row: math.log(sum(map(math.exp, row))),
}


@given(st.data(), st.sampled_from(list(OF_A_ROW)), TENSORS)
def test_a_reduction_against_a_loop(data, op, x):
    rank, x = x.ndim, x if op == "reduce_log_sum" else x - 2.5
    axes = data.draw(st.lists(st.integers(-rank, rank - 1), min_size=1, unique_by=lambda axis: axis % rank))
    rows = {}
    for at in np.ndindex(x.shape):
        place = tuple(0 if {axis, axis - rank} & {*axes} else n for axis, n in enumerate(at))
        rows.setdefault(place, []).append(x[at])
    output = computed(op, x, axes=axes)
    assert output.size == len(rows)
    assert [output[place] for place in rows] == pytest.approx(list(map(OF_A_ROW[op], rows.values())), 1e-14)


@given(st.data(), TENSORS, st.booleans(), st.booleans())
def test_the_operators_along_an_axis_against_a_loop(data, x, first_flag, second_flag):
    axis = data.draw(st.integers(0, x.ndim - 1))
    spelt = axis - x.ndim * data.draw(st.booleans())
    sums = computed("cumsum", x, axis=spelt, exclusive=first_flag, reverse=second_flag)
    places = [computed(op, x, axis=spelt, select_last_index=first_flag) for op in ("argmax", "argmin")]
    for at in np.ndindex(x.shape):
        row, own = [x[(*at[:axis], n, *at[axis + 1 :])] for n in range(x.shape[axis])], at[axis]
        others = row[own + 1 :] if second_flag else row[:own]
        assert sums[at] == sum(others) + row[own] * (not first_flag)
        for found, extreme in zip(places, (max(row), min(row)), strict=True):
            ties = [n for n, value in enumerate(row) if value == extreme]
            assert found[(*at[:axis], 0, *at[axis + 1 :])] == ties[-first_flag]


def test_worked_values():
    nothing = np.zeros(0, np.float32)
    of_nothing = {"max": -INF, "min": INF, "prod": 1, "l2": 0, "log_sum": -INF, "log_sum_exp": -INF}
    assert {name: computed(f"reduce_{name}", nothing).item() for name in of_nothing} == of_nothing
    assert computed("reduce_max", nothing.astype(np.int8)).item() == -128
    assert computed("reduce_sum_square", [2, 3], axes=(), noop_with_empty_axes=1).tolist() == [4, 9]
    assert computed("reduce_max", np.int32([2**24 + 1, 2])).item() == 2**24 + 1
    assert computed("reduce_log_sum_exp", np.float32([1000, 1000])).item() == pytest.approx(1000.6931)


def test_each_reading_of_an_unclear_place_is_accepted():
    assert accepted("reduce_mean/int32/2/values0=-3,-4", [-5, -4, -3, -2]) == [-4, -3]
    assert accepted("reduce_max/float32/2/values0=nan,1", [NAN, 1]) == [NAN, 1]
    assert accepted("reduce_max/float32/2/values0=-inf,-inf", [-INF, -3.4028235e38]) == [-INF]
    assert accepted("argmax/float32/2/values0=nan,1", [-1, 0, 1, 2]) == [0, 1]
    assert accepted("argmax/float32/3/values0=1,2,2", [0, 1, 2]) == [1]


@pytest.mark.parametrize("op", ["reduce_mean", "reduce_l1", "reduce_sum_square", "reduce_prod"])
@pytest.mark.parametrize("dtype", FLOATS)
def test_a_dropped_last_term_is_caught_at_every_length(op, dtype):
    for group in plan_groups(Selection(ops=(op,), dtypes=(dtype,), families=("reductions",))):
        batch = Batch(group.cases(), 0, {})
        for number, case in enumerate(batch.cases):
            [x], expected = batch.inputs.of(number), batch.expected(number)
            if x.size and case.data == "ordinary":
                [reads] = REFERENCES[op].sources([x], case.params, {}, np.arange(expected.size))
                without = x.copy()
                without.ravel()[[each[-1] for each in reads]] = op == "reduce_prod"
                assert expected.wrong(REFERENCES[op].expect([without], case.params, {}).nominal).size, case.id
