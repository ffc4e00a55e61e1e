import subprocess
import sys

from support import ROOT


def faults_found(*arguments):
    command = [sys.executable, ROOT / "benchmarks/faults_found.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_page_quotes_the_scripts_as_they_ran_beside_the_sweep(sweep):
    run = sweep(f"--backend={ROOT / 'examples/wrong_backend.py'}:Wrong", "--case=add/float32/2,2x1")
    assert "use --run" in faults_found(run.folder).stderr

    assert faults_found("--run", run.folder).returncode == 0
    # As on a machine where the script would do something else.
    (run.folder / run.results["findings"][0]["reproducer"]).write_text("")
    page = faults_found(f"{run.folder}=a note").stdout
    assert "standard depth, a note\n" in page
    assert "--depth=standard --case=add/float32/2,2x1\n" in page
    assert page.endswith("| wrong-value | fails |\n")
