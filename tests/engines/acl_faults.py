"""What Arm Compute Library 20.08 computes where it disagrees with our references.

A known failure names a cause. This checks the cause: it runs each failing case again, and the library's
output must be just what the cause predicts. For a whole report: python tests/engines/acl_faults.py FOLDER
"""

import json
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from opsweep.backends.acl.launcher import command
from opsweep_cases.data.inputs import Inputs
from opsweep_cases.parse import parse_case
from opsweep_cases.slices import WHOLE, axes_of, positions_of
from opsweep_references.operators import evaluate

POISON = 0xA5
# Arm's own tests allow pow a relative error of 1e-3.
POW_TOLERANCE = 1e-4


@contextmanager
def library(target):
    """Gives a function from a case and its inputs to the library's output."""
    with subprocess.Popen(
        command({"target": target}), stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as driver:

        def receive(kind):
            while True:
                prefix = driver.stdout.read(4)
                assert prefix, "the driver died"
                message = json.loads(driver.stdout.read(int.from_bytes(prefix, "little")) or "{}")
                if message.get("type") == kind:
                    return message

        def run(case, inputs):
            data = b"".join(values.tobytes() for values in inputs)
            described = {"id": case.id, "shapes": case.shapes, "params": case.params, "max_bytes": 1 << 30}
            batch = {
                "batch": 0,
                "op": case.op,
                "dtypes": case.dtypes,
                "cases": [described],
                "bytes": len(data),
            }
            text = json.dumps({"type": "batch", **batch}).encode()
            driver.stdin.write(len(text).to_bytes(4, "little") + text + data)
            driver.stdin.flush()
            [result] = receive("results")["results"]
            assert "status" not in result, result
            return np.frombuffer(driver.stdout.read(result["bytes"]), result["dtype"]).reshape(
                result["shape"]
            )

        receive("hello")
        yield run


def in_vector_body(shape, lanes):
    width = shape[-1] if shape else 1
    return np.broadcast_to((np.arange(width) < width - width % lanes).reshape(shape[-1:]), shape)


def read_without_broadcast(values, shape):
    """Each row starts where it should, and goes on through memory for as long as the output's does."""
    width = shape[-1]
    memory = np.concatenate(
        [values.ravel(), np.full(width * values.itemsize, POISON, np.uint8).view(values.dtype)]
    )
    starts = np.broadcast_to(np.arange(values.size).reshape(values.shape), shape)[..., :1]
    return memory[starts + np.arange(width)].astype(np.int64)


def narrowed(values, case):
    limits = np.iinfo(case.dtypes[1])
    saturates = case.params.get("overflow") == "saturate"
    return (values.clip(limits.min, limits.max) if saturates else values).astype(limits.dtype)


def neon_multiply(case, a, b):
    shape = np.broadcast_shapes(a.shape, b.shape, (1,))
    product = read_without_broadcast(a, shape) * read_without_broadcast(b, shape)
    scale = case.params.get("scale", 1)
    if case.params.get("rounding", "to_zero") == "to_zero":
        scaled = product * scale
    else:
        # One fused multiply-add in float32. Truncating after adding a half rounds only what is positive.
        scaled = (product.astype(np.float32).astype(np.float64) * scale + 0.5).astype(np.float32)
    output = narrowed(scaled.astype(np.int64), case)
    if case.dtypes[1] == "uint8" and (body := shape[-1] // 16 * 16):
        output[..., :16] = output[..., body - 16 : body]
        output[..., 16:body] = POISON
    return output.reshape(np.broadcast_shapes(a.shape, b.shape))


def opencl_multiply(case, a, b):
    product, scale = a.astype(np.int64) * b, case.params["scale"]
    if np.log2(scale).is_integer():
        return narrowed(np.floor(product * scale).astype(np.int64), case)
    scaled = product.astype(np.float32) * np.float32(scale)
    return narrowed(
        (np.trunc if case.params["rounding"] == "to_zero" else np.rint)(scaled).astype(np.int64), case
    )


def neon_min_max(case, a, b):
    right = evaluate(case.op, [a, b])
    scalar = np.where(b < a if case.op == "min" else a < b, b, a)
    return np.where(in_vector_body(right.shape, 4), right, scalar)


def neon_quantized_prelu(case, x, slope):
    def real(codes, name):
        return (codes.astype(np.float32) - case.params[f"{name}_offset"]) * np.float32(
            case.params[f"{name}_scale"]
        )

    value = real(x, "x")
    value = np.where(value > 0, value, value * real(slope, "slope")).astype(np.float64)
    codes = value * (np.float32(1) / np.float32(case.params["out_scale"])) + (case.params["out_offset"] + 0.5)
    vector = codes.astype(np.float32).clip(0, 255).astype(np.uint8)
    return np.where(in_vector_body(vector.shape, 16), vector, evaluate(case.op, [x, slope], case.params))


def slice_shape(case):
    [shape], positions = case.shapes, positions_of(case.params)
    roles = [position.role for position in positions]
    by_axis = dict(zip(axes_of(roles, len(shape)), positions, strict=True))
    inside_out = [(by_axis.get(axis, WHOLE), shape[axis]) for axis in reversed(range(len(shape)))]
    extents = []
    for position, size in inside_out:
        if position.role == "range":
            start, end, _ = slice(
                None if position.begin_mask else position.begin,
                None if position.end_mask else position.end,
                position.stride,
            ).indices(size)
            # Two faults: the start is forced into the axis, and the stride goes by the output's axis.
            extents.append(len(range(min(max(start, 0), size - 1), end, inside_out[len(extents)][0].stride)))
    return [extent for extent in reversed(extents) if extent != 1]


def is_inexact_only_in_body(case, a, b, actual):
    """pow has bounds in place of a model. They leave the body open where a value is extreme."""
    right, limits = evaluate("pow", [a, b]), np.finfo(np.float32)
    body = in_vector_body(right.shape, 4)
    is_tame = (a >= limits.tiny) & (a < np.inf) & (abs(b) <= 4) & (right > 1e-30) & (right < 1e30)
    bounded = body & (is_tame | (case.data == "ordinary"))
    tail_is_right = np.allclose(actual[~body], right[~body], rtol=1e-6, atol=0, equal_nan=True)
    return tail_is_right and np.allclose(actual[bounded], right[bounded], rtol=POW_TOLERANCE, atol=0)


def is_explained(target, case, inputs, actual):
    if case.op == "strided_slice":
        return [extent for extent in actual.shape if extent != 1] == slice_shape(case)
    if (target, case.op) == ("neon", "pow"):
        return is_inexact_only_in_body(case, *inputs, actual)
    if target == "opencl" and case.op in ("min", "max"):
        # Which operand comes back beside a NaN is the driver's choice.
        return bool(np.all(np.isnan(inputs[0]) | np.isnan(inputs[1]) | (actual == evaluate(case.op, inputs))))
    model = MODELS.get((target, case.op))
    return model is not None and np.array_equal(actual, model(case, *inputs), equal_nan=True)


MODELS = {
    ("neon", "mul"): neon_multiply,
    ("neon", "pixelwise_mul"): neon_multiply,
    ("neon", "min"): neon_min_max,
    ("neon", "max"): neon_min_max,
    ("neon", "quantized_prelu"): neon_quantized_prelu,
    ("opencl", "pixelwise_mul"): opencl_multiply,
}


def trace(results):
    """How many wrong outputs of each operator are explained, and the ids of those that are not."""
    [label] = results["backends"]
    target = "opencl" if "opencl" in label else "neon"
    explained, unexplained = Counter(), []
    with library(target) as run, np.errstate(all="ignore"):
        for failure in results["failures"]:
            if failure["verdict"].startswith("wrong"):
                case = parse_case(failure["case"])
                inputs = Inputs([case], results["seed"]).of(0)
                if is_explained(target, case, inputs, run(case, inputs)):
                    explained[case.op] += 1
                else:
                    unexplained.append(case.id)
    return explained, unexplained


if __name__ == "__main__":
    counts, left = trace(json.loads(Path(sys.argv[1], "results.json").read_text()))
    print(f"explained: {dict(counts)}", *(f"not explained: {case}" for case in left), sep="\n")
    sys.exit(bool(left))
