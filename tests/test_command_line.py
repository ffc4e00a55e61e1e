"""Options, tags, exit status and the report folder."""

import importlib.util
import os
import shlex
import sys

import pytest

from support import ROOT, run_command

BAD = ROOT / "tests" / "backends" / "misbehaving.py"
WRONG = f"--backend={ROOT}/examples/wrong_backend.py:Wrong"
FEW = ("--op=add", "--dtype=float32", "--depth=quick")
ONE = "--case=add/float32/3,3x1"


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ("--backend=nupmy", "did you mean 'numpy'?"),
        ("--op=mlu", "did you mean 'mul'?"),
        ("--dtype=flaot32", "did you mean 'float32'?"),
        ("--family=prelus", "did you mean 'prelu'?"),
        ("--enable-tag=lnog", "did you mean 'long'?"),
        ("-m=not lnog", "did you mean 'long'?"),
        ("--depth=qiuck", "did you mean 'quick'?"),
        ("--case=ad/float32/1,1", "did you mean 'add/float32/1,1'?"),
        ("--case=add/float32/100000x1,100000", "past the limit"),
        ("--seed=x", "whole number"),
        ("--case-timeout=0", "positive number"),
        ("--backend=opencl,traget=0", "did you mean 'target'?"),
        ("--backend=numpy,python=nowhere", "cannot run 'nowhere'"),
        (f"--backend={BAD}:Lasy", "did you mean 'Lazy'?"),
        (f"--backend={BAD}:Faulty", "'fault'"),
        (f"--backend={BAD}", "name the class too"),
        ("--backend=absent.py:Mine", "there is no file"),
        ("--backend=absent:Mine", "there is no module"),
        ("--report-dir=/dev/null/reports", "cannot write a report"),
    ],
)
def test_bad_usage_gets_one_line(opsweep, option, advice):
    run = opsweep("run", *["--backend=numpy"] * ("backend" not in option), option)
    assert run.status == 4
    [line] = run.output.strip().splitlines()
    assert advice in line


def test_cuda_without_a_gpu_is_red(sweep, tmp_path):
    env = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    run = sweep("--backend=cuda", "-m=long", "--junitxml=junit.xml", env=env)
    assert run.status == 1
    assert "cuda cannot start" in run.output
    assert "NVIDIA GPU" in run.output
    assert run.results["status"] == "failed"
    assert 'failures="1"' in (tmp_path / "junit.xml").read_text()


def test_a_backend_that_dies_at_its_start_does_not_stop_the_others(sweep):
    run = sweep(f"--backend={BAD}:DiesAtStart,numpy", ONE)
    assert run.status == 1
    assert "the driver is gone" in run.output
    assert run.counts("numpy") == {"pass": 1}


def test_a_default_run_with_no_device_says_so(sweep, tmp_path):
    (tmp_path / "pyopencl.py").write_text("raise ModuleNotFoundError(name='pyopencl')")
    path = os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])
    run = sweep(ONE, env={**os.environ, "PYTHONPATH": path, "CUDA_VISIBLE_DEVICES": ""})
    assert run.status == 0
    assert "only NumPy was tested" in "".join(run.output.splitlines()[-4:])
    assert "only NumPy was tested" in (run.folder / "index.html").read_text()


@pytest.mark.parametrize(
    "options",
    [
        ("--backend=numpy", "--op=pow", "--dtype=int8"),
        ("--backend=numpy", "-m=long", *FEW),
        ("--backend=numpy", "-n=2", "-k=nothing", *FEW),
        (f"--backend={BAD}:Lazy", *FEW),
        (f"--backend=numpy,{BAD}:Lazy", *FEW),
    ],
)
def test_judging_nothing_is_red(sweep, options):
    run = sweep(*options)
    assert run.status == 1
    assert "no case was judged" in run.output


def test_the_long_tag(sweep):
    def counts(*options):
        run = sweep(f"--backend={BAD}:PretendGpu", "--family=broadcast", *FEW, *options)
        assert run.status == 0
        assert ("--enable-tag=long" in run.output) == ("skipped" in run.counts())
        return run.counts()

    default = counts()
    short, long = default["pass"], default["skipped"]
    assert counts("-m=not long") == counts("-m=not long", "--enable-tag=long") == {"pass": short}
    assert counts("-m=long") == {"pass": long}
    assert counts("-m=not large") == default
    assert counts("--enable-tag=long") == counts("-m=long or not long") == {"pass": short + long}


def test_a_named_case_runs_whatever_its_tags(sweep):
    for marks in ([], ["-m=not long"]):
        assert sweep(f"--backend={BAD}:PretendGpu", "--case=add/int8/2x1x2x1x2,2", *marks).counts() == {
            "pass": 1
        }


