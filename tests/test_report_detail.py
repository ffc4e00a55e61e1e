"""The elements that results.json keeps of a wrong output."""

import numpy as np
import pytest

from opsweep.judging.batch import Batch
from opsweep.judging.detail import detail_of
from opsweep.judging.elements import spell_elements
from opsweep.judging.judge import judge
from opsweep.wire.reply import read_results
from opsweep_cases.parse import parse_case
from opsweep_references.operators import evaluate


def detail_after(case_id, spoil):
    """`spoil` changes the right output, which is flat, in place."""
    case = parse_case(case_id)
    batch = Batch([case], 0, {})
    inputs = batch.inputs.of(0)
    output = evaluate(case.op, inputs, case.params)
    spoil(output.reshape(-1))
    result = {"dtype": output.dtype.name, "shape": list(output.shape), "bytes": output.nbytes}
    outcomes = judge(
        batch,
        [0],
        read_results({"type": "results", "results": [result]}, 1),
        output.reshape(-1).view(np.uint8),
    )
    return detail_of(batch, 0, outcomes[0]), inputs


def flip_last(output):
    output.view(np.uint8)[-1] ^= 1


@pytest.mark.parametrize(
    ("case_id", "names"),
    [
        ("add/bfloat16/scalar,scalar", ["a", "b"]),
        ("where/int8/2x1,3,scalar", ["condition", "a", "b"]),
        ("prelu/float32/2x3,3", ["x", "slope"]),
        ("strided_slice/int32/4x5/3:0:-2", ["x"]),
        ("equal/bool/3,2x1", ["a", "b"]),
    ],
)
def test_small_tensors_are_kept_whole(case_id, names):
    detail, inputs = detail_after(case_id, flip_last)
    assert [each["name"] for each in detail["inputs"]] == names
    assert [each["values"] for each in detail["inputs"]] == list(map(spell_elements, inputs))
    assert detail["wrong"] == [len(detail["actual"]) - 1]
    assert [error != "0" for error in detail["error"]] == [False] * detail["wrong"][0] + [True]
    assert detail["at"] is detail["heat"] is None


def test_float_errors_count_steps_and_name_nan():
    def spoil(output):
        output[0] = np.nextafter(output[0], np.float32(np.inf))
        output[1] = np.nextafter(output[1], np.float32(-np.inf))
        output[2] = np.nan

    assert detail_after("add/float32/4,4", spoil)[0]["error"] == ["1", "-1", "NaN", "0"]


def test_integer_errors_do_not_overflow():
    detail, _ = detail_after("max/int64/3,3", lambda output: output.fill(-(2**63)))
    assert detail["error"] == [str(-(2**63) - int(text)) for text in detail["expected"]]


def test_a_large_output_keeps_the_part_around_its_first_wrong_element():
    detail, (a, b) = detail_after("add/int32/3x40x50,40x1", lambda output: output[4321:4323].fill(7))
    assert [detail["at"][place] for place in detail["wrong"]] == [4321, 4322]
    assert detail["expected"] == spell_elements((a + b).ravel()[detail["at"]])
    large, small = detail["inputs"]
    assert large["values"] == spell_elements(a.ravel()[large["at"]])
    assert small["at"] is None
    assert small["reads"] == [index // 50 % 40 for index in detail["at"]]
    heat = detail["heat"]
    assert heat["tile"] == [4, 1]
    assert heat["rows"] == ["0" * 21 + ("22" if row == 86 // 4 else "00") + "0" * 27 for row in range(30)]


def test_a_heat_map_says_where_it_stopped_counting():
    detail, _ = detail_after("add/int8/2048x1024,1", lambda output: np.invert(output, out=output))
    assert detail["heat"]["counted_until"] == 2**20 - 1
    assert set("".join(detail["heat"]["rows"][:16])) == {"9"}
