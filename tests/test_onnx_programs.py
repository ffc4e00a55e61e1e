"""Programs that take their cases as ONNX models."""

import json
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from support import ROOT, need, need_program, run_command

RERUN = "add/float32/2x3,3/after=3x2,2"


def program(**greeting):
    words = [sys.executable, str(ROOT / "tests/backends/onnx_program.py"), json.dumps(greeting)]
    return f"--backend=exec,command={shlex.join(words)}"


def test_a_program_gets_every_operator_and_variant_that_onnx_can_say(sweep):
    ops = ["--op=sub", "--op=split", "--op=clip", "--op=pixelwise_mul"]
    run = sweep(program(), "--depth=quick", "--dtype=float32", "--skip-data=special", *ops)
    assert run.status == 0, run.output
    [backend] = run.results["backends"].values()
    assert all(backend["ops"][op]["counts"]["pass"] for op in ("sub", "split", "clip"))
    assert {"constants", "reruns"} <= {name.partition("-")[0] for name in backend["groups"]}
    assert list(backend["reasons"]["unsupported"]) == ["ONNX has no pixelwise_mul"]
    assert [each["name"] for each in backend["conventions"]] == ["backward-start-clamps-to-zero"]


def test_a_crash_is_placed_among_cases_that_were_not_sent(sweep):
    # Opset 11 cannot say the first.
    cases = [f"reduce_sum/float32/{each}" for each in ("2/noop_with_empty_axes=1", "3", "4")]
    run = sweep(program(onnx_opset=11, dies_in=cases[1]), *(f"--case={each}" for each in cases))
    assert run.verdicts == {cases[1]: "crash"}, run.output
    assert run.counts() == {"unsupported": 1, "crash": 1, "pass": 1}


def test_the_script_shows_the_model_and_makes_both_runs(sweep):
    run = sweep(program(stale=True), f"--case={RERUN}")
    assert run.verdicts == {RERUN: "wrong-shape"}, run.output
    path = run.folder / run.results["findings"][0]["reproducer"]
    assert "= Add (" in path.read_text()
    assert "wrong shape" in run_command([sys.executable, path], run.folder).output
    path.write_text(path.read_text().replace('"stale"', '"fresh"'))
    assert run_command([sys.executable, path], run.folder).status == 0


def test_too_many_results_break_the_protocol(sweep):
    run = sweep(program(extra=True), "--case=add/float32/1,1")
    assert "it sent 2 results for 1 cases" in run.failures[0]["message"]


@pytest.mark.parametrize(
    ("greeting", "message"),
    [
        ({"onnx_opset": "18"}, "onnx_opset must be a whole number from 11, not '18'"),
        ({"features": ["aliasing"]}, "cannot carry the feature aliasing"),
    ],
)
def test_a_bad_greeting_is_named(sweep, greeting, message):
    run = sweep(program(**greeting), "--case=add/float32/1,1")
    assert run.status == 4
    assert message in run.output


def test_the_cpp_example(sweep, tmp_path):
    need("openvino")
    home, worker = Path(find_spec("openvino").origin).parent, tmp_path / "worker"
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/harness/opsweep/include"]
    flags += ["-isystem", home / "include", f"-Wl,-rpath,{home}/libs"]
    source, libraries = ROOT / "examples/onnx_worker.cpp", home.glob("libs/libopenvino.so.*")
    subprocess.run([need_program("g++"), *flags, source, *libraries, "-o", worker], check=True)
    cases = [
        RERUN,
        "sub/int32/2x1,3/constants=1",
        "less/float32/2,1",
        "split/float32/5/split=2,3",
        "add/int8/1,1",
    ]
    run = sweep(f"--backend=exec,command={worker}", *(f"--case={each}" for each in cases))
    assert (run.status, run.counts()) == (0, {"pass": 4, "unsupported": 1}), run.output
