"""The Makefile, the CI scripts and the pins, on machines unlike the one that runs these tests."""

import os
import shutil
import subprocess

import pytest
import tomllib

from support import ROOT, need_program

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PINS = dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines() if "==" in line)


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("banner", "extra"),
    [
        ("| NVIDIA-SMI 552.22   Driver Version: 552.22   CUDA Version: 12.6 |", "[cuda12]"),
        ("| NVIDIA-SMI 610.47   KMD Version: 610.47      CUDA UMD Version: 13.3 |", "[cuda13]"),
        ("", ""),
    ],
)
def test_the_makefile_takes_the_builds_that_suit_the_driver(tmp_path, banner, extra):
    program(tmp_path / "nvidia-smi", f"echo '{banner}'")
    env = {**os.environ, "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "MAKEFLAGS": ""}
    commands = subprocess.check_output(
        [need_program("make"), "-nB", ".venv/frameworks"], cwd=ROOT, env=env, text=True
    )
    assert f'--editable ".{extra}"' in commands
    assert (".ci/install-torch" in commands) == (extra != "[cuda13]")


@pytest.mark.parametrize("name", ["cuda12", "cuda13"])
def test_cupy_is_pinned_and_brings_its_toolkit(name):
    [requirement] = PROJECT["optional-dependencies"][name]
    assert requirement.startswith(f"cupy-{name}x[ctk]")
    assert f"cupy-{name}x" in PINS


def test_the_nvrtc_pin_is_the_one_that_torchs_cuda_build_demands():
    """From the metadata of torch's wheel, and of the cuda-toolkit release that it pins."""
    assert PINS["nvidia-cuda-nvrtc"] == {"2.13.0": "13.0.88"}[PINS["torch"]]


@pytest.mark.parametrize(
    ("works", "last"), [("+cpu", "+cpu"), ("uv", "--torch-backend=cpu"), ("nothing", " uv")]
)
def test_a_cpu_build_of_torch_is_taken_where_one_is_in_reach(tmp_path, works, last):
    python = program(
        tmp_path / "python", f'echo "$*" >> {tmp_path}/log; case "$*" in *{works}*) ;; *) exit 1; esac'
    )
    assert subprocess.run([ROOT / ".ci/install-torch", python], capture_output=True).returncode == 0
    assert last in (tmp_path / "log").read_text().splitlines()[-1]


def test_check_wheel_never_hands_pip_a_shallow_clone(tmp_path):
    """pip itself must not run here: on a shallow clone, git 2.39 would start processes without end."""
    source, clone = tmp_path / "source", tmp_path / "clone"
    shutil.copytree(ROOT / ".ci", source / ".ci")
    git = [need_program("git"), "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    env = {**os.environ, "GIT_NO_LAZY_FETCH": "1"}
    for words in (["init"], ["add", "."], ["commit", "-m1"], ["commit", "--allow-empty", "-m2"]):
        subprocess.run([*git, *words], cwd=source, env=env, check=True, capture_output=True)
    subprocess.run(
        [*git, "clone", "--depth=1", source.as_uri(), clone], env=env, check=True, capture_output=True
    )

    tools = tmp_path / "bin"
    look = f'git -C "${{word#git+file://}}" rev-parse --is-shallow-repository > {tmp_path}/shallow'
    program(tools / "pip", f"for word; do case $word in git+*) {look}; esac; done")
    program(
        tools / "opsweep",
        """mkdir reports; echo '"status":"passed"' | tee reports/index.html > reports/results.json""",
    )
    for path in (tools / "python", clone / ".venv/bin/python"):
        program(path, f'[ "$2" != venv ] || {{ mkdir "$3"; cp -r {tools} "$3"; }}')
    subprocess.run([clone / ".ci/check-wheel"], env={**env, "PYTHON": str(tools / "python")}, check=True)
    assert (tmp_path / "shallow").read_text() == "false\n"
