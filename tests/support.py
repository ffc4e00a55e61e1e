"""Runs opsweep as its users do, and reads what it leaves behind."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
OPSWEEP = [sys.executable, "-m", "opsweep"]


def need(module):
    if importlib.util.find_spec(module) is None:
        pytest.skip(f"{module} is not installed")


def need_program(*names):
    """The path of the first of these that is installed."""
    for name in names:
        if path := shutil.which(name):
            return path
    return pytest.skip(f"{names[0]} is not installed")


def build_cpp(source, program, helper_folder=ROOT / "harness/opsweep/include"):
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsanitize=undefined"]
    flags += ["-fno-sanitize-recover", f"-I{helper_folder}"]
    subprocess.run([need_program("g++", "clang++"), *flags, source, "-o", program], check=True)
    return program


@dataclass
class Run:
    status: int
    output: str
    folder: Path

    @cached_property
    def results(self):
        return json.loads((self.folder / "results.json").read_text())

    @property
    def failures(self):
        return self.results["failures"]

    @property
    def verdicts(self):
        return {failure["case"]: failure["verdict"] for failure in self.failures}

    @property
    def notices_but_for_newer_cases(self):
        """A backend that declares nothing is told of those."""
        return [each for each in self.results["notices"] if not each.startswith("Newer cases were left out")]

    def counts(self, label=None):
        backends = self.results["backends"]
        [backend] = [backends[label]] if label else backends.values()
        return backend["counts"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def run_command(command, cwd, folder=None, env=None):
    # These tests may run under xdist, and the command is none of its workers.
    env = {name: value for name, value in (env or os.environ).items() if not name.startswith("PYTEST_XDIST")}
    done = subprocess.run(
        command, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=1500
    )
    return Run(done.returncode, done.stdout, folder or cwd / "reports")


def run_script(run):
    """That of a run's one finding."""
    [finding] = run.results["findings"]
    return run_command([sys.executable, run.folder / finding["reproducer"]], run.folder)
