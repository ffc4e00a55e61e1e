"""The references of the operators that move elements, against plain loops and worked values."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from worked import broadcast, check_against_a_loop, nominal, put

from opsweep_cases.case import CaseError
from opsweep_cases.parse import parse_case


def concat(at, *inputs, axis):
    return [own[put(at, axis, n)] for own in inputs for n in range(own.shape[axis])][at[axis]]


def pad(at, x, value=0, *, pads, mode, axes):
    place = list(at)
    for number, axis in enumerate(axes or range(x.ndim)):
        n, last = at[axis] - pads[number], x.shape[axis] - 1
        if mode == "constant" and not 0 <= n <= last:
            return np.asarray(value).item()
        mirrored = -n if n < 0 else min(n, 2 * last - n)
        place[axis] = {"edge": min(max(n, 0), last), "reflect": mirrored}.get(mode, n % (last + 1))
    return x[tuple(place)]


def depth_to_space(at, x, blocksize, mode):
    (n, c, row, column), b = at, blocksize
    channels = np.arange(x.shape[1])
    grid = channels.reshape(b, b, -1) if mode == "DCR" else np.moveaxis(channels.reshape(-1, b, b), 0, -1)
    return x[n, grid[row % b, column % b, c], row // b, column // b]


def space_to_depth(at, x, blocksize):
    n, channel, row, column = at
    down, across, c = np.unravel_index(channel, (blocksize, blocksize, x.shape[1]))
    return x[n, c, row * blocksize + down, column * blocksize + across]


LOOPS = {
    **{each.__name__: each for each in (concat, pad, depth_to_space, space_to_depth)},
    "expand": lambda at, x, shape: broadcast(x, at),
    "tile": lambda at, x, repeats: x[tuple(map(operator.mod, at, x.shape))],
    "trilu": lambda at, x, k, upper: x[at] * (at[-1] - at[-2] >= k if upper else at[-1] - at[-2] <= k),
    "range": lambda at, *_, start, limit, delta: start + at[0] * delta,
    "shape": lambda at, x, start, end: x.shape[start:end][at[0]],
    "identity": lambda at, x: x[at],
}


@pytest.mark.parametrize("op", LOOPS)
@given(st.data())
def test_against_a_loop(op, data):
    check_against_a_loop(data.draw, op, LOOPS[op])


@pytest.mark.parametrize(
    ("case_id", "due"),
    [
        ("trilu/int8/3x2/values0=1,2,3,4,5,6", [[1, 2], [0, 4], [0, 0]]),
        ("pad/int8/3/pads=2,-1/values0=1,2,3", [0, 0, 1, 2]),
        ("pad/int8/3/pads=2,1/mode=reflect/values0=1,2,3", [3, 2, 1, 2, 3, 2]),
        ("reshape/int8/2x1x2/shape=0,-1/values0=1,2,3,4", [[1, 2], [3, 4]]),
        ("reshape/int8/2x0/shape=0,3/allowzero=1", []),
        ("flatten/int8/2x2/axis=0/values0=1,2,3,4", [[1, 2, 3, 4]]),
        ("flatten/int8/2x2/axis=2/values0=1,2,3,4", [[1], [2], [3], [4]]),
        ("squeeze/int8/1x2x1/axes=-1/values0=1,2", [[1, 2]]),
        ("squeeze/int8/1x2x1/values0=1,2", [1, 2]),
        ("unsqueeze/int8/2/axes=-1,0/values0=1,2", [[[1], [2]]]),
        ("shape/int8/2x3x4/start=-9/end=-1", [2, 3]),
        ("range/int32/scalar,scalar,scalar/start=10/limit=3/delta=-3", [10, 7, 4]),
    ],
)
def test_worked_values(case_id, due):
    assert nominal(case_id) == due


@pytest.mark.parametrize(
    ("case_id", "complaint"),
    [
        ("pad/int8/3/pads=2,-1/mode=edge", "cropped or padded first"),
        ("pad/int8/3/pads=3,0/mode=reflect", "past the axis"),
        ("reshape/int8/2x0/shape=-1,0", "any number would do"),
        ("range/int32/scalar,scalar,scalar/start=0/limit=2.5/delta=1", "whole number"),
    ],
)
def test_what_is_undefined_is_refused(case_id, complaint):
    with pytest.raises(CaseError, match=complaint):
        parse_case(case_id)
