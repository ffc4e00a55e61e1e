"""`--shard` and `opsweep merge`."""

import json
import os
import random
import shutil
import sys
from collections import Counter

import pytest

from opsweep import cli
from opsweep.sweep.shards import deal, parse_shard
from opsweep_cases.groups import Selection, plan_groups
from support import OPSWEEP, ROOT, Run, contents, run_command

PLANTED = "mine.py:Planted,faults=swapped+column_reads_first"
SOME = ("--op=add,sub", "--dtype=int8,float32", "--depth=quick", "--seed=3")
ONE = "--case=add/float32/3,3x1"
RULES = """
[[failure]]
backend = "mine.py:Planted"
reason = "it swaps them"
op = "sub"
witness = "sub/int8/2,2"
varying = true
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A whole run and its three shards, on a machine that is gone by the time of the merge."""
    machine, kept = tmp_path_factory.mktemp("machine"), tmp_path_factory.mktemp("kept")
    shutil.copy(ROOT / "tests/backends/planted.py", machine / "mine.py")
    (machine / "known.toml").write_text(RULES)
    command = [
        *OPSWEEP,
        "run",
        f"--backend={PLANTED}",
        "--backend=numpy",
        "--known-failures=known.toml",
        *SOME,
    ]
    options = {"whole": [], **{f"part{n}": [f"--shard={n}/3"] for n in (1, 2, 3)}}
    return [
        run_command([*command, *extra, f"--report-dir={kept / name}"], machine, kept / name)
        for name, extra in options.items()
    ]


@pytest.fixture
def parts(runs, tmp_path):
    return [shutil.copytree(run.folder, tmp_path / run.folder.name) for run in runs[1:]]


