"""What one run was asked to do."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from opsweep.known.rule import KnownFailure
from opsweep.results.format import SweptModel
from opsweep.results.wording import rerun_folder_option
from opsweep.sweep.shards import Shard
from opsweep_cases.groups import Selection
from opsweep_cases.operators import main_dtype

TAGS = {
    "long": "rank above 4 on a CUDA device",
    "large": "hundreds of megabytes",
    "undefined": "an integer division that may crash",
}
DEFAULT_CASE_TIMEOUT = 60.0


@dataclass(frozen=True)
class Settings:
    selection: Selection
    seed: int = 0
    enabled_tags: tuple[str, ...] = ()
    case_timeout: float = DEFAULT_CASE_TIMEOUT
    in_process: bool = False
    check_heap: bool = False
    fill_memory: bool = False
    report_dir: Path = Path("reports")
    known_failures: tuple[KnownFailure, ...] = ()
    launcher: str = "opsweep run"  # or "pytest", in a checkout
    shard: Shard | None = None
    skips: tuple[str, ...] = ()  # as in "dtype=int8"
    declined: str = "fallback"  # the verdict on a case that another target ran
    budget: int = 0  # cases for each backend; 0 is no limit
    models: tuple[SweptModel, ...] = ()
    model_options: tuple[str, ...] = ()  # those that gave the models
    # What `known_failures` were read from: each file's content and name.
    known_files: tuple[tuple[bytes, str], ...] = ()

    def command(self, backend: str) -> str:
        """The start of a command that runs cases as this run did."""
        options = [f"--backend={backend}"]
        options += [f"--seed={self.seed}"] * (self.seed != 0)
        options += [f"--case-timeout={self.case_timeout:g}"] * (self.case_timeout != DEFAULT_CASE_TIMEOUT)
        options += ["--check-heap"] * self.check_heap + ["--fill-memory"] * self.fill_memory
        return f"{self.launcher} {shlex.join(options)} {rerun_folder_option(self.report_dir)}"

    def options_for(self, family: str, op: str, dtypes: tuple[str, ...]) -> str:
        """Options that run a group again, for a failure that needs the cases before it."""
        if self.selection.case_ids:
            return shlex.join(f"--case={case_id}" for case_id in self.selection.case_ids)
        options = [
            *(self.model_options or (f"--depth={self.selection.depth}", f"--family={family}")),
            f"--op={op}",
            f"--dtype={main_dtype(op, dtypes)}",
        ]
        return shlex.join(options + [f"--enable-tag={tag}" for tag in self.enabled_tags])
