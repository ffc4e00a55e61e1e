"""The indexing operators' references, against plain loops and worked values."""

import operator
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from worked import check_against_a_loop, nominal, put

from opsweep_cases.case import CaseError
from opsweep_cases.parse import parse_case

COMBINE = {"none": lambda old, new: new, "add": operator.add, "mul": operator.mul, "max": max, "min": min}


def gather_nd(at, x, indices, batch_dims):
    place, rest = at[: indices.ndim - 1], at[indices.ndim - 1 :]
    return x[(*place[:batch_dims], *indices[place], *rest)]


def scatter_elements(at, x, indices, updates, axis, reduction):
    mine = [own for own in np.ndindex(indices.shape) if put(own, axis, indices[own] % x.shape[axis]) == at]
    return reduce(COMBINE[reduction], (updates[own] for own in mine), x[at])


def scatter_nd(at, x, indices, updates, reduction):
    length = indices.shape[-1]
    mine = [
        own for own in np.ndindex(indices.shape[:-1]) if tuple(indices[own] % x.shape[:length]) == at[:length]
    ]
    return reduce(COMBINE[reduction], (updates[own + at[length:]] for own in mine), x[at])


def one_hot(at, indices, values, depth, axis):
    axis %= len(at)
    return values[int(indices[at[:axis] + at[axis + 1 :]] in (at[axis], at[axis] - depth))]


def topk(at, x, k, axis, largest, output, **_):
    row = [x[put(at, axis, n)].item() for n in range(x.shape[axis])]
    place = sorted(range(len(row)), key=lambda n: (-row[n] if largest else row[n], n))[at[axis]]
    return place if output else row[place]


LOOPS = {
    "gather_elements": lambda at, x, indices, axis: x[put(at, axis, indices[at])],
    **{each.__name__: each for each in (gather_nd, scatter_elements, scatter_nd, one_hot, topk)},
}


@pytest.mark.parametrize("op", LOOPS)
@given(st.data())
def test_against_a_loop(op, data):
    check_against_a_loop(data.draw, op, LOOPS[op], ("ordinary", "negative", "outside", "ties"))


@pytest.mark.parametrize(
    ("case_id", "due"),
    [
        ("gather_nd/float32,int64/2x2,1x2/values0=1,2,3,4/values1=1,-1", [4]),
        (
            "scatter_elements/int8,int64,int8/3,3,3/reduction=mul/values0=1,2,3/values1=1,-2,0/values2=2,3,4",
            [4, 12, 3],
        ),
        ("one_hot/int64,int8/3,2/depth=2/values0=-1,2,0/values1=5,7", [[5, 7], [5, 5], [7, 5]]),
        ("topk/int8/4/k=3/output=1/values0=2,7,2,7", [1, 3, 0]),
        ("topk/uint64/3/k=2/largest=0/values0=18446744073709551615,0,1", [0, 1]),
    ],
)
def test_worked_values(case_id, due):
    assert nominal(case_id) == due


@pytest.mark.parametrize(
    ("case_id", "complaint"),
    [
        ("scatter_elements/int8,int64,int8/3,2,2/values1=1,-2", "repeated index"),
        ("scatter_nd/int8,int64,int8/2,3x1,3", "would repeat"),
        ("gather_nd/int8,int64/2x3,2/values1=2,0", "outside its axis"),
        ("topk/int8/4/k=2/sorted=0", "order of several"),
        ("one_hot/int64,int8/3,2/depth=2/data=negative/opset=9", "from opset 11"),
    ],
)
def test_what_is_undefined_is_refused(case_id, complaint):
    with pytest.raises(CaseError, match=complaint):
        parse_case(case_id)
