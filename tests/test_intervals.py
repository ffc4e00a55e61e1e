"""The comparator: what it accepts, and that it rejects the very next value."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opsweep_cases.data.inputs import Inputs
from opsweep_cases.dtypes import FLOATS, numpy_dtype
from opsweep_cases.parse import parse_case
from opsweep_references import ulp
from opsweep_references.by_element import COPY, OfElements
from opsweep_references.operators import REFERENCES

FLUSH = {"subnormals-flush": 0}
NAN, INF = np.nan, np.inf
LARGEST = float(np.finfo(np.float32).max)


def expect(op, operands, conventions=None):
    return (
        OfElements(COPY, operands) if op == "move" else REFERENCES[op].expect(operands, {}, conventions or {})
    )


def accepts(op, operands, actual, dtype="float32", conventions=None):
    arrays = [np.array([value], numpy_dtype(dtype)) for value in operands]
    expected = expect(op, arrays, conventions)
    return not expected.wrong(np.array([actual], expected.nominal.dtype)).size


def stepped(values, steps):
    return ulp.from_ordinal(ulp.ordinal(values) + steps, values.dtype)


def allowed(op, dtype):
    table = {"div": (1, 1, 3, 3), "pow": (4, 2, 32, 32)}
    return table.get(op, (0, 0, 0, 0))[FLOATS.index(dtype)]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("op", ["add", "sub", "mul", "prelu", "min", "max", "div", "pow"])
def test_the_interval_is_exactly_as_wide_as_documented(op, dtype):
    operands = Inputs([parse_case(f"{op}/{dtype}/500,500")], seed=0).of(0)
    expected = expect(op, operands)
    right = expected.nominal
    for sign in (1, -1):
        assert not expected.wrong(stepped(right, sign * allowed(op, dtype))).size
        assert len(expected.wrong(stepped(right, sign * (allowed(op, dtype) + 1)))) == 500


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("op", ["add", "mul", "div", "pow", "min", "prelu", "squared_diff"])
@pytest.mark.parametrize("conventions", [{}, FLUSH])
def test_the_nominal_result_lies_in_an_interval(op, dtype, conventions):
    operands = Inputs([parse_case(f"{op}/{dtype}/4099,4099/data=special")], seed=0).of(0)
    expected = expect(op, operands, conventions)
    value = expected.nominal
    with np.errstate(invalid="ignore"):
        inside = [
            (low <= value) & (value <= high) | np.isnan(low) & np.isnan(value)
            for low, high in expected.intervals()
        ]
    assert np.any(inside, axis=0).all()


@given(*[st.floats(-100, 100, width=16)] * 2)
def test_float16_products_are_correctly_rounded(a, b):
    result = expect("mul", [np.float16([a]), np.float16([b])]).nominal
    errors = [
        abs(Fraction(float(stepped(result, steps)[0])) - Fraction(a) * Fraction(b)) for steps in (0, -1, 1)
    ]
    assert errors[0] == min(errors)


@pytest.mark.parametrize(
    ("op", "operands", "right", "wrong"),
    [
        ("add", (-3, 1), [-2], [2, -2.0000002, NAN, -INF]),
        ("add", (1, -1), [0.0, -0.0], [1e-45]),
        ("add", (INF, -INF), [NAN], [0, INF]),
        ("max", (NAN, 1), [NAN], [1]),
        ("mul", (1e-40, 1), [1e-40], [0]),
        ("div", (LARGEST, 1), [LARGEST, INF], [-INF, NAN]),
        ("div", (LARGEST, 0.5), [INF], [LARGEST]),
        ("div", (1, 0), [INF], [LARGEST, -INF]),
        ("pow", (-2, 2), [4], [-4, NAN]),
        ("pow", (-2, 0.5), [NAN], [0, 2**0.5]),
        ("prelu", (0, INF), [0, NAN], [INF]),
        ("prelu", (0, 2), [0], [NAN]),
        ("prelu", (INF, 2), [INF], [NAN]),
        ("move", (-0.0,), [-0.0], [0.0]),
        ("move", (NAN,), [NAN, -NAN], [0]),
    ],
)
def test_special_values(op, operands, right, wrong):
    assert [accepts(op, operands, value) for value in right + wrong] == [True] * len(right) + [False] * len(
        wrong
    )


def test_flushing_allows_both_answers_and_no_others():
    assert [accepts("mul", (1e-40, 1), value, conventions=FLUSH) for value in (1e-40, 0, 5e-41)] == [
        True,
        True,
        False,
    ]
    assert accepts("mul", (1e-40, 1e30), 0, conventions=FLUSH)
    assert not accepts("mul", (1e-30, 1), 0, conventions=FLUSH)
    assert accepts("greater", (1e-40, 0), False, conventions=FLUSH)
    assert not accepts("greater", (1e-40, 0), False)
    assert [accepts("prelu", (x, 2), x, conventions=FLUSH) for x in (-1e-40, -1e-30)] == [True, False]


def test_other_conventions():
    either = {"min-max-of-nan-is-either-operand": 0}
    assert [accepts("min", (NAN, 1), value, conventions=either) for value in (NAN, 1, 0)] == [
        True,
        True,
        False,
    ]
    root = {"pow-of-one-half-may-be-sqrt": 0}
    assert [accepts("pow", (-INF, 0.5), NAN, conventions=each) for each in (root, {})] == [True, False]
    assert not accepts("pow", (-INF, 2), NAN, conventions=root)
    bound = {"error-bound": 2}
    assert [accepts("add", (1, 1), 2 + n * 2**-22, conventions=bound) for n in (2, 3)] == [True, False]


def test_a_boolean_must_be_0_or_1():
    assert expect("equal", [np.int8([1, 1])] * 2).wrong(np.uint8([1, 255]).view(bool)).tolist() == [1]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_two_steps_may_be_widened_or_rounded_in_between(dtype):
    a, b = operands = Inputs([parse_case(f"squared_diff/{dtype}/2000,2000")], seed=0).of(0)
    expected = expect("squared_diff", operands)
    for wide in (a.dtype, np.float32, np.float64):
        assert not expected.wrong(np.square(a.astype(wide) - b.astype(wide)).astype(a.dtype)).size
    assert len(expected.wrong(stepped(expected.nominal, 4))) == 2000


@pytest.mark.parametrize("data", ["ordinary", "special"])
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("op", ["div", "pow"])
def test_the_shortcuts_accept_just_what_the_intervals_do(op, dtype, data):
    operands = Inputs([parse_case(f"{op}/{dtype}/9000,9000/data={data}")], seed=0).of(0)
    expected = expect(op, operands)
    intervals = expected.intervals()
    for steps in range(-allowed(op, dtype) - 1, allowed(op, dtype) + 2):
        actual = stepped(expected.nominal, steps)
        with np.errstate(invalid="ignore"):
            inside = np.any([(low <= actual) & (actual <= high) for low, high in intervals], axis=0)
        assert expected.wrong(actual).tolist() == np.flatnonzero(~inside).tolist()
