"""The subcommands of `opsweep`, one a file. Each `main` takes its arguments and gives an exit status."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from opsweep.text import one_line


class UsageError(Exception):
    """Shown as one line, with exit status 4."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}")


@contextmanager
def reading_results(*paths: object) -> Iterator[None]:
    """Loading checks the outline of saved results. Damage deeper in them shows only when they are used."""
    # Imported late: `opsweep run` must not load NumPy before it has tuned its process.
    from jinja2 import UndefinedError

    from opsweep.backend import BadOption
    from opsweep.results.loading import ResultsError

    try:
        yield
    except ResultsError as error:
        raise UsageError(one_line(str(error), 2000)) from None
    except (AttributeError, BadOption, LookupError, TypeError, UndefinedError, ValueError) as error:
        cause = f"the key {error} is missing" if isinstance(error, KeyError) else error
        raise UsageError(f"{' or '.join(map(str, paths))} is damaged: {cause}") from None
