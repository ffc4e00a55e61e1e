"""`opsweep.check`: the sweep as one assertion in someone else's tests."""

import inspect
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from opsweep.backend import Backend

_INSIDE = "OPSWEEP_INSIDE_CHECK"
_FAILED, _BAD_USAGE = 1, 4


def check(backend: type[Backend] | str, **options: object) -> Path:
    """Sweeps a class, or whatever `--backend` takes, and gives the report's folder.

    Options are those of `opsweep run`, with underscores. A list repeats one, and True is a flag. Raises
    AssertionError where the command would exit with 1, and ValueError for bad usage.
    """
    __tracebackhide__ = True
    if _INSIDE in os.environ:
        raise RuntimeError(
            "a worker imports this file, so call check in a test, or under `if __name__ == '__main__'`"
        )
    arguments = [f"--backend={backend if isinstance(backend, str) else _location(backend)}"]
    if not (folder := options.pop("report_dir", None)):
        Path("reports").mkdir(exist_ok=True)
        folder = tempfile.mkdtemp(prefix="check-", dir="reports")
    arguments += [word for key, value in options.items() for word in _spelt(key, value)]
    # In a process of its own, since it is a pytest session. It may import whatever the caller can.
    environment = {name: text for name, text in os.environ.items() if not name.startswith("PYTEST_")}
    environment |= {_INSIDE: "1", "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    done = subprocess.run(
        [sys.executable, "-m", "opsweep", "run", "-q", f"--report-dir={folder}", *arguments],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    if done.returncode == _BAD_USAGE:
        raise ValueError(done.stdout.strip())
    if done.returncode:
        summary = re.split(r"^=+ opsweep: \w+ =+$", done.stdout, maxsplit=1, flags=re.MULTILINE)[-1].rstrip()
        if done.returncode == _FAILED:
            raise AssertionError(f"opsweep failed:{summary}")
        raise RuntimeError(f"opsweep exited with {done.returncode}: {summary}")
    return Path(str(folder)).expanduser().resolve()


def _location(backend: type[Backend]) -> str:
    if not (isinstance(backend, type) and issubclass(backend, Backend)):
        raise TypeError(
            f"check takes a subclass of opsweep.Backend, or a string as --backend does, not {backend!r}"
        )
    file = getattr(inspect.getmodule(backend), "__file__", None)
    if not file or "." in backend.__qualname__:
        raise TypeError(
            f"a worker imports the class, so define {backend.__name__} at the top level of a file"
        )
    path, parts = Path(file).resolve(), backend.__module__.split(".")
    # A package's module may use relative imports, which need its name.
    homes = (Path(entry, *parts).resolve() for entry in sys.path if len(parts) > 1 or path.stem == "__init__")
    if any(path in (home.with_suffix(".py"), home / "__init__.py") for home in homes):
        return f"{backend.__module__}:{backend.__name__}"
    return f"{os.path.relpath(path)}:{backend.__name__}"


def _spelt(key: str, value: object) -> Iterator[str]:
    option = f"-{key}" if len(key) == 1 else f"--{key.replace('_', '-')}"
    for each in value if isinstance(value, list | tuple | set | frozenset) else [value]:
        if each is not None and each is not False:
            yield option if each is True else f"{option}={each}"
