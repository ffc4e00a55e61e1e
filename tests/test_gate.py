"""A drafted known-failures file excuses what failed, and nothing else."""

import difflib
import json
import os
import shutil

import pytest
import tomllib

from support import ROOT

MINE = "--backend=mine.py:Mine"
KNOWN = "--known-failures=known.toml"
CHAINS = ("--op=chain", "--dtype=float32")
BINARY = ("--op=add,sub,mul", "--dtype=float32", "--family=broadcast", "-k=not rank5up")
ONE_CHAIN = "chain/float32/2x3x4x5,scalar,scalar/mul/max"


class Team:
    """Has a backend that changes, and a file for it."""

    def __init__(self, folder, sweep, opsweep):
        shutil.copy(ROOT / "tests/backends/changing.py", folder / "mine.py")
        self.folder, self.file = folder, folder / "known.toml"
        self._sweep, self._opsweep = sweep, opsweep

    def run(self, *options, known=True, backend=MINE, env=None, **faults):
        (self.folder / "faults.json").write_text(json.dumps(faults))
        return self._sweep(backend, *[KNOWN] * (known and self.file.exists()), *options, env=env)

    def status(self, *options, **faults):
        """The findings have no say in it."""
        return self.run(*options, env={**os.environ, "OPSWEEP_FINDINGS_SECONDS": "0"}, **faults).status

    def update(self, run, reason="traced"):
        done = self._opsweep("draft-known", run.folder, "--update=known.toml")
        assert done.status == 0, done.output
        self.edit('reason = "" ', f'reason = "{reason}" ')
        return done.output

    def edit(self, old, new):
        self.file.write_bytes(self.file.read_bytes().replace(old.encode(), new.encode()))

    def draft(self, *options, **faults):
        self.update(run := self.run(*options, **faults))
        return run

    @property
    def rules(self):
        return tomllib.loads(self.file.read_text()).get("failure", [])


@pytest.fixture
def team(tmp_path, sweep, opsweep):
    return Team(tmp_path, sweep, opsweep)


def new(run):
    return {failure["case"] for failure in run.failures if not failure["known"]}


def unseen(run):
    return {failure["case"] for failure in run.failures if failure.get("unseen")}


def test_one_rounding_error_does_not_excuse_zeros_for_every_chain(team):
    assert team.draft(*CHAINS, one_chain="one_ulp").verdicts == {ONE_CHAIN: "wrong-value"}
    same = team.run(*CHAINS, one_chain="one_ulp")
    assert (same.status, same.results["notices"]) == (0, [])
    for options in ((), ("--seed=1",), ("--depth=full",)):
        run = team.run(*CHAINS, *options, one_chain="zeros", other_chains="zeros")
        assert run.status == 1
        assert new(run) == set(run.verdicts) > {ONE_CHAIN}


@pytest.mark.parametrize("options", [(), ("--seed=1",), ("--depth=quick",), ("-n=2",)])
def test_a_case_that_passed_is_red_though_it_fails_just_like_the_known_one(team, options):
    team.draft(*BINARY, scattered="zeros", percent=30)
    before = team.run(*BINARY, *options, scattered="zeros", percent=30)
    after = team.run(*BINARY, *options, scattered="zeros", percent=50)
    assert (before.status, after.status) == (0, 1)
    assert new(after) == set(after.verdicts) - set(before.verdicts)
    assert "that did not fail in its baseline" in after.output


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ("one_ulp", "one_percent", 1),
        ("one_ulp", "last_element", 1),
        ("one_percent", "zeros", 1),
        ("last_element", "zeros", 1),
        ("zeros", "error", 1),
        ("zeros", "crash", 1),
        ("error", "crash", 1),
        ("zeros", "one_ulp", 0),
    ],
)
def test_a_known_failure_that_gets_worse_is_red(team, before, after, status):
    team.draft(f"--case={ONE_CHAIN}", one_chain=before)
    for seed in (0, 1):
        run = team.run(f"--case={ONE_CHAIN}", f"--seed={seed}", one_chain=after)
        assert run.status == status
        assert ("1 known failure that got worse" in run.output) == bool(status)


def test_shards_and_narrower_selections_are_green(team, opsweep):
    faults = {"columns": "zeros", "rank_3": "error"}
    drafted = team.draft("--op=add,mul", "--dtype=float32,int8", "--depth=quick", **faults)
    whole = ("--op=add,mul", "--dtype=float32,int8", "--depth=quick")
    shards = [team.run(*whole, f"--shard={number}/2", **faults) for number in (1, 2)]
    narrower = [
        team.run(*options, **faults)
        for options in (
            (*whole, "--family=vector_tails"),
            (*whole, "-k=int8"),
            [f"--case={case}" for case in list(drafted.verdicts)[:5]],
        )
    ]
    merged = opsweep("merge", *(shard.folder for shard in shards))
    for run in (*shards, *narrower, merged):
        assert (run.status, run.notices_but_for_newer_cases) == (0, [])
        assert run.failures


