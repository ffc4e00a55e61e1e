"""Source with which a reproducer makes a backend of the user's class. It holds no absolute path."""

import os
from collections.abc import Mapping

_HEAD = """import {loader}
import sys
from pathlib import Path

# The sweep ran in one of these, unless this script has been moved.
FOLDERS = [Path.cwd(), *Path(sys.argv[0]).resolve().parents]
"""
_FROM_FILE = """SOURCE = {path!r}
source = next((folder / SOURCE for folder in FOLDERS if (folder / SOURCE).is_file()), None)
if source is None:
    sys.exit(f"run this where {{SOURCE}} is")
sys.path.append(str(source.parent))
backend = runpy.run_path(str(source))[{name!r}]({options})"""
_FROM_MODULE = """sys.path += map(str, FOLDERS)
backend = getattr(importlib.import_module({module!r}), {name!r})({options})"""


def backend_source(location: str, options: Mapping[str, str]) -> str:
    """Assigns `backend`. `location` is `file.py:Class` or `module:Class`."""
    source, _, name = location.rpartition(":")
    spelt = f"**{dict(options)!r}" if options else ""
    if source.endswith(".py"):
        return _HEAD.format(loader="runpy") + _FROM_FILE.format(
            path=os.path.relpath(source), name=name, options=spelt
        )
    return _HEAD.format(loader="importlib") + _FROM_MODULE.format(module=source, name=name, options=spelt)
