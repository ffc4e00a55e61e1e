"""Writes each finding's reproducer and summary into the report folder."""

from pathlib import Path

from opsweep.findings import reproducer
from opsweep.results.files import MARKDOWN_MARK, replace_file
from opsweep.results.format import Results

_MARKS = (reproducer.MARK.encode(), MARKDOWN_MARK.encode())


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(100).startswith(_MARKS)


def save_findings(folder: Path, results: Results) -> None:
    """Removes the last run's, and steps around any file of the user's."""
    for path in (folder / "findings").glob("[0-9][0-9]*-*"):
        if _is_ours(path):
            path.unlink()
    for finding in results["findings"]:
        (folder / "findings").mkdir(exist_ok=True)
        for key, text in (("reproducer", finding["script"]), ("summary", finding["markdown"])):
            path = folder / finding[key]
            while path.exists():
                path = path.with_stem(f"{path.stem}_")
            replace_file(path, text)
            finding[key] = path.relative_to(folder).as_posix()
