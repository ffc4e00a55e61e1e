"""What the first release, commit 103bd89, promised. That commit wrote or ran all that is in released/."""

import json
import shutil

import pytest

import digests
from support import ROOT, build_cpp

RELEASED = ROOT / "tests" / "released"
DIGESTS = json.loads((RELEASED / "digests.json").read_text())
# As the sample of results.json was made.
SAMPLE_RUN = ("--backend=wrong_backend.py:Wrong", "--depth=quick", "--op=add,min", "--dtype=float32,int8")


@pytest.mark.parametrize("depth", ["quick", "standard", "full"])
def test_the_first_cases_are_the_same(depth):
    assert digests.ids(depth) == DIGESTS[f"ids at {depth}"]
    assert len(DIGESTS[f"ids at {depth}"]) == 22


@pytest.mark.parametrize(("depth", "seed"), [("standard", 0), ("quick", 7)])
def test_so_are_their_inputs_and_outputs(depth, seed):
    assert digests.data(depth, seed) == DIGESTS[f"data at {depth}, seed {seed}"]


def test_its_python_backend_gets_the_same_verdicts(sweep):
    run = sweep(f"--backend={RELEASED}/backend.py:Released", "--depth=quick")
    assert (run.status, run.counts()) == (0, {"pass": 3572, "unsupported": 540, "skipped": 3})


@pytest.mark.parametrize("helper", [RELEASED, ROOT / "harness/opsweep/include"], ids=["as built", "rebuilt"])
def test_so_does_its_cpp_worker(sweep, tmp_path, helper):
    program = build_cpp(RELEASED / "worker.cpp", tmp_path / "worker", helper)
    run = sweep(f"--backend=exec,command={program}", "--depth=quick")
    assert (run.status, run.counts()) == (0, {"pass": 147, "unsupported": 3857, "skipped": 3})


def test_its_results_and_its_known_failures_mean_the_same(sweep, opsweep, tmp_path):
    shutil.copy(ROOT / "examples/wrong_backend.py", tmp_path)
    shutil.copy(ROOT / "tests/samples/known-failures-format-1.toml", tmp_path / "known.toml")
    saved = json.loads((RELEASED / "results.json").read_text())
    run = sweep(*SAMPLE_RUN, "--known-failures=known.toml")
    for then, now in zip(saved["failures"], run.failures, strict=True):
        for later in ("further", "wrong_count"):
            now.get("detail", {}).pop(later, None)
        assert {key: now[key] for key in then.keys() - {"finding"}} == {
            key: then[key] for key in then.keys() - {"finding"}
        }
    assert (
        "174 cases compared, with 0 changes" in opsweep("diff", RELEASED / "results.json", run.folder).output
    )

    assert opsweep("draft-known", RELEASED / "results.json", "--update=known.toml").status == 0
    known = tmp_path / "known.toml"
    known.write_text(known.read_text().replace('reason = ""', 'reason = "traced"'))
    assert sweep(*SAMPLE_RUN, "--known-failures=known.toml").status == 0
