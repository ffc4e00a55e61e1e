"""One fault gives one finding, which says what triggers it and shows it."""

import re
import sys

import pytest

from support import ROOT, run_command

PLANTED = f"--backend={ROOT}/tests/backends/planted.py:Planted,faults="
SMALL = "-k=not big and not large"


def findings_of(sweep, faults, *options):
    run = sweep(PLANTED + faults, SMALL, *options)
    assert run.status == 1
    assert not run.results["notices"]
    findings = run.results["findings"]
    assert sum(finding["count"] for finding in findings) == len(run.failures)
    assert {failure["finding"] for failure in run.failures} == set(range(len(findings)))
    return run, findings


@pytest.mark.parametrize(
    ("fault", "options", "trigger", "smallest", "diagnosis"),
    [
        (
            "pow_lone_exponent",
            ["--op=pow"],
            r"^pow, when .*the exponent has one element.*: \S+ of \S+ such cases fail, and none of ",
            r"pow/\w+/scalar,1$",
            "are 7.0 whatever the inputs",
        ),
        ("swapped", ["--op=sub,add"], "^sub", r"sub/\w+/scalar,scalar$", "^operands swapped$"),
        ("floors", ["--op=div"], "^div in int8, int16, int32 and int64", r"div/int\d+/", "floored"),
        (
            "through_float32",
            ["--op=add,max", "--dtype=int32,int64"],
            "^add and max in int32, on ",
            "data=",
            "through float32",
        ),
        (
            "wraps",
            ["--family=arithmetic_add"],
            "overflow policy is saturate",
            "overflow=saturate",
            "^wrapped instead of saturating$",
        ),
        (
            "column_reads_first",
            ["--op=add,mul,max,greater", "--dtype=float32,int16"],
            "b's last extent is 1",
            "/scalar,2x1$",
            r"output \[1,0\] used b\[0,0\], not b\[1,0\]",
        ),
        (
            "drops_tail",
            ["--op=mul,min", "--dtype=float32,int64"],
            "last extent is at least 9",
            "/(scalar,9|9,scalar)$",
            "the last 1 element",
        ),
        (
            "either_side",
            ["--op=squared_diff", "--dtype=float32"],
            ", or when ",
            "/(scalar,1x1|1x1,scalar)$",
            None,
        ),
        ("high_rank_raises", ["--op=add,less", "--dtype=float32"], "rank is at least 5", "1x1x1x1x1", None),
        (
            "ignores_shrink",
            ["--op=strided_slice", "--depth=quick"],
            "when an axis is shrunk:",
            r"/1/[^,]*\+shrink$",
            None,
        ),
        ("crashes", ["--op=add", "--dtype=int8"], "^add", "/3x3x3,3x1x3$", None),
    ],
)
def test_one_fault_gives_one_finding(sweep, tmp_path, fault, options, trigger, smallest, diagnosis):
    run, findings = findings_of(sweep, fault, *options)
    assert len(findings) == 1, [finding["trigger"] for finding in findings]
    [finding] = findings
    assert re.search(trigger, finding["trigger"])
    assert re.search(smallest, finding["smallest"]["case"])
    assert re.search(diagnosis, finding["diagnosis"]) if diagnosis else finding["diagnosis"] is None
    assert finding["repeats"] == "always"
    assert len(run.output.splitlines()) < 60

    script = [sys.executable, str(run.folder / finding["reproducer"])]
    assert run_command(script, tmp_path).status != 0
    if finding["nearest_pass"]:
        assert sweep(PLANTED + fault, f"--case={finding['nearest_pass']}").status == 0
    (tmp_path / "fixed").touch()
    fixed = run_command(script, tmp_path)
    assert fixed.status == 0, fixed.output


@pytest.mark.parametrize(
    ("faults", "options"),
    [
        ("swapped+floors", ["--op=sub,div", "--dtype=int16,int32"]),
        ("column_reads_first+drops_tail", ["--op=add,mul,min", "--dtype=float32"]),
        ("high_rank_raises+column_reads_first+through_float32", ["--op=add,max", "--dtype=int32"]),
        (
            "pow_lone_exponent+either_side+ignores_shrink",
            ["--op=pow,squared_diff,strided_slice", "--dtype=float16"],
        ),
    ],
)
def test_unrelated_faults_give_separate_findings(sweep, faults, options):
    _, findings = findings_of(sweep, faults, *options)
    assert len(findings) == len(faults.split("+")), [finding["trigger"] for finding in findings]


def test_a_backends_text_stays_text_in_scripts_and_summaries(sweep, tmp_path):
    (tmp_path / "rude.py").write_text(
        "from opsweep import Backend\n"
        "class Rude(Backend):\n"
        "    def describe(self): return {'version': '1\\nopen(\"run\", \"w\")'}\n"
        '    def run(self, case, inputs): raise ValueError(\'```\\ropen("run", "w")\\n# ````\')\n'
    )
    run = sweep("--backend=rude.py:Rude", "--case=add/bfloat16/1,1")
    [finding] = run.results["findings"]
    assert (
        "ValueError"
        in run_command([sys.executable, str(run.folder / finding["reproducer"])], tmp_path).output
    )
    assert not (tmp_path / "run").exists()
    assert "\n`````text\n" in (run.folder / finding["summary"]).read_text()
