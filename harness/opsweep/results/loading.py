"""Reads a saved results.json, and says plainly why when it cannot."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from opsweep.results.format import FORMAT, Results
from opsweep.verdicts import VERDICTS

# What every file of this format holds, and what its readers therefore take for granted.
_RUN_KEYS = {
    "opsweep": str,
    "status": str,
    "complete": bool,
    "started": str,
    "seed": int,
    "selection": dict,
    "problems": list,
    "notices": list,
    "absent": dict,
    "backends": dict,
    "failures": list,
    "findings": list,
}
_SELECTION_KEYS = {"depth": str, "ops": list, "dtypes": list, "families": list, "case_ids": list}
_BACKEND_KEYS = {"counts": dict, "known": int, "description": dict, "command": str, "groups": dict}
_FAILURE_KEYS = {"backend": str, "case": str, "op": str, "verdict": str, "known": bool, "message": str}
_FINDING_KEYS = {"backend": str, "known": bool, "trigger": str, "smallest": dict, "selectors": dict}
_VERDICT_RUN = re.compile(f"[0-9]{{1,6}} ({'|'.join(VERDICTS)})")


class ResultsError(Exception):
    """One line that names the file and what is wrong with it."""


def load_results(path: str | os.PathLike[str]) -> Results:
    """`path` is a report folder, or the results file itself."""
    file = Path(path, "results.json") if os.path.isdir(path) else Path(path)
    results = _parse(file)
    if not isinstance(results, dict) or "opsweep" not in results or type(results.get("format")) is not int:
        raise ResultsError(f"{file} is not a results file of opsweep")
    if results["format"] > FORMAT:
        raise ResultsError(
            f"{file} has format {results['format']}, from opsweep {results['opsweep']!s:.40}, and this "
            f"opsweep reads up to format {FORMAT}: upgrade opsweep"
        )
    for flaw in _flaws(results):
        raise ResultsError(f"{file} is damaged: {flaw}")
    return results


def _parse(file: Path) -> Any:
    try:
        content = file.read_bytes()
    except FileNotFoundError:
        raise ResultsError(f"{file} does not exist") from None
    except OSError as error:
        raise ResultsError(f"cannot read {file}: {error.strerror}") from None
    if not content.strip():
        raise ResultsError(f"{file} is empty")
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        start = b"".join(content[:100].split())[:10]
        if b'{"format":'.startswith(start):
            raise ResultsError(
                f"{file} is truncated or damaged: its {len(content):,} bytes are not complete JSON"
            ) from None
        raise ResultsError(f"{file} is not a results file of opsweep: it is not JSON") from None


def _flaws(results: Results) -> Iterator[str]:
    """Only the first may be asked for: each check relies on those before it."""
    yield from _key_flaws(results, _RUN_KEYS, "the run")
    yield from _key_flaws(results["selection"], _SELECTION_KEYS, "the selection")
    for label, backend in results["backends"].items():
        yield from _key_flaws(backend, _BACKEND_KEYS, f"backend {label!r:.80}")
        for name, stored in backend["groups"].items():
            if not _is_group(stored):
                yield f"group {name!r:.80} has no valid verdicts"
    for failure in results["failures"]:
        yield from _key_flaws(failure, _FAILURE_KEYS, "a failure")
        if failure["backend"] not in results["backends"]:
            yield f"a failure names {failure['backend']!r:.80}, which is not among its backends"
    for finding in results["findings"]:
        yield from _key_flaws(finding, _FINDING_KEYS, "a finding")


def _is_group(stored: object) -> bool:
    match stored:
        case [str(), str(runs)]:
            return all(map(_VERDICT_RUN.fullmatch, runs.split(",")))
    return False


def _key_flaws(record: object, keys: Mapping[str, type], name: str) -> Iterator[str]:
    for key, kind in keys.items():
        if not isinstance(record, dict) or not isinstance(record.get(key), kind):
            yield f'{name} has no valid "{key}"'
