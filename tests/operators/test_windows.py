"""The references for pools, convolutions and resize, against plain loops and worked values."""

import math
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from worked import accepted, computed

from opsweep.judging.batch import Batch
from opsweep_cases.case import CaseError
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.operators import OPERATORS
from opsweep_cases.parse import parse_case
from opsweep_references.operators import REFERENCES


def pairs(low, high):
    return st.tuples(*[st.integers(low, high)] * 2)


SETTINGS = st.fixed_dictionaries(
    {"strides": pairs(1, 3), "dilations": pairs(1, 2), "pads": st.tuples(*[st.integers(0, 1)] * 4)}
)


def scattered(shape):
    return (np.arange(math.prod(shape)) * 37 % 101 - 50.0).reshape(shape)


def assume_valid(op, shapes, **params):
    try:
        OPERATORS[op].output_shape(shapes, OPERATORS[op].params(**params))
    except CaseError:
        assume(False)


def met(place, tap, settings):
    """Where a tap of the window at this place lies."""
    steps = zip(place, tap, settings["strides"], settings["dilations"], settings["pads"], strict=False)
    return tuple(at * stride + k * dilation - pad for at, k, stride, dilation, pad in steps)


def is_inside(place, extents):
    return all(0 <= at < extent for at, extent in zip(place, extents, strict=True))


@given(pairs(3, 6), pairs(1, 3), SETTINGS)
def test_the_pools_against_a_loop(extents, kernel, settings):
    x, params = scattered((2, 2, *extents)), {"kernel_shape": kernel, **settings}
    assume_valid("max_pool", (x.shape,), **params)
    largest, means = (computed(op, x, **params) for op in ("max_pool", "average_pool"))
    indices = computed("max_pool", x, with_indices=1, output=1, **params)
    with_padding = computed("average_pool", x, count_include_pad=1, **params)
    for at in np.ndindex(largest.shape):
        places = (met(at[2:], tap, settings) for tap in np.ndindex(kernel))
        window = [x[at[:2] + place] for place in places if is_inside(place, extents)]
        assert largest[at] == max(window) == x.ravel()[indices[at]]
        assert (means[at], with_padding[at]) == pytest.approx(
            [sum(window) / n for n in (len(window), math.prod(kernel))]
        )


