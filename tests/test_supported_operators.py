"""What a backend does not declare is counted as unsupported, and costs nothing else."""

import xml.etree.ElementTree as ET

import pytest

BACKEND = """
import numpy as np
from opsweep import Backend, Unsupported

class Refuses(Backend):
    supported_operators = "all"

    def run(self, case, inputs):
        if case.op != "add" or case.dtypes[0] != "int16":
            raise Unsupported("no")
        return np.add(*inputs) + np.int16(case.shapes[0] != case.shapes[1] and {wrong})

class Declares(Refuses):
    supported_operators = {declared}

    def run(self, case, inputs):
        with open("given", "a") as given:
            print(*case.id.split("/")[:2], file=given)
        return super().run(case, inputs)
"""
DECLARES = "--backend=mine.py:Declares"


@pytest.fixture
def given(tmp_path):
    """Writes the backend, and gives a function that tells which operators and dtypes it was given."""

    def write(declared='{"add": ("int16",)}', wrong=False):
        (tmp_path / "mine.py").write_text(BACKEND.format(declared=declared, wrong=wrong))
        return lambda: set((tmp_path / "given").read_text().splitlines())

    return write


@pytest.mark.parametrize("options", [(), ("-n=2",), ("-k=BROADCAST and not rank5up",), ("--shard=1/2",)])
def test_the_counts_are_those_of_refusing_case_by_case(sweep, given, tmp_path, options):
    seen = given()
    common = ("--depth=quick", "--op=binary,types", "-m=not large and not undefined", *options)
    declaring = sweep(DECLARES, *common, "--junitxml=junit.xml")
    assert declaring.status == 0
    assert declaring.counts() == sweep("--backend=mine.py:Refuses", *common).counts()
    assert declaring.counts()["unsupported"] > 100
    assert seen() == {"add int16"}
    assert all(
        "-add-int16-" in item.get("name") for item in ET.parse(tmp_path / "junit.xml").iter("testcase")
    )


def test_its_shards_merge(sweep, opsweep, given):
    given()
    shards = [sweep(DECLARES, "--depth=quick", f"--shard={number}/2").folder for number in (1, 2)]
    merged = opsweep("merge", *shards)
    assert (merged.status, merged.counts()) == (0, sweep(DECLARES, "--depth=quick").counts())


def test_shrinking_keeps_to_what_it_declares(sweep, given):
    seen = given(wrong=True)
    [finding] = sweep(DECLARES, "--case=add/int16/3x3,3").results["findings"]
    assert finding["smallest"]["case"] != "add/int16/3x3,3"
    assert seen() == {"add int16"}


@pytest.mark.parametrize(
    ("declared", "expected"),
    [('{"add"}', {"add int16", "add int8"}), ('"all"', {"add int16", "add int8", "mul int16", "mul int8"})],
)
def test_a_list_of_operators_or_all(sweep, given, declared, expected):
    seen = given(declared)
    assert sweep(DECLARES, "--op=add,mul", "--dtype=int8,int16", "--depth=quick").status == 0
    assert seen() == expected


@pytest.mark.parametrize("options", [(), ("-n=2",)])
def test_a_run_of_nothing_that_it_declares_is_red(sweep, given, options):
    given()
    run = sweep(DECLARES, "--case=mul/int16/3,3", *options)
    assert (run.status, run.counts()) == (1, {"unsupported": 1})
    assert "not among its supported_operators" in run.output


@pytest.mark.parametrize(
    ("declared", "advice"),
    [
        ('["ad"]', "did you mean 'add'"),
        ('{"add": ["flaot32"]}', "did you mean 'float32'"),
        ('"add"', "a list of operators"),
        ('{"add": "float32"}', "a list of dtypes"),
    ],
)
def test_a_mistake_in_it_is_named(sweep, given, declared, advice):
    given(declared)
    run = sweep(DECLARES, "--depth=quick")
    [line] = run.output.strip().splitlines()
    assert (run.status, advice in line) == (4, True)
