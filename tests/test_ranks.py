"""The order of findings, and the example that each one leads with."""

import pytest

from support import OPSWEEP, ROOT, run_command

RANKED = f"--backend={ROOT / 'tests/backends/ranked.py'}:Ranked"
CASES = [
    "greater/float32/3,3/data=special",
    *(f"div/float32/{n},{n}" for n in (2, 3)),
    *(f"min/float32/{n},{n}/data=special" for n in (64, 65, 66)),
    *(f"mul/float32/{n},{n}" for n in (2, 3, 4, 5)),
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    command = [*OPSWEEP, "run", RANKED, "--backend=numpy", *(f"--case={each}" for each in CASES)]
    return run_command(command, tmp_path_factory.mktemp("ranks"))


def test_findings_stand_in_the_order_of_their_harm(run):
    ranks = [(each["ops"], each["rank"]) for each in run.results["findings"]]
    assert ranks == [(["greater"], "severe"), (["div"], "refusal"), (["min"], "edge"), (["mul"], "rounding")]
    assert "rank:      refusal: " in run.output


def test_a_finding_says_where_no_specification_settles_it(run):
    [finding] = [each for each in run.results["findings"] if "unsettled" in each]
    assert finding["ops"] == ["min"]
    for text in (run.output, finding["markdown"], (run.folder / "index.html").read_text()):
        assert "ONNX lists no results for NaN" in text


def test_a_finding_names_the_other_backends_that_pass_its_smallest_case(run):
    assert [each["passes_on"] for each in run.results["findings"]] == [["numpy"]] * 4
    assert "The smallest case passes on numpy." in run.output


@pytest.mark.parametrize(
    "cases",
    [
        ("div/float32/0,1", "div/float32/9,9"),
        ("strided_slice/int8/2/1:min32:-1", "strided_slice/int8/9/1:7:2"),
    ],
)
def test_the_example_is_neither_empty_nor_extreme_where_a_plain_case_fails_too(sweep, cases):
    [finding] = sweep(RANKED, *(f"--case={each}" for each in cases)).results["findings"]
    assert finding["witness"] == cases[1]
