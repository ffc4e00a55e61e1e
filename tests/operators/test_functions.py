"""The references of the unary functions and the activations, against Python's own and worked values."""

import math
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from worked import accepted, check_against_a_loop, nominal

from opsweep.judging.batch import Batch
from opsweep_cases.groups import Selection, plan_groups

INF, NAN = math.inf, math.nan
SAME_NAMES = "floor ceil sqrt exp log sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf"


def gelu(x, approximate):
    inner = math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)
    return x * ((1 + math.tanh(inner)) / 2 if approximate == "tanh" else math.erfc(-x / math.sqrt(2)) / 2)


FUNCTIONS = {
    **{name: getattr(math, name) for name in SAME_NAMES.split()},
    "abs": abs,
    "neg": operator.neg,
    "sign": lambda x: (x > 0) - (x < 0),
    "round": round,
    "reciprocal": lambda x: 1 / x,
    "is_nan": math.isnan,
    "is_inf": lambda x, detect_negative, detect_positive: (
        math.isinf(x) and bool(detect_positive if x > 0 else detect_negative)
    ),
    "not": operator.not_,
    "relu": lambda x: max(x, 0),
    "leaky_relu": lambda x, alpha: x if x >= 0 else alpha * x,
    "elu": lambda x, alpha: x if x >= 0 else alpha * (math.exp(x) - 1),
    "selu": lambda x, alpha, gamma: gamma * (x if x > 0 else alpha * math.exp(x) - alpha),
    "celu": lambda x, alpha: max(0, x) + min(0, alpha * (math.exp(x / alpha) - 1)),
    "sigmoid": lambda x: (1 + math.tanh(x / 2)) / 2,
    "hard_sigmoid": lambda x, alpha, beta: max(0, min(1, alpha * x + beta)),
    "hard_swish": lambda x: x * max(0, min(6, x + 3)) / 6,
    "softplus": lambda x: math.log(math.exp(x) + 1),
    "softsign": lambda x: x / (1 + abs(x)),
    "gelu": gelu,
    "mish": lambda x: x * math.tanh(math.log(1 + math.exp(x))),
}


def of_elements(function):
    return lambda at, x, **params: function(x[at].item(), **params)


def wrapped(function):
    """For the integers that the result does not fit."""
    return lambda at, x: (
        np.array(function(x[at].item()) % 256**x.itemsize, f"u{x.itemsize}").view(x.dtype).item()
    )


LOOPS = {op: of_elements(function) for op, function in FUNCTIONS.items()} | {
    "bitwise_not": wrapped(operator.invert)
}
for _op in ("abs", "neg"):
    LOOPS[_op] = lambda at, x, op=_op: (of_elements if x.dtype.kind == "f" else wrapped)(FUNCTIONS[op])(at, x)


@pytest.mark.parametrize("op", LOOPS)
@given(st.data())
def test_against_a_loop(op, data):
    check_against_a_loop(data.draw, op, LOOPS[op])


@pytest.mark.parametrize(
    ("case_id", "due"),
    [
        ("round/float32/5/values0=0.5,1.5,-2.5,0.49999997,8388609", [0, 2, -2, 0, 8388609]),
        ("softplus/float32/2/values0=100,-inf", [100, 0]),
        ("sigmoid/float32/2/values0=-1000,1000", [0, 1]),
        ("log/float32/2/values0=0,inf", [-INF, INF]),
    ],
)
def test_worked_values(case_id, due):
    assert nominal(case_id) == due


@pytest.mark.parametrize(
    ("case_id", "right", "wrong"),
    [
        ("exp/float32/1/values0=1", [math.e, math.e + 5e-7], [math.e + 1e-5]),
        ("exp/float64/1/values0=1", [math.e], [float(np.float32(math.e))]),
        ("exp/float32/1/values0=89", [INF], [3.4e38]),
        ("tanh/float32/1/values0=20", [1, 1 - 5e-6], [1 - 1e-4, NAN]),
        ("gelu/float32/1/values0=-inf", [0, NAN], [-INF]),
        ("gelu/float32/1/values0=-2.7", [-0.00936], [-0.00889]),
        ("relu/float32/1/values0=nan", [0, NAN], []),
        ("floor/float32/1/values0=1.5", [1], [1.0000001]),
    ],
)
def test_what_is_accepted(case_id, right, wrong):
    assert accepted(case_id, [*right, *wrong]) == right


@pytest.mark.parametrize("dtype", ["int8", "uint16", "float16", "bfloat16"])
def test_every_value_of_a_small_type_is_swept_at_the_quick_depth(dtype):
    groups = plan_groups(Selection("quick", ops=("abs",), dtypes=(dtype,)))
    [group] = (each for each in groups if each.first_case.data == "every")
    [x] = Batch(group.cases(), 0, {}).inputs.of(0)
    assert len(np.unique(x.view(f"u{x.itemsize}"))) == 256**x.itemsize
