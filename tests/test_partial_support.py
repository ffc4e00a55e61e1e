"""Ways to say what a backend does not do, and mistakes that are not its own."""

import pytest

BACKENDS = """
import numpy as np

from opsweep import Backend, Convention, Fallback


class Declines(Backend):
    def run(self, case, inputs):
        if case.op != "add":
            raise Fallback("the CPU ran it")
        return np.add(*inputs)


class Fast(Backend):
    conventions = [Convention("finite-math-only", "it is built with -ffinite-math-only")]

    def __init__(self, finite="right"):
        self.is_right = finite == "right"

    def run(self, case, inputs):
        total = np.add(*inputs)
        return np.where(np.isfinite(total), total if self.is_right else -total, 7).astype(total.dtype)


class Careless(Fast):
    conventions = []
"""
SPECIAL = ("--depth=quick", "--op=add", "--dtype=float32", "--family=values")


@pytest.fixture(autouse=True)
def backends(tmp_path):
    (tmp_path / "mine.py").write_text(BACKENDS)


@pytest.mark.parametrize(
    ("option", "case"),
    [
        ("--skip-op=sub", "sub/int32/2,2"),
        ("--skip-dtype=int8", "sub/int8/2,2"),
        ("--skip-dtype=int8", "cast/int32/2/to=int8"),
        ("--skip-data=special", "sub/float32/2,2/data=special"),
    ],
)
def test_what_is_left_out_counts_as_skipped(sweep, option, case):
    run = sweep("--backend=mine.py:Declines", "--case=add/int32/2,2", f"--case={case}", option)
    assert (run.status, run.counts()) == (0, {"pass": 1, "skipped": 1})
    assert f"left out by {option}" in run.output


def test_a_misspelt_skip_is_refused(sweep):
    run = sweep("--backend=numpy", "--skip-dtype=flaot32")
    assert run.status == 4
    assert "float32" in run.output


def test_what_a_provider_declines_may_count_as_unsupported(sweep):
    options = ("--backend=mine.py:Declines", "--case=sub/int32/2,2")
    assert sweep(*options).verdicts == {"sub/int32/2,2": "fallback"}
    run = sweep(*options, "--case=add/int32/2,2", "--declined=unsupported")
    assert (run.status, run.counts()) == (0, {"pass": 1, "unsupported": 1})
    assert "no case was judged" in sweep(*options, "--declined=unsupported").output


def test_finite_math_excuses_only_what_is_not_finite(sweep):
    assert sweep("--backend=mine.py:Careless", *SPECIAL).failures
    run = sweep("--backend=mine.py:Fast", *SPECIAL)
    assert run.status == 0, run.output
    assert "declares finite-math-only" in run.output
    assert any(
        "data=special" in case for case in sweep("--backend=mine.py:Fast,finite=wrong", *SPECIAL).verdicts
    )


@pytest.mark.parametrize(
    ("change", "is_ours"),
    [
        ("del ncnn.Net.create_extractor", True),
        ("ncnn.Net.create_extractor = ncnn.Net.load_model", True),
        ("ncnn.Extractor.extract = lambda *arguments: (-1, None)", False),
        ("ncnn.Net.create_extractor = lambda net: net.slip", False),
    ],
)
def test_our_adapters_exception_is_one_problem_and_no_finding(sweep, tmp_path, change, is_ours):
    (tmp_path / "other.py").write_text(
        f"import ncnn\nfrom opsweep.backends.engines.ncnn import Ncnn\n{change}"
    )
    run = sweep("--backend=other.py:Ncnn", "--case=add/float32/2,2", "--case=mul/float32/2,2")
    assert run.status == 1
    assert run.counts() == {"skipped" if is_ours else "error": 2}
    assert ["opsweep's own adapter failed" in each for each in run.results["problems"]] == [True] * is_ours


DAMAGING = """
import ncnn
from opsweep.backends.engines.ncnn import Ncnn

class Damaging(Ncnn):
    cases_per_model = 1

    def run_model(self, jobs):
        results = super().run_model(jobs)
        ncnn.Net.create_extractor = ncnn.Net.load_model
        return results
"""


def test_an_exception_that_a_new_worker_does_not_repeat_is_not_our_adapters(sweep, tmp_path):
    (tmp_path / "other.py").write_text(DAMAGING)
    run = sweep("--backend=other.py:Damaging", "--case=add/float32/2,2", "--case=mul/float32/2,2")
    assert (run.counts(), run.results["problems"]) == ({"pass": 1, "crash": 1}, [])
    assert "memory seems damaged" in run.failures[0]["message"]
