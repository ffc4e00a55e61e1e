"""Input data: stable, and able to tell a wrong read from a right one."""

import hashlib

import numpy as np
import pytest

from opsweep_cases.data.inputs import Inputs
from opsweep_cases.dtypes import FIRST_INTEGERS, FIRST_NUMBERS, FLOATS
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.parse import parse_case
from opsweep_references.operators import evaluate


def inputs_of(text, seed=0):
    return Inputs([parse_case(text)], seed).of(0)


def each_with_inputs(**selection):
    for group in plan_groups(Selection(**selection)):
        if not group.large:
            inputs = Inputs(group.cases(), seed=0)
            yield from ((case, inputs.of(number)) for number, case in enumerate(inputs.cases))


SAMPLES = [f"{op}/{dtype}/7x9,9" for op in ("add", "div", "max", "equal") for dtype in FIRST_NUMBERS]
SAMPLES += ["mul/float64/67,1/data=special", "div/int64/67,67/data=edges", "less/int32/9,9/data=near"]


def test_data_is_the_same_on_every_machine():
    digest = hashlib.sha256(
        b"".join(values.tobytes() for text in SAMPLES for values in inputs_of(text, seed=3))
    )
    assert digest.hexdigest()[:16] == "fdc7645025952e9b"


def test_the_seed_changes_the_data():
    for text in SAMPLES:
        assert inputs_of(text, 0)[0].tobytes() != inputs_of(text, 1)[0].tobytes()


def test_a_case_gets_the_same_data_alone_as_in_its_group():
    for case, in_group in each_with_inputs(depth="quick", dtypes=("int16", "float32")):
        assert [values.tobytes() for values in Inputs([case], 0).of(0)] == [
            values.tobytes() for values in in_group
        ]


@pytest.mark.parametrize(
    ("dtype", "size"),
    [("int8", 128), ("uint8", 128), ("int16", 2000), ("float16", 4000), ("float32", 10**5), ("int64", 2000)],
)
def test_elements_are_distinct(dtype, size):
    assert len(np.unique(inputs_of(f"add/{dtype}/{size},1")[0])) == size


def test_longer_tensors_use_the_whole_of_a_narrow_type():
    assert len(np.unique(inputs_of("add/int8/256,1")[0])) >= 254
    assert len(np.unique(inputs_of("add/int32/70000,1")[0])) >= 69_998


@pytest.mark.parametrize("op", ["equal", "greater", "less", "min", "max", "where", "prelu"])
def test_both_outcomes_occur(op):
    checked = 0
    for case, inputs in each_with_inputs(ops=(op,), dtypes=("int16", "float16"), families=("broadcast",)):
        if op in ("where", "prelu"):
            outcomes = inputs[0] > 0
        else:
            outcomes = evaluate(op if op in ("equal", "less") else "greater", inputs)
        if outcomes.size > 1:
            assert outcomes.any(), case.id
            assert not outcomes.all(), case.id
            checked += 1
    assert checked > 200


@pytest.mark.parametrize("dtype", FLOATS)
def test_ordinary_pow_stays_finite(dtype):
    result = evaluate("pow", inputs_of(f"pow/{dtype}/300x1,300")).astype(np.float64)
    assert result.min() > 1e-4
    assert result.max() < 5000


@pytest.mark.parametrize("dtype", FIRST_INTEGERS)
def test_no_division_is_undefined_unless_it_says_so(dtype):
    for case, (a, b) in each_with_inputs(ops=("div",), dtypes=(dtype,)):
        if case.data == "undefined":
            continue
        assert b.all(), case.id
        assert not ((a == np.iinfo(dtype).min) & (b.astype(np.int64) == -1)).any(), case.id


def test_special_values_meet_each_other():
    a, b = inputs_of("add/float32/32x1,1x32/data=special")
    wanted = {"nan", "inf", "-inf", "0.0", "-0.0", "1e-45", "3.4028235e+38", "-2.0", "0.5"}
    assert wanted <= set(map(str, a.ravel()))
    assert wanted <= set(map(str, b.ravel()))
    assert wanted <= {str(inputs_of(f"pow/float32/{n},scalar/data=special")[1]) for n in range(33, 65)}


def test_integer_edges():
    values = set(inputs_of("add/int64/32,1/data=edges")[0].tolist())
    assert {2**bits + step for bits in (24, 31, 32, 53) for step in (-1, 0, 1)} | {
        -(2**63),
        2**63 - 1,
    } <= values


@pytest.mark.parametrize("dtypes", ["uint8", "uint8,int16", "int16"])
@pytest.mark.parametrize("divisor", [2, 16, 1024, 32768])
def test_pixelwise_data_lands_on_ties(dtypes, divisor):
    a, b = inputs_of(
        f"pixelwise_mul/{dtypes}/99,99/scale=1:{divisor}/overflow=wrap/rounding=to_zero/data=ties"
    )
    assert (a.astype(np.int64) * b % divisor == divisor // 2).all()


@pytest.mark.parametrize("dtypes", ["uint8", "uint8,int16", "int16"])
def test_some_pixelwise_products_overflow_and_some_do_not(dtypes):
    a, b = inputs_of(f"pixelwise_mul/{dtypes}/200,200/scale=1:4/overflow=wrap/rounding=to_zero")
    assert 0.02 < (np.abs(a.astype(np.int64) * b / 4) > np.iinfo(b.dtype).max).mean() < 0.6
