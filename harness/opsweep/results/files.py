"""Writing into a report folder. Only files that opsweep wrote are ever replaced, and each one atomically."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from opsweep.results.format import Results

# What stands near the top of each file if it is ours.
PAGE_MARK = b'<meta name="generator" content="opsweep'
MARKDOWN_MARK = "<!-- opsweep -->"
REPORT_MARKS = {"results.json": b'"opsweep":', "index.html": PAGE_MARK, "summary.md": MARKDOWN_MARK.encode()}


class ReportFolderError(Exception):
    pass


@contextmanager
def blaming_folder(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ReportFolderError(f"cannot write a report into {folder}: {error.strerror}") from None


def check_marks(folder: Path, marks: Mapping[str, bytes] = REPORT_MARKS) -> None:
    with blaming_folder(folder):
        for name in (name for name in marks if (folder / name).exists()):
            with (folder / name).open("rb") as file:
                head = file.read(400)
            if head and marks[name] not in head:
                raise ReportFolderError(f"opsweep did not write {folder / name}; choose another --report-dir")


def claim_folder(folder: Path, marks: Mapping[str, bytes] = REPORT_MARKS) -> None:
    """Checks that these files can be written, before the work that goes into them."""
    with blaming_folder(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    check_marks(folder, marks)


def as_bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def replace_file(path: Path, content: str | bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_bytes(as_bytes(content) if isinstance(content, str) else content)
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def results_text(results: Results) -> str:
    return json.dumps(results, separators=(",", ":")) + "\n"
