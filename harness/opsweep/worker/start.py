"""Sets up a worker's process. boot.py runs this as a script, with its own arguments."""

import ctypes
import importlib.util
import os
import resource
import signal
import sys
from pathlib import Path

_PR_SET_PDEATHSIG = 1


def _import_from(folder: Path) -> None:
    """By location: the folder above may be another interpreter's site-packages."""
    spec = importlib.util.spec_from_file_location(folder.name, folder / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    sys.modules[folder.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def _main() -> None:
    # The pipe is ours alone: whatever a backend prints goes to the log, and it reads nothing.
    requests, replies = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if sys.platform == "linux":
        # A hung kernel never sees the pipe close.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # Crashes are routine here, and their cores would fill the disk.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    _import_from(Path(sys.argv[1]))
    _import_from(here.parent)

    from opsweep.tuning import tune_process

    tune_process()

    from opsweep.worker.serve import serve

    serve(requests, replies, *sys.argv[2:])


if __name__ == "__main__":
    _main()
