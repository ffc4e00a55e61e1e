"""A process that dies some cases after the one that harmed it."""

import pytest

from opsweep.wire.crash_log import telling_line
from support import ROOT, run_script

BACKENDS = ROOT / "tests/backends/harmful.py"
HARMFUL = "add/float32/3x1,1x3"
SOME = ("--depth=standard", "--family=broadcast", "--dtype=float32", "-k", "add or sub")


def named(op, count):
    return [f"--case={op}/float32/{extent},1" for extent in range(2, 2 + count)]


@pytest.mark.parametrize("backend", ["DiesLater", "DiesLaterInBatches"])
def test_the_harmful_case_of_a_group_is_blamed(sweep, backend):
    run = sweep(f"--backend={BACKENDS}:{backend},delay=5", *SOME)
    assert run.verdicts == {HARMFUL: "crash"}
    assert len(run.failures[0]["followed_by"]) == 6


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_refused_case_is_not_blamed_for_one_of_an_earlier_group(sweep, workers):
    cases = [*named("add", 3), f"--case={HARMFUL}", *named("mul", 20), *named("sub", 2)]
    run = sweep(f"--backend={BACKENDS}:DiesLater,dies_in=sub,refuses=sub", *cases, "-n", workers)
    assert run.status == 1
    assert run.verdicts == {HARMFUL: "crash"}
    assert run.counts() == {"pass": 23, "crash": 1, "unsupported": 2}
    assert run.failures[0]["followed_by"] == ["sub/float32/2,1"]
    script = run_script(run)
    assert script.status == 1
    assert f"crash on {BACKENDS}" in script.output


def test_a_death_that_nothing_explains_fails_the_run_and_no_case(sweep):
    run = sweep(f"--backend={BACKENDS}:DiesOnce", *named("add", 2), *named("sub", 1))
    assert (run.status, run.failures) == (1, [])
    assert "in sub/float32/2,1, which it refuses" in run.results["problems"][0]


def test_the_allocators_checks_show_an_overrun_and_the_script_uses_them(sweep):
    backend = f"--backend={BACKENDS}:OverrunsABlock,dies_in=sub"
    assert sweep(backend, f"--case={HARMFUL}").status == 0
    assert sweep(backend, f"--case={HARMFUL}", "--check-heap").verdicts == {HARMFUL: "crash"}
    run = sweep(backend, f"--case={HARMFUL}", *named("sub", 1))
    assert (run.verdicts, run.failures[0]["followed_by"]) == ({HARMFUL: "crash"}, [])
    assert "free(): invalid pointer" in run_script(run).output


def test_a_draft_turns_such_a_run_green(sweep, opsweep, tmp_path):
    options = (f"--backend={BACKENDS}:DiesLater,dies_in=sub,refuses=sub", *SOME)
    red = sweep(*options)
    assert red.verdicts == {HARMFUL: "crash"}
    known = tmp_path / "known.toml"
    opsweep("draft-known", red.folder, f"--update={known}")
    known.write_text(known.read_text().replace('reason = ""', 'reason = "It harms the heap."'))
    assert sweep(*options, f"--known-failures={known}").status == 0
    # The rule excuses no death but those of its own cases.
    known.write_text(known.read_text().replace("\nreason =", '\ndtype = "float32"\nreason ='))
    other = sweep(options[0], f"--known-failures={known}", "--case=add/int32/3x1,1x3", *named("sub", 1))
    assert other.verdicts == {"add/int32/3x1,1x3": "crash"}
    assert other.status == 1


BANNER = "Engine 3.1 starts\n"
FRAMES = 'Fatal Python error: Aborted\n\nCurrent thread:\n  File "error.py", line 3 in run\n'
PANIC = "thread 'main' panicked at src/slice.rs:9:5:\nattempt to negate with overflow\nnote: no backtrace\n"
SECOND_PANIC = (
    "thread 'main' panicked at core/src/panicking.rs:1:1:\npanic in a function that cannot unwind\n"
)


@pytest.mark.parametrize(
    ("log", "line"),
    [
        ("", ""),
        (PANIC + SECOND_PANIC, "panicked at src/slice.rs:9:5: attempt to negate with overflow"),
        ("run: a.c:3: f: Assertion `n > 0' failed.\n", "run: a.c:3: f: Assertion `n > 0' failed."),
        (
            "terminate called after throwing 'E'\n  what():  no\n",
            "terminate called after throwing 'E' what(): no",
        ),
        ("malloc(): invalid size (unsorted)", "malloc(): invalid size (unsorted)"),
        ("invalid stride\ngoodbye\n", "invalid stride"),
    ],
)
def test_the_telling_line_is_neither_a_banner_nor_a_frame(log, line):
    assert telling_line(BANNER + log + FRAMES, chose_to_end=True) == line


def test_a_crash_is_summarised_without_its_log(sweep):
    run = sweep(f"--backend={ROOT}/tests/backends/misbehaving.py:Faulty,fault=segfault", f"--case={HARMFUL}")
    assert "the worker was killed by SIGSEGV\n" in run.output
    assert "stdout is mine" not in run.output
    assert "stdout is mine" in run.failures[0]["message"]
