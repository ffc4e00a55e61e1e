"""What people type is understood, and what cannot be gets one line and status 4."""

import copy
import json
import os
import resource
import subprocess
import sys

import pytest

from opsweep import cli, parse_case
from support import OPSWEEP, ROOT, run_command

BAD = ROOT / "tests" / "backends" / "misbehaving.py"
SAMPLE = ROOT / "tests" / "samples" / "results-format-1.json"
ONE = "--case=add/float32/3,3x1"


def assert_one_line(run, words):
    [line] = run.output.strip().splitlines()
    assert (run.status, words in line) == (4, True), line


def test_aliases_capitals_and_trailing_commas(sweep):
    run = sweep(
        "--backend=NumPy,", "--op=ADD,", "--dtype=fp32,F16,double,", "--depth=Quick", "--family=Broadcast,"
    )
    assert run.status == 0
    assert list(run.results["backends"]) == ["numpy"]
    assert run.results["selection"]["dtypes"] == ["float32", "float16", "float64"]
    assert parse_case("Add/FP32/1X3,3x1/Data=Special").id == "add/float32/1x3,3x1/data=special"


@pytest.mark.parametrize(("typed", "name"), [("ort", "onnxruntime"), ("TFLite", "litert")])
def test_an_engines_other_name(sweep, typed, name):
    results = sweep(f"--backend={typed}", ONE).results
    assert [*results["backends"], *results["absent"]] == [name]


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ("--dtype=float", "did you mean 'float32' or 'float64'?"),
        ("--dtype=duoble", "did you mean 'float64'?"),
        ("--dtype=,", "unknown dtype"),
        ("--lf", "needs pytest's cache"),
        ("--ff", "needs pytest's cache"),
        (f"--backend={BAD}:OneFeature", "write features = ['layouts']"),
    ],
)
def test_a_mistake_gets_one_line(sweep, option, advice):
    assert_one_line(sweep(option), advice)


def test_a_python_that_is_too_old_says_so(sweep, tmp_path):
    python = tmp_path / "python3.9"
    pretend = "import runpy, sys; sys.version_info = 3, 9, 1; sys.argv = sys.argv[2:]; "
    pretend += "runpy.run_path(sys.argv[0], None, '__main__')"
    python.write_text(f'#!/bin/sh\nexec {sys.executable} -c "{pretend}" "$@"\n')
    python.chmod(0o755)
    assert_one_line(
        sweep(f"--backend=numpy,python={python}", ONE), "Python 3.9, and a worker needs 3.10 or later"
    )


def test_a_case_that_is_too_large_to_show():
    done = subprocess.run(
        [*OPSWEEP, "show", "add/float32/30000x1,1x30000"],
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)),
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (4, "", 1)
    assert "not enough memory" in done.stderr


def test_messages_print_where_stdout_is_not_utf_8(sweep, opsweep, tmp_path):
    env = {**os.environ, "PYTHONIOENCODING": "ascii", "MESSAGE": r"gr\xf6\xdfer als \u4e09"}
    good = sweep("--backend=numpy", ONE)
    shards = [sweep(f"--backend={BAD}:Says", ONE, f"--shard={n}/2", env=env) for n in (1, 2)]
    merged = opsweep("merge", *(shard.folder for shard in shards), env=env)
    for run in (shards[0], merged):
        assert run.status == 1
        assert r"gr\xf6\xdfer" in run.output
    assert opsweep("diff", good.folder, merged.folder, env=env).status == 1
    assert "größer als 三" in opsweep("draft-known", env=env).output
    assert_one_line(opsweep("show", "三", env=env), r"\u4e09")


def places(value, path=()):
    """Each key of saved results, in the first of any long list or mapping."""
    if isinstance(value, dict | list):
        keys = list(value) if isinstance(value, dict) else range(len(value))
        is_uniform = isinstance(value, list) or path[-1:] in (("groups",), ("ops",), ("backends",))
        for key in keys[: 1 if is_uniform else None]:
            yield (*path, key)
            yield from () if key in ("detail", "shape_map") else places(value[key], (*path, key))


@pytest.mark.parametrize("is_missing", [True, False])
def test_results_with_a_missing_or_null_key(tmp_path, monkeypatch, capsys, is_missing):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("opsweep.cli.tune_process", lambda: None)
    sample = json.loads(SAMPLE.read_text())
    refused = 0
    for *parents, key in places(sample):
        holder = damaged = copy.deepcopy(sample)
        for parent in parents:
            holder = holder[parent]
        if is_missing and isinstance(holder, list):
            continue
        holder.pop(key) if is_missing else holder.__setitem__(key, None)
        (tmp_path / "damaged.json").write_text(json.dumps(damaged))
        for command in (["diff", str(SAMPLE)], ["draft-known"]):
            status = cli.main([*command, "damaged.json"])
            _, errors = capsys.readouterr()
            # A run that lacks a whole group is not damaged, but has stopped running those cases.
            allowed = (0, 1, 4) if is_missing and parents[-1:] == ["groups"] else (0, 4)
            assert status in allowed, (command, parents, key)
            assert errors.count("\n") == (status == 4)
            refused += status == 4
    assert refused > 50


def test_last_failed_works_in_a_checkout(tmp_path):
    wrong = f"--backend={ROOT}/examples/wrong_backend.py:Wrong"
    options = [
        wrong,
        ONE,
        "--case=add/float32/3,3",
        f"--report-dir={tmp_path}",
        f"-ocache_dir={tmp_path}/cache",
    ]
    for extra, counts in (([], {"pass": 1, "wrong-value": 1}), (["--lf"], {"wrong-value": 1})):
        assert (
            run_command([sys.executable, "-m", "pytest", *options, *extra], ROOT, tmp_path).counts() == counts
        )
