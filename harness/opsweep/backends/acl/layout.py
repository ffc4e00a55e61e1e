"""Where the driver and its Arm libraries are kept: shared by what builds them and what starts them."""

import hashlib
import platform
from pathlib import Path

from opsweep.backends.cache import cache_folder

SOURCES = Path(__file__).resolve().parent
INCLUDE = SOURCES.parent.parent / "include"
QEMU = "qemu-aarch64"


def is_native() -> bool:
    return platform.machine() == "aarch64"


class Layout:
    def __init__(self) -> None:
        self.folder = cache_folder("acl")
        # Debian's arm64 packages, unpacked. Only an emulated driver needs them.
        self.root = self.folder / "arm64"
        # Holds the `ld` that the emulated PoCL calls.
        self.tools = self.folder / "tools"
        self.kernels = self.folder / "kernels"

    @property
    def driver(self) -> Path:
        """Named after its sources, so that an old build is never taken for this release's."""
        digest = hashlib.sha256()
        for source in sorted([*SOURCES.glob("*.[ch]pp"), INCLUDE / "opsweep.hpp"]):
            digest.update(source.read_bytes())
        return self.folder / f"driver-{platform.machine()}-{digest.hexdigest()[:12]}"
