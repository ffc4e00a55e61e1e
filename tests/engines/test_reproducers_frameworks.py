import pytest
from reproducers import (
    BFLOAT16_CASES,
    CONSTANTS,
    FLOAT32_CASES,
    GRAPHS,
    LAYOUTS,
    NEWER_CASES,
    RERUNS,
    SEVERAL_AND_OPTIONAL,
    TYPED_CASES,
    check_script_fails,
    check_scripts_pass,
    script_of_finding,
)

from support import need

PLAIN = [*FLOAT32_CASES, *TYPED_CASES, *BFLOAT16_CASES, *NEWER_CASES, *SEVERAL_AND_OPTIONAL]
ALIASING = ["add/int8/3,1/alias=0", "squared_diff/float32/3x17,17/alias=0", "div/int32/3,2x3/alias=1"]
GRAPH_WITHOUT_BIAS = "graph/float32/1x2x3x3,2x2x2x2/y=conv:x0,x1/t0=relu:y/constants=1"
PASSING = {
    "torch": [*PLAIN, *LAYOUTS, *ALIASING],
    "torch,compile=on": [*RERUNS, GRAPHS[1]],
    "jax": [*PLAIN, "strided_slice/float64/5/3:0:-1+end"],
    "jax,compile=on": [*CONSTANTS, GRAPHS[1], GRAPH_WITHOUT_BIAS],
}
FAULTS = [
    ("torch", "strided_slice/float64/5/min64:6:max64", "wrong shape"),
    ("jax", "strided_slice/float64/5/min64:6:max64", "wrong shape"),
]


@pytest.mark.parametrize("backend", PASSING)
def test_the_scripts_of_passing_cases_pass(backend, tmp_path):
    need(backend.partition(",")[0])
    check_scripts_pass(backend, PASSING[backend], tmp_path)


@pytest.mark.parametrize(("backend", "case_id", "reason"), FAULTS)
def test_the_script_of_a_finding_shows_the_fault(sweep, backend, case_id, reason):
    need(backend)
    check_script_fails(script_of_finding(sweep, backend, case_id), reason)
