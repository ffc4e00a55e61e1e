"""The command that starts the driver."""

import os
import shutil
from collections.abc import Mapping

from opsweep.backend import BadOption, Unavailable, choose
from opsweep.backends.acl.layout import QEMU, Layout, is_native
from opsweep_cases.spelling import unknown

TARGETS = ("neon", "opencl")
_REMEDY = "run `make acl`, or outside a checkout `python -m opsweep.backends.acl.build`"


def command(options: Mapping[str, str]) -> list[str]:
    """Raises BadOption or Unavailable."""
    for name in options.keys() - {"target"}:
        raise BadOption(unknown("option", name, ["target"]))
    target = choose("target", options.get("target", "neon"), TARGETS)
    layout = Layout()
    driver = layout.driver
    if not driver.exists():
        raise Unavailable(f"the Arm Compute Library driver is not built: {_REMEDY}")
    # PoCL would otherwise compile a kernel again for each work-group size.
    environment = ["env", f"POCL_CACHE_DIR={layout.kernels}", "POCL_WORK_GROUP_SPECIALIZATION=0"]
    if is_native():
        return [*environment, str(driver), target]
    qemu = shutil.which(QEMU)
    if qemu is None or not layout.root.exists():
        raise Unavailable(f"{'the arm64 libraries are' if qemu else f'{QEMU} is'} missing: {_REMEDY}")
    environment += [
        f"PATH={layout.tools}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
        f"OCL_ICD_VENDORS={layout.root / 'etc/OpenCL/vendors'}",
    ]
    # qemu's default CPU has pointer authentication, which is slow to emulate.
    emulator = [qemu, "-cpu", "cortex-a72", "-L", str(layout.root)]
    # PoCL looks for its files beside its library, through calls that -L does not redirect.
    emulator += ["-E", f"LD_LIBRARY_PATH={layout.root / 'usr/lib/aarch64-linux-gnu'}"]
    return [*environment, *emulator, str(driver), target]
