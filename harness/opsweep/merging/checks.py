"""Reads the shards of a run, and refuses those that do not make up one run."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from zlib import crc32

from opsweep import __version__
from opsweep.merging.saved_shard import SavedShard
from opsweep.results.loading import ResultsError, load_results
from opsweep.results.verdict_runs import digest_of, split_runs
from opsweep.results.wording import spell_setting
from opsweep.sweep.shards import deal, plan_digest
from opsweep.verdicts import FAILING, UNCHOSEN
from opsweep_cases.groups import Group

_OPTIONS = {
    "depth": "--depth",
    "ops": "--op",
    "dtypes": "--dtype",
    "families": "--family",
    "case_ids": "--case",
    "budget": "--budget",
    "marks": "-m",
    "keywords": "-k",
    "tags": "--enable-tag",
    "skips": "--skip",
    "declined": "--declined",
}
_SHARDS_NAMED = 20


def read_parts(paths: Sequence[Path]) -> list[SavedShard]:
    """In the order of their numbers. Raises ResultsError."""
    first, *rest = parts = sorted(map(_read_part, paths), key=lambda part: part.shard)
    for part in rest:
        for what, ours, theirs in _differences(first, part):
            raise ResultsError(f"the shards differ in {what}: {first} has {ours}, and {part} has {theirs}")
    if flaws := list(_numbering_flaws(parts)):
        raise ResultsError("; ".join(flaws))
    return parts


def _read_part(path: Path) -> SavedShard:
    results = load_results(path)
    if not results["selection"].get("shard"):
        raise ResultsError(f"{path} is a whole run and not a shard: it was not made with --shard")
    if results["opsweep"] != __version__:
        raise ResultsError(
            f"{path} is from opsweep version {results['opsweep']}, and this is {__version__}: "
            "one version must run every shard and merge them"
        )
    try:
        part = SavedShard(path, results)
    except Exception as error:
        raise ResultsError(f"{path} is damaged: it does not describe its shard ({error!r})") from None
    for label, backend in results["backends"].items():
        counts: Counter[str] = Counter()
        for _, runs in backend["groups"].values():
            for length, verdict in split_runs(runs):
                counts[verdict] += length
        del counts[UNCHOSEN]
        failures = Counter(each["verdict"] for each in results["failures"] if each["backend"] == label)
        if counts != backend["counts"] or any(failures[verdict] != counts[verdict] for verdict in FAILING):
            raise ResultsError(f"{path} is damaged: the counts, verdicts and failures of {label} disagree")
    return part


def _differences(first: SavedShard, other: SavedShard) -> Iterator[tuple[str, str, str]]:
    """What differs, and each one's value. Only the first may be asked for."""
    for (what, ours), (_, theirs) in zip(_facts(first, other), _facts(other, first), strict=True):
        if ours != theirs:
            yield what, ours, theirs


def _facts(part: SavedShard, other: SavedShard) -> Iterator[tuple[str, str]]:
    results, backends = part.results, part.results["backends"]
    yield "their number", f"N = {part.shard.total}"
    yield "their seed", f"--seed={results['seed']}"
    for key, option in _OPTIONS.items():
        value = results["selection"].get(key)
        spelt = spell_setting(sorted(value) if isinstance(value, list) else value)
        yield "their case list", f"{option}={spelt}" if value else f"no {option}"
    ids = results["selection"].get("model_cases", ())
    yield "their models", f"{len(ids):,} cases ({crc32(' '.join(ids).encode()):08x})" if ids else "none"
    unstarted = [
        f" ({label} could not start: {reason})"
        for label, reason in results["absent"].items()
        if label in other.results["backends"]
    ]
    yield "their backends", (" and ".join(sorted(backends)) or "none") + "".join(unstarted)
    for label, backend in sorted(backends.items()):
        yield f"the version of {label}", backend["description"].get("version", "none")
        yield f"the kind of device of {label}", backend["device"]
        yield f"the features of {label}", spell_setting(backend["features"] or "none")
        supported = sorted((backend.get("supported_operators") or {}).items())
        yield f"the operators of {label}", "; ".join(" ".join([op, *own]) for op, own in supported) or "none"
        conventions = [spell_setting(list(filter(None, each.values()))) for each in backend["conventions"]]
        yield f"the conventions of {label}", "; ".join(conventions) or "none"
        rules = sorted(f"{rule['rule']} ({rule['witness']})" for rule in backend["known_failures"])
        yield f"the known failures of {label}", "; ".join(rules) or "none"
    digests = sorted(f"{name} ({digest})" for name, digest in results.get("known_files", {}).items())
    yield "the content of their known failures", "; ".join(digests) or "none"


def _numbering_flaws(parts: Sequence[SavedShard]) -> Iterator[str]:
    total = parts[0].shard.total
    paths = defaultdict(list)
    for part in parts:
        paths[part.shard.number].append(str(part.path))
    for number, alike in paths.items():
        if len(alike) > 1:
            yield f"shard {number}/{total} is repeated, in {' and '.join(alike)}"
    missing = [f"{number}/{total}" for number in range(1, total + 1) if number not in paths]
    if len(missing) == 1:
        yield f"shard {missing[0]} is missing"
    elif missing:
        more = f" and {len(missing) - _SHARDS_NAMED:,} more" * (len(missing) > _SHARDS_NAMED)
        yield f"shards {', '.join(missing[:_SHARDS_NAMED])}{more} are missing"


def check_case_lists(parts: Sequence[SavedShard], groups: Sequence[Group]) -> None:
    """Against the cases that this opsweep lists for their options. Raises ResultsError."""
    plan, numbers = plan_digest(groups), deal(groups, parts[0].shard.total)
    by_name = {group.name: group for group in groups}
    for part in parts:
        backends = part.results["backends"].values()
        ran = {(name, digest) for backend in backends for name, (digest, _) in backend["groups"].items()}
        if part.facts["plan"] != plan or not all(
            numbers.get(name) == part.shard.number and digest_of(by_name[name]) == digest
            for name, digest in ran
        ):
            raise ResultsError(
                f"{part} has another case list than this opsweep gives that shard: "
                "one build of opsweep must run every shard and merge them"
            )
