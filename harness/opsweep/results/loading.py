"""Reads a saved results.json, and says plainly why when it cannot."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from opsweep.results.conforming import first_flaw
from opsweep.results.format import FORMAT, Results
from opsweep.verdicts import UNCHOSEN, VERDICTS

_VERDICT_RUN = re.compile(f"[0-9]{{1,6}} ({'|'.join((*VERDICTS, UNCHOSEN))})")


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
    loaded = cast(Results, results)
    for flaw in _flaws(loaded):
        raise ResultsError(f"{file} is damaged: {flaw}")
    return loaded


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
    if (path := first_flaw(results, Results)) is not None:
        yield "it has no valid " + "".join(f"[{key!r:.80}]" for key in path)
    for backend in results["backends"].values():
        for name, stored in backend["groups"].items():
            if len(stored) != 2 or not all(map(_VERDICT_RUN.fullmatch, stored[1].split(","))):
                yield f"group {name!r:.80} has no valid verdicts"
    for failure in results["failures"]:
        if failure["backend"] not in results["backends"]:
            yield f"a failure names {failure['backend']!r:.80}, which is not among its backends"
