"""The report folder. Only files that opsweep wrote are ever replaced, and each one atomically."""

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from opsweep.results.format import Results

# What stands near the top of each file if it is ours.
PAGE_MARK = b'<meta name="generator" content="opsweep'
MARKDOWN_MARK = "<!-- opsweep -->"
_MARKS = {"results.json": b'"opsweep":', "index.html": PAGE_MARK, "summary.md": MARKDOWN_MARK.encode()}


class ReportFolderError(Exception):
    pass


def claim_folder(folder: Path, marks: Mapping[str, bytes] = _MARKS) -> None:
    """Checks before a run that its report can be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        for name, mark in marks.items():
            if (folder / name).exists():
                with (folder / name).open("rb") as file:
                    head = file.read(400)
                if head and mark not in head:
                    raise ReportFolderError(
                        f"opsweep did not write {folder / name}; choose another --report-dir"
                    )
    except OSError as error:
        raise ReportFolderError(f"cannot write a report into {folder}: {error.strerror}") from None


def replace_file(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def save_results(folder: Path, results: Results) -> None:
    replace_file(folder / "results.json", json.dumps(results, separators=(",", ":")) + "\n")
