"""The `opsweep` command."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from opsweep import __version__
from opsweep.commands import UsageError
from opsweep.tuning import tune_process
from opsweep_cases.spelling import unknown

_COMMANDS = {
    "run": "run the sweep; takes pytest's -m, -k, -n, -x and --junitxml too",
    "backends": "list what is available here, and what the rest needs",
    "ops": "list the operators, with their parameters and numbers of cases",
    "draft-known": "write or update a known-failures file from a run",
    "merge": "join the shards of a run into one report",
    "diff": "compare two runs, and fail on a regression",
    "show": "print a case's inputs and expected output",
    "selfcheck": "score the sweep on backends that are broken on purpose",
}
_BAD_USAGE = 4


def _usage() -> str:
    lines = [f"  {name:<13}{purpose}" for name, purpose in _COMMANDS.items()]
    return "\n".join(["usage: opsweep COMMAND [options]", "", *lines, "", "Each command takes --help."])


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        # A backend's message may hold characters that the terminal's encoding lacks.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or [""]
    if command in ("", "-h", "--help", "--version"):
        print(f"opsweep {__version__}" if command == "--version" else _usage())
        return 0 if command else _BAD_USAGE
    try:
        if command not in _COMMANDS:
            raise UsageError(unknown("command", command, _COMMANDS))
        # Before NumPy is imported.
        tune_process()
        return int(import_module(f"opsweep.commands.{command.replace('-', '_')}").main(rest))
    except UsageError as error:
        print(f"ERROR: {error}", file=sys.stderr)
        return _BAD_USAGE
    except MemoryError as error:
        print(f"ERROR: there is not enough memory for this{f': {error}' * bool(str(error))}", file=sys.stderr)
        return _BAD_USAGE
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
