"""A run that is stopped leaves no process behind, and nothing that says that it passed."""

import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import time
import xml.etree.ElementTree as ET
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from opsweep.results.loading import load_results
from support import OPSWEEP, ROOT

FILE = ROOT / "tests" / "backends" / "misbehaving.py"
GROUP = ("--op=add", "--dtype=int16", "--family=broadcast", "-k=not rank5up")
JUNIT = "--junitxml=reports/junit.xml"
STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# Far less than any hang or start would take, and far more than stopping does.
PATIENCE = 60


def is_alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def eventually(condition, pause=0.05):
    for _ in range(int(PATIENCE / pause)):
        if condition():
            return True
        time.sleep(pause)
    return False


@pytest.fixture
def reports(opsweep, tmp_path):
    """Holds the report of a run that passed."""
    assert opsweep("run", "--backend=numpy", "--case=add/int8/1,1", JUNIT).status == 0
    return tmp_path / "reports"


def assert_not_passed(folder):
    assert load_results(folder)["status"] != "passed"
    for name in ("index.html", "summary.md"):
        assert "opsweep: passed" not in (folder / name).read_text()
    assert list(ET.parse(folder / "junit.xml").iter("error"))


@contextmanager
def running(folder, *options, ignoring=()):
    def prepare():
        # A shell's background jobs inherit an ignored SIGINT.
        for number in STOPS:
            signal.signal(number, signal.SIG_IGN if number in ignoring else signal.SIG_DFL)

    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_XDIST")}
    process = subprocess.Popen(
        [*OPSWEEP, "run", JUNIT, "--case-timeout=200", *options],
        cwd=folder,
        env={**env, "PID_FILE": str(folder / "pids")},
        stdout=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=prepare,
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def stopped(folder, stop, *options):
    """Signals the run once its backend hangs, waits for all that it started to end, and gives its status."""
    with running(folder, *options) as process:
        assert eventually((folder / "pids").exists)
        assert_not_passed(folder / "reports")
        # A terminal signals the whole group, and `kill` the one process.
        (os.killpg if stop in (signal.SIGINT, signal.SIGHUP) else os.kill)(process.pid, stop)
        status = process.wait(PATIENCE)
        assert eventually(lambda: not any(map(is_alive, (folder / "pids").read_text().split())))
    assert_not_passed(folder / "reports")
    return status


@pytest.mark.parametrize("backend", ["Faulty,fault=hang", "StartsSlowly", "StartsSlowly,after=1"])
@pytest.mark.parametrize("stop", [*STOPS, signal.SIGKILL])
def test_a_stopped_run_leaves_a_report_and_no_worker(tmp_path, reports, backend, stop):
    status = stopped(tmp_path, stop, f"--backend={FILE}:{backend}", *GROUP)
    assert status == (-stop if stop == signal.SIGKILL else 2)
    assert not load_results(reports)["complete"]


@pytest.mark.parametrize(
    ("backend", "stop", "spread"),
    [
        ("Faulty,fault=hang", signal.SIGINT, "-n=2"),
        ("Faulty,fault=hang", signal.SIGKILL, "-n=2"),
        ("StartsSlowly,after=1", signal.SIGINT, "-n=1"),
        ("StartsSlowly", signal.SIGTERM, "--tx=popen//env:ELSEWHERE=1"),
    ],
)
def test_so_does_one_with_pytest_workers(tmp_path, reports, backend, stop, spread):
    status = stopped(tmp_path, stop, f"--backend={FILE}:{backend}", *GROUP, spread)
    assert status == (-stop if stop == signal.SIGKILL else 2)


def test_a_program_and_its_children_end_with_a_killed_run(tmp_path, reports):
    script = 'sleep 300 & echo $$ $! > part; mv part "$PID_FILE"; wait'
    stopped(tmp_path, signal.SIGKILL, f"--backend=exec,command={shlex.join(['sh', '-c', script])}")


def test_a_signal_during_the_imports_waits_until_the_folder_is_cleared(tmp_path, reports):
    with running(tmp_path, f"--backend={FILE}:StartsSlowly") as process:
        assert eventually(lambda: "numpy" in Path(f"/proc/{process.pid}/maps").read_text(), pause=0.002)
        process.terminate()
        assert process.wait(PATIENCE) == 2
    assert_not_passed(reports)


def test_nohup_is_obeyed(tmp_path):
    options = (f"--backend={FILE}:Faulty,fault=hang", "--case=add/int8/3x1,1x3", "--case-timeout=2")
    with running(tmp_path, *options, ignoring=[signal.SIGHUP]) as process:
        assert eventually((tmp_path / "pids").exists)
        os.killpg(process.pid, signal.SIGHUP)
        assert process.wait(PATIENCE) == 1


def test_ctrl_c_during_shrinking_keeps_the_findings(tmp_path, reports):
    options = (f"--backend={FILE}:HangsWhenShrunk", "--case=add/float32/3x1,1x3")
    assert stopped(tmp_path, signal.SIGINT, *options) == 2
    [finding] = load_results(reports)["findings"]
    script = subprocess.run([sys.executable, reports / finding["reproducer"]], capture_output=True, text=True)
    assert "wrong values" in script.stderr


def test_the_script_of_an_onnx_backend_then_still_holds_no_absolute_path(tmp_path, reports):
    shutil.copy(ROOT / "tests/backends/onnx_users.py", tmp_path / "mine.py")
    options = ("--backend=mine.py:HangsWhenShrunk", "--case=sub/float32/3x1,1x3/constants=1")
    assert stopped(tmp_path, signal.SIGINT, *options) == 2
    [finding] = load_results(reports)["findings"]
    assert str(tmp_path) not in (reports / finding["reproducer"]).read_text()
    script = subprocess.run([sys.executable, reports / finding["reproducer"]], capture_output=True, text=True)
    assert "wrong values" in script.stderr


def test_stopping_at_the_first_failure_is_a_failure_under_xdist_too(sweep):
    run = sweep(
        f"--backend={ROOT}/examples/wrong_backend.py:Wrong", "--op=add", "--depth=quick", "-n=2", "-x"
    )
    assert (run.status, run.results["status"]) == (1, "failed")


@pytest.mark.parametrize("room", [0, 5000])
def test_a_full_disk_leaves_no_report_of_a_pass(tmp_path, reports, room):
    """With room for results.json, and not for the page; or for nothing."""
    done = subprocess.run(
        [*OPSWEEP, "run", "--backend=numpy", "--case=add/int8/1,1", "--in-process"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert done.returncode
    assert "File too large" in done.stdout + done.stderr
    assert not [path for path in reports.iterdir() if "passed" in path.read_text()]
