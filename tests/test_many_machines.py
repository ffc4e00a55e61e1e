"""xdist's workers: on another machine, on several devices, and dying."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from checked_findings import PLANTED
from opsweep.driver.specs import Spec
from opsweep.remote.backend_files import pack
from support import ROOT, run_command

FAR = ROOT / "tests" / "backends" / "far.py"
FEW = ("--op=add", "--dtype=int8,float32", "--depth=quick")
ONE = "--case=add/float32/3,3x1"
SERVER = """
from execnet.gateway_base import get_execmodel
from execnet.script import socketserver

socketserver.execmodel = get_execmodel("main_thread_only")
listener = socketserver.bind_and_listen("127.0.0.1:0", socketserver.execmodel)
print(listener.getsockname()[1], flush=True)
socketserver.startserver(listener)
"""
MINE = {
    "kernels/mine.py": """
import os
from pathlib import Path

from helper import Wrong
from opsweep import Unavailable


class Mine(Wrong):
    def __init__(self):
        if "DEVICES" not in os.environ:
            raise Unavailable("no device here")

    def describe(self):
        return {"device": (Path(__file__).parent / "data/name.txt").read_text()}
""",
    "kernels/helper.py": (ROOT / "examples" / "wrong_backend.py").read_text(),
    "kernels/data/name.txt": "a far device",
    "kernels/unrelated.py": "",
    "known.toml": '[[failure]]\nreason = "it repeats b"\ndtype = "int8"\nwitness = "add/int8/2,2x1"',
}


@contextmanager
def machine(folder, **variables):
    """Gives the --tx option for a server on loopback, with a folder and an environment of its own."""
    folder.mkdir()
    command, env = [sys.executable, "-c", SERVER], {**os.environ, "TMPDIR": str(folder), **variables}
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE) as server:
        try:
            yield f"--tx=socket=127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


@pytest.fixture
def project(tmp_path):
    for name, text in MINE.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").mkdir()
    return tmp_path / "log"


def with_devices(names):
    return {**os.environ, "DEVICES": names}


def test_other_machines_give_the_same_report_with_no_device_or_files_in_common(project, sweep):
    options = ("--backend=kernels/mine.py:Mine", "--known-failures", "known.toml", *FEW, "-k=not layouts")
    here = sweep(*options, env=with_devices("0"))
    with machine(project / "a", DEVICES="0") as first, machine(project / "b", DEVICES="0") as second:
        there = sweep(*options, first, second, "-v")
    assert there.status == here.status == 1
    for text in ("[gw0]", "[gw1]", "kernels/mine.py:Mine: a far device"):
        assert text in there.output
    assert {(each["known"], each["repeats"]) for each in there.results["findings"]} == {
        (True, "always"),
        (False, "always"),
    }
    for key in here.results.keys() - {"started", "seconds"}:
        assert there.results[key] == here.results[key], key
    assert not list((project / "a").rglob("results.json"))


def test_findings_fill_the_memory_of_a_worker_on_another_machine(sweep, tmp_path):
    unwritten = f"--backend={PLANTED}lone_output_is_unwritten", "--case=add/float32/1,1"
    with machine(tmp_path / "a") as other:
        [finding] = sweep(*unwritten, other).results["findings"]
    assert finding["diagnosis"].endswith("memory that nothing wrote")


def test_pytest_in_the_checkout_reaches_other_machines_too(project):
    python = os.path.relpath(sys.executable, ROOT)
    command = [sys.executable, "-m", "pytest", f"--backend=examples/my_backend.py:Mine,python={python}", *FEW]
    nodes = [f"--tx=popen//chdir={project / 'a'}", "--tx=popen"]
    run = run_command([*command, *nodes, f"--report-dir={project / 'one'}"], ROOT, project / "one")
    assert run.status == 0, run.output
    command = [sys.executable, "-m", "pytest", "--backend=examples/my_backend.py:Mine", *FEW]
    with machine(project / "b") as node:
        again = run_command([*command, node, f"--report-dir={project / 'two'}"], ROOT, project / "two")
    assert (again.status, again.counts()) == (0, run.counts())
    assert again.counts()["pass"]


def test_a_backend_travels_with_what_it_names_and_nothing_else(project, monkeypatch):
    monkeypatch.chdir(project / "kernels")
    for name in ("mine.py:Mine", "mine:Mine"):
        packed = pack(Spec(name), same_machine=False)
        assert packed["name"] == "mine.py:Mine"
        assert sorted(packed["files"]) == ["data/name.txt", "helper.py", "mine.py"]


def test_a_machine_that_cannot_take_part_is_bad_usage(sweep, tmp_path):
    run = sweep("--backend=numpy", ONE, "--tx=gpu-box")
    assert (run.status, "needs one of popen" in run.output) == (4, True)

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        run = sweep("--backend=numpy", ONE, f"--tx=socket=127.0.0.1:{deaf.getsockname()[1]}")
    assert (run.status, "--tx cannot reach its machine" in run.output) == (4, True)

    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "opsweep.py").write_text("__version__ = '0.0.1'")
    with machine(tmp_path / "a", PYTHONPATH=str(tmp_path / "old")) as node:
        run = sweep("--backend=numpy", ONE, node)
    assert (run.status, "it has opsweep 0.0.1" in run.output) == (4, True)


def test_a_machine_with_another_release_of_the_backend_judges_nothing(sweep, log):
    nodes = [f"--tx=popen//env:RELEASE={release}" for release in (1, 2)]
    run = sweep(f"--backend={FAR}:Devices,log={log}", *FEW, *nodes, env=with_devices("0"))
    assert run.status == 1
    assert "differs between pytest workers in its version (1 and 2)" in run.output
    assert os.listdir(log) == ["gw0 on 0"]


def test_devices_are_shared_out_under_one_label(sweep, log):
    label = f"{FAR}:Devices,log={log},broken=1"
    run = sweep(f"--backend={label}", *FEW, "-n=3", env=with_devices("0 1"))
    assert sorted(os.listdir(log)) == ["None on 1", "gw0 on 0", "gw1 on 1", "gw2 on 0"]
    assert list(run.results["backends"]) == [label]
    counts = run.counts()
    assert run.results["backends"][label]["shared_out"] == {"0": counts["pass"], "1": counts["error"]}
    assert {failure["target"] for failure in run.failures} == {"1"}
    # The controller ran them again on the device that failed.
    assert {finding["repeats"] for finding in run.results["findings"]} == {"always"}
    assert "add ,target=1 to --backend" in run.output


def test_a_target_that_is_named_or_cannot_be_stays(sweep, log):
    backends = [f"{FAR}:Devices,log={log},target=1", f"{FAR}:TakesNoTarget,log={log}"]
    run = sweep(*(f"--backend={label}" for label in backends), *FEW, "-n=2", env=with_devices("0 1"))
    assert run.status == 0
    assert [list(run.results["backends"][label]["ran_on"]) for label in backends] == [["1"], ["0"]]
    assert len(os.listdir(log)) == 4


def test_each_machine_shares_out_its_own_devices(sweep, log):
    nodes = [f"--tx=popen//env:DEVICES={names}" for names in ("0 1 2", "0 7")]
    assert sweep(f"--backend={FAR}:Devices,log={log}", *FEW, *nodes).status == 0
    assert sorted(os.listdir(log)) == ["gw0 on 0", "gw1 on 7"]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_a_pytest_worker_that_is_killed_loses_no_verdict_silently(sweep, log):
    options = (f"--backend={FAR}:KillsPytest,log={log}", "--op=add,mul,max", "--dtype=int8", "--depth=quick")
    options += ("--family=broadcast", "-k=not rank5up")
    [whole] = sweep(*options).results["backends"].values()
    [lost] = [name for name in whole["groups"] if "-mul-" in name]
    cases = whole["ops"]["mul"]["counts"]["pass"]

    run = sweep(*options, "-n=1")
    assert (run.status, run.results["status"], run.results["complete"]) == (1, "failed", False)
    assert run.counts() == {"pass": whole["counts"]["pass"] - cases}
    for text in (run.output, *((run.folder / name).read_text() for name in ("index.html", "summary.md"))):
        assert f"for the {cases} cases of group {lost}" in text
    [pid] = os.listdir(log)
    deadline = time.monotonic() + 30
    while is_running(pid) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_running(pid)


def test_a_machine_that_dies_leaves_a_red_report(sweep, log, tmp_path):
    with machine(tmp_path / "a") as node:
        run = sweep(
            f"--backend={FAR}:KillsPytest,log={log}", "--case=mul/int8/1,1", "--case=add/int8/1,1", node
        )
    assert (run.status, run.results["status"]) == (1, "failed")
    assert "for the 1 case of group mul/int8/1,1" in run.results["problems"][0]
    assert "after 0 of 2 cases" in run.output
    assert "INTERNALERROR" not in run.output
