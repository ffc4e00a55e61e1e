"""The subcommands of `opsweep`, one a file. Each `main` takes its arguments and gives an exit status."""

import argparse
from typing import NoReturn


class UsageError(Exception):
    """Shown as one line, with exit status 4."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}")
