"""A run's report folder, from its start to its end. In between, nothing in it says that a run passed."""

import json
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from html import escape
from pathlib import Path

from opsweep.results.files import (
    MARKDOWN_MARK,
    PAGE_MARK,
    REPORT_MARKS,
    as_bytes,
    blaming_folder,
    check_marks,
    claim_folder,
    replace_file,
    results_text,
)
from opsweep.results.format import Finding, Results


class ReportFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._earlier: dict[Path, bytes] = {}

    def clear(self) -> None:
        """Takes the last report away, and no file of the user's. Raises ReportFolderError."""
        check_marks(self.path)
        with blaming_folder(self.path):
            own = [self.path / name for name in REPORT_MARKS]
            self._earlier = {path: path.read_bytes() for path in own if path.exists()}
            self._earlier.update(self._untouched_findings())
            # Before anything is written, since this works on a full disk too.
            for path in self._earlier:
                path.unlink()
            folders = {
                folder for path in self._earlier for folder in path.relative_to(self.path).parents[:-2]
            }
            for folder in sorted(folders, reverse=True):
                with suppress(OSError):  # it has a file of the user's
                    (self.path / folder).rmdir()
        claim_folder(self.path)

    def _untouched_findings(self) -> Iterator[tuple[Path, bytes]]:
        """A copy or an edited reproducer is the user's, though it starts like ours."""
        with suppress(AttributeError, LookupError, RecursionError, TypeError, ValueError):
            for finding in json.loads(self._earlier[self.path / "results.json"])["findings"]:
                texts = {finding["reproducer"]: finding["script"], finding["summary"]: finding["markdown"]}
                for name, text in texts.items():
                    path = self.path / "findings" / Path(name).name
                    if path.is_file() and path.read_bytes() == (content := as_bytes(str(text))):
                        yield path, content
                for name, digest in finding.get("onnx_files", {}).items():
                    path = self.path / name
                    is_inside = path.resolve().is_relative_to(self.path.resolve() / "findings")
                    if is_inside and path.is_file() and _digest(content := path.read_bytes()) == digest:
                        yield path, content

    def restore(self) -> None:
        """For a run that turns out to be a mistake in its options."""
        with suppress(OSError):
            self._remove_report()
            for path, content in self._earlier.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)

    def _remove_report(self) -> None:
        for name in REPORT_MARKS:
            (self.path / name).unlink(missing_ok=True)

    def write_notice(self, results: Results, text: str) -> None:
        """In place of a report. `results` have not passed, and `text` is ours. Raises OSError."""
        self._remove_report()
        title = f"opsweep: {results['status']}"
        page = (
            f'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n{PAGE_MARK.decode()}">\n'
            f"<title>{title}</title>\n<h1>{title}</h1>\n<p>{escape(text)}</p>\n"
        )
        replace_file(self.path / "summary.md", f"{MARKDOWN_MARK}\n## ⚠️ {title}\n\n{text}\n")
        replace_file(self.path / "index.html", page)
        replace_file(self.path / "results.json", results_text({**results, "notices": [text]}))

    def publish(self, results: Results) -> Path | None:
        """The page. If it cannot be written, that fails the run."""
        # Imported late, so that a run can clear its folder at once.
        from opsweep.report.html import render_report
        from opsweep.report.job_summary import job_summary

        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._save_findings(results)
            texts = {"index.html": render_report(results), "summary.md": job_summary(results)}
            for name, text in {**texts, "results.json": results_text(results)}.items():
                replace_file(self.path / name, text)
        except OSError as error:
            results["problems"].append(f"the report could not be written: {error}")
            results["status"] = "failed"
            with suppress(OSError):
                self.write_notice(results, f"The report could not be written: {error.strerror}.")
            return None
        return self.path / "index.html"

    def _save_findings(self, results: Results) -> None:
        for finding in results["findings"]:
            finding["reproducer"] = self._save_new(finding["reproducer"], finding["script"])
            finding["summary"] = self._save_new(finding["summary"], finding["markdown"])
            self._save_onnx(finding, results)

    def _save_onnx(self, finding: Finding, results: Results) -> None:
        # Imported late: a run without findings has no need of it.
        from opsweep.findings.writing.onnx_files import onnx_files

        opset = results["backends"][finding["backend"]]["description"].get("opset", "")
        files = onnx_files(finding["smallest"]["case"], results["seed"], opset)
        folder = Path(finding["reproducer"]).with_suffix("")
        while (self.path / folder).exists():
            folder = folder.with_name(f"{folder.name}_")
        for name, content in files.items():
            (self.path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            replace_file(self.path / folder / name, content)
        if files:
            finding["onnx_files"] = {
                (folder / name).as_posix(): _digest(content) for name, content in files.items()
            }

    def _save_new(self, name: str, text: str) -> str:
        """Gives the name that it took, to step around any file of the user's."""
        path = self.path / name
        path.parent.mkdir(exist_ok=True)
        while path.exists():
            path = path.with_stem(f"{path.stem}_")
        replace_file(path, text)
        return path.relative_to(self.path).as_posix()


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:16]
