"""The products' references, against plain loops and worked values."""

import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st
from worked import accepted, broadcast, check_against_a_loop, nominal

from opsweep.judging.batch import Batch
from opsweep_cases.case_set import spread
from opsweep_cases.groups import Selection, plan_groups
from opsweep_references.operators import evaluate


def matmul(at, a, b):
    column = at[len(at) - (b.ndim > 1) :]
    batch = at[: len(at) - (a.ndim > 1) - (b.ndim > 1)]
    row = at[len(batch) : len(at) - len(column)]
    return sum(
        broadcast(a, (*batch, *row, k)) * broadcast(b, (*batch, k, *column)) for k in range(a.shape[-1])
    )


def gemm(at, a, b, *c, alpha, beta, **flags):
    row = a[:, at[0]] if flags["transA"] else a[at[0]]
    column = b[at[1]] if flags["transB"] else b[:, at[1]]
    return alpha * sum(map(operator.mul, row, column)) + sum(beta * broadcast(each, at) for each in c)


LOOPS = {"matmul": matmul, "gemm": gemm}


@pytest.mark.parametrize("op", LOOPS)
@given(st.data())
def test_against_a_loop(op, data):
    check_against_a_loop(data.draw, op, LOOPS[op])


@pytest.mark.parametrize(
    ("case_id", "due"),
    [
        ("matmul/float32/2x2,2/values0=1,3,2,4/values1=1,0", [1, 2]),
        ("matmul/int32/2x0,0x1", [[0], [0]]),
        (
            "gemm/float32/2x1,1x2,1/transA=1/transB=1/alpha=2/beta=-1/values0=1,2/values1=3,4/values2=5",
            [[17]],
        ),
    ],
)
def test_worked_values(case_id, due):
    assert nominal(case_id) == due


@pytest.mark.parametrize(
    ("case_id", "right", "wrong"),
    [
        ("matmul/bfloat16/2,2/values0=3,3/values1=7,1", [24], [23.875, 24.125]),
        ("gemm/bfloat16/1x2,2x1/alpha=0.5/values0=3,2/values1=7,1", [11.5], [11.4375, 11.5625]),
    ],
)
def test_what_is_accepted(case_id, right, wrong):
    assert accepted(case_id, [*right, *wrong]) == right


@pytest.mark.parametrize("op", LOOPS)
def test_a_lost_last_term_shows_at_every_size_and_dtype(op):
    for group in plan_groups(Selection(ops=(op,), families=("products",))):
        for case in group.cases().only(spread(range(len(group.configurations)), 20, op)):
            batch = Batch([case], 0, {})
            (a, *others), expected = batch.inputs.of(0), batch.expected(0)
            if case.data == "ordinary" and a.size and expected.size and case.params.get("alpha", 1):
                a = a.copy()
                (a.T if case.params.get("transA") else a)[..., -1] = 0
                assert (
                    expected.wrong(evaluate(op, [a, *others], case.params).ravel()).size == expected.size
                ), case.id
