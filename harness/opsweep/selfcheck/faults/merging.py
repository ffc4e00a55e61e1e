"""Faults in squeezing and merging axes, and limits on rank."""

from collections.abc import Sequence
from math import prod

import numpy as np

from opsweep.backends.geometry import python_index
from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import ARITHMETIC, FLOAT32, SLICE, WILD_READ, read_at, right
from opsweep.selfcheck.patching import PLANNER, Patch
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

KIND = Kind("axis merge, rank limit")

_SQUEEZE = "    return [axis for axis in axes if axis.extent != 1]\n"
_PLAN = "    axes = merge(squeeze(broadcast_axes(output, views)))\n"

# OpenCV sent equal shapes to a flat kernel, so its two faults spare them here too.
KIND.patch(
    "squeeze-runs-past-the-rank",
    "OpenCV's loop that drops axes of extent 1 looks for another after it has dropped the last.",
    Patch(
        PLANNER,
        _SQUEEZE,
        f"""\
    if all(len(set(axis.strides)) == 1 for axis in axes):
    {_SQUEEZE}
    kept, at = axes[::-1], 0
    while at < len(kept):
        while kept[at].extent == 1:
            del kept[at]
        at += 1
    return kept[::-1]
""",
    ),
    ops=ARITHMETIC,
    dtypes=FLOAT32,
    verdicts=("error",),
    message="IndexError: list index out of range",
)

KIND.patch(
    "merge-leaves-the-extent-behind",
    "OpenCV's merge of two axes that neither input broadcasts does not multiply the output's extent.",
    Patch(
        PLANNER,
        "merged[-1] = Axis(inner.extent * outer.extent, inner.strides)",
        "forgets = all(inner.strides) and not all(all(axis.strides) for axis in axes); "
        "merged[-1] = Axis(inner.extent * (1 if forgets else outer.extent), inner.strides)",
    ),
    ops=ARITHMETIC,
    dtypes=FLOAT32,
    message="never written",
)

KIND.patch(
    "merge-asks-one-input",
    "Axes are merged if the first input carries on along them, whatever the second does.",
    Patch(
        PLANNER,
        "if outer.strides == tuple([stride * inner.extent for stride in inner.strides]):",
        "if outer.strides[0] == inner.strides[0] * inner.extent:",
    ),
    ops=ARITHMETIC,
    dtypes=FLOAT32,
    verdicts=WILD_READ,
)

for _limit, _word in ((5, "sixth"), (6, "seventh")):
    KIND.patch(
        f"{_word}-axis-is-dropped",
        f"The plan has room for {_limit} axes after merging, and loses any more.",
        Patch(PLANNER, _PLAN, f"{_PLAN}    axes = axes[:{_limit}]\n"),
        ops=ARITHMETIC,
        dtypes=FLOAT32,
        message="never written",
    )

KIND.patch(
    "fifth-axis-aborts",
    "The process aborts when more than four axes are left after merging.",
    Patch(PLANNER, _PLAN, f"{_PLAN}    if len(axes) > 4:\n        import os\n        os.abort()\n"),
    ops=ARITHMETIC,
    dtypes=FLOAT32,
    verdicts=("crash",),
    message="SIGABRT",
)


@KIND.override(ops=SLICE)
def merged_slice_start_is_not_scaled(case: Case, inputs: Sequence[Array]) -> Array:
    """From rank 5, a cut axis is merged with the kept ones inside it, and its start stays as it was."""
    [x] = inputs
    output = right(case, inputs)
    index = python_index(case.params)
    if x.ndim < 5 or not output.size or not all(isinstance(item, slice) for item in index):
        return output
    ranges = [
        range(extent)[item] for extent, item in zip(x.shape, index, strict=False) if isinstance(item, slice)
    ]
    cut = [axis for axis, taken in enumerate(ranges) if taken != range(x.shape[axis])]
    if not cut or ranges[cut[-1]].step != 1:
        return output
    shortfall = ranges[cut[-1]].start * (prod(x.shape[cut[-1] + 1 :]) - 1)
    return read_at(x, np.arange(x.size).reshape(x.shape)[index] - shortfall)
