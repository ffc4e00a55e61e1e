"""For worked values, and for plain loops."""

from functools import cache

import numpy as np
import pytest
from hypothesis import strategies as st

from opsweep.judging.batch import Batch
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.operators import OPERATORS
from opsweep_cases.parse import parse_case
from opsweep_references.operators import evaluate


def computed(op, *inputs, **params):
    return evaluate(op, list(map(np.asarray, inputs)), OPERATORS[op].params(**params))


def accepted(case_id, values, conventions=None):
    """Those of these values that the case takes for its one output element."""
    expected = Batch([parse_case(case_id)], 0, conventions or {}).expected(0)
    return [
        value for value in values if not expected.wrong(np.array([value]).astype(expected.nominal.dtype)).size
    ]


def nominal(case_id):
    batch = Batch([parse_case(case_id)], 0, {})
    return batch.expected(0).nominal.reshape(batch.plan.output_shapes[0]).tolist()


@cache
def _small_cases(op, data):
    groups = plan_groups(Selection(ops=(op,), families=(OPERATORS[op].kind, "broadcast")))
    usual = (
        each for each in groups if each.configurations[0].data in data and "float16" not in str(each.dtypes)
    )
    return [
        case
        for group in usual
        for case, each in zip(group.cases(), group.configurations, strict=True)
        if 0 < each.elements < 150
    ]


def check_against_a_loop(draw, op, element, data=("ordinary",)):
    """`element` gets an output's coordinates, the inputs and the params, and works with scalars."""
    case = draw(st.sampled_from(_small_cases(op, data)))
    batch = Batch([case], draw(st.integers(0, 99)), {})
    inputs = [each.astype(float) if each.dtype.kind == "f" else each for each in batch.inputs.of(0)]
    looped = [element(at, *inputs, **case.params) for at in np.ndindex(batch.plan.output_shapes[0])]
    ours = batch.expected(0).nominal
    assert ours.tolist() == (
        pytest.approx(looped, rel=3e-7, abs=1e-12) if ours.dtype.kind == "f" else looped
    ), case.id


def broadcast(x, at):
    """The element of x that the output reads there."""
    return x[
        tuple(n if extent > 1 else 0 for n, extent in zip(at[len(at) - x.ndim :], x.shape, strict=True))
    ].item()


def put(at, axis, coordinate):
    return tuple(coordinate if n == axis % len(at) else own for n, own in enumerate(at))