def test_another_depth_is_green_and_counts_what_it_had_not_seen(team):
    options, faults = ("--op=add,mul", "--dtype=float32"), {"columns": "zeros", "rank_3": "error"}
    drafted = team.draft(*options, "--depth=quick", **faults)
    run = team.run(*options, **faults)
    assert run.status == 0
    assert unseen(run) == set(run.verdicts) - set(drafted.verdicts) != set()
    words = f"known.toml excused {len(unseen(run)):,} failures that it had not seen before"
    assert words in run.output
    assert words in (run.folder / "summary.md").read_text()
    worse = team.run(*options, columns="error", rank_3="error")
    assert {case.partition("/")[0] for case in new(worse)} == {"add"}


def test_on_another_seed_the_baselines_data_tells_luck_from_a_regression(team):
    drafted = team.draft(*BINARY, by_data="one_ulp")
    lucky = team.run(*BINARY, "--seed=1", by_data="one_ulp")
    assert lucky.status == 0
    assert unseen(lucky) == set(lucky.verdicts) - set(drafted.verdicts) != set()
    assert team.status(*BINARY, "--seed=1", by_data="one_ulp", by_other_data="one_ulp") == 1


def test_cases_that_the_drafted_run_left_out_count_as_unseen(team):
    team.draft("--op=add", "--dtype=float32", "--family=broadcast", "-k=not rank5up", columns="zeros")
    run = team.run("--op=add", "--dtype=float32", "--family=broadcast", "-k=rank5up", columns="zeros")
    assert run.status == 0
    assert unseen(run) == set(run.verdicts) != set()


def test_a_named_case_that_no_depth_lists_is_protected_too(team):
    cases = ["add/float32/97,1", "add/float32/101,1"]
    options = [f"--case={case}" for case in cases]
    team.draft(*options, columns="zeros", spared=cases[1:])
    assert new(team.run(*options, columns="zeros")) == {cases[1]}


def test_the_baseline_holds_for_other_options_and_spellings_of_the_backend(team):
    team.draft(*BINARY, backend="--backend=./mine.py:Mine", scattered="zeros", percent=30)
    for name in ("mine.py:Mine", "./mine.py:Mine", f"{team.folder}/mine.py:Mine", "mine.py:Mine,mode=fast"):
        statuses = [
            team.status(*BINARY, backend=f"--backend={name}", scattered="zeros", percent=percent)
            for percent in (30, 50)
        ]
        assert statuses == [0, 1], name


def test_an_update_after_a_fix_drops_it_and_keeps_what_a_person_wrote(team):
    team.draft(*BINARY, columns="zeros", rank_3="error")
    team.edit("format = 2", "# Ours.\nformat = 2")
    team.edit(
        '"traced"', '"""Traced \\\nby Ärni."""  # see the log\nkind = "fault"\nlink = "https://example.org/1"'
    )
    team.file.chmod(0o640)
    [kept] = [rule for rule in team.rules if rule["op"] == "mul"]
    fixed = team.run(*BINARY, rank_3="error")
    assert fixed.status == 1
    assert f"update: opsweep draft-known {fixed.folder} --update=known.toml" in fixed.output

    said = team.update(fixed)
    assert "dropped a rule" in said
    assert "by Ärni" in said
    assert team.rules == [kept]
    text = team.file.read_text()
    assert text.startswith("# Ours.\n")
    assert '\\\nby Ärni."""  # see the log' in text
    assert team.file.stat().st_mode & 0o777 == 0o640
    again = team.run(*BINARY, rank_3="error")
    assert again.status == 0
    assert again.results["backends"]["mine.py:Mine"]["known_failures"][0]["kind"] == "fault"
    assert "no rule and no failure changed" in team.update(again)
    assert team.file.read_text() == text
    assert team.status(*BINARY, columns="zeros", rank_3="error") == 1


def test_an_update_after_half_a_fix_moves_the_witness_and_guards_the_mended_cases(team):
    team.draft(*BINARY, columns="zeros")
    rule, *others = team.rules
    half = team.run(*BINARY, columns="zeros", spared=[rule["witness"]])
    assert "lists 1 failure that this run passed" in half.output
    assert f"dropped 1 failure: {rule['witness']}" in team.update(half)
    assert team.rules == [{**rule, "witness": team.rules[0]["witness"]}, *others]
    assert team.rules[0]["witness"] != rule["witness"]
    assert team.status(*BINARY, columns="zeros", spared=[rule["witness"]]) == 0
    assert new(team.run(*BINARY, columns="zeros")) == {rule["witness"]}


@pytest.mark.parametrize("known", [True, False])
def test_an_update_asks_for_the_reason_of_a_new_fault(team, known):
    team.draft(*BINARY, columns="one_ulp")
    said = team.update(team.run(*BINARY, known=known, columns="one_ulp", rank_3="error"), reason="new")
    assert "added a rule for" in said
    assert "that did not fail before" in said
    assert "write the reason for 1 of them" in said
    assert [rule["reason"] for rule in team.rules] == ["traced", "new"]
    assert team.status(*BINARY, columns="one_ulp", rank_3="error") == 0