def test_the_large_tag(sweep):
    options = ("--backend=numpy", "--family=large", "--op=pixelwise_mul")
    assert sweep(*options).counts() == {"skipped": 4}
    assert sweep(*options, "-m=large").counts() == {"pass": 4}


def test_xdist_gives_the_same_results(sweep):
    options = (WRONG, "--backend=numpy", "--depth=quick", "--op=add,div", "--dtype=int8,float32")
    alone, shared = (sweep(*options, *extra).results for extra in ([], ["-n=2"]))
    assert alone["failures"]
    for key in ("status", "backends", "failures", "findings"):
        assert alone[key] == shared[key]


def test_the_wrong_example_is_red_and_its_rerun_command_works(sweep, opsweep, tmp_path):
    run = sweep(WRONG, *FEW, "--seed=7", "--junitxml=junit.xml")
    assert run.status == 1
    assert run.failures[0]["case"] in (tmp_path / "junit.xml").read_text()
    [command] = [line.split("rerun:")[1] for line in run.output.splitlines() if "rerun:" in line]
    again = opsweep(*shlex.split(command)[1:])
    assert again.status == 1
    again.folder /= "rerun"
    assert again.failures[0]["message"] == run.results["findings"][0]["smallest"]["message"]


def test_stopping_at_the_first_failure_is_marked(sweep):
    results = sweep(WRONG, *FEW, "-x").results
    assert (results["status"], results["complete"]) == ("failed", False)


def test_in_process_gives_the_same_failures(sweep):
    assert sweep(WRONG, *FEW, "--in-process").failures == sweep(WRONG, *FEW).failures


def test_backends_load_by_module_and_by_entry_point(sweep, tmp_path):
    (tmp_path / "mine.py").write_text((ROOT / "examples" / "my_backend.py").read_text())
    assert sweep("--backend=mine:Mine", ONE).counts() == {"pass": 1}
    info = tmp_path / "mine-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[opsweep.backends]\nown = mine:Mine\n")
    assert sweep("--backend=own", ONE).counts("own") == {"pass": 1}


def test_the_users_project_cannot_leak_in(sweep, tmp_path):
    (tmp_path / "conftest.py").write_text("raise SystemExit('leaked')")
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    assert sweep("--backend=numpy", ONE, env={**os.environ, "PYTEST_ADDOPTS": "--nor-this"}).status == 0


def test_bare_pytest_in_the_checkout_is_the_sweep(tmp_path):
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    run = run_command([sys.executable, "-m", "pytest", ONE, f"--report-dir={tmp_path}"], ROOT, tmp_path, env)
    assert run.status == 0
    assert run.counts("numpy") == {"pass": 1}
    assert ("\nopencl" in run.output) == bool(importlib.util.find_spec("pyopencl"))


def test_only_our_own_files_are_replaced(opsweep, tmp_path):
    findings = tmp_path / "reports" / "findings"
    findings.mkdir(parents=True)
    own = findings / "01-Wrong-add-wrong-value.py"
    own.write_text("mine")
    assert opsweep("run", WRONG, ONE).status == 1
    assert len(list(findings.iterdir())) == 4  # with a script, a summary and a folder for ONNX
    assert opsweep("run", "--backend=numpy", ONE).status == 0
    assert [path.read_text() for path in findings.iterdir()] == ["mine"]

    (tmp_path / "reports" / "index.html").write_text("my home page")
    run = opsweep("run", "--backend=numpy", ONE)
    assert run.status == 4
    assert (tmp_path / "reports" / "index.html").read_text() == "my home page"


def test_show(opsweep):
    run = opsweep("show", "strided_slice/int8/2x3/1:2:1+shrink,0:0:1+new")
    assert "x[1, None]" in run.output
    assert "shrink, " in run.output
    assert "a_rank = 2" in run.output
    assert "expected: int8, shape (1, 3)" in run.output
    assert opsweep("show", "add/int9/1,1").status == opsweep("shwo").status == opsweep("show").status == 4


def test_backends_says_what_to_install(opsweep):
    run = opsweep("backends", env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    rows = {line.split()[0]: line for line in run.output.splitlines()}
    assert rows["numpy"].split()[1] == "available"
    assert rows["cuda"].split()[1] == "unavailable"
    assert "NVIDIA GPU" in rows["cuda"]


def test_an_item_can_be_named_by_its_node_id(tmp_path):
    node_id = "harness/opsweep/test_sweep.py::test_group[numpy-empty-add-int8-1]"
    options = ["--backend=numpy", "--family=empty", f"--report-dir={tmp_path}", "-v", "-pno:cacheprovider"]
    run = run_command([sys.executable, "-m", "pytest", node_id, *options], ROOT, tmp_path)
    assert f"{node_id} PASSED" in run.output
    assert run.counts() == {"pass": 6}