@given(pairs(3, 5), pairs(1, 3), SETTINGS, st.integers(1, 2))
def test_conv_against_a_loop(extents, kernel, settings, groups):
    x, w, bias = (
        scattered((2, 2 * groups, *extents)),
        scattered((3 * groups, 2, *kernel)),
        scattered((3 * groups,)),
    )
    assume_valid("conv", (x.shape, w.shape), group=groups, **settings)
    output = computed("conv", x, w, bias, group=groups, **settings)
    for image, channel, *place in np.ndindex(output.shape):
        terms = [
            x[(image, channel // 3 * 2 + own, *met(place, tap, settings))] * w[(channel, own, *tap)]
            for own, tap in product(range(2), np.ndindex(kernel))
            if is_inside(met(place, tap, settings), extents)
        ]
        assert output[(image, channel, *place)] == sum(terms) + bias[channel]


@given(pairs(1, 3), pairs(1, 3), SETTINGS, st.integers(1, 2))
def test_conv_transpose_against_a_loop(extents, kernel, settings, groups):
    x, w = scattered((2, 2 * groups, *extents)), scattered((2 * groups, 3, *kernel))
    assume_valid("conv_transpose", (x.shape, w.shape), group=groups, **settings)
    rest = computed("conv_transpose", x, w, group=groups, **settings).copy()
    for (image, channel, *place), own, tap in product(np.ndindex(x.shape), range(3), np.ndindex(kernel)):
        if is_inside(target := met(place, tap, settings), rest.shape[2:]):
            rest[(image, channel // 2 * 3 + own, *target)] -= (
                x[(image, channel, *place)] * w[(channel, own, *tap)]
            )
    assert not rest.any()


@given(st.integers(2, 7), st.integers(2, 12))
def test_resize_against_a_loop(extent, size):
    x = scattered((extent,))
    coordinates = {
        "half_pixel": lambda at: (at + 0.5) * extent / size - 0.5,
        "asymmetric": lambda at: at * extent / size,
        "align_corners": lambda at: at * (extent - 1) / (size - 1),
    }
    for name, place in coordinates.items():
        params = {"sizes": (size,), "coordinate_transformation_mode": name}
        due = [np.interp(place(at), range(extent), x) for at in range(size)]
        assert computed("resize", x, mode="linear", **params).tolist() == pytest.approx(due)
        floored = [x[max(math.floor(place(at) + 1e-9), 0)] for at in range(size)]
        assert computed("resize", x, nearest_mode="floor", **params).tolist() == floored


def test_worked_values():
    def pooled(op, values, **params):
        return computed(op, np.float32([[values]]), kernel_shape=(2,), **params).ravel().tolist()

    assert pooled("max_pool", [1, 2, 3], dilations=(2,), auto_pad="SAME_UPPER") == [2, 3, 2]
    assert pooled("max_pool", [1, 2], auto_pad="SAME_LOWER") == [1, 2]
    assert pooled("max_pool", [1, 2], strides=(3,), pads=(0, 1), ceil_mode=1) == [2]
    assert pooled("average_pool", [1, 2, 3], strides=(2,), ceil_mode=1, count_include_pad=1) == [1.5, 3]
    x, w = np.ones((1, 1, 3, 3)), np.ones((1, 2, 3, 3))
    assert computed("conv_transpose", x, w, strides=(2, 2), auto_pad="SAME_UPPER").shape == (1, 2, 6, 6)


def test_each_reading_of_an_unclear_place_is_accepted():
    tie = "max_pool/float32/1x1x3/kernel_shape=3/with_indices=1/output=1/values0=2,1,2"
    assert accepted(tie, [0, 1, 2]) == [0, 2]
    # The coordinate is 1/3 by the scale, and 1 by the sizes.
    assert accepted("resize/float32/3/scales=0.6/values0=1,2,3", [1, 2, 3]) == [1, 2]
    assert accepted("resize/float32/2/scales=0.5/values0=1,2", [1, 2]) == [1]
    assert accepted("conv/float32/1x1x2,1x1x2/values0=3,1/values1=2,1", [6, 6.5, 6.9, 7, 7.5]) == [6.9, 7]


@pytest.mark.parametrize(
    ("case_id", "reason"),
    [
        ("max_pool/float32/1x1x4/kernel_shape=1/strides=2/auto_pad=same_upper", "negative pad"),
        ("max_pool/float32/1x1x1/kernel_shape=2/dilations=2/pads=1,1", "padding alone"),
        ("max_pool/float32/1x1x4/kernel_shape=2,2", "kernel_shape needs 1 numbers"),
        ("max_pool/float32/1x1x4/kernel_shape=2/strides=0", "from 1"),
        ("average_pool/float32/4x4/kernel_shape=2", "spatial axes"),
        ("conv/float32/1x3x4,2x2x2", "for 2 input channels"),
        ("conv/float32/1x2x4,2x2x2/group=0", "group must divide"),
        ("conv_transpose/float32/1x1x4,1x1x2/output_padding=1", "below the stride"),
        ("resize/float32/4/scales=1.1", "as many"),
        ("resize/float32/4", "either scales or sizes"),
        ("resize/float32/4/scales=inf", "finite"),
    ],
)
def test_what_onnx_does_not_define_has_no_id(case_id, reason):
    with pytest.raises(CaseError, match=reason):
        parse_case(case_id)


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_dropped_last_term_of_a_convolution_is_caught(dtype):
    reference, cases = REFERENCES["conv"], 0
    for group in plan_groups(Selection(ops=("conv",), dtypes=(dtype,), families=("windows",))):
        for case in (case for case in group.cases()[-12:] if case.data == "ordinary"):
            batch = Batch([case], 0, {})
            x, w, *bias = inputs = batch.inputs.of(0)
            without = w.copy()
            without.reshape(len(w), -1)[:, -1] = 0
            _, reads, *_ = reference.sources(inputs, case.params, {}, np.arange(batch.expected(0).size))
            counts = [any((each + 1) % w[0].size == 0) for each in reads]
            wrong = batch.expected(0).wrong(reference.expect([x, without, *bias], case.params, {}).nominal)
            assert wrong.tolist() == np.flatnonzero(counts).tolist(), case.id
            cases += 1
    assert cases > 40