def test_a_failure_that_got_worse_does_not_inherit_its_old_reason(team):
    team.draft(*BINARY, columns="one_ulp")
    assert "that got worse" in team.update(team.run(*BINARY, columns="zeros"), reason="new")
    assert {rule["reason"] for rule in team.rules if rule["worst"] == "gross"} == {"new"}


def test_an_update_from_a_narrow_run_leaves_the_rest_alone(team):
    faults = {"columns": "zeros", "rank_3": "error"}
    team.draft(*BINARY, **faults)
    text = team.file.read_text()
    team.update(team.run("--op=add", *BINARY[1:], "--depth=quick", **faults))
    assert team.file.read_text() == text


def test_an_update_upgrades_a_file_of_format_1_across_a_new_version(team):
    witness = next(iter(team.run(*BINARY, scattered="zeros", percent=30).verdicts))
    rule = f'[[failure]]\nReason = "old"\nversions = "==1.0"\ndtype = "float32"\nwitness = "{witness}"\n'
    team.file.write_text(rule, newline="\r\n")
    wide = team.run(*BINARY, scattered="zeros", percent=50, version="1.0")
    assert wide.status == 0
    assert "known.toml has format 1" in wide.output
    upgraded = team.run(*BINARY, scattered="zeros", percent=30, version="2.0")
    assert "known.toml has no rule for any backend of this run: mine.py:Mine 2.0" in upgraded.output
    assert "dropped its versions" in team.update(upgraded)
    assert [rule["Reason"] for rule in team.rules] == ["old"]
    assert b"\n" not in team.file.read_bytes().replace(b"\r\n", b"")
    statuses = [team.status(*BINARY, scattered="zeros", percent=n, version="2.0") for n in (30, 50)]
    assert statuses == [0, 1]


def test_each_kind_of_cpu_has_its_own_baseline(team):
    def statuses(level):
        return [team.status(*BINARY, scattered="zeros", percent=n, vector_level=level) for n in (30, 50)]

    team.draft(*BINARY, scattered="zeros", percent=30, vector_level="avx2")
    assert statuses("avx512") == [0, 1]
    team.draft(*BINARY, scattered="zeros", percent=50, vector_level="avx512")
    assert (statuses("avx2"), statuses("avx512"), statuses("avx512-bf16")) == ([0, 1], [0, 0], [0, 0])
    team.edit("verdict =", 'vector_level = "avx2"\nverdict =')
    assert (statuses("avx2"), statuses("avx512")) == ([0, 1], [1, 1])


def test_a_varying_rule_excuses_a_case_that_passed_but_no_other_verdict(team):
    team.draft(*BINARY, columns="zeros", spared=["add/float32/3,1"])
    team.edit("verdict =", "varying = true\nverdict =")
    assert unseen(team.run(*BINARY, columns="zeros")) == {"add/float32/3,1"}
    assert team.status(*BINARY, columns="error") == 1


def test_a_fault_that_comes_and_goes_does_not_excuse_one_that_stays(team):
    drafted = team.draft(*BINARY, now_and_then="zeros")
    assert all(rule["intermittent"] for rule in team.rules)
    again = team.run(*BINARY, now_and_then="zeros", luck=1)
    assert again.status == 0
    assert unseen(again) == set(again.verdicts) - set(drafted.verdicts) != set()
    assert team.status(*BINARY) == 0
    regressed = team.run(*BINARY, columns="zeros")
    assert new(regressed) == set(regressed.verdicts) - set(drafted.verdicts) != set()


def test_a_copy_of_the_file_that_the_run_used_is_updated_like_it(team, opsweep):
    team.draft(*BINARY, columns="zeros")
    half = team.run(*BINARY, columns="zeros", spared=[team.rules[0]["witness"]])
    copy = shutil.copy(team.file, team.folder / "copy.toml")
    assert opsweep("draft-known", half.folder, "--update=copy.toml").status == 0
    team.update(half)
    assert copy.read_text() == team.file.read_text()


def test_a_file_for_25_000_scattered_failures_is_small_and_diffs_well(team):
    options = ("--op=add,sub,mul", "--family=broadcast,vector_tails")
    drafted = team.draft(*options, scattered="zeros", percent=75)
    assert len(drafted.failures) > 25_000
    before = team.file.read_text()
    assert len(before) < 25_000
    assert before.count("\n") < 400
    team.update(team.run(*options, scattered="zeros", percent=75, spared=[drafted.failures[-1]["case"]]))
    changed = difflib.ndiff(before.splitlines(), team.file.read_text().splitlines())
    assert sorted(line[0] for line in changed if line[0] in "+-") == ["+", "-"]


def test_a_baseline_for_another_list_of_cases_is_red_until_it_is_updated(team):
    team.draft(*BINARY, columns="zeros")
    team.edit('depth = "standard"', 'depth = "quick"')
    stale = team.run(*BINARY, columns="zeros")
    assert stale.status == 1
    assert "is for other cases of add/float32" in stale.output
    team.update(stale)
    assert team.status(*BINARY, columns="zeros") == 0
