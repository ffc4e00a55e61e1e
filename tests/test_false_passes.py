"""Ways in which a run could end green, or look so, while its backend is broken."""

import xml.etree.ElementTree as ET

import pytest

from support import ROOT

FILE = ROOT / "tests" / "backends" / "misbehaving.py"
ONE_GROUP = ("--op=add", "--dtype=float32", "--depth=quick", "--family=broadcast", "-k=not rank5up")


@pytest.mark.parametrize(("hangs", "status"), [("", 0), ("yes", 1)])
def test_a_batch_is_forgiven_a_hang_only_if_it_then_completes(sweep, hangs, status):
    run = sweep(f"--backend={FILE}:SlowBatches,hangs={hangs}", "--case-timeout=0.5", *ONE_GROUP)
    assert run.counts()["pass"] > 12, "the batch must outlast the limit for one case"
    assert run.status == status
    assert [(each["verdict"], each["needs_other_cases"]) for each in run.failures] == [
        ("timeout", True)
    ] * status


@pytest.mark.parametrize("options", [f"ulps={10**12}", f"ulps={10**23}", "ulps=100,dtypes=bfloat16"])
def test_a_bound_that_accepts_nearly_anything_is_refused(sweep, options):
    run = sweep(f"--backend={FILE}:Loose,{options}", *ONE_GROUP)
    assert run.status == 4
    [line] = run.output.strip().splitlines()
    assert "accepts nearly any" in line


def test_a_loosened_bound_is_named_and_does_not_reach_a_type_that_it_is_too_wide_for(sweep):
    backend = f"--backend={FILE}:Loose,ulps=1000000,error=0.03"
    run = sweep(backend, "--case=add/float32/3,3")
    assert run.status == 0
    words = "may be off by 1,000,000 ULP in float32, float64. Source: its manual"
    assert words in run.output
    assert words in (run.folder / "summary.md").read_text()
    assert sweep(backend, "--case=add/float16/3,3").status == 1


def test_a_backend_that_answers_only_empty_tensors_has_not_passed(sweep):
    options = ("--op=add,mul", "--dtype=float32")
    run = sweep(f"--backend={FILE}:OnlyEmpty", *options)
    assert run.status == 1
    [problem] = run.results["problems"]
    assert "but empty tensors" in problem
    partly = sweep(f"--backend={FILE}:OnlyEmpty,has=add", *options)
    assert partly.status == 0
    assert "only empty tensors were judged for mul." in partly.output
    assert sweep(f"--backend={FILE}:OnlyEmpty", *options, "--family=empty").status == 0


@pytest.mark.parametrize("narrowing", ["--dtype=float32", "--op=add"])
def test_a_named_case_is_never_dropped(sweep, narrowing):
    run = sweep("--backend=numpy", "--case=add/float32/1,1", "--case=mul/int8/1,1", narrowing)
    assert run.status == 4
    assert "mul/int8/1,1" in run.output


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ((f"--backend={FILE}:Lazy", *ONE_GROUP), 1),
        ((f"--backend={FILE}:Lazy", *ONE_GROUP, "-n=2"), 1),
        (("--backend=numpy", "--op=pow", "--dtype=int8"), 1),
        (("--backend=numpy", *ONE_GROUP), 0),
    ],
)
def test_junit_has_an_error_if_nothing_was_judged(sweep, tmp_path, options, status):
    assert sweep(*options, "--junitxml=junit.xml").status == status
    root = ET.parse(tmp_path / "junit.xml").getroot()
    assert root.find("testsuite").get("errors") == str(status)
    assert ["no case was judged" in error.text for error in root.iter("error")] == [True] * status
