"""Installs Debian's Arm Compute Library, and builds the driver: `python -m opsweep.backends.acl.build`."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from opsweep.backends.acl.layout import INCLUDE, QEMU, SOURCES, Layout, is_native

_ARM_PACKAGES = ("libarm-compute-dev", "pocl-opencl-icd", "ocl-icd-libopencl1")
_CROSS_PACKAGES = ("g++-aarch64-linux-gnu", "qemu-user")
_CROSS = "aarch64-linux-gnu"
# Later releases dropped the Laplacian functions.
_RELEASE = "20.08"


class BuildError(Exception):
    pass


def _run(*words: str | Path) -> str:
    command = list(map(str, words))
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise BuildError(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        raise BuildError(f"{shlex.join(command)} failed:\n{(done.stdout + done.stderr)[-4000:]}")
    return done.stdout


def _require_debian() -> None:
    try:
        system = platform.freedesktop_os_release()
    except OSError:
        system = {"PRETTY_NAME": platform.system()}
    if (system.get("ID"), system.get("VERSION_ID")) != ("debian", "12"):
        raise BuildError(
            f"the library's release {_RELEASE} comes from Debian 12's packages, and this is "
            f"{system.get('PRETTY_NAME')}. Use a Debian 12 container."
        )


def _is_installed(package: str) -> bool:
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]
    return subprocess.run(query, capture_output=True, text=True).stdout.startswith("installed")


def _install(packages: Sequence[str]) -> None:
    if not (missing := [package for package in packages if not _is_installed(package)]):
        return
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    if as_root and not shutil.which("sudo"):
        raise BuildError(f"there is no sudo. As root, run: apt-get install {' '.join(missing)}")
    print("Installing", *missing, flush=True)
    apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    _run(*apt, "update")
    _run(*apt, "install", "--yes", "--no-install-recommends", *missing)


def _unpack_arm_packages(root: Path, scratch: Path) -> None:
    """With the system's package sources and a state of its own, so that the system's is left alone."""
    print("Unpacking", *_ARM_PACKAGES, "for arm64", flush=True)
    for folder in ("lists/partial", "archives/partial"):
        (scratch / folder).mkdir(parents=True)
    (scratch / "status").touch()
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "Dir::State::Lists": scratch / "lists",
        "Dir::State::Status": scratch / "status",
        "Dir::Cache": scratch,
        "Debug::NoLocking": "true",
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    _run(*apt, "update")
    _run(*apt, "install", "--yes", "--download-only", "--no-install-recommends", *_ARM_PACKAGES)
    for package in sorted((scratch / "archives").glob("*.deb")):
        _run("dpkg", "--extract", package, scratch / "root")
    # Last, so that an interrupted run leaves no half of it.
    (scratch / "root").rename(root)


def _write_linker(tools: Path) -> None:
    """PoCL links each kernel by calling `ld`, and under qemu that is a program of the host."""
    libraries = [
        _run(f"{_CROSS}-g++", f"-print-file-name={name}").strip() for name in ("libgcc.a", "libc.so")
    ]
    linker = shlex.join([f"{_CROSS}-ld", *(f"-L{Path(library).parent}" for library in libraries)])
    tools.mkdir(exist_ok=True)
    (tools / "ld").write_text(f'#!/bin/sh\nexec {linker} "$@"\n')
    (tools / "ld").chmod(0o755)


def _compile(driver: Path, root: Path, scratch: Path) -> None:
    print("Compiling the driver", flush=True)
    compiler = "g++" if is_native() else f"{_CROSS}-g++"
    flags = [
        "-std=c++17",
        "-O1",
        "-Wall",
        "-Wextra",
        f"-I{INCLUDE}",
        f"-idirafter{root}/usr/include/{_CROSS}",
    ]
    objects = {source: scratch / f"{source.stem}.o" for source in SOURCES.glob("*.cpp")}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda source: _run(compiler, *flags, "-c", source, "-o", objects[source]), objects))
    libraries = [root / f"usr/lib/{_CROSS}/lib{name}.so" for name in ("arm_compute", "arm_compute_core")]
    _run(compiler, *objects.values(), *libraries, "-o", scratch / "driver")
    (scratch / "driver").rename(driver)


def build() -> Path:
    """Does whatever is not done yet, and gives the driver's path."""
    _require_debian()
    layout = Layout()
    _install(("g++", *_ARM_PACKAGES) if is_native() else _CROSS_PACKAGES)
    with tempfile.TemporaryDirectory(dir=layout.folder) as scratch:
        if not is_native():
            if not layout.root.exists():
                _unpack_arm_packages(layout.root, Path(scratch))
            _write_linker(layout.tools)
        if not layout.driver.exists():
            _compile(layout.driver, Path("/") if is_native() else layout.root, Path(scratch))
    return layout.driver


if __name__ == "__main__":
    try:
        print(f"The driver is {build()}" + ("" if is_native() else f", and runs under {QEMU}"))
    except BuildError as error:
        sys.exit(f"Cannot build the Arm Compute Library driver: {error}")
