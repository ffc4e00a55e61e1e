"""Writes docs/operators-by-backend.md from the backends' tables.

python benchmarks/operators_by_backend.py > docs/operators-by-backend.md
"""

from importlib import import_module

from opsweep.backends.device.planner import PLANNERS
from opsweep_cases.operators import KINDS, OPERATORS

INTRODUCTION = """# Operators by backend

`benchmarks/operators_by_backend.py` writes this page from the code. `numpy` and `cupy` have every operator.
A mark means that the backend has a lowering, which may still refuse some dtypes or parameters; the report
gives each reason. ONNX stands for `onnxruntime`, `opencv`, `tract`, `mnn`, `openvino,route=onnx`
and any `OnnxBackend`. `torch` and `jax` take `graph` with `compile=on`.
"""
TABLES = {
    "`torch`": "engines.torch_lowering",
    "`jax`": "engines.jax_lowering",
    "`array-api`": "array_api_lowering",
    "`litert`": "engines.litert_lowering",
    "`ncnn`": "engines.ncnn_lowering",
    "`openvino`": "engines.openvino_lowering",
}


WITH_GRAPHS = ("ONNX", "`torch`", "`jax`", "`litert`")


def has(column, table, op):
    return column in WITH_GRAPHS if OPERATORS[op].has_nodes else op in table or OPERATORS[op].is_composite


def page():
    columns = {
        "ONNX": {op for op, operator in OPERATORS.items() if operator.onnx},
        **{name: import_module(f"opsweep.backends.{module}").TABLE for name, module in TABLES.items()},
        "`opencl`, `cuda`": PLANNERS,
    }
    lines = [INTRODUCTION]
    for kind, ops in KINDS.items():
        lines += [
            f"## {kind}\n",
            f"| Operator | {' | '.join(columns)} |",
            "|---" + "|:-:" * len(columns) + "|",
        ]
        for op in ops:
            marks = ("x" * has(name, own, op) for name, own in columns.items())
            lines.append(f"| `{op}` | {' | '.join(marks)} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