@pytest.fixture
def merge(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("opsweep.cli.tune_process", lambda: None)

    def run(*folders, into=tmp_path / "merged"):
        status = cli.main(["merge", *map(str, folders), f"--report-dir={into}"])
        return Run(status, "".join(capsys.readouterr()), into)

    return run


def edit(folder, change):
    results = json.loads((folder / "results.json").read_text())
    change(results)
    (folder / "results.json").write_text(json.dumps(results))


@pytest.mark.parametrize(
    "text", ["", "1", "0/2", "3/2", "1/0", "-1/2", "a/b", "1/2/3", "1.5/2", "1/99999", "²/3"]
)
def test_bad_shards_are_refused(text):
    with pytest.raises(ValueError, match="--shard"):
        parse_shard(text)


def test_a_bad_shard_is_bad_usage(sweep):
    run = sweep("--backend=numpy", "--shard=0/4")
    assert (run.status, run.output.strip()) == (4, "ERROR: --shard=0/4: the shards are numbered from 1 to 4")


def test_shards_are_even_whatever_the_order_of_the_groups():
    groups = plan_groups(Selection("standard"))
    for total in (2, 3, 8):
        numbers = deal(groups, total)
        assert numbers == deal(random.Random(total).sample(groups, len(groups)), total)
        for chosen, slack in ((groups, 1.02), ([group for group in groups if group.high_rank], 1.05)):
            cases = Counter()
            for group in chosen:
                cases[numbers[group.name]] += len(group.configurations)
            assert sorted(cases) == list(range(1, total + 1))
            assert max(cases.values()) <= slack * cases.total() / total


def test_a_shard_does_not_depend_on_backends_or_filters(runs, sweep):
    narrowed = sweep("--backend=numpy", *SOME, "--shard=2/3", "-k=sub").results
    assert narrowed["selection"]["shard"] == "2/3"
    groups = runs[2].results["backends"]["numpy"]["groups"]
    assert [*narrowed["backends"]["numpy"]["groups"]] == [name for name in groups if "sub" in name] != []


def test_the_merge_is_the_whole_run(runs, parts, merge):
    before = [contents(part) for part in parts]
    whole, merged = runs[0], merge(*reversed(parts))
    assert merged.status == whole.status == 1
    assert {failure["known"] for failure in whole.failures} == {True, False}
    assert all(0 < len(part.failures) < len(whole.failures) for part in runs[1:])
    assert merged.results.keys() == whole.results.keys()
    for key in whole.results.keys() - {"started", "seconds", "findings"}:
        assert merged.results[key] == whole.results[key], key
    for ours, theirs in zip(merged.results["findings"], whole.results["findings"], strict=True):
        for key in ("count", "known", "trigger", "witness", "smallest", "repeats", "script"):
            assert ours[key] == theirs[key], key
        assert bool(ours["diagnosis"]) == bool(theirs["diagnosis"])
        assert ours["trigger"] in (merged.folder / ours["summary"]).read_text()
        done = run_command([sys.executable, merged.folder / ours["reproducer"]], merged.folder)
        assert "AssertionError: wrong values" in done.output
    assert "opsweep: failed" in (merged.folder / "index.html").read_text()
    assert "opsweep: failed" in (merged.folder / "summary.md").read_text()
    assert before == [contents(part) for part in parts]


def test_a_merge_needs_neither_a_backends_entry_point_nor_its_build(parts, merge):
    def rename(name, origin):
        for part in parts:
            text = (part / "results.json").read_text().replace(json.dumps(PLANTED), json.dumps(name))
            results = json.loads(text)
            results["part"]["roster"]["members"][0][0] |= {"name": name, "options": {}}
            results["part"]["origins"][name] = origin
            results["findings"] = []
            (part / f"{name}.json").write_text(json.dumps(results))
        return merge(*(part / f"{name}.json" for part in parts)).results

    assert "from elsewhere import Mine" in rename("registered", "elsewhere:Mine")["findings"][0]["script"]
    assert "/elsewhere/driver" in rename("acl", "/elsewhere/driver neon")["findings"][0]["script"]


def test_missing_and_repeated_shards_are_named(parts, merge):
    run = merge(parts[0], parts[2])
    assert (run.status, run.output) == (4, "ERROR: shard 2/3 is missing\n")
    run = merge(parts[0], parts[0])
    assert run.status == 4
    assert "shard 1/3 is repeated" in run.output
    assert "shards 2/3, 3/3 are missing" in run.output
    assert not run.folder.exists()


def first_group(results):
    return next(iter(results["backends"]["numpy"]["groups"].values()))


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        (lambda results: results.update(seed=4), "--seed=4"),
        (lambda results: results.update(opsweep="0.0.1"), "version 0.0.1"),
        (lambda results: results["selection"].update(shard="2/4"), "N = 4"),
        (lambda results: results["selection"].update(shard=""), "not made with --shard"),
        (lambda results: results["selection"].update(ops=["add"]), "case list"),
        (lambda results: results["selection"].update(marks="not long"), "-m=not long"),
        (lambda results: results["selection"].update(tags=["large"]), "--enable-tag=large"),
        (lambda results: results["part"].update(plan="0"), "another case list"),
        (lambda results: first_group(results).__setitem__(0, "0"), "another case list"),
        (lambda results: results["backends"].pop("numpy"), "their backends"),
        (lambda results: results["backends"]["numpy"]["description"].update(version="0"), "version of numpy"),
        (lambda results: results["backends"][PLANTED].update(known_failures=[]), "known failures"),
        (lambda results: results["known_files"].update({"known.toml": "0"}), "content of their known"),
        (lambda results: results["failures"].pop(), "disagree"),
        (lambda results: results.pop("part"), "damaged"),
        (lambda results: results["backends"]["numpy"].pop("ops"), "damaged"),
    ],
)
def test_a_part_of_another_run_is_refused(parts, merge, change, advice):
    edit(parts[1], change)
    run = merge(*parts)
    assert run.status == 4
    [line] = run.output.splitlines()
    assert advice in line
    assert str(parts[1]) in line
    assert not run.folder.exists()


