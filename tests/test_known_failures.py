"""Known-failures files: reading them, applying them and drafting them."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opsweep.known.packing import read_member, spell_set
from opsweep.known.reading import KnownFailuresError, read_known_failures
from support import ROOT

SAMPLE = ROOT / "tests" / "samples" / "known-failures-format-1.toml"
SAMPLE_2 = SAMPLE.with_name("known-failures-format-2.toml")
WRONG = "--backend=wrong_backend.py:Wrong"
FEW = ("--op=add", "--dtype=float32", "--family=broadcast", "-k=not rank5up")
RULE = '[[failure]]\nreason = "why"\nwitness = "add/float32/3,3x1"\n'


@pytest.fixture
def known(tmp_path):
    """Writes a file beside the wrong example, and gives the option that names it."""
    shutil.copy(ROOT / "examples" / "wrong_backend.py", tmp_path)

    def write(text):
        (tmp_path / "known.toml").write_text(text)
        return "--known-failures=known.toml"

    return write


def read(tmp_path, content):
    path = tmp_path / "known.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [vars(rule) for rule in read_known_failures(path, "known.toml")]


def test_known_failures_are_xfail_and_stay_in_the_results(sweep, known, tmp_path):
    run = sweep(WRONG, known(SAMPLE.read_text()), *FEW, "--junitxml=junit.xml")
    assert run.status == 0
    assert (tmp_path / "junit.xml").read_text().count('type="pytest.xfail"') == 1
    assert all(failure["known"] for failure in run.failures)
    [backend] = run.results["backends"].values()
    [rule] = backend["known_failures"]
    assert rule["failures"] == backend["known"] == run.counts()["wrong-value"] > 50
    assert 0 < rule["passes"] < run.counts()["pass"]
    assert "It repeats b end to end" in (run.folder / "index.html").read_text()


@pytest.mark.parametrize(
    "narrowing",
    [
        'verdict = "crash"',
        'message = "other words"',
        'backend = "numpy"',
        'versions = ">=1"',
        'backend = "wrong_backend.py:Wrong,k=v"',
    ],
)
def test_a_rule_applies_only_where_every_field_matches(sweep, known, narrowing):
    assert sweep(WRONG, known(RULE + narrowing), "--case=add/float32/3,3x1").status == 1


def test_one_bad_case_does_not_switch_an_operator_off(sweep, known):
    run = sweep(WRONG, known(RULE), *FEW)
    assert run.status == 1
    assert [failure["case"] for failure in run.failures if failure["known"]] == ["add/float32/3,3x1"]


@pytest.mark.parametrize(
    ("extra", "status"),
    [("", 1), ("varying = true", 0), (f'versions = "{np.__version__}"', 1), ('versions = "<1"', 0)],
)
def test_a_witness_that_passes_fails_the_run_as_fixed(sweep, known, extra, status):
    run = sweep("--backend=numpy", known(RULE + extra), *FEW)
    assert run.status == status
    assert ("known.toml, rule 1 is fixed" in run.output) == bool(status)


def test_a_draft_needs_only_its_reasons(sweep, opsweep, known):
    known("")
    options = (WRONG, "--op=add,mul", "--dtype=float32,int8", "--depth=quick")
    draft = opsweep("draft-known", sweep(*options).folder).output
    unfinished = sweep(*options, known(draft))
    assert unfinished.status == 4
    assert "known.toml, rule 1: reason is required" in unfinished.output
    assert sweep(*options, known(draft.replace('reason = ""', 'reason = "traced"'))).status == 0


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: (
            text.replace("failure]", "Failure]", 1).replace("reason", "Reason").replace("float32", "FLOAT32")
        ),
        lambda text: (
            text.replace('"add', '"Add').replace("numpy", "NumPy").replace("b_rank >= 2", "B_Rank>=2")
        ),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, saved):
    clean = read(tmp_path, SAMPLE.read_text())
    assert len(clean) == 2
    assert read(tmp_path, saved(SAMPLE.read_text())) == clean


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (
            RULE + RULE + 'verdcit = "crash"',
            "known.toml, rule 2: unknown key 'verdcit'; did you mean 'verdict'",
        ),
        (RULE + 'op = "ad"', "rule 1: unknown op 'ad'; did you mean 'add'"),
        (RULE + 'backend = "opencvv"', "did you mean 'opencv'"),
        (RULE + 'when = "b_brodcast"', "did you mean 'b_broadcast'"),
        (RULE + 'when = "rank"', "rank is a number"),
        (RULE + 'op = "mul"', "does not cover its own witness"),
        (RULE + "op = []", "none may be empty"),
        (RULE + 'versions = "new"', "versions reads like"),
        (RULE + 'varying = "no"', "true or false"),
        (RULE.replace("3,3x1", "2,3"), "do not broadcast"),
        ('[[failure]]\nreason = "why"', "witness is required"),
        (RULE.replace("[[failure]]", "[failure]"), "double brackets"),
        (RULE.replace("failure", "failures"), "did you mean 'failure'"),
        ("format = 3", "this opsweep reads up to format 2"),
        (RULE + 'kind = "fault"', "kind needs format = 2"),
        (f'format = 2\n{RULE}kind = "bug"', "unknown kind 'bug'"),
        (f'format = 2\n{RULE}vector_level = "avx521"', "did you mean 'avx512'"),
        (RULE + "op = " + "[" * 600 + "]" * 600, "nested too deeply"),
        (RULE + "op = add", "line 4"),
        (RULE.replace("why", "caf\xe9").encode("latin-1"), "line 2 is not UTF-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, complaint):
    with pytest.raises(KnownFailuresError, match=complaint):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "path", [SAMPLE_2, *sorted((ROOT / "known-failures").glob("*.toml"))], ids=lambda p: p.name
)
def test_our_own_files_have_baselines_for_the_cases_that_we_list(path):
    rules = read_known_failures(path, path.name)
    assert all(rule.backends for rule in rules)
    assert rules[0].baselines
    assert not [prefix for each in rules[0].baselines for prefix in each.cases if each.is_stale(prefix)]


def test_the_sample_of_format_2_excuses_what_it_did(sweep, known):
    options = (WRONG, known(SAMPLE_2.read_text()), "--op=add", "--dtype=float32,int8", "--depth=quick")
    run = sweep(*options)
    assert (run.status, run.notices_but_for_newer_cases) == (0, [])
    [baseline] = read_known_failures(SAMPLE_2, "")[0].baselines
    assert dict(baseline.failures()) == {each["case"]: each["severity"] for each in run.failures} != {}


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("format = 2", "format = 1", "a baseline needs format = 2"),
        ("edition = 1", "edition = 99", "baseline 1: it is for edition 99"),
        ("seed = 0", 'seed = "0"', "seed is required"),
        ('"18 of', '"19 of', "the line for add/float32 is damaged"),
        (" of 106: ", " of 106: ?", "cannot be unpacked"),
        (".partial", ".partail", "did you mean 'partial'"),
        ('"add/int8"', '"ad/int8"', "did you mean 'add'"),
    ],
)
def test_a_damaged_baseline_is_named(tmp_path, old, new, complaint):
    with pytest.raises(KnownFailuresError, match=complaint):
        read(tmp_path, SAMPLE_2.read_text().replace(old, new))


@given(st.sets(st.integers(0, 299)), st.sets(st.sampled_from(["97,1", "101,1"])))
def test_a_set_of_cases_reads_back(places, unlisted):
    listed = sorted(f"{number}x3,1" for number in range(300))
    configurations = {listed[place] for place in places} | unlisted
    members = list(map(read_member, spell_set(configurations, listed)))
    assert {
        configuration
        for each in members
        for configuration in ([each] if isinstance(each, str) else each.configurations(listed))
    } == configurations


def test_a_known_finding_shrinks_only_within_its_rule(sweep, known):
    rule = '[[failure]]\nreason = "why"\nwitness = "add/float32/3x3x3,3x3x1"\nwhen = ["rank >= 3"]\n'
    run = sweep(WRONG, known(rule), "--case=add/float32/3x3x3,3x3x1")
    [finding] = run.results["findings"]
    assert finding["known"]
    assert finding["smallest"]["case"] != "add/float32/3x3x3,3x3x1"
    assert max(map(len, finding["smallest"]["shapes"])) == 3
