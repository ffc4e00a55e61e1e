"""The later binary operators' references, against plain loops and worked values."""

import math
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from worked import accepted, broadcast, check_against_a_loop, nominal

from opsweep.judging.batch import Batch
from opsweep_cases.parse import parse_case

DIVIDING = """
import os
from opsweep.backends.array_library import NumPy

class Raises(NumPy):
    def give_up(self):
        raise ZeroDivisionError

    def run(self, case, inputs):
        return self.give_up() if case.data == "undefined" else super().run(case, inputs)

class Dies(Raises):
    def give_up(self):
        os.abort()
"""


def of_elements(function):
    return lambda at, *inputs: function(*(broadcast(each, at) for each in inputs))


def bit_shift(at, x, places, direction):
    shift = operator.lshift if direction == "LEFT" else operator.rshift
    return shift(broadcast(x, at), broadcast(places, at)) % 256**x.itemsize


FUNCTIONS = {
    "mod": operator.mod,
    "fmod": math.fmod,
    "floor_div": operator.floordiv,
    "greater_or_equal": operator.ge,
    "less_or_equal": operator.le,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "sum": lambda *terms: math.fsum(terms),
    "mean": lambda *terms: math.fsum(terms) / len(terms),
    "pow": operator.pow,
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
}
LOOPS = {op: of_elements(function) for op, function in FUNCTIONS.items()} | {"bit_shift": bit_shift}


@pytest.mark.parametrize("op", LOOPS)
@given(st.data())
def test_against_a_loop(op, data):
    check_against_a_loop(data.draw, op, LOOPS[op])


@pytest.mark.parametrize(
    ("case_id", "due"),
    [
        ("mod/int32/3,3/values0=16777217,-7,7/values1=13,2,-2", [2, 1, -1]),
        ("fmod/float32/2,2/values0=-7,3/values1=2,inf", [-1, 3]),
        ("floor_div/bfloat16/2,2/values0=560,-1/values1=3,4", [186, -1]),
        ("pow/int64/1,1/values0=3/values1=39", [3**39]),
        ("pow/float32,int64/2,1/values0=-2,0.5/values1=3", [-8, 0.125]),
        ("max/int8/1,2,2x1/values0=3/values1=1,5/values2=0,4", [[3, 5], [4, 5]]),
    ],
)
def test_worked_values(case_id, due):
    assert nominal(case_id) == due


@pytest.mark.parametrize(
    ("case_id", "right", "wrong"),
    [
        ("floor_div/bfloat16/1,1/values0=560/values1=3", [186], [185, 187]),
        ("mod/float32/1,1/values0=-7/values1=2", [1], [-1, 1.001]),
        ("pow/int32/1,1/values0=7/values1=11", [7**11], [7**11 + 1]),
    ],
)
def test_what_is_accepted(case_id, right, wrong):
    assert accepted(case_id, [*right, *wrong]) == right


def test_only_an_undefined_element_may_be_anything():
    expected = Batch([parse_case("div/int8/3,3/data=undefined")], 0, {}).expected(0)
    assert expected.wrong(expected.nominal + np.int8(1)).tolist() == [1, 2]


def test_undefined_divisions_wait_for_their_tag_and_may_raise_but_not_crash(sweep, tmp_path):
    backends = tmp_path / "dividing.py"
    backends.write_text(DIVIDING)
    options = ("--op=div", "--dtype=int8", "--depth=quick", "--family=binary,broadcast")
    assert sweep(f"--backend={backends}:Dies", *options).counts()["skipped"] == 2
    assert sweep(f"--backend={backends}:Raises", *options, "--enable-tag=undefined").counts().keys() == {
        "pass"
    }
    assert sweep(f"--backend={backends}:Dies", *options, "-m", "undefined").counts() == {"crash": 2}
    assert sweep(f"--backend={backends}:Dies", "--case=div/int8/2,2/data=undefined").counts() == {"crash": 1}


def test_only_a_backend_that_declares_all_gets_a_third_input_or_mixed_types(sweep):
    cases = ("--case=min/float32/3,3,3", "--case=pow/float32,int32/3,3", "--case=min/float32/3,3")
    assert sweep("--backend=numpy", *cases).counts() == {"pass": 3}
    assert sweep("--backend=array-api,module=numpy", *cases).counts() == {"pass": 1, "unsupported": 2}
