"""The normalisations' references, against plain loops and worked values."""

import math
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from worked import accepted, broadcast, check_against_a_loop, nominal


def row_of(at, x, axis, opset):
    """The coordinates of each of its elements."""
    axis %= x.ndim
    end = axis + 1 if opset == 13 else x.ndim
    return [at[:axis] + own + at[end:] for own in np.ndindex(x.shape[axis:end])]


def softmax(at, x, axis, opset):
    return 1 / math.fsum(math.exp(x[each] - x[at]) for each in row_of(at, x, axis, opset))


def standardised(at, x, axis, epsilon):
    row = [x[each] for each in row_of(at, x, axis, 11)]
    return (x[at] - statistics.fmean(row)) / math.sqrt(statistics.pvariance(row) + epsilon)


def layer_normalization(at, x, scale, *bias, axis, epsilon):
    return standardised(at, x, axis, epsilon) * broadcast(scale, at) + sum(
        broadcast(each, at) for each in bias
    )


def by_channel(at, x, *others, epsilon):
    scale, bias, *given = (each[at[1]] for each in others)
    return bias + scale * (
        (x[at] - given[0]) / math.sqrt(given[1] + epsilon) if given else standardised(at, x, 2, epsilon)
    )


LOOPS = {
    "softmax": softmax,
    "log_softmax": lambda *place, **params: math.log(softmax(*place, **params)),
    "hardmax": lambda at, x, axis, opset: float(max(row_of(at, x, axis, opset), key=x.__getitem__) == at),
    "layer_normalization": layer_normalization,
    "batch_normalization": by_channel,
    "instance_normalization": by_channel,
}


@pytest.mark.parametrize("op", LOOPS)
@given(st.data())
def test_against_a_loop(op, data):
    check_against_a_loop(data.draw, op, LOOPS[op], ("ordinary", "ties", "offsets"))


@pytest.mark.parametrize(
    ("case_id", "due"),
    [
        ("hardmax/float32/2x2/axis=0/opset=11/values0=1,2,4,3", [[0, 0], [1, 0]]),
        ("hardmax/float32/2x2/axis=0/values0=1,2,4,3", [[0, 0], [1, 1]]),
        ("softmax/float32/3/values0=1000,-inf,1000", [0.5, 0, 0.5]),
        ("log_softmax/float32/2/values0=0,-200", [0, -200]),
        ("layer_normalization/float32/2,2/epsilon=3/values0=1,3/values1=2,4", [-1, 2]),
    ],
)
def test_worked_values(case_id, due):
    assert nominal(case_id) == due


@pytest.mark.parametrize(
    ("case_id", "right", "wrong"),
    [
        ("softmax/float32/1/values0=3", [1, 1 - 1e-6], [1 - 1e-4, 0]),
        (
            "batch_normalization/float32/1x1,1,1,1,1/epsilon=1/values0=5/"
            "values1=2/values2=1/values3=3/values4=3",
            [3],
            [3.0001],
        ),
    ],
)
def test_what_is_accepted(case_id, right, wrong):
    assert accepted(case_id, [*right, *wrong]) == right
