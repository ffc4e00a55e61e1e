"""Faults that keep one corner of the grid of operators, dtypes and vector widths from building."""

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import COMPARISONS, FLOAT32
from opsweep.selfcheck.patching import LAUNCHER, OPERATORS, Patch

KIND = Kind("kernel build")

KIND.patch(
    "scalar-select-does-not-build",
    "Arm's PReLU calls select on 8- and 16-bit integers, whose product is promoted to int at width 1 alone.",
    Patch(
        OPERATORS,
        "static inline Value prelu(Value x, Value slope) { return x > (Value)0 ? x : times(x, slope); }",
        """\
#define STORED_int8 char
#define STORED_uint8 uchar
#define STORED_int16 short
#define STORED_uint16 ushort
#define STORED JOIN(STORED_, DTYPE)
static inline Value narrow_prelu(WIDE(STORED) x, WIDE(STORED) slope) {
    return CONVERT(int, select(x * slope, x, CONVERT(STORED, x > (STORED)0)));
}
static inline Value prelu(Value a, Value b) {
    return narrow_prelu(CONVERT(STORED, a), CONVERT(STORED, b));
}""",
    ),
    ops=("prelu",),
    dtypes=("int8", "uint8", "int16", "uint16"),
    verdicts=("error",),
    message="select' is ambiguous",
)

KIND.patch(
    "wide-comparison-does-not-build",
    "A comparison's result is reinterpreted as int, but vectors of 8-byte elements give long.",
    Patch(OPERATORS, "CONVERT(int, truth) & 1", "AS(int, truth) & 1"),
    ops=COMPARISONS,
    dtypes=("int64",),
    verdicts=("error",),
    message="invalid reinterpretation",
)

KIND.patch(
    "one-kernel-is-missing",
    "At width 1, the host asks for squared_diff under a name that the program lacks.",
    Patch(LAUNCHER, 'f"run_{name}")', 'f"run_{name}" if width > 1 else f"run_scalar_{name}")'),
    ops=("squared_diff",),
    dtypes=FLOAT32,
    verdicts=("error",),
    message="INVALID_KERNEL_NAME",
)
