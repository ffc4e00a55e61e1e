"""Where backends keep compiled kernels between runs."""

import os
import tempfile
from pathlib import Path


def cache_folder(name: str) -> Path:
    """Under the user's cache folder; a temporary one if that cannot be written."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    folder = root / "opsweep" / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    except OSError:
        pass
    return Path(tempfile.mkdtemp(prefix=f"opsweep-{name}-"))
