"""The order of findings, and the example that each one leads with."""

import pytest

from opsweep_cases.parse import parse_case
from opsweep_references.unsettled import OF_OVERFLOW, overflows_midway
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


def test_a_fault_that_needs_an_overflow_within_a_chain_is_an_open_edge(sweep):
    backend = f"--backend={ROOT}/tests/backends/planted.py:Planted,faults=chain_wraps_only_at_its_end"
    [finding] = sweep(backend, "--case=chain/int16/40,40,40/mul/min").results["findings"]
    assert (finding["rank"], finding["unsettled"]) == ("edge", OF_OVERFLOW)


@pytest.mark.parametrize(
    ("case", "overflows"),
    [
        ("chain/int8/2,scalar,1/add/min/values0=1,100/values1=27", False),
        ("chain/int8/2,scalar,1/add/min/values0=1,100/values1=28", True),
        ("chain/uint8/1,1,1/sub/max/values0=1/values1=2", True),
        ("chain/int64/scalar,scalar,1/mul/max/values0=4294967296/values1=2147483648", True),
        ("chain/int8/1,1,1/max/mul/values0=100/values1=100", False),
        ("chain/int8/9,9,9/mul/min", False),
    ],
)
def test_an_overflow_within_a_chain_is_told_from_its_spelt_values(case, overflows):
    assert overflows_midway(parse_case(case)) == overflows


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