@pytest.mark.parametrize(
    ("length", "other", "advice"),
    [
        (0, b"", "is empty"),
        (500, b"", "truncated"),
        (0, b"[1]", "not a results file"),
        (0, b"\xff", "not JSON"),
    ],
)
def test_an_unfit_file_is_named(parts, merge, length, other, advice):
    file = parts[1] / "results.json"
    file.write_bytes(file.read_bytes()[:length] + other)
    run = merge(*parts)
    assert run.status == 4
    assert str(file) in run.output
    assert advice in run.output


def test_the_merge_never_replaces_a_part(parts, merge, tmp_path):
    before = contents(parts[0])
    (tmp_path / "alias").symlink_to(parts[0])
    for first, into in ((parts[0], parts[0]), (parts[0] / "results.json", tmp_path / "alias")):
        run = merge(first, *parts[1:], into=into)
        assert run.status == 4
        assert "choose another --report-dir" in run.output
    assert contents(parts[0]) == before


def test_an_incomplete_shard_is_named(sweep, merge):
    options = (f"--backend={ROOT}/examples/wrong_backend.py:Wrong", "--op=add", "--depth=quick")
    run = merge(sweep(*options, "--shard=1/2").folder, sweep(*options, "--shard=2/2", "-x").folder)
    assert (run.status, run.results["complete"]) == (1, False)
    [problem] = run.results["problems"]
    assert problem.startswith("shard 2/2 (")
    assert "is incomplete" in problem


@pytest.mark.parametrize("filters", [(), ("-k=not rank5up and (BROADCAST or empty)", "-m=not large")])
def test_a_shard_from_which_groups_were_deselected_is_refused(sweep, merge, filters):
    options = (f"--backend={ROOT}/examples/wrong_backend.py:Wrong", "--op=add", "--depth=quick", *filters)
    whole, other = (sweep(*options, f"--shard={number}/2") for number in (1, 2))
    assert merge(whole.folder, other.folder).status == whole.status == 1
    [(label, backend)] = whole.results["backends"].items()
    failing = [name for name, (_, runs) in backend["groups"].items() if "wrong" in runs]
    without = [f"--deselect=test_sweep.py::test_group[{label}-{name}]" for name in failing]
    thinned = sweep(*options, "--shard=1/2", *without)
    assert thinned.status == 0
    run = merge(thinned.folder, other.folder)
    assert run.status == 4
    assert f"shard 1/2 ({thinned.folder}) did not run {len(failing)} groups" in run.output


def test_an_empty_shard_is_green_and_unlike_devices_get_a_note(sweep, merge, tmp_path):
    backend = f"--backend={ROOT}/tests/backends/far.py:Devices,log={tmp_path}"
    full, empty = (
        sweep(backend, ONE, *extra, env={**os.environ, "DEVICES": "0", "MODEL": model})
        for model, extra in (("old", ["--shard=1/2"]), ("new", ["--shard=2/2", "-n=1"]))
    )
    assert (full.status, empty.status, empty.counts()) == (0, 0, {})
    assert "This shard is empty" in empty.output
    merged = merge(full.folder, empty.folder)
    assert (merged.status, merged.counts()) == (0, {"pass": 1})
    assert merged.results["notices"][0].endswith("1/2 on old, version 1; 2/2 on new, version 1.")


def test_an_empty_selection_is_red_in_every_shard(sweep):
    run = sweep("--backend=numpy", *SOME, "-m=long", "--shard=2/2")
    assert run.status == 1
    assert "no case was judged" in run.output


def test_a_merge_is_red_only_if_no_shard_judged_a_case(sweep, merge):
    def merged(*cases):
        backend = f"--backend={ROOT}/examples/wrong_backend.py:Wrong"
        shards = [sweep(backend, *cases, f"--shard={number}/2") for number in (1, 2)]
        return sorted(shard.status for shard in shards), merge(*(shard.folder for shard in shards))

    statuses, run = merged("--case=min/int8/1,1")
    assert (statuses, run.status) == ([0, 1], 1)
    assert run.results["problems"][0].endswith("unsupported: add, sub and mul only")
    statuses, run = merged("--case=min/int8/1,1", "--case=add/int8/1,1")
    assert (statuses, run.status, run.results["problems"]) == ([0, 1], 0, [])
